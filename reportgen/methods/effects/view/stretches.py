"""Cutting a curve into the few stretches that a sentence can truly name: rises, falls and level parts."""

from typing import NamedTuple

import numpy as np

MOST_STRETCHES = 4
# A stretch is level if it ends within the first of these shares of the curve's range, stays within the
# second, and stays within the ratio.
LEVEL = 0.1
WOBBLE = 0.15
LEVEL_RATIO = 1.25
# Within a rise or fall, no move against it may pass this share of the curve's range, or of its own size.
SETBACK = 0.15
OWN_SETBACK = 1 / 3
# What one more stretch must save in mean squared error, with the curve's range as the unit.
STRETCH_COST = 0.004
# What more it must save, by the kinds (level, rising, falling) of the stretch before and of itself.
# Two level stretches in a row would hide a drift. Two rises cost just less than two with a level between.
AFTER = np.diag([np.inf, 0.95 * STRETCH_COST, 0.95 * STRETCH_COST])
# What a rise or fall costs for each unit by which the curve passes its ends, so that it stops at a turn.
OVERSHOOT_COST = 0.3
# Between two others, a level stretch with under this share of the rows and the width is seldom worth naming.
PAUSE = 0.15
PAUSE_COST = 3 * STRETCH_COST
# A stretch with over this share of its neighbour's slope is not level beside it.
CARRIED_ON = 0.5
# A peak stands this share of the range above the troughs on both sides.
PROMINENCE = 0.2
# An end of the data is a thin tail if it has under this share of the rows, at under half the mean density.
TAIL = 0.025
# A step is this many times as steep as its neighbours and as most of its stretch, and spans few intervals.
STEEP = 3
STEP_INTERVALS = 2


class Stretch(NamedTuple):
    start: int
    end: int
    is_level: bool


def stretches(
    places: np.ndarray, heights: np.ndarray, share: np.ndarray, logs: np.ndarray, span: float
) -> list[Stretch]:
    """The cheapest cover of the curve by valid stretches; none if it would take too many.

    A stretch costs the squared distance of its points from its chord, weighted half by rows and half by
    width. `logs` (kinds, points) has the logarithms by which a level stretch is also judged.
    `span` counts as the curve's range.
    In the matrices below, [i, j] is the stretch from point i to point j.
    """
    heights = (heights - heights.min()) / span
    change = heights - heights[:, None]
    highest, lowest = _running(np.fmax, heights), _running(np.fmin, heights)
    level = (np.abs(change) <= LEVEL) & (highest - lowest <= WOBBLE) & level_by_ratio(logs)
    setback = np.where(
        change > 0, np.fmax.accumulate(highest - heights, 1), np.fmax.accumulate(heights - lowest, 1)
    )
    steady = setback <= np.minimum(SETBACK, OWN_SETBACK * np.abs(change))
    moving = ~level & steady
    cost = np.where(np.tri(len(heights), dtype=bool), np.inf, _chord_errors(places, heights, share))
    extent = (_widths(places) + share / (share.sum() or 1)).cumsum() / 2
    is_pause = np.pad((extent - extent[:, None] < PAUSE)[1:, :-1], ((1, 0), (0, 1)))
    cost += np.where(level, PAUSE_COST * is_pause, OVERSHOOT_COST * (highest - lowest - np.abs(change)))
    costs = np.where([level, moving & (change > 0), moving & (change < 0)], cost + STRETCH_COST, np.inf)

    # (kinds, points): the least cost of reaching each point with so many stretches, the last of that kind.
    reached, origins = [costs[:, 0]], []
    for _ in range(MOST_STRETCHES - 1):
        paths = (reached[-1][:, None] + AFTER[:, :, None])[..., None] + costs
        by_origin = paths.swapaxes(0, 1).reshape(len(costs), -1, len(heights))
        reached.append(by_origin.min(axis=1))
        origins.append(by_origin.argmin(axis=1))
    totals = np.array(reached)[:, :, -1]
    if np.isinf(totals).all():
        return []
    more, kind = divmod(int(totals.argmin()), len(costs))
    found, end = [], len(heights) - 1
    for origin in reversed(origins[:more]):
        before, start = divmod(int(origin[kind, end]), len(heights))
        found.append(Stretch(start, end, kind == 0))
        kind, end = before, start
    return _without_false_levels([Stretch(0, end, kind == 0), *reversed(found)], places, heights, steady)


