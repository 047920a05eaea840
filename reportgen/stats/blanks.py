"""Whether rows with a blank outcome could account for a gap between outcomes and predictions.

Blanks are seldom random: the patients who are still alive, or the claims that are still open, are the ones
with no outcome. So nothing is assumed about them but the range in which outcomes lie (Manski's bounds).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.stats.context import Context
from reportgen.stats.experience import ActualOverExpected
from reportgen.stats.scores import Scored

# The extreme outcomes, and the extreme errors, are the mean of this share of the rows at each end.
EXTREME_SHARE = 0.01
# A level that is within this share of what is expected counts as right.
TOLERANCE = 0.05


def lost_rows(data: Dataset) -> np.ndarray:
    """The positions of the rows that should have an outcome and have none. Those not due yet are no loss."""
    if data.target is None:
        return np.empty(0, dtype=np.intp)
    lost = np.isnan(data.target) & (data.weight > 0)
    return np.flatnonzero(lost if data.excused is None else lost & ~data.excused)


@dataclass(frozen=True, eq=False)
class Blanks:
    """The rows at `rows` in the data, whose outcomes are lost: what each is expected to add to a sum of
    outcomes, and the least and the most that it could add."""

    rows: np.ndarray
    weight: np.ndarray
    expected: np.ndarray
    least: np.ndarray
    most: np.ndarray

    @classmethod
    def of(cls, audit: Context, known: Scored, output: int = 0) -> Self:
        """The counterpart of `known.experience(output)`, where `known` holds the audit's scored rows."""
        rows = lost_rows(audit.data)
        blank = Scored.of(audit.model, audit.data, audit.predictions()).take(rows)
        least, most = np.zeros(len(rows)), np.ones(len(rows))
        if audit.model.task == "regression" and audit.model.quantile is None:
            least, most = _extreme_outcomes(known, blank)
        return cls(rows, blank.weight, blank.experience(output).expected, least, most)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: np.ndarray) -> Self:
        """Those of one group, by a mask over these rows or by their positions among them."""
        parts = (self.rows, self.weight, self.expected, self.least, self.most)
        return type(self)(*(part[chosen] for part in parts))

    def complement(self) -> Self:
        """The same for the other of two classes."""
        return replace(self, expected=1 - self.expected)

    def completions(self, known: ActualOverExpected) -> list[ActualOverExpected]:
        """The figures of all the rows, if the blank outcomes were all at their lowest, or their highest."""
        whole = replace(
            known,
            count=known.count + len(self),
            weight=known.weight + self.weight.sum(),
            expected=known.expected + self.weight @ self.expected,
        )
        return [replace(whole, actual=known.actual + self.weight @ end) for end in (self.least, self.most)]

    def unexplained(self, gap: float) -> float:
        """What is left of a weighted sum of actual minus expected, if the blanks close all that they can."""
        low, high = (gap + self.weight @ (end - self.expected) for end in (self.least, self.most))
        return float(np.clip(0, low, high))

    def _could_close(self, gap: float, margin: float) -> bool:
        """Whether some outcomes for these rows would bring that sum to within `margin` of zero."""
        return len(self) > 0 and abs(self.unexplained(gap)) <= margin

    def could_explain(self, known: ActualOverExpected) -> bool:
        """Whether some outcomes for these rows would put actual over expected within 5% or chance of 1."""
        gap, (lower, upper) = known.actual - known.expected, known.actual_limits()
        chance = known.actual - lower if gap > 0 else upper - known.actual
        events = known.event_size is None
        size = min(known.expected, known.weight - known.expected) if events else known.expected
        return self._could_close(gap, max(TOLERANCE * size, chance))

    def could_explain_error(self, known: Scored) -> bool:
        """Whether some outcomes for these rows would bring the mean error to within chance of zero."""
        error, weight = known.measure("mean_error"), known.weight.sum()
        return self._could_close(-error.value * weight, (error.limits()[1] - error.value) * weight)


def _extreme_outcomes(known: Scored, blank: Scored) -> tuple[np.ndarray, np.ndarray]:
    """A blank number may be as extreme as the known outcomes are, or as far from its prediction either way.

    The latter allows for censoring, after which the blanks lie beyond every outcome that is known.
    """
    exposure, own = (
        np.ones(len(rows)) if rows.exposure is None else rows.exposure for rows in (known, blank)
    )

    def highest(values: np.ndarray) -> np.ndarray:
        top = np.argsort(values / exposure)[-max(round(EXTREME_SHARE * len(known)), 1) :]
        return np.asarray(values[top].sum() / exposure[top].sum() * own)

    predicted, reach = blank.predictions[:, 0], highest(np.abs(known.errors))
    least = np.minimum(-highest(-known.target), predicted - reach)
    floor = 0 if known.target.min() >= 0 else -np.inf
    return np.maximum(least, floor), np.maximum(highest(known.target), predicted + reach)
