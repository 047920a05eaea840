"""Placing a chart's panels, titles and legend, for a page or for a phone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from reportgen.contract.chart import Chart, Grid, Panel
from reportgen.render.figures.frame import Frame, Placed
from reportgen.render.figures.heat_map import GridFrame
from reportgen.render.figures.legend import LINE_PITCH, legend
from reportgen.render.figures.panel import PanelFrame
from reportgen.render.figures.shapes import (
    TITLE_SIZE,
    Box,
    Label,
    Sheet,
    fitted_title,
    text_height,
    text_width,
)
from reportgen.render.figures.style import MUTED

# The widest that a phone shows with its text about 10 pixels high.
PHONE_WIDTH = 3.7
# A heat map or a mixed row gives a few named rows no more room than this.
TALLEST_ROW = 0.3


@dataclass(frozen=True, eq=False)
class LaidOut:
    sheet: Sheet
    # Each panel's title, the part of the sheet that it takes, and its numbers.
    panels: list[tuple[str, Box, list[Placed]]]


def for_a_page(chart: Chart) -> LaidOut:
    across = chart.across or len(chart.panels)
    lines = [chart.panels[start : start + across] for start in range(0, len(chart.panels), across)]
    return _laid_out(lines, chart.width, chart.height, aligned=True)


def for_a_phone(chart: Chart) -> LaidOut:
    """Panels stand one under another, except that a narrow one stays beside the next."""
    lines: list[list[Panel | Grid]] = []
    for panel in chart.panels:
        if lines and sum(other.width for other in lines[-1]) < 0.5:
            lines[-1].append(panel)
        else:
            lines.append([panel])
    return _laid_out(lines, min(chart.width, PHONE_WIDTH), chart.height, aligned=False)


def _laid_out(
    panels: Sequence[Sequence[Panel | Grid]], width: float, height: float, *, aligned: bool
) -> LaidOut:
    lines = [
        [GridFrame(one) if isinstance(one, Grid) else PanelFrame(one) for one in line] for line in panels
    ]
    sheet = Sheet(width, shaded=any(isinstance(frame, GridFrame) for line in lines for frame in line))
    heights = [
        _label_rows(line, width, height, len(lines[0]) if aligned and len(lines) > 1 else None)
        for line in lines
    ]
    margins = [[frame.margins(tall) for frame in line] for line, tall in zip(lines, heights, strict=True)]
    if aligned:
        widest = np.max([[margin or (0, 0) for margin in column] for column in zip_longest(*margins)], axis=1)
        spans = [_spans(lines[0], widest, width)] * len(lines)
    else:
        spans = [_spans(line, np.array(own), width) for line, own in zip(lines, margins, strict=True)]
    placed = [list(zip(line, own, strict=False)) for line, own in zip(lines, spans, strict=True)]
    # A panel without a title has its own key in that place, if it fits there.
    keyed: set[Frame] = {frame for line in placed for frame, span in line if _has_own_key(frame, span)}
    entries = [entry for line in lines for frame in line if frame not in keyed for entry in frame.entries]
    # A series may be a line in one panel and points in the next.
    distinct = {(entry.name, entry.pen): entry for entry in entries}
    sheet.shapes, sheet.height = legend(list(distinct.values()), Box(0.02, 0, width, 0))
    numbers = [
        panel
        for line, tall in zip(placed, heights, strict=True)
        for panel in _add_line(sheet, line, tall, keyed)
    ]
    return LaidOut(sheet, numbers)


def _label_rows(line: Sequence[Frame], width: float, height: float, across: int | None) -> float:
    """Label the rows of each panel that does not share its neighbour's, and return the line's height."""
    labelled = [
        frame
        for before, frame in zip([None, *line], line, strict=False)
        if frame.rows
        and not (before and before.rows == frame.rows and set(before.bold_rows) == set(frame.bold_rows))
    ]
    for frame in labelled:
        share = (
            0.47 if len(line) == 1 or len(labelled) > 1 or across else 0.27 if width > PHONE_WIDTH else 0.36
        )
        frame.label_rows(share * width / (across or len(labelled)))
    named = [frame for frame in line if frame.rows]
    pitch = max((frame.row_height for frame in named), default=0)
    most = max((len(frame.rows) for frame in named), default=0)
    has_bar = any(isinstance(frame, GridFrame) and not frame.grid.labelled for frame in line)
    tall = max(pitch * max(most, 2), height * (has_bar or len(named) < len(line)))
    for frame in named:
        frame.row_height = min(tall / most, max(pitch, TALLEST_ROW))
    return tall


# From left to right: the start of a panel's cell, the two sides of its plotting area, and the cell's end.
Span = tuple[float, float, float, float]


def _spans(line: Sequence[Frame], margins: np.ndarray, width: float) -> list[Span]:
    shares = np.array([frame.width for frame in line])
    plots = max(width - margins.sum(), 0.1 * width) * shares / shares.sum()
    edges = np.cumsum([0, *np.column_stack([margins[:, 0], plots, margins[:, 1]]).ravel()])
    return [tuple(edges[start : start + 4]) for start in range(0, len(edges) - 1, 3)]


def _has_own_key(frame: Frame, span: Span) -> bool:
    return not frame.title and legend(frame.entries, Box(span[1], 0, span[3], 0), bold=True)[1] == LINE_PITCH


def _add_line(
    sheet: Sheet, line: Sequence[tuple[Frame, Span]], height: float, keyed: set[Frame]
) -> Iterator[tuple[str, Box, list[Placed]]]:
    """Add a line of panels at the foot of the sheet, and give each one's numbers."""
    titles = [
        fitted_title(
            ": ".join(filter(None, [frame.title, frame.remark])), end - start - 0.05, TITLE_SIZE, bold=True
        )
        for frame, (start, *_, end) in line
    ]
    head = max(*map(text_height, titles), *(LINE_PITCH - 0.03 if frame in keyed else 0 for frame, _ in line))
    top = sheet.height + head + 0.09
    captions = list(_bottom_titles(line, top + height))
    bottom = max(caption.y + text_height(caption.text) for caption in captions) + 0.05
    for (frame, (start, left, right, end)), title in zip(line, titles, strict=True):
        box, cell = Box(left, top, right, top + height), Box(start, sheet.height, end, bottom)
        x = max(start, min(left, end - 0.05 - text_width(title, TITLE_SIZE, bold=True)))
        sheet.shapes += [
            Label(title, x, top - 0.05, "left", "bottom", size=TITLE_SIZE, bold=True),
            *frame.shapes(box, cell),
        ]
        if frame in keyed:
            sheet.shapes += legend(frame.entries, Box(left, top - LINE_PITCH - 0.04, end, top), bold=True)[0]
        yield frame.title, cell, frame.numbers(box)
    sheet.shapes += captions
    sheet.height = bottom


def _bottom_titles(line: Sequence[tuple[Frame, Span]], y: float) -> Iterator[Label]:
    """Under each panel, or once under them all where they share one that is too long for that."""
    titled = [(frame.bottom_title, span, y + frame.foot(span[2] - span[1])) for frame, span in line]
    (title, first, top), (_, last, _) = titled[0], titled[-1]
    if all(frame.bottom_title == title for frame, _ in line) and text_width(title) > last[3] - last[0]:
        titled = [(title, (*first[:2], *last[2:]), top)]
    for title, (start, left, right, end), top in titled:
        text = fitted_title(title, end - start - 0.04)
        half = text_width(text) / 2 + 0.02
        yield Label(
            text, max(start + half, min((left + right) / 2, end - half)), top, down="top", colour=MUTED
        )
