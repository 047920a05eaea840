"""The highest, lowest and latest A/E ratio of the bands or periods large enough to judge."""

from collections.abc import Sequence

import numpy as np

from reportgen.methods.backtest import FEWEST_ROWS
from reportgen.plugin import ANONYMOUS_ROWS, Metric, Unit
from reportgen.plugin.wording import plural
from reportgen.stats.experience import ActualOverExpected, Experience, factor_off
from reportgen.stats.extremes import STRICT_TAIL, extreme
from reportgen.stats.intervals import TAIL

# The latest periods have only just begun while they hold less than this share of a usual period's rows.
JUST_BEGUN = 0.25


class Groups:
    """The A/E ratio in each of `size` groups. A row whose code is `size` or more is in none.

    `judged` holds those with enough rows, and smaller ones whose ratio differs from 1 beyond chance.
    """

    def __init__(self, experience: Experience, codes: np.ndarray, size: int) -> None:
        self._experience, self._codes = experience, codes
        self.totals = experience.by(np.minimum(codes, size), size + 1)[:size]
        tail = TAIL / max(sum(total.count > 0 for total in self.totals), 1)
        self.judged = {
            at: total
            for at, total in enumerate(self.totals)
            if total.count >= FEWEST_ROWS or (total.count >= ANONYMOUS_ROWS and total.differs_from(1, tail))
        }

    def counts(self, noun: str, unit: Unit) -> str:
        """The groups and their rows, in words."""
        sizes = [total.count for total in self.totals if total.count]
        text = f"{plural(len(sizes), noun)} of {unit.count(sum(sizes))}"
        small = len(sizes) - len(self.judged)
        return (
            f"{text}, of which {plural(small, f'{noun} is', f'{noun}s are')} too small to judge"
            if small
            else text
        )

    def highest_and_lowest(self) -> tuple[Metric, Metric]:
        """The groups that are too small set no value. Together they can still widen an interval."""
        judged = {str(at): total for at, total in self.judged.items()}
        highest, lowest = extreme(judged, lowest=False), extreme(judged, lowest=True)
        if highest.upper is None or lowest.lower is None:
            return highest, lowest
        least, most = self._pooled_limits([at for at in range(len(self.totals)) if at not in self.judged])
        if any(total.expected == 0 < total.actual for total in judged.values()):
            most = np.inf
        return (
            Metric(highest.value, highest.lower, np.fmax(highest.upper, most)),
            Metric(lowest.value, np.fmin(lowest.lower, least), lowest.upper),
        )

    def latest(self) -> tuple[int | None, Metric]:
        """Of groups in order of time, the position and the ratio of the last that can be judged.

        A period that has only just begun is no proof that a miss has ended, so it gives way to the period
        before it if that is more surely off. The rows that are passed over widen the interval.
        """
        if not self.judged:
            return None, Metric(None)
        counts = np.array([total.count for total in self.totals])
        usual = np.median(counts[list(self.judged)])
        rows_after = counts.sum() - counts.cumsum()
        recent = [at for at in self.judged if rows_after[at] < max(JUST_BEGUN * usual, FEWEST_ROWS)]
        if not recent:
            return None, Metric(None)
        chosen = max(reversed(recent), key=lambda at: factor_off(_nearest_to_1(self.totals[at])))
        total, side = self.totals[chosen], _nearest_to_1(self.totals[chosen])
        (lower, upper), (least, most) = total.limits(), self._pooled_limits(range(chosen + 1, len(counts)))
        return chosen, Metric(
            total.value,
            lower if side > 1 else np.fmin(lower, least),
            upper if side < 1 else np.fmax(upper, most),
        )

    def _pooled_limits(self, groups: Sequence[int]) -> tuple[float, float]:
        """The limits of these groups' rows taken together. NaN where they too are too few to judge."""
        if sum(self.totals[at].count for at in groups) < FEWEST_ROWS:
            return np.nan, np.nan
        return self._experience.take(np.flatnonzero(np.isin(self._codes, groups))).overall().limits()


def _nearest_to_1(total: ActualOverExpected) -> float:
    """Of the ratios that chance could explain, the one nearest to 1."""
    lower, upper = total.limits(STRICT_TAIL)
    return lower if lower > 1 else upper if upper < 1 else 1.0
