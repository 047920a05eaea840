"""The lines, points and bars inside a panel."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.contract.chart import Distribution, Guide, Individuals, Panel, Series, Values
from reportgen.render.figures import style
from reportgen.render.figures.legend import Entry
from reportgen.render.figures.scales import NameScale, NumberScale, floats
from reportgen.render.figures.shapes import Areas, Box, Lines, Markers, Shape
from reportgen.render.figures.style import DASHES, GREY, HIGHLIGHT, INK, LOW_TO_HIGH, MUTED, Pen, pen

# Of the room for one name, the share that its bars or points take.
FILLED = 0.72
# A cross at every point would hide the curves.
MOST_CROSSES = 14
# Past this many points, a connected series is drawn as a line.
MOST_MARKERS = 40
_SHADE_ENTRIES = [
    Entry("Low value", "points", Pen(LOW_TO_HIGH[0])),
    Entry("High value", "points", Pen(LOW_TO_HIGH[-1])),
    Entry("Category or missing", "points", Pen(GREY, marker="x")),
]


@dataclass(frozen=True, eq=False)
class Plot:
    """A panel in its plotting area. A `place` is a fraction of the way along the axis of keys."""

    panel: Panel
    box: Box
    keys: NumberScale | NameScale
    values: NumberScale

    @property
    def is_rows(self) -> bool:
        return self.panel.layout == "rows"

    @property
    def slot(self) -> float:
        """The fraction of the axis that each name has."""
        return 1 / self.keys.count if isinstance(self.keys, NameScale) else 0

    @property
    def pitch(self) -> float:
        return self.slot * self.box.height

    @property
    def clip(self) -> Box:
        """A little wider than the plotting area, so that a marker on its edge is whole."""
        left, top, right, bottom = self.box
        return Box(left - 0.03, top - 0.03, right + 0.03, bottom + 0.03)

    def points(self, places: np.ndarray, values: Values) -> np.ndarray:
        # Far enough to be out of sight, and near enough for the rasteriser.
        places, heights = np.broadcast_arrays(places, np.clip(self.values(values), -50, 50))
        across, down = (heights, places) if self.is_rows else (places, 1 - heights)
        return np.stack(
            [self.box.left + across * self.box.width, self.box.top + down * self.box.height], axis=-1
        )

    @cached_property
    def _lanes(self) -> dict[Series, tuple[np.ndarray, np.ndarray]]:
        """Series that share a row, and bars that share a key, each get a lane: its place and its width."""
        lanes = {}
        sharing = [
            series
            for series in self.panel.series
            if series.mark == "bars" or (self.is_rows and series.mark != "band")
        ]
        taken = {series: self.keys(series.keys)[~np.isnan(floats(series.values))] for series in sharing}
        for series in self.panel.series:
            places = self.keys(series.keys)
            if series not in sharing:
                lanes[series] = places, np.zeros(len(places))
                continue
            room = FILLED * self.slot if self.is_rows else 0.85 * (self.slot or bar_pitch(places))
            present = np.array([np.isin(places, taken[other]) | (other is series) for other in sharing])
            width = room / present.sum(axis=0)
            before = present[: sharing.index(series)].sum(axis=0)
            lanes[series] = places + (before + 0.5) * width - room / 2, width
        return lanes

    def places(self, series: Series) -> np.ndarray:
        return self._lanes[series][0]

    def widths(self, series: Series) -> np.ndarray:
        return self._lanes[series][1]

    def visible_points(self, series: Series) -> np.ndarray:
        """Where its values are drawn. One that is out of range is at the edge."""
        return np.clip(self.points(self.places(series), series.values), self.box[:2], self.box[2:])

    def apart(self, keys: Values) -> np.ndarray:
        """Which keys no line joins: among numbers, those that are missing."""
        return np.isnan(floats(keys)) if self.panel.layout == "numbers" else np.zeros(len(keys), dtype=bool)


def bar_pitch(places: np.ndarray) -> float:
    steps = np.diff(np.unique(places[~np.isnan(places)]))
    return float(np.median(steps)) if len(steps) else 0.5


def flags(series: Series, given: Values | None) -> np.ndarray:
    return np.zeros(len(series.keys), dtype=bool) if given is None else np.asarray(given, dtype=bool)


def legend_entries(panel: Panel) -> list[Entry]:
    """A lone series needs no entry, unless a named guide stands beside it."""
    guides = [Entry(guide.name, "line", _guide_pen(guide)) for guide in panel.guides if guide.name]
    named = [series for series in panel.series if series.legend != ""]
    entries = [
        Entry(series.legend or series.name, _mark(panel, series), pen(series.look)) for series in named
    ]
    shaded = panel.individuals is not None and panel.individuals.shades is not None
    return (entries if len(entries) > 1 or guides else []) + guides + _SHADE_ENTRIES * shaded


def _mark(panel: Panel, series: Series) -> str:
    return "points" if panel.layout == "rows" and series.mark == "line" else series.mark


def everything(plot: Plot) -> Iterator[Shape]:
    if plot.panel.individuals:
        yield from _individuals(plot, plot.panel.individuals)
    for series in plot.panel.series:
        if series.mark == "bars":
            yield from _bars(plot, series)
    for guide in plot.panel.guides:
        yield _guide(plot, guide)
    for series in plot.panel.series:
        yield from _intervals(plot, series)
    for series in plot.panel.series:
        if series.mark not in ("bars", "band"):
            yield from _line_and_points(plot, series)


def _guide_pen(guide: Guide) -> Pen:
    return pen(guide.look)._replace(dash=DASHES[1]) if guide.limit else pen(guide.look)


def _guide(plot: Plot, guide: Guide) -> Lines:
    if guide.at == "diagonal":
        ends = np.array([plot.values.low, plot.values.high])
        path = plot.points(plot.keys(ends), ends)
    else:
        path = plot.points(np.array([0, 1]), [guide.at])
    colour, dash, _ = _guide_pen(guide)
    return Lines([path], colour, 1.1 if guide.name else 0.8, dash, clip=plot.box)


def _bars(plot: Plot, series: Series) -> Iterator[Shape]:
    places, half, values = plot.places(series), plot.widths(series) / 2, floats(series.values)
    sides = np.column_stack([places - half, places + half, places + half, places - half])
    ends = np.column_stack(np.broadcast_arrays(series.baseline, series.baseline, values, values))
    colours = np.where(flags(series, series.highlighted), HIGHLIGHT.colour, pen(series.look).colour)
    known = ~np.isnan(values)
    yield Areas(plot.points(sides, ends)[known], list(colours[known]), clip=plot.box)
    yield _guide(plot, Guide(series.baseline))


def _intervals(plot: Plot, series: Series) -> Iterator[Shape]:
    if series.key_lower is not None and series.key_upper is not None:
        ends = [plot.points(plot.keys(end), series.values) for end in (series.key_lower, series.key_upper)]
        whiskers = np.stack(ends, axis=1)
        yield Lines(
            whiskers[~np.isnan(whiskers).any(axis=(1, 2))], pen(series.look).colour, 0.8, clip=plot.box
        )
    if series.lower is None or series.upper is None:
        return
    lower, upper = (plot.points(plot.places(series), end) for end in (series.lower, series.upper))
    known = ~np.isnan(lower + upper).any(axis=1)
    colour, is_band = pen(series.look).colour, series.mark == "band"
    if not plot.is_rows and (series.mark in ("line", "steps") or is_band):
        joined = known & ~plot.apart(series.keys)
        runs = [run[joined[run]] for run in np.split(np.arange(len(joined)), np.flatnonzero(~joined))]
        polygons = [np.concatenate([lower[run], upper[run][::-1]]) for run in runs if len(run) > 1]
        yield Areas(polygons, colour, 0.45 if is_band else 0.18, clip=plot.box)
        known[[position for run in runs if len(run) > 1 for position in run]] = False
    whiskers = np.stack([lower, upper], axis=1)[known]
    yield Lines(whiskers, INK if series.mark == "bars" else colour, 3.5 if is_band else 0.8, clip=plot.box)


def _line_and_points(plot: Plot, series: Series) -> Iterator[Shape]:
    own, mark = pen(series.look), _mark(plot.panel, series)
    points, apart = plot.points(plot.places(series), series.values), plot.apart(series.keys)
    marked = np.ones(len(points), dtype=bool)
    if mark != "points":
        path = points[~apart]
        if mark == "steps":
            path = np.column_stack([path[:, 0].repeat(2)[:-1], path[:, 1].repeat(2)[1:]])
        yield Lines([path], own.colour, 1 if mark == "connected" else 1.4, own.dash, clip=plot.clip)
        # A point between two gaps has no line to show it.
        gaps = np.pad(np.isnan(points).any(axis=1) | apart, 1, constant_values=True)
        marked = (
            apart | (gaps[:-2] & gaps[2:]) | (len(points) <= (MOST_MARKERS if mark == "connected" else 3))
        )
    highlighted, hollow = flags(series, series.highlighted), flags(series, series.hollow)
    # A cross would not show on a filled marker.
    hollow = hollow | flags(series, series.crossed)
    for (colour, _, marker), chosen in ((own, marked & ~highlighted), (HIGHLIGHT, highlighted)):
        size = (3.8 if mark == "points" else 3) * (0.85 if marker == "D" else 1)
        for is_hollow in (False, True):
            yield Markers(
                points[chosen & (hollow == is_hollow)], colour, marker, size, is_hollow, clip=plot.clip
            )
    crossed = np.flatnonzero(flags(series, series.crossed))
    if not plot.is_rows:
        crossed = crossed[np.unique(plot.places(series)[crossed] * MOST_CROSSES // 1, return_index=True)[1]]
    yield Markers(points[crossed], INK, "x", clip=plot.clip)


def _individuals(plot: Plot, single: Individuals) -> Iterator[Shape]:
    places = (
        plot.keys(single.keys, repeats=False) if isinstance(plot.keys, NameScale) else plot.keys(single.keys)
    )
    if np.ndim(single.values) == 2:
        paths, apart = plot.points(places, single.values), plot.apart(single.keys)
        yield Lines(
            paths[:, ~apart], MUTED, 0.4, opacity=min(0.6, 3 / np.sqrt(len(paths) or 1)), clip=plot.box
        )
        yield Markers(paths[:, apart].reshape(-1, 2), MUTED, "_", opacity=0.25, clip=plot.box)
        return
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(places)) * plot.slot
    points = plot.points(places + jitter, single.values)
    if single.shades is None:
        yield Markers(points, style.LIGHT_BLUE, size=1.3, clip=plot.box)
        return
    fractions = floats(single.shades)
    known = ~np.isnan(fractions)
    yield Markers(points[~known], GREY, "x", 2.2, clip=plot.box)
    yield Markers(points[known], style.shades(LOW_TO_HIGH, fractions[known]), size=1.7, clip=plot.box)


def distribution(plot: Plot, spread: Distribution, bottom: float, height: float) -> Iterator[Shape]:
    """Square roots keep a thin tail visible beside a value that most rows have."""
    bins, singles = np.sqrt(floats(spread.shares)), np.sqrt(floats(spread.value_shares))
    unit = height / (max([0, *bins, *singles]) or 1)
    edges, values = (
        plot.box.left + plot.box.width * plot.keys(keys) for keys in (spread.edges, spread.values)
    )
    bars = [
        Box(left, bottom - unit * size, right, bottom)
        for left, right, size in zip(edges, edges[1:], bins, strict=False)
    ]
    bars += [
        Box(x - 0.012, bottom - unit * size, x + 0.012, bottom)
        for x, size in zip(values, singles, strict=True)
    ]
    yield Areas([bar.corners for bar in bars], GREY, clip=plot.box._replace(bottom=bottom))
