"""Reading a drawn figure's numbers off its lines, bars and cells, so that no section need state them twice.

An axis that does not say what its positions mean is not read: no number is better than a wrong one.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import FillBetweenPolyCollection, LineCollection, QuadMesh
from matplotlib.colors import to_hex
from matplotlib.container import BarContainer, ErrorbarContainer
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FixedLocator, NullLocator, PercentFormatter, ScalarFormatter

from reportgen.render.charts import NumberFormatter
from reportgen.render.series import RECORDED, ROW_NAMES, UNREAD, Series
from reportgen.wording import distinct_texts

# More loose points than this are a cloud of single rows, and not a series.
MOST_DOTS = 150


@dataclass(frozen=True)
class _Scale:
    """What positions along an axis stand for: the names at some of them, or numbers times a factor."""

    title: str
    names: dict[float, Any] | None = None
    factor: float = 1
    percent: bool = False

    def keys(self, positions: np.ndarray) -> list[Any] | None:
        if self.names is None:
            return list(positions * self.factor)
        ticks, names = np.array(list(self.names)), list(self.names.values())
        apart = np.abs(positions[:, None] - ticks)
        return [names[at] for at in apart.argmin(axis=1)] if (apart.min(axis=1) < 0.49).all() else None


@dataclass(eq=False)
class _Marks:
    """The points of one line, or the ends of one set of bars."""

    name: str
    colour: str
    points: np.ndarray
    # A stacked bar's size is not where it ends.
    sizes: np.ndarray | None = None
    intervals: dict[int, tuple[float, float]] = field(default_factory=dict)


def series_in(axes: Axes) -> list[Series]:
    """What the drawing code recorded, or else what can be read."""
    if axes in RECORDED:
        return RECORDED[axes]
    scales = _scale(axes.xaxis), _scale(axes.yaxis)
    if scales[0] is None or scales[1] is None or not axes.axison:
        return []
    if meshes := [mesh for mesh in axes.collections if isinstance(mesh, QuadMesh)]:
        return _cells(meshes[0], scales[0], scales[1])
    bars = [bars for bars in axes.containers if isinstance(bars, BarContainer)]
    # The coordinate that holds the keys: 1 where rows run down the side.
    along = int(scales[1].names is not None or any(of.orientation == "horizontal" for of in bars))
    keys, values = (scales[1], scales[0]) if along else (scales[0], scales[1])
    if values.names is not None:
        return []
    marks = [of for of in (*(_bar_ends(of, along) for of in bars), *_lines(axes)) if of is not None]
    _attach_intervals(axes, marks, along)
    read = [_series(of, keys, values, along) for of in marks]
    return _named([of for of in read if of is not None], values.title, joinable=keys.names is not None)


def _scale(axis: Axis) -> _Scale | None:
    axes, title = axis.axes, axis.get_label_text()
    if axis is axes.yaxis and (rows := _row_names(axes)):
        return _Scale(title, dict(enumerate(rows)))
    locator, formatter = axis.get_major_locator(), axis.get_major_formatter()
    if isinstance(locator, NullLocator) or (isinstance(locator, FixedLocator) and not len(locator())):
        return None
    if isinstance(formatter, NumberFormatter):
        percent = formatter.suffix == "%"
        return _Scale(title, factor=1 if percent else formatter.scale, percent=percent)
    if isinstance(formatter, PercentFormatter):
        return _Scale(title, factor=1 / formatter.xmax, percent=True)
    if isinstance(formatter, ScalarFormatter) or axis.get_scale() == "log":
        return _Scale(title)
    ticks = [float(tick) for tick in axis.get_majorticklocs()]
    labels = [label.replace("\n", " ") for label in formatter.format_ticks(ticks)]
    return _Scale(title, dict(zip(ticks, labels, strict=True))) if set(np.diff(ticks)) <= {1} else None


def _row_names(axes: Axes) -> list[Any]:
    """The names of its rows; or, if it labels none, those of a panel whose rows line up with its own."""
    if any(map(str, ROW_NAMES.get(axes, ()))):
        return ROW_NAMES[axes]
    named = (other for other in axes.figure.axes if any(map(str, ROW_NAMES.get(other, ()))))
    return next((ROW_NAMES[other] for other in named if has_same_rows(axes, other)), [])


def has_same_rows(axes: Axes, other: Axes) -> bool:
    return axes.get_ylim() == other.get_ylim() and np.allclose(axes.bbox.intervaly, other.bbox.intervaly)


def _is_data(artist: Artist, axes: Axes) -> bool:
    return artist.get_gid() != UNREAD and artist.get_visible() and artist.get_transform() is axes.transData


def _lines(axes: Axes) -> list[_Marks]:
    error_bars = [of for of in axes.containers if isinstance(of, ErrorbarContainer)]
    caps = {cap for of in error_bars for cap in of.lines[1]}
    labels = {of.lines[0]: of.get_label() for of in error_bars}
    return [
        _Marks(_name(line, labels.get(line, line.get_label())), _colour(line), points)
        for line in axes.lines
        if type(line) is Line2D and _is_data(line, axes) and line not in caps
        if len(points := np.asarray(line.get_xydata(), float))
        if line.get_linestyle() != "None" or len(points) <= MOST_DOTS
    ]


def _bar_ends(bars: BarContainer, along: int) -> _Marks | None:
    if not bars or bars[0].get_gid() == UNREAD:
        return None
    corners = np.array([bar.get_xy() for bar in bars], float)
    sizes = np.array([(bar.get_width(), bar.get_height()) for bar in bars], float)
    ends = corners + sizes * ((1, 0.5) if along else (0.5, 1))
    stacked = len(set(corners[:, 1 - along])) > 1
    own = sizes[:, 1 - along] if stacked else None
    # Where colour tells single bars apart, no entry of the legend names them all.
    name = _name(bars[0], bars.get_label()) if len(set(map(_colour, bars))) == 1 else ""
    return _Marks(name, _colour(bars[0]), ends, own)


def _colour(artist: Artist) -> str:
    if isinstance(artist, Line2D):
        return to_hex(artist.get_color())
    return to_hex(artist.get_facecolor()) if isinstance(artist, Patch) else ""


def _name(artist: Artist, label: object) -> str:
    """Its own label, or that of the one entry of a legend that has its colour."""
    if label and not str(label).startswith(("_child", "_container", "_nolegend")):
        return str(label)
    assert artist.axes is not None
    for legend in filter(None, (artist.axes.get_legend(), *artist.axes.figure.legends)):
        entries = zip(legend.legend_handles, legend.get_texts(), strict=False)
        alike = [text.get_text() for key, text in entries if key and _colour(key) == _colour(artist)]
        if len(alike) == 1:
            return alike[0]
    return ""


def _spans(axes: Axes, along: int) -> list[tuple[float, float, float, str]]:
    """Each whisker and each cut through a band: where it stands, its two ends, and its colour."""
    spans = []
    for drawn in (of for of in axes.collections if _is_data(of, axes)):
        if isinstance(drawn, LineCollection):
            ends, colours = [line for line in drawn.get_segments() if len(line) == 2], drawn.get_edgecolor()
        elif isinstance(drawn, FillBetweenPolyCollection):
            ends, colours = [np.asarray(path.vertices) for path in drawn.get_paths()], drawn.get_facecolor()
        else:
            continue
        for index, points in enumerate(ends):
            across, colour = defaultdict(list), to_hex(colours[index % len(colours)])  # type: ignore[arg-type]
            for point in points:
                across[point[along]].append(point[1 - along])
            spans += [(at, min(of), max(of), colour) for at, of in across.items() if len(of) > 1]
    return spans


def _attach_intervals(axes: Axes, marks: list[_Marks], along: int) -> None:
    """Give each span to the point on it: the one of its colour, or the only one that stands there."""
    standing = defaultdict(list)
    for of in marks:
        for index, point in enumerate(of.points):
            standing[round(point[along], 9)].append((of, index, point[1 - along]))
    for at, lower, upper, colour in _spans(axes, along):
        here = standing[round(at, 9)]
        # A line from one point to another shows a change.
        values = {value for *_, value in here}
        if lower < upper and {lower, upper} <= values:
            continue
        owners = [owner for owner in here if owner[0].colour == colour] or here
        if len(owners) == 1 and lower <= owners[0][2] <= upper:
            owners[0][0].intervals[owners[0][1]] = (lower, upper)


def _series(marks: _Marks, keys: _Scale, values: _Scale, along: int) -> Series | None:
    kept = np.flatnonzero(np.isfinite(marks.points).all(axis=1))
    points = marks.points[kept]
    if not len(points) or (named := keys.keys(points[:, along])) is None:
        return None
    sizes = points[:, 1 - along] if marks.sizes is None else marks.sizes[kept]
    ends = np.array([marks.intervals.get(int(at), (np.nan, np.nan)) for at in kept]).T * values.factor
    lower, upper = map(list, ends) if marks.intervals else (None, None)
    shown = list(sizes * values.factor)
    return Series(marks.name, named, keys.title, shown, lower, upper, points, values.percent, keys.percent)


def _named(read: list[Series], measure: str, *, joinable: bool) -> list[Series]:
    """Each series under its name and what it measures. Nameless ones on different rows are one series."""
    nameless = [of for of in read if not of.name]
    keys = [key for of in nameless for key in of.keys]
    if joinable and len(nameless) > 1 and len(set(keys)) == len(keys):
        read = [_joined(nameless), *(of for of in read if of.name)]
    measure = " ".join(measure.split())
    return [replace(of, name=", ".join(filter(None, [of.name, measure]))) for of in read]


def _joined(parts: list[Series]) -> Series:
    places = np.concatenate([of.places for of in parts])
    order = np.lexsort(places.T)

    def together(name: str) -> list[Any]:
        cells = [cell for of in parts for cell in getattr(of, name) or [np.nan] * len(of.keys)]
        return [cells[at] for at in order]

    columns = {name: together(name) for name in ("keys", "values", "lower", "upper")}
    return replace(parts[0], places=places[order], **columns)  # type: ignore[arg-type]


def _cells(mesh: QuadMesh, across: _Scale, down: _Scale) -> list[Series]:
    corners = np.asarray(mesh.get_coordinates())
    centres = (corners[:-1, :-1] + corners[1:, 1:]) / 2
    columns, rows = across.keys(centres[0, :, 0]), down.keys(centres[:, 0, 1])
    unit = (mesh.colorbar and _scale(mesh.colorbar.long_axis)) or _Scale("")
    if columns is None or rows is None or mesh.get_gid() == UNREAD:
        return []
    cells = np.ma.asarray(mesh.get_array()).filled(np.nan).reshape(centres.shape[:2]) * unit.factor
    names = [f"{across.title} {text}".strip() for text in distinct_texts(columns)]
    return [
        Series(name, rows, down.title, list(cells[:, at]), None, None, centres[:, at], unit.percent)
        for at, name in enumerate(names)
    ]
