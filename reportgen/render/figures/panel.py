"""A panel of series: its axes, and the numbers that it shows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from reportgen.contract.chart import Distribution, Panel, Series, Values
from reportgen.contract.number_format import NUMBER, PERCENT, NumberFormat
from reportgen.contract.table import Cell, Column, Row, Table
from reportgen.render.figures import marks
from reportgen.render.figures.frame import PAD, Frame, Placed, bottom_labels, side_margin, side_title
from reportgen.render.figures.scales import NameScale, NumberScale, axis_title, floats, key_texts, range_texts
from reportgen.render.figures.shapes import (
    LINE_HEIGHT,
    Box,
    Label,
    Lines,
    Shape,
    fitted,
    fitted_title,
    text_width,
)
from reportgen.render.figures.style import GREY, MUTED, PALE
from reportgen.results import Metric
from reportgen.wording import is_missing

STRIP_HEIGHT = 0.16


class PanelFrame(Frame):
    def __init__(self, panel: Panel) -> None:
        turns = count()
        series = [replace(one, look=next(turns)) if one.look is None else one for one in panel.series]
        panel = replace(panel, series=series)
        self.panel, self.title, self.width = panel, panel.title, panel.width
        self.remark = panel.remark
        self.is_rows = panel.layout == "rows"
        self.keys, self.values = _key_scale(panel), _value_scale(panel)
        self.bottom_title = axis_title(panel.values if self.is_rows else panel.keys)
        self.rows = self.keys.names if self.is_rows and isinstance(self.keys, NameScale) else ()
        self.row_height = 0.155 + 0.025 * max(len(panel.series) - 2, 0)
        self.bold_rows = self._bold_rows()
        self.entries = marks.legend_entries(panel)
        self._side_title = ""

    def _bold_rows(self) -> set[int]:
        return {
            round(place * self.keys.count - 0.5)
            for series in self.panel.series
            if isinstance(self.keys, NameScale) and series.mark == "points"
            for place in self.keys(series.keys)[marks.flags(series, series.highlighted)]
        }

    def margins(self, height: float) -> tuple[float, float]:
        notes = [text_width(note) + PAD for series in self.panel.series for note in _notes(series)]
        if self.is_rows:
            return side_margin(self.row_labels, "", bold=bool(self.bold_rows)), max([0.14, *notes])
        self._side_title = fitted_title(axis_title(self.panel.values), height + 0.3)
        self._side_ticks = self.values.ticks(height, upright=True)
        labels = [text for _, text in self._side_ticks] + ["Data"] * bool(self.panel.distribution)
        has_dates = isinstance(self.keys, NumberScale) and self.keys.is_dates
        self._left = side_margin(labels, self._side_title)
        return self._left, 0.28 if has_dates else 0.16

    def foot(self, width: float) -> float:
        return PAD + LINE_HEIGHT

    def _plot(self, box: Box) -> marks.Plot:
        if self.rows and isinstance(self.keys, NameScale):
            self.keys.count = max(box.height / self.row_height, len(self.rows))
        above_strip = box._replace(bottom=box.bottom - STRIP_HEIGHT * bool(self.panel.distribution))
        return marks.Plot(self.panel, above_strip, self.keys, self.values)

    def shapes(self, box: Box, cell: Box) -> Iterator[Shape]:
        plot = self._plot(box)
        ticks = (self.values if self.is_rows else self.keys).ticks(box.width)
        across = [box.left + place * box.width for place, _ in ticks]
        stubs = [[(x, box.bottom), (x, box.bottom + 0.035)] for x in across]
        yield Lines([[(box.left, box.bottom), (box.right, box.bottom)], *stubs], GREY)
        yield from bottom_labels(ticks, box, cell)
        if self.is_rows:
            yield Lines([[(x, box.top), (x, box.bottom)] for x in across], PALE, 0.5)
            yield from self._beside_rows(plot)
        else:
            down = [plot.box.bottom - place * plot.box.height for place, _ in self._side_ticks]
            yield Lines([[(box.left, y), (box.right, y)] for y in down], PALE, 0.5)
            yield Lines([[(box.left, box.top), (box.left, plot.box.bottom)]], GREY)
            for y, (_, text) in zip(down, self._side_ticks, strict=True):
                yield Label(text, box.left - PAD, y, "right")
            yield side_title(self._side_title, box.left - self._left, box)
        if self.panel.distribution:
            yield from marks.distribution(plot, self.panel.distribution, box.bottom, STRIP_HEIGHT - 0.03)
            yield Label("Data", box.left - PAD, box.bottom - 0.04, "right", colour=MUTED, size=7)
        yield from marks.everything(plot)

    def _beside_rows(self, plot: marks.Plot) -> Iterator[Label]:
        box, bold = plot.box, self.bold_rows
        for row, text in enumerate(self.row_labels):
            yield Label(text, box.left - PAD, box.top + (row + 0.5) * plot.pitch, "right", bold=row in bold)
        for series in self.panel.series:
            for note, (x, y) in zip(_notes(series), plot.visible_points(series), strict=False):
                # At the end of a bar, and otherwise in a column of their own.
                start = x if series.mark == "bars" and series.upper is None and x >= box.left else box.right
                yield Label(note, start + 0.04, y, "left", colour=MUTED)

    def numbers(self, box: Box) -> list[Placed]:
        """A table for each set of series that have the same keys, or one for all if those are estimates."""
        plot, sharing = self._plot(box), defaultdict(list)
        if self.panel.series and all(series.key_lower is not None for series in self.panel.series):
            points = np.concatenate([plot.visible_points(series) for series in self.panel.series])
            return [Placed(self._table_of_points, np.stack([points, points], axis=1))]
        for series in self.panel.series:
            sharing[tuple(map(repr, series.keys))].append(series)
        placed = [
            Placed(
                partial(self._table, group),
                np.stack([plot.visible_points(series) for series in group], axis=1),
                " and ".join(series.legend or series.name for series in group),
            )
            for keys, group in sharing.items()
            if keys
        ]
        if spread := self.panel.distribution:
            placed.append(self._distribution_numbers(spread, box))
        return placed

    def _table(self, group: Sequence[Series]) -> Table:
        keys, values = self.panel.keys, self.panel.values
        numeric = self.panel.layout == "numbers"
        columns = [Column(keys.title or "Name", format=keys.format if numeric else NUMBER, ordered=True)]
        cells = [_key_cells(group[0].keys, keys.format, numeric=numeric)]
        for series in group:
            parts = [floats(part) for part in (series.values, series.lower, series.upper) if part is not None]
            title = (
                ": ".join(dict.fromkeys(filter(None, [series.name, values.title]))) or self.title or "Value"
            )
            columns.append(Column(title, format=values.format.fitted_to(np.concatenate(parts))))
            cells.append([Cell(Metric(*estimate)) for estimate in zip(*parts, strict=True)])
        return Table(columns, [Row(row) for row in zip(*cells, strict=True)])

    def _table_of_points(self) -> Table:
        def estimates(*parts: Values | None) -> Iterator[Metric]:
            return map(Metric, *(floats(part) for part in parts if part is not None))

        rows = [
            Row.of(series.name, key, value)
            for series in self.panel.series
            for key, value in zip(
                estimates(series.keys, series.key_lower, series.key_upper),
                estimates(series.values, series.lower, series.upper),
                strict=True,
            )
        ]
        axes = (self.panel.keys, self.panel.values)
        return Table([Column("Name"), *(Column(axis.title, format=axis.format) for axis in axes)], rows)

    def _distribution_numbers(self, spread: Distribution, box: Box) -> Placed:
        names = [*range_texts(spread.edges), *key_texts(spread.values)]
        edges = self.keys(spread.edges)
        across = box.left + box.width * np.concatenate(
            [(edges[1:] + edges[:-1]) / 2, self.keys(spread.values)]
        )
        rows = [Row.of(*cells) for cells in zip(names, [*spread.shares, *spread.value_shares], strict=True)]
        columns = [Column(self.panel.keys.title, ordered=True), Column("Share of the data", format=PERCENT)]
        return Placed(
            partial(Table, columns, rows),
            np.column_stack([across, np.full(len(rows), box.bottom)])[:, None],
            "Share of the data",
        )


def _key_cells(keys: Values, style: NumberFormat, *, numeric: bool) -> list[Cell]:
    """Numbers as numbers, each written with the digits that tell it from the others, and the rest as text."""
    if numeric and style.is_fraction:
        texts = list(map(style.fitted_to(floats(keys)).text, floats(keys)))
    else:
        texts = key_texts(keys)
    return [
        Cell(Metric(key), shown_as=text) if numeric and _is_number(key) else Cell.of(text)
        for key, text in zip(keys, texts, strict=True)
    ]


def _is_number(key: Any) -> bool:
    return isinstance(key, int | float | np.number) and not is_missing(key)


def _notes(series: Series) -> list[str]:
    return [] if series.notes is None else [note and fitted([note], 1.2)[0] for note in series.notes]


def _key_scale(panel: Panel) -> NumberScale | NameScale:
    keys = [series.keys for series in panel.series]
    if panel.layout != "numbers":
        return NameScale([*keys, list(dict.fromkeys(panel.individuals.keys)) if panel.individuals else []])
    keys += [end for one in panel.series for end in (one.key_lower, one.key_upper) if end is not None]
    keys += [panel.individuals.keys] if panel.individuals else []
    keys += [panel.distribution.values] if panel.distribution else []
    for series in panel.series:
        if series.mark == "bars":
            keys.append(
                floats(series.keys)[:, None] + marks.bar_pitch(floats(series.keys)) * np.array([-0.5, 0.5])
            )
    return NumberScale(panel.keys, keys, keys=True)


def _value_scale(panel: Panel) -> NumberScale:
    baselines = [series.baseline for series in panel.series if series.mark == "bars"]
    values = [part for series in panel.series for part in (series.values, series.lower, series.upper)]
    values += [baselines, [guide.at for guide in panel.guides if guide.at != "diagonal"]]
    values += [panel.individuals.values] if panel.individuals else []
    known = [part for part in values if part is not None]
    scale = NumberScale(panel.values, known, baseline=next(iter(baselines), None))
    scale.marked = [
        guide.at for guide in panel.guides if guide.at != "diagonal" and not guide.name and not guide.limit
    ][:1]
    return scale
