"""The number on which a check decided."""

import math
from dataclasses import dataclass
from typing import Any, Literal, Self

from reportgen.results.metric import Metric

# A `percent` and a difference in percentage `points` are both given as fractions.
StatisticKind = Literal["number", "count", "percent", "points", "p_value"]


@dataclass(frozen=True)
class Statistic:
    """A test's statistic and its limits. A value at or `above` the one, or at or `below` the other, can raise
    the finding. `subject` says which of several features or attributes it belongs to."""

    name: str
    value: Metric
    above: float | None = None
    below: float | None = None
    kind: StatisticKind = "number"
    subject: str = ""

    @property
    def excess(self) -> float:
        """How far the estimate is past the nearer limit. It is negative within the limits."""
        if (value := self.value.value) is None:
            return -math.inf
        return max(
            -math.inf if self.above is None else value - self.above,
            -math.inf if self.below is None else self.below - value,
        )

    @property
    def reaches_limit(self) -> bool:
        return self.excess >= 0

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        fields: dict[str, Any] = stored | {"value": Metric(**stored["value"])}
        return cls(**fields)