def _without_false_levels(
    found: list[Stretch], places: np.ndarray, heights: np.ndarray, steady: np.ndarray
) -> list[Stretch]:
    """A short piece of a steady slope moves little too. It joins the neighbour whose slope it carries on."""
    slopes = [(heights[end] - heights[start]) / (places[end] - places[start]) for start, end, _ in found]
    for at, stretch in enumerate(found):
        for other in sorted({at - 1, at + 1} & set(range(len(found)))) if stretch.is_level else ():
            ends = (*stretch[:2], *found[other][:2])
            if slopes[at] / slopes[other] > CARRIED_ON and steady[min(ends), max(ends)]:
                first = min(at, other)
                joined = [*found[:first], Stretch(min(ends), max(ends), False), *found[first + 2 :]]
                return _without_false_levels(joined, places, heights, steady)
    return found


def steps(places: np.ndarray, heights: np.ndarray) -> list[tuple[int, int]]:
    """The first and last point of each short, steep part of a rise or fall."""
    widths = np.diff(places)
    slopes = np.diff(heights) / widths * np.sign(heights[-1] - heights[0])
    order = np.argsort(slopes)
    median = slopes[order][np.searchsorted(widths[order].cumsum(), widths.sum() / 2)]
    mean = abs(heights[-1] - heights[0]) / widths.sum()
    is_steep = slopes > max(STEEP * median, mean)
    runs = np.flatnonzero(np.diff(np.r_[False, is_steep, False])).reshape(-1, 2).tolist()
    beside = np.r_[0, slopes, 0]
    return [
        (start, end)
        for start, end in runs
        if end - start <= min(STEP_INTERVALS, len(widths) - 1)
        and slopes[start:end].max() > STEEP * max(beside[start], beside[end + 1])
    ]


def level_by_ratio(logs: np.ndarray) -> np.ndarray:
    """[i, j]: whether the curve stays within `LEVEL_RATIO` from point i to point j."""
    within = np.ones((logs.shape[1],) * 2, dtype=bool)
    for each in logs:
        within &= _running(np.fmax, each) - _running(np.fmin, each) <= np.log(LEVEL_RATIO)
    return within


def _running(extreme: np.ufunc, values: np.ndarray) -> np.ndarray:
    """[i, j]: the extreme of the values from i to j; NaN where j is before i."""
    return np.asarray(extreme.accumulate(np.where(np.tri(len(values), k=-1), np.nan, values), axis=1))


def _chord_errors(places: np.ndarray, heights: np.ndarray, share: np.ndarray) -> np.ndarray:
    widths = _widths(places)
    weight = np.triu(np.tile(widths + share / (share.sum() or 1), (len(places), 1))) / 2
    across, up = (places - places[:, None]) / np.ptp(places), heights - heights[:, None]
    slope = np.divide(up, across, out=np.zeros_like(up), where=across > 0)
    sums = [(weight * product).cumsum(axis=1) for product in (up**2, up * across, across**2)]
    return np.asarray(sums[0] - 2 * slope * sums[1] + slope**2 * sums[2])


def _widths(places: np.ndarray) -> np.ndarray:
    """The share of the whole range that lies nearest to each point."""
    return np.asarray(np.diff(np.r_[places[0], (places[1:] + places[:-1]) / 2, places[-1]]) / np.ptp(places))


def without_tails(places: np.ndarray, share: np.ndarray) -> slice:
    """The points where the rows are. A dominant value, such as a zero, does not make the others a tail."""
    share = share / (share.sum() or 1)
    most, widths = TAIL * (1 - share.max()), _widths(places)

    def thin(share: np.ndarray, widths: np.ndarray) -> int:
        rows = share.cumsum()
        return int(np.flatnonzero((rows < most) & (rows < widths.cumsum() / 2)).max(initial=-1) + 1)

    first, stop = thin(share, widths), len(places) - thin(share[::-1], widths[::-1])
    return slice(first, stop) if stop - first > 1 else slice(0, len(places))


def peaks(heights: np.ndarray) -> list[int]:
    """The positions of the highs that have a clear trough on each side."""
    least, found = PROMINENCE * np.ptp(heights), []
    for at, height in enumerate(heights):
        # Of two equal highs, the first counts.
        sides = (heights[:at][::-1], heights[at + 1 :])
        lower = (sides[0] < height, sides[1] <= height)
        dips = (side[np.logical_and.accumulate(mask)] for side, mask in zip(sides, lower, strict=True))
        if all(height - dip.min(initial=height) > least for dip in dips):
            found.append(at)
    return found
