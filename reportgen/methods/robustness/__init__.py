"""Robustness: what the model does with values a little unlike those in its data."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, Self

from pydantic import Field, model_validator

from reportgen.plugin import KeyPath, Method, MethodOptions, MetricInfo, Name, Rows, Section, View

# A change in a probability counts from this, unless the chance of either outcome also doubles or halves.
POINTS = 0.05
# Odds that change twentyfold.
FAR_LOG_ODDS = 3.0
# The move, in standard deviations of the predictions, from which a missing value matters.
RISKY_BLANK = 0.5


def chances_differ(one: float, other: float) -> bool:
    """Whether two probabilities are far enough apart to matter."""
    low, high = sorted((one, other))
    doubles = high >= 2 * low or 1 - low >= 2 * (1 - high)
    return high - low >= (POINTS / 5 if doubles else POINTS)


def log_odds_apart(one: float, other: float) -> float:
    """The distance between two probabilities in log-odds, followed out to a million to one."""
    first, second = (min(max(chance, 1e-6), 1 - 1e-6) for chance in (one, other))
    return abs(math.log(first / (1 - first) * (1 - second) / second))


class Shock(Section):
    """What a scenario does to one feature: `set`, or else `times`, `plus` or both, in that order."""

    times: float | None = None
    """Multiply a number by this."""
    plus: float | None = None
    """Add this to a number."""
    set: Name | None = None
    """Give every row this value or category."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.set is None) == (self.times is None and self.plus is None):
            raise ValueError("Give either set, or else times, plus or both")
        return self


class Options(MethodOptions):
    """Tests of sensitivity to noise, local anomalies, missing values and extrapolation; and stress tests."""

    features: list[Name] | None = Field(None, min_length=1)
    """The features to test. Default: all."""
    scenarios: dict[Name, Annotated[dict[Name, Shock], Field(min_length=1)]] = Field({}, max_length=50)
    """Stress scenarios for all rows, as in `downturn: {income: {times: 0.9}, employed: {set: "no"}}`."""
    noise: float = Field(0.02, gt=0, le=1)
    """The noise's standard deviation, as a share of each numeric feature's spread."""
    rows: Rows = 1000
    """The rows that get noise, drawn at random. The other tests use 30 of them, and scenarios all rows."""
    grid: int | None = Field(None, ge=20, le=1_000)
    """The most values in a numeric feature's fine sweep. Default: 500, or fewer with over 20 features."""

    def named_features(self) -> Iterator[tuple[KeyPath, str]]:
        yield from super().named_features()
        for scenario, shocks in self.scenarios.items():
            for name in shocks:
                yield ("scenarios", scenario, name), name

    def subjects(self, outputs: Sequence[str]) -> dict[str, list[str]]:
        by_class = (f"{name}.{output}" for name in self.scenarios for output in outputs)
        return {"SCENARIO": [*self.scenarios, *by_class]}


METRICS = {
    "noise_movement": MetricInfo(
        "Sensitivity to noise",
        "The root mean square change in prediction with noise on every numeric feature, over the standard "
        "deviation of the predictions.",
        "lower",
    ),
    "noise_supported": MetricInfo(
        "Share of the sensitivity to noise that outcomes support",
        "The squared error that the noise adds, over the squared movement; for a quantile, the same in "
        "pinball loss. Any overall miscalibration is allowed for. Near 1, the fine detail is real.",
    ),
    "noise_flips": MetricInfo(
        "Decisions changed by noise", "The share of decisions that small noise changes.", "lower"
    ),
    "mean_prediction.SCENARIO": MetricInfo(
        "Mean prediction in the scenario {}",
        "Over all rows. With more than two classes there is one for each, as `downturn.CLASS`.",
    ),
    "mean_change.SCENARIO": MetricInfo(
        "Change in mean prediction in the scenario {}",
        "The mean prediction in the scenario, less that on the unchanged rows.",
    ),
    "changed_decisions.SCENARIO": MetricInfo(
        "Decisions changed in the scenario {}", "The share of rows put in another class."
    ),
}
METRICS |= MetricInfo.bounded(METRICS, "noise_flips", "changed_decisions")

METHOD = Method(
    "robustness",
    "Robustness",
    f"{__name__}.compute:compute",
    Options,
    METRICS,
    problems=f"{__name__}.scenarios:problems",
    after="surrogate",
    outcome_metrics=("noise_supported",),
)
VIEW = View(
    "robustness",
    f"{__name__}.view:build",
    after="surrogate",
    clause_evidence={
        "robustness": ("tests of robustness", lambda report: len(report.tables.get("robustness.probes", ()))),
        "scenarios": ("stress scenarios", lambda report: len(report.tables.get("robustness.scenarios", ()))),
    },
)
