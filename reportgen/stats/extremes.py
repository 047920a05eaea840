"""The worst of several separate groups, or the two furthest apart, with intervals that allow for the choice.

The extreme of noisy figures overstates the truth. So the limit on the side of "this is bad" holds for all
groups or pairs at once (Bonferroni), and the other limit must be cleared by every one of them, which needs no
correction (Berger's intersection-union principle). A pair's limits come from those of its two groups, by
the method of variance estimates recovery (Newcombe 1998 for gaps; Donner and Zou 2012 for ratios).
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from reportgen.results import Metric
from reportgen.stats.estimates import TAIL, Estimated
from reportgen.stats.intervals import newcombe

Groups = Mapping[str, Estimated]
# A difference is called beyond chance at this tail, shared among all that were looked at.
STRICT_TAIL = 0.005


@dataclass(frozen=True)
class Contrast:
    """A ratio or gap, and the pair of groups that gives the firmest evidence of it."""

    metric: Metric
    low: str | None = None
    high: str | None = None


def extreme(groups: Groups, *, lowest: bool) -> Metric:
    if not (groups := _measured(groups)):
        return Metric(None)
    values, lower, upper = _limits(groups, _other_tail(len(groups)))
    _, joint_lower, joint_upper = _limits(groups, TAIL / len(groups))
    if lowest:
        return Metric(values.min(), lower.min(), joint_upper.min())
    return Metric(values.max(), joint_lower.max(), upper.max())


def widest_gap(groups: Groups, tail: float = TAIL) -> Contrast:
    """The highest value minus the lowest."""
    if len(groups := _measured(groups)) < 2:
        return Contrast(Metric(None))
    values, lower, upper = _limits(groups, _other_tail(_pairs(groups)))
    _, joint_lower, joint_upper = _limits(groups, tail / _pairs(groups))
    plain, joint = (values, lower, upper), (values, joint_lower, joint_upper)
    gaps, at_least, _ = newcombe((values[:, None], joint_lower[:, None], joint_upper[:, None]), joint)
    _, _, at_most = newcombe((values[:, None], lower[:, None], upper[:, None]), plain)
    np.fill_diagonal(at_least, -np.inf)
    np.fill_diagonal(at_most, -np.inf)
    metric = Metric(gaps.max(), max(at_least.max(), 0), at_most.max())
    return _contrast(metric, groups, at_least.argmax() if at_least.max() > 0 else gaps.argmax())


def smallest_ratio(groups: Groups, tail: float = TAIL) -> Contrast:
    """The lowest value over the highest."""
    if len(groups := _measured(groups)) < 2 or not any(group.value for group in groups.values()):
        return Contrast(Metric(None))
    values, at_least, at_most = _ratios(groups, tail)
    metric = Metric(values.min() / values.max(), at_least.min(), at_most.min())
    furthest = values.argmin() * len(values) + values.argmax()
    return _contrast(metric, groups, at_most.argmin() if at_most.min() < 1 else furthest)


def ratio_between(top: Estimated, bottom: Estimated, tail: float = TAIL) -> Metric:
    """`top` over `bottom`, from separate samples. It has no upper limit where `bottom` may be 0."""
    if len(pair := _measured({"top": top, "bottom": bottom})) < 2 or not bottom.value > 0:
        return Metric(None)
    with np.errstate(divide="ignore", over="ignore"):
        floor = _ratio_floor(*_limits(pair, tail))
        return Metric(top.value / bottom.value, floor[0, 1], 1 / floor[1, 0])


def ratios_to_highest(groups: Groups) -> dict[str, Metric]:
    """Each group's value over the highest. The smallest of these is `smallest_ratio`."""
    if len(groups := _measured(groups)) < 2 or not any(group.value for group in groups.values()):
        return {}
    values, at_least, at_most = _ratios(groups, TAIL)
    ratios = map(Metric, values / values.max(), at_least.min(axis=1), at_most.min(axis=1))
    return dict(zip(groups, ratios, strict=True))


def _ratios(groups: Groups, tail: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values (groups,), and the limits (groups, groups) of each over each."""
    plain, joint = _limits(groups, _other_tail(_pairs(groups))), _limits(groups, tail / _pairs(groups))
    with np.errstate(divide="ignore", over="ignore"):
        return plain[0], _ratio_floor(*plain), 1 / _ratio_floor(*joint).T


def _ratio_floor(values: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """The r at which (a − r·b)² = (a − a's lower)² + r²·(b's upper − b)², for a down the rows."""
    product = np.outer(values, values)
    top = (lower * (2 * values - lower))[:, None]
    bottom = product + np.sqrt(np.maximum(product**2 - top * upper * (2 * values - upper), 0))
    floor = np.divide(top, bottom, out=np.zeros_like(product), where=bottom > 0)
    np.fill_diagonal(floor, 1)
    return floor


def _measured(groups: Groups) -> Groups:
    """Those with a value and an interval: the mean of a single row has none."""
    return {name: group for name, group in groups.items() if np.isfinite(group.limits()).all()}


def _limits(groups: Groups, tail: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    values, lower, upper = np.array([(group.value, *group.limits(tail)) for group in groups.values()]).T
    return values, lower, upper


def _other_tail(candidates: int) -> float:
    """What the joint limit leaves of the 5%, when one of the candidates is clearly the extreme."""
    return 2 * TAIL - TAIL / candidates


def _pairs(groups: Groups) -> int:
    return len(groups) * (len(groups) - 1) // 2


def _contrast(metric: Metric, groups: Groups, cell: np.intp) -> Contrast:
    low, high = divmod(int(cell), len(groups))
    if low == high:
        # All are equal, so any two will do.
        high = (low + 1) % len(groups)
    return Contrast(metric, list(groups)[low], list(groups)[high])
