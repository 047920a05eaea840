"""How a table's column or a chart's axis writes its numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from reportgen import wording
from reportgen.results import Metric


@dataclass(frozen=True)
class NumberFormat:
    """How numbers are written. They are always given, and saved to files, as results.json holds them.

    So 0.045 is written "4.5%" as a `percent`, and "4.5" in percentage `points`. Without `decimals`, a number
    gets `digits` significant digits, and a share one decimal. A `value` is a value of a feature.
    """

    kind: Literal["number", "count", "percent", "points", "value"] = "number"
    decimals: int | None = None
    signed: bool = False
    digits: int = 3

    @property
    def is_fraction(self) -> bool:
        return self.kind in ("percent", "points")

    def text(self, value: float | None) -> str:
        if value is None or wording.is_missing(value):
            return wording.ABSENT
        decimals = 1 if self.decimals is None and self.is_fraction else self.decimals
        if self.kind == "value":
            return wording.value_text(value, max(self.digits, 4))
        if self.kind == "percent" and not self.signed:
            return wording.percent(value, decimals or 0)
        if self.is_fraction:
            points = wording.fixed(100 * value, decimals or 0, signed=self.signed)
            return f"{points}%" if self.kind == "percent" else points
        if decimals is None and self.kind == "number":
            return wording.number(value, self.digits, signed=self.signed)
        return wording.fixed(value, decimals or 0, signed=self.signed)

    def texts(self, estimate: Metric) -> tuple[str, str]:
        """An estimate's value and its interval, all to the same decimals."""
        parts = (estimate.value, estimate.lower, estimate.upper)
        if None in parts:
            return self.text(estimate.value), ""
        if self.decimals is None and self.kind in ("number", "percent"):
            return wording.interval_texts(parts, self.kind == "percent", self.signed)
        value, lower, upper = map(self.text, parts)
        return value, "" if lower == upper else f"{lower} to {upper}"

    def beside_limits(self, value: float | None, *limits: float | None) -> "NumberFormat":
        """With the decimals that its limits call for: 0.002 beside a limit of 0.1, and 0.0998 beside it too,
        since 0.100 would seem to reach the limit."""
        is_coarse = all(abs(limit) >= 0.01 for limit in limits if limit) and any(limits)
        is_small = self.kind == "number" and value is not None and 0 < abs(value) < 0.1
        style = replace(self, decimals=3) if is_coarse and is_small else self
        if value is None or self.kind not in ("number", "percent", "points"):
            return style
        others = [limit for limit in limits if limit is not None and not math.isclose(limit, value)]
        decimals = len(style.text(value).partition(".")[2].rstrip("%"))
        while decimals < 9 and style.text(value) in map(style.text, others):
            decimals += 1
            style = replace(style, decimals=decimals)
        return style

    def fitted_to(self, values: Sequence[float] | np.ndarray) -> "NumberFormat":
        """With fixed decimals: enough for three or four digits of the largest, and two of the median."""
        if self.decimals is not None or self.kind in ("count", "value"):
            return self
        sizes = np.abs(np.asarray(values, dtype=float)) * (100 if self.is_fraction else 1)
        sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
        if not (sizes % 1).any():
            return replace(self, decimals=0)
        for_largest = wording.decimals_for(sizes.max(), 3 if self.is_fraction else 4)
        return replace(
            self, decimals=int(np.clip(wording.decimals_for(np.median(sizes), 2), max(for_largest, 0), 12))
        )


NUMBER = NumberFormat()
COUNT = NumberFormat("count")
PERCENT = NumberFormat("percent")
