"""A curve in words. Every amount is a difference between two of the curve's own points.

The functions give what follows the subject: "rises by about 3 from 0 to 10".
"""

from itertools import pairwise

import numpy as np

from reportgen.methods.effects.curves import Curve, populated
from reportgen.methods.effects.view.stretches import (
    LEVEL,
    Stretch,
    level_by_ratio,
    peaks,
    steps,
    stretches,
    without_tails,
)
from reportgen.plugin import Scale
from reportgen.plugin.wording import distinct_texts, listing, percent, quoted, split_unit, with_unit

# A missing value is mentioned if it moves the prediction by this share of the curve's range.
MISSING = 0.2
# A thin tail is mentioned if it moves by this share of the range of the rest.
TAIL_MOVE = 0.35
# The most by which thin tails may widen the range against which a change is little.
TAIL_RANGE = 1.25
# A ratio is taken after adding this share of the curve's top, so that next to nothing cannot double.
RATIO_FLOOR = 0.002
LOW_PROBABILITY = 0.1
MOST_PEAKS = 3
# A peak is a hump if its upper half covers this share of the feature's range.
BROAD = 0.3
# A brief description names the rises and falls of this share of the largest.
MAIN = 0.25
# Within a rise or fall, a step is named if it makes the first of these shares of it. Steps are counted if
# together they make the second.
NAMED_STEP = 0.25
MOSTLY = 2 / 3


def describe_levels(curve: Curve, scale: Scale) -> str:
    """The highest and lowest of the categories that hold enough rows to speak of."""
    common = populated(curve.share)
    spoken = curve.take(np.flatnonzero(common).tolist())
    if len(spoken.values) < 2 or spoken.span <= 1e-9 * curve.span:
        # Only rare categories differ, so the commonest leads, and the other comes with its share.
        usual = int(curve.share.argmax())
        other = int(np.abs(curve.estimate - curve.estimate[usual]).argmax())
        gap = curve.estimate[usual] - curve.estimate[other]
        return (
            f"is about {scale.change(gap)} {'higher' if gap > 0 else 'lower'} "
            f"for {_level(curve.values[usual])} than for {_level(curve.values[other])}, "
            f"which has {percent(curve.share[other], 1)} of the data"
        )
    top, bottom = (_level(spoken.values[at]) for at in (spoken.estimate.argmax(), spoken.estimate.argmin()))
    gap = spoken.span
    if len(curve.values) == 2:
        return f"is about {scale.change(gap)} higher for {top} than for {bottom}"
    aside = ", leaving rare categories aside" * bool(curve.span > gap)
    return f"is highest for {top} and lowest for {bottom}, about {scale.change(gap)} apart{aside}"


def describe_numbers(curve: Curve, scale: Scale, label: str, *, brief: bool = False) -> str:
    """Every stretch of the curve; if `brief`, only its main rises and falls."""
    present, span = curve.present(), curve.span
    if len(present.values) < 2 or _is_level(present, scale, span):
        text = "hardly depends on the value, where it is present"
    else:
        shape = _Shape(present, scale, label)
        text = shape.text(brief) + shape.tails()
    if len(present.values) < len(curve.values) and present.share.sum():
        gap = curve.estimate[-1] - np.average(present.estimate, weights=present.share)
        if abs(gap) > MISSING * span:
            text += f". A missing value {'raises' if gap > 0 else 'lowers'} it by about {scale.change(gap)}"
    return text


def outline(curve: Curve, scale: Scale, label: str, span: float) -> str:
    """A region's curve in brief. `span` is the largest range among the feature's regions."""
    if curve.span <= 1e-9 * span:
        return "does not move"
    if not curve.is_numeric:
        return describe_levels(curve, scale)
    present = curve.present()
    if len(present.values) < 2 or _is_level(present, scale, span):
        return describe_numbers(curve, scale, label) if None in curve.values else "changes little"
    shape = _Shape(present, scale, label)
    return shape.summits() or shape.text(brief=True)


