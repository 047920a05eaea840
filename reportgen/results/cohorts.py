"""Estimates made before the outcomes came, and how they compare with what was later measured."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, Self

from reportgen.results.metric import Metric


@dataclass(frozen=True)
class Cohorts:
    """What one run knew of its newest cohorts. A cohort has the same `key` in every run that has the same
    rows and the same predictions for them."""

    # The estimate's full name.
    metric: str
    # For cohorts without outcomes: the estimate, with its lower and upper limit.
    estimated: dict[str, tuple[float, float, float]]
    # For cohorts with outcomes: the measured value, and the number of rows that have one.
    measured: dict[str, tuple[float, int]]

    @staticmethod
    def key(period: str, rows: int, digest: str) -> str:
        return f"{period}/{rows}/{digest[:12]}"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        sides = (
            {key: tuple(value) for key, value in stored[side].items()} for side in ("estimated", "measured")
        )
        return cls(stored["metric"], *sides)


@dataclass(frozen=True)
class Hindsight:
    """A cohort's first estimate, beside the latest measurement on the same rows."""

    metric: str
    # Empty where the cohort is all of a run's data.
    period: str
    rows: int
    estimated_on: str
    estimated: Metric
    measured: float
    measured_rows: int

    @property
    def error(self) -> float:
        return (self.estimated.value or 0) - self.measured

    @property
    def is_within(self) -> bool:
        return (self.estimated.lower or 0) <= self.measured <= (self.estimated.upper or 0)


def hindsight(runs: Iterable[tuple[str, Cohorts | None]]) -> list[Hindsight]:
    """From each run's date and cohorts, oldest first. Only the metric that was paired last is kept."""
    estimates: dict[tuple[str, str], tuple[str, Metric]] = {}
    pairs: dict[tuple[str, str], Hindsight] = {}
    for day, cohorts in runs:
        if cohorts is None:
            continue
        for key, (value, measured_rows) in cohorts.measured.items():
            if made := estimates.get((cohorts.metric, key)):
                period, rows, _ = key.split("/")
                pairs[cohorts.metric, key] = Hindsight(
                    cohorts.metric, period, int(rows), *made, value, measured_rows
                )
        for key, estimate in cohorts.estimated.items():
            estimates.setdefault((cohorts.metric, key), (day, Metric(*estimate)))
    found = list(pairs.values())
    latest = (pair for pair in found if pair.metric == found[-1].metric)
    return sorted(latest, key=lambda pair: (pair.period, pair.estimated_on))
