"""A curve in words. Every amount is a difference between two of the curve's own points."""

from itertools import pairwise

import numpy as np

from reportgen.render.curves import Curve
from reportgen.render.scale import Scale, split_unit, with_unit
from reportgen.wording import distinct_texts, quoted

# A move against the trend counts once it is this share of the curve's whole range.
TURN = 0.2
# An end of the curve is level while it stays within this share of the range.
LEVEL = 0.06
MOST_LEGS = 3


def describe_levels(curve: Curve, scale: Scale, output: str) -> str:
    high, low = int(curve.estimate.argmax()), int(curve.estimate.argmin())
    top, bottom = (_level(curve.values[at]) for at in (high, low))
    gap = scale.change(curve.estimate[high] - curve.estimate[low])
    subject = _capitalised(scale.subject(output))
    if len(curve.values) == 2:
        return f"{subject} is about {gap} higher for {top} than for {bottom}."
    return f"{subject} is highest for {top} and lowest for {bottom}, about {gap} apart."


def describe_numbers(curve: Curve, scale: Scale, output: str, label: str) -> str:
    present = curve.present()
    subject = _capitalised(scale.subject(output))
    span = np.ptp(curve.estimate)
    if len(present.values) < 2 or np.ptp(present.estimate) <= LEVEL * span:
        text = f"{subject} hardly depends on the value itself."
    else:
        text = f"{subject} {_course(present, scale, split_unit(label)[1])}."
    if len(present.values) < len(curve.values) and present.share.sum():
        gap = curve.estimate[-1] - np.average(present.estimate, weights=present.share)
        if abs(gap) > TURN * span:
            text += f" A missing value {'raises' if gap > 0 else 'lowers'} it by about {scale.change(gap)}."
    return text


def _course(curve: Curve, scale: Scale, unit: str) -> str:
    heights = curve.estimate
    places = [with_unit(text, unit) for text in distinct_texts(curve.values)]
    turns = turning_points(heights)
    if len(turns) > MOST_LEGS + 1:
        return (
            f"goes up and down several times: it is lowest at {places[heights.argmin()]} and highest at "
            f"{places[heights.argmax()]}, about {scale.change(np.ptp(heights))} apart"
        )
    starts_level, ends_level = _trim_level_ends(turns, curve)
    parts = [f"changes little up to {places[turns[0]]}"] if starts_level else []
    for start, end in pairwise(turns):
        change = heights[end] - heights[start]
        since = "" if parts else f"from {places[start]} "
        parts.append(
            f"{'rises' if change > 0 else 'falls'} by about {scale.change(change)} "
            f"{since + 'to' if since else 'from there to'} {places[end]}"
        )
    parts += ["changes little"] * ends_level
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])}, then {parts[-1]}"


def turning_points(heights: np.ndarray) -> list[int]:
    """The positions of the alternating lows and highs that differ by more than `TURN` of the range."""
    least = TURN * np.ptp(heights)
    first = next(end for end in range(len(heights)) if np.ptp(heights[: end + 1]) > least)
    direction = 1 if heights[first] > heights[0] else -1
    turns = [int((direction * heights[:first]).argmin()), first]
    for at in range(first + 1, len(heights)):
        move = direction * (heights[at] - heights[turns[-1]])
        if move > 0:
            turns[-1] = at
        elif move < -least:
            turns.append(at)
            direction = -direction
    return turns


def _trim_level_ends(turns: list[int], curve: Curve) -> tuple[bool, bool]:
    """Move the first and last turn past any long level stretch, and say whether each end has one."""
    heights, places = curve.estimate, np.array(curve.values, dtype=float)
    near, long = LEVEL * np.ptp(heights), 0.15 * np.ptp(places)
    start = max(at for at in range(turns[0], turns[1]) if abs(heights[at] - heights[turns[0]]) <= near)
    if starts_level := bool(places[start] - places[0] > long):
        turns[0] = start
    end = min(
        at for at in range(turns[-2] + 1, turns[-1] + 1) if abs(heights[at] - heights[turns[-1]]) <= near
    )
    if ends_level := bool(places[-1] - places[end] > long):
        turns[-1] = end
    return starts_level, ends_level


def _level(value: str | None) -> str:
    return "a missing value" if value is None else quoted(value)


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]