class _Shape:
    """The shape of a numeric feature's curve, where the rows are."""

    def __init__(self, curve: Curve, scale: Scale, label: str) -> None:
        self.whole, self.scale = curve, scale
        self.core = without_tails(np.array(curve.values, dtype=float), curve.share)
        self.curve = curve.take(list(range(len(curve.values)))[self.core])
        self.heights, self.numbers = self.curve.estimate, np.array(self.curve.values, dtype=float)
        self.name, self.unit = split_unit(label)
        self.all_places = [with_unit(text, self.unit) for text in distinct_texts(curve.values)]
        self.places = self.all_places[self.core]

    def text(self, brief: bool) -> str:
        if _is_level(self.curve, self.scale, LEVEL * self.whole.span):
            return f"changes little from {self.places[0]} to {self.places[-1]}"
        span = min(self.whole.span, TAIL_RANGE * np.ptp(self.heights))
        logs = _logs(self.curve, self.scale)
        found = stretches(self.numbers, self.heights, self.curve.share, logs, span)
        if not found:
            tops = peaks(self.heights)
            kind = "peaks" if self.heights.argmax() in tops else "lesser peaks"
            named = f", with {kind} at {self._listed(tops)}" if 1 < len(tops) <= MOST_PEAKS else ""
            return (
                f"goes up and down several times{named}: "
                f"it is lowest at {self.places[self.heights.argmin()]} "
                f"and highest at {self.places[self.heights.argmax()]}, "
                f"about {self._range()} apart{self._plateau()}"
            )
        if brief:
            moves = {
                part: np.ptp(self.heights[[part.start, part.end]]) for part in found if not part.is_level
            }
            found = [part for part in moves if moves[part] >= MAIN * max(moves.values())] or found
        ends = {stretch.end for stretch in found}
        parts = [self._stretch(stretch, follows=stretch.start in ends) for stretch in found]
        return _in_turn(parts)

    def _plateau(self) -> str:
        """Where a jagged curve settles, if it ends far from its height at a value that most rows have."""
        usual = int(self.curve.share.argmax())
        moves = self.whole.estimate[self.core.start :] - self.heights[usual]
        is_far = moves * np.sign(moves[-1]) > np.ptp(self.heights) / 2
        settled = np.logical_and.accumulate(is_far[::-1])[::-1]
        if self.curve.share[usual] < 0.5 or settled[: len(self.heights)].sum() < 2:
            return ""
        return (
            f". From {self.places[settled.argmax()]} up it stays about "
            f"{self.scale.change(np.abs(moves[settled]).min())} or more "
            f"{'above' if moves[-1] > 0 else 'below'} its height at {self.places[usual]}, "
            "the most common value"
        )

    def summits(self) -> str | None:
        """Its peaks, if it has a few and the highest point is among them."""
        tops = peaks(self.heights)
        if not 0 < len(tops) <= MOST_PEAKS or self.heights.argmax() not in tops:
            return None
        is_upper = self.heights > (self.heights.max() + self.heights.min()) / 2
        if len(tops) == 1 and is_upper[[0, -1]].any():
            return None
        upper = self.numbers[is_upper]
        if len(tops) > 1:
            shape = f"has {'two' if len(tops) == 2 else 'three'} peaks, at"
        else:
            is_broad = np.ptp(upper) > BROAD * np.ptp(self.numbers)
            shape = "has one broad hump, highest at" if is_broad else "has one peak, at"
        return f"{shape} {self._listed(tops)}, and spans about {self._range()}"

    def tails(self) -> str:
        """A sentence for each thin tail that moves far. One that moves both ways has both moves told."""
        text, heights = "", self.whole.estimate
        for side, outwards in (
            ("Below", np.arange(self.core.start, -1, -1)),
            ("Above", np.arange(self.core.stop - 1, len(heights))),
        ):
            turns = outwards[_turns(heights[outwards], TAIL_MOVE * np.ptp(self.heights))]
            place = self.all_places[turns[0]]
            opening = f". {side} {place}, where data is sparse, it"
            if len(turns) == 2:
                move = heights[turns[1]] - heights[turns[0]]
                direction = "higher" if move > 0 else "lower"
                text += f"{opening} is up to about {self.scale.change(move)} {direction} than at {place}"
            elif len(turns) > 2:
                moves = [
                    f"{'rises' if heights[end] > heights[start] else 'falls'} by about "
                    f"{self.scale.change(heights[end] - heights[start])} "
                    f"from {self.all_places[start]} to {self.all_places[end]}"
                    for start, end in pairwise(sorted(turns))
                ]
                text += f"{opening} {_in_turn(moves)}"
        return text

    def _stretch(self, stretch: Stretch, follows: bool) -> str:
        start, end, is_level = stretch
        span = f"from {'there' if follows else self.places[start]} to {self.places[end]}"
        if is_level:
            # An open end would speak for a tail that was left out.
            if start == 0 and self.core.start == 0:
                return f"changes little up to {self.places[end]}"
            is_last = self.core.start + end == len(self.whole.values) - 1
            return "changes little" if is_last and start else f"changes little {span}"
        first, last = self.heights[[start, end]]
        levels = ""
        if self.scale.is_probability and self.curve.baseline == 0 and max(first, last) < LOW_PROBABILITY:
            decimals = 1 if max(first, last) >= 0.005 else 3
            if percent(first, decimals) != percent(last, decimals):
                levels = f" ({percent(first, decimals)} to {percent(last, decimals)})"
                # Two ranges of percentages in a row would be taken for one another.
                levels += f" as {self.name} goes" * (self.unit == "%")
        verb = "rises" if last > first else "falls"
        return f"{verb} by about {self.scale.change(last - first)}{levels} {span}{self._steps(start, end)}"

    def _steps(self, start: int, end: int) -> str:
        """Where a rise or fall is made in steps, so that it is not taken for a steady slope."""
        heights, places = self.heights[start : end + 1], self.places[start : end + 1]
        change = heights[-1] - heights[0]
        shares = {
            (first, last): (heights[last] - heights[first]) / change
            for first, last in steps(self.numbers[start : end + 1], heights)
        }
        named = [step for step, share in shares.items() if share >= NAMED_STEP]
        sizeable = [share for share in shares.values() if share >= LEVEL]
        if sum(sizeable) >= MOSTLY > sum(map(shares.__getitem__, named)):
            return f" (mostly in {len(sizeable)} steps)"
        between = {(first, last): f"between {places[first]} and {places[last]}" for first, last in named}
        if len(named) == 1 and shares[named[0]] >= 1 - LEVEL:
            return f" (in one step, {between[named[0]]})"
        parts = [f"about {self.scale.change(shares[step] * change)} {between[step]}" for step in named]
        return f" (with {'steps' if parts[1:] else 'a step'} of {', and of '.join(parts)})" if parts else ""

    def _listed(self, positions: list[int]) -> str:
        return listing(self.places[at] for at in positions)

    def _range(self) -> str:
        return self.scale.change(np.ptp(self.heights))


