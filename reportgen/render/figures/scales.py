"""Where along an axis each number or name goes, as a fraction of its length, and which ticks it gets."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from itertools import pairwise
from typing import Any

import numpy as np

from reportgen import wording
from reportgen.contract.chart import Axis, Values
from reportgen.render.figures.shapes import LINE_HEIGHT, fitted, text_width

Ticks = list[tuple[float, str]]
# "Missing" stands apart, this share of the numbers' range to their right.
MISSING_GAP = 0.22
SECONDS_IN_A_DAY = 86_400


def floats(values: Values | None) -> np.ndarray:
    """Numbers, with NaN for a missing one. A date counts as its number of days."""
    cells = np.asarray([] if values is None else values)
    if cells.dtype == object and cells.ndim == 1:
        cells = np.array([_days(cell) if isinstance(cell, date) else cell for cell in cells], dtype=float)
    numbers = cells.astype(float)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _days(day: date) -> float:
    seconds = 3600 * day.hour + 60 * day.minute + day.second if isinstance(day, datetime) else 0
    return day.toordinal() + seconds / SECONDS_IN_A_DAY


def key_texts(keys: Iterable[Any]) -> list[str]:
    plain = [key.item() if isinstance(key, np.generic) else key for key in keys]
    return wording.distinct_texts(
        [key if type(key) in (int, float, type(None)) else str(key) for key in plain], 4
    )


def range_texts(edges: Iterable[Any]) -> list[str]:
    return [f"{low} to {high}" for low, high in pairwise(key_texts(edges))]


def axis_title(axis: Axis) -> str:
    return f"{axis.title} (points)" if axis.title and axis.format.kind == "points" else axis.title


class NumberScale:
    """An axis of numbers. It has no margin at `baseline`, where bars start from there."""

    def __init__(
        self,
        axis: Axis,
        data: Sequence[Values],
        *,
        keys: bool = False,
        baseline: float | None = None,
        margin: float = 0.045,
    ) -> None:
        self.axis = axis
        # Round values that get a tick wherever there is room for one.
        self.marked: list[float] = []
        numbers = np.concatenate([floats(part).ravel() for part in data] + [np.zeros(0)])
        self.has_missing = keys and bool(np.isnan(numbers).any())
        self.is_dates = keys and any(isinstance(key, date) for part in data for key in list(part)[:1])
        self._days = np.unique(np.floor(numbers[~np.isnan(numbers)])) if self.is_dates else np.zeros(0)
        known = np.concatenate([numbers[~np.isnan(numbers)], axis.includes])
        self.is_whole = axis.format.kind == "count" or (
            keys and not axis.format.is_fraction and not (known % 1).any()
        )
        ends = np.array([known.min(), known.max()] if len(known) else [0.0, 1.0])
        lowest, highest = axis.limits
        ends = np.clip(ends, -np.inf if lowest is None else lowest, np.inf if highest is None else highest)
        low, high = self._transformed(ends)
        if high - low <= 1e-12 * abs(high):
            room = 1 if self.is_whole or self.is_dates else abs(high) / 20 or 0.05
            low, high = low - room * (low != baseline), high + room
        margin *= high - low
        self.missing_at, self.last = high + MISSING_GAP * (high - low), high + margin
        self.low = low - margin * (low != baseline)
        self.high = self.missing_at + 3 * margin if self.has_missing else high + margin * (high != baseline)

    def _transformed(self, numbers: np.ndarray) -> np.ndarray:
        if self.axis.logarithmic:
            return np.log(np.maximum(numbers, np.finfo(float).tiny))
        if self.axis.compressed is None:
            return numbers
        centre, spread = self.axis.compressed
        return np.arcsinh(2 * (numbers - centre) / spread)

    def __call__(self, values: Values) -> np.ndarray:
        places = self._transformed(floats(values))
        if self.has_missing:
            places = np.where(np.isnan(places), self.missing_at, places)
        return (places - self.low) / (self.high - self.low)

    def ticks(self, length: float, *, upright: bool = False) -> Ticks:
        """As many round values as have room for their labels along this many inches."""
        if self.is_dates:
            return self._date_ticks(length)
        for most in range(int(np.clip(length / (0.24 if upright else 0.36), 2, 7)), 0, -1):
            values = self._round_values(most)
            values = values[
                (self(values) > -1e-9)
                & (self._transformed(values) <= min(self.last, self.high) + 1e-12 * abs(self.high))
            ]
            ticks = list(zip(self(values), self._texts(values), strict=True))
            if self.has_missing:
                end = self([None])[0] - (text_width("missing") / 2 + 0.04) / length
                ticks = [tick for tick in ticks if tick[0] + text_width(tick[1]) / 2 / length < end]
                ticks.append((self([None])[0], "missing"))
            extra = [
                (self([value])[0], self._texts(np.array([value]))[0])
                for value in self.marked
                if not np.isclose(values, value).any() and value % 1 == 0
            ]
            for choice in (sorted(ticks + [tick for tick in extra if 0 <= tick[0] <= 1]), ticks):
                if _have_room(choice, length, upright):
                    return choice
        return ticks[-1:]

    def _date_ticks(self, length: float) -> Ticks:
        """The first and the last of the dates, and those between that have room."""
        days = [date.fromordinal(int(day)).isoformat() for day in self._days]
        *earlier, last = zip(np.clip(self(self._days), 0, 1), days, strict=True)
        kept: Ticks = []
        for tick in earlier:
            if _have_room([*kept[-1:], tick, last], length, upright=False):
                kept.append(tick)
        return [*kept, last]

    def _round_values(self, most: int) -> np.ndarray:
        if self.axis.logarithmic:
            return _round_ratios(self.low, self.last, most)
        if self.axis.compressed is not None:
            centre, spread = self.axis.compressed
            even = np.sinh(np.linspace(self.low, self.last, 4 * most + 3)[1::4]) * spread / 2 + centre
            finest = wording.decimals_for(spread, 2)
            values = [
                round(value, min(wording.decimals_for(abs(value - centre) or 1, 1), finest)) for value in even
            ]
            # The first tick is the centre itself, where the data starts there.
            return np.unique([round(centre, finest) if self([centre])[0] < 0.1 else values[0], *values[1:]])
        return _even_values(self.low, self.last, most, is_whole=self.is_whole)

    def _texts(self, values: np.ndarray) -> list[str]:
        style = self.axis.format
        numbers, suffix = values * (100 if style.is_fraction else 1), "%" * (style.kind == "percent")
        parts = numbers[:, None] if self.axis.compressed or self.axis.logarithmic else [numbers]
        texts = [text for part in parts for text in _tick_texts(part, suffix, style.signed)]
        # Four digits go without a separator, because they are so often years.
        return [text.replace(",", "") for text in texts] if np.abs(numbers).max(initial=0) < 10_000 else texts


def _even_values(low: float, high: float, most: int, *, is_whole: bool) -> np.ndarray:
    """Round values at equal steps, with at most `most` steps if that leaves two values."""
    steps = [size * 10.0 ** np.floor(np.log10((high - low) / most)) for size in (0.5, 1, 2, 5, 10)]
    choices = [
        np.arange(np.ceil(low / step - 1e-9), np.floor(high / step) + 1) * step
        for step in (max(step, 1) if is_whole else step for step in steps)
    ]
    several = [values for values in choices if len(values) > 1] or choices
    return next((values for values in several if len(values) <= most + 1), several[-1])


def _round_ratios(low: float, high: float, most: int) -> np.ndarray:
    """Round values between two logarithms. Over a short range they are at equal steps."""
    if high - low < np.log(4):
        return _even_values(np.exp(low), np.exp(high), most, is_whole=False)
    first, last = np.clip(np.array([low, high]) / np.log(10), -300, 300)
    decades = 10.0 ** np.arange(np.floor(first), last)
    for multiples in ((1, 1.5, 2, 3, 5, 7), (1, 2, 3, 5), (1, 2, 5), (1, 3)):
        values = np.outer(decades, multiples).ravel()
        if len(values := values[(values >= 10**first) & (values <= 10**last)]) <= most + 1:
            return values
    return 10.0 ** _even_values(first, last, most, is_whole=True)


def _tick_texts(values: np.ndarray, suffix: str, signed: bool) -> list[str]:
    """With as many decimals as tell them apart. Very large values are counted in millions or billions."""
    largest = np.abs(values).max(initial=0)
    step = np.diff(values).min(initial=largest or 1)
    if largest >= 1e15 or 0 < largest < 1e-6:
        return [wording.number(value, 2, signed=signed) + suffix for value in values]
    for size, letter in ((1e9, "bn"), (1e6, "m")):
        if step >= size / 10 and largest >= size:
            values, largest, suffix = values / size, largest / size, letter + suffix
            break
    errors = (np.abs(values.round(decimals) - values).max(initial=0) for decimals in range(15))
    decimals = next((decimals for decimals, error in enumerate(errors) if error <= largest * 1e-12), 15)
    return [wording.fixed(value, decimals, signed=signed) + suffix for value in values]


def _have_room(ticks: Ticks, length: float, upright: bool) -> bool:
    halves = np.array([LINE_HEIGHT if upright else text_width(text) + 0.07 for _, text in ticks]) / 2
    return bool((np.diff([place for place, _ in ticks]) * length >= halves[1:] + halves[:-1]).all())


def thinned(ticks: Ticks, length: float, *, upright: bool = False) -> Ticks:
    """Every second tick, or third and so on, until their labels have room. The last one always stays."""
    choices = (ticks[::-step][::-1] for step in range(1, len(ticks) + 1))
    return next((kept for kept in choices if _have_room(kept, length, upright)), [])


class NameScale:
    """An axis of names, in the order in which they first appear. A name that a series repeats is repeated."""

    def __init__(self, data: Sequence[Values]) -> None:
        self.slots = list(dict.fromkeys(slot for keys in data for slot in _slots(keys)))
        self.names = key_texts(name for name, _ in self.slots)
        self._positions = {slot: position for position, slot in enumerate(self.slots)}
        # How many names the axis has room for.
        self.count = float(max(len(self.slots), 1))

    def __call__(self, keys: Values, *, repeats: bool = True) -> np.ndarray:
        slots = _slots(keys) if repeats else ((_name(key), 1) for key in keys)
        return (np.array([self._positions[slot] for slot in slots]) + 0.5) / self.count

    def ticks(self, length: float) -> Ticks:
        places = (np.arange(len(self.names)) + 0.5) / self.count
        return thinned(list(zip(places, fitted(self.names, 1), strict=True)), length)


def _name(key: Any) -> Any:
    return None if wording.is_missing(key) else key


def _slots(keys: Values) -> Iterator[tuple[Any, int]]:
    seen: Counter[Any] = Counter()
    for name in map(_name, keys):
        seen[name] += 1
        yield name, seen[name]
