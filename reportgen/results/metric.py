"""A number with its interval."""

import math
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Metric:
    """A number with its 95% interval. None is "could not be computed", or "has no interval"."""

    value: float | None
    lower: float | None = None
    upper: float | None = None

    def __post_init__(self) -> None:
        for name in ("value", "lower", "upper"):
            number = getattr(self, name)
            finite = number is not None and math.isfinite(number)
            object.__setattr__(self, name, float(number) if finite else None)

    @property
    def is_count(self) -> bool:
        """Whether it is a whole number with no interval, and so is written without decimals."""
        return self.value is not None and self.value.is_integer() and self.lower is self.upper is None


class Measured(NamedTuple):
    """An estimate whose value and 95% interval are all known."""

    value: float
    lower: float
    upper: float