def _in_turn(parts: list[str]) -> str:
    text = parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])}, then {parts[-1]}"
    head, unit, rest = text.partition("percentage points")
    return head + unit + rest.replace("percentage points", "points")


def _turns(heights: np.ndarray, least: float) -> list[int]:
    """The first point, then the one furthest from it and the opposite extreme on either side of that.

    Each is listed only if the move to it is more than `least`.
    """
    moves = heights - heights[0]
    furthest = int(np.abs(moves).argmax())
    if abs(moves[furthest]) <= least:
        return [0]
    moves = moves * np.sign(moves[furthest])
    before, after = int(moves[:furthest].argmin()), furthest + int(moves[furthest:].argmin())
    return [
        0,
        *[before] * bool(-moves[before] > least),
        furthest,
        *[after] * bool(moves[furthest] - moves[after] > least),
    ]


def _logs(curve: Curve, scale: Scale) -> np.ndarray:
    """(kinds, points): the logarithms of a probability and its complement, or of an amount never negative."""
    levels = curve.estimate + curve.baseline
    kinds: list[np.ndarray] = []
    if scale.is_probability:
        kinds = [levels, 1 - levels]
    elif scale.name == "prediction" and levels.min() >= 0:
        kinds = [levels]
    floored = [np.maximum(kind, 0) + RATIO_FLOOR * kind.max() for kind in kinds if kind.max() > 0]
    return np.log(floored).reshape(-1, len(levels))


def _is_level(curve: Curve, scale: Scale, span: float) -> bool:
    return bool(curve.span <= LEVEL * span and level_by_ratio(_logs(curve, scale))[0, -1])


def _level(value: str | None) -> str:
    return "a missing value" if value is None else quoted(value)
