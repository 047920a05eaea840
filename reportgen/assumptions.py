"""What a run took for granted, and the rows that its metrics left out. Both are stored with the results."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from reportgen.unit import Unit
from reportgen.wording import count

Value = str | float | bool | None

# One value for each of some open assumptions, by their keys.
Reading = tuple[tuple[str, Value], ...]

FAVOURABLE = "model.favourable"
THRESHOLD = "model.threshold"


@dataclass(frozen=True)
class Assumption:
    """What a number means, and how that is known: `stated` by the config, `proven` from the model, or `open`.

    A rule that depends on an open assumption is judged under each of its `readings`.
    """

    # The config key that states it, such as "model.returns".
    key: str
    # What is settled, as a short noun phrase: "The favourable outcome".
    subject: str
    # The value of the key that the results use. None where they use none.
    value: Value
    source: Literal["stated", "proven", "open"]
    # Whole sentences for the report: what the value means, and the proof or what is lacking.
    basis: str
    # Where it is open: every value of the key that the evidence leaves possible, `value` included.
    # Empty where they cannot be listed, as for an unknown offset. Then no rule that depends on it passes.
    readings: tuple[Value, ...] = ()

    @property
    def in_doubt(self) -> bool:
        """Whether it is open, and something suggests another reading than the one used."""
        return self.source == "open" and self.readings != (self.value,)


Cause = Literal["outcome", "score", "weight", "grade", "date", "group", "budget"]

_REASONS: dict[Cause, str] = {
    "outcome": "no usable outcome",
    "score": "no recorded score",
    "weight": "a weight of 0",
    "grade": "no grade",
    "date": "no usable date",
    "group": "no group",
}


@dataclass(frozen=True)
class Omission:
    """Rows that some of a method's metrics left out, of the `total` that they would otherwise cover."""

    cause: Cause
    rows: int
    total: int
    # The column whose value is missing in those rows.
    column: str | None = None
    # The method's metrics that go without them, by their short names. `*` stands for any text.
    metrics: tuple[str, ...] = ("*",)

    def affects(self, metric: str) -> bool:
        return any(fnmatchcase(metric, pattern.replace("[", "[[]")) for pattern in self.metrics)

    def describe(self, unit: Unit, label: str | None = None) -> str:
        """Such as "300 of 5,000 rows have no grade". `label` is what the reader calls the column."""
        share = f"{count(self.rows)} of {unit.count(self.total)}"
        if self.cause == "budget":
            return f"the time budget excluded {share}"
        reason = f"no value for {label or self.column}" if self.cause == "group" else _REASONS[self.cause]
        return f"{share} {'has' if self.rows == 1 else 'have'} {reason}"
