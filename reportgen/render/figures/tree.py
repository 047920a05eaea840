"""Laying out a decision tree: from left to right on a page, and as an indented outline on a phone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.contract.chart import FULL_WIDTH, Branch, Tree
from reportgen.contract.table import Cell, Column
from reportgen.render.figures.frame import Placed
from reportgen.render.figures.layout import PHONE_WIDTH, LaidOut
from reportgen.render.figures.shapes import (
    TITLE_SIZE,
    Areas,
    Box,
    Label,
    Lines,
    Sheet,
    fitted,
    fitted_title,
    text_height,
    text_width,
)
from reportgen.render.figures.style import DARK_ORANGE, GREY, MUTED, PALE, PALE_ORANGE, SEQUENTIAL, shades

# Between a box's side and its text, between boxes one above another, and between a box and its children.
PADDING = 0.05
GAP = 0.035
FORK = 0.18
# On a phone, how far a box starts to the right of its parent.
INDENT = 0.16
WIDEST_ROOT = 0.7
WIDEST_BOX = 2.0
# A column of the leaves' values is no wider than the first of these, or on a phone the second.
WIDEST_VALUES = 0.85, 0.62


@dataclass(eq=False)
class _Node:
    """A branch with its texts fitted to its box, which runs from `left` to `right` at the height `y`."""

    title: str
    text: str
    left: float
    right: float
    children: list["_Node"]
    y: float = 0

    @property
    def height(self) -> float:
        return text_height(self.title) + text_height(self.text) + 0.025

    @property
    def span(self) -> float:
        """The height that it needs on a page, with all its descendants."""
        return max(self.height + GAP, sum(child.span for child in self.children))

    def walk(self) -> Iterator["_Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


class _Values:
    """The columns that are written beside the leaves."""

    def __init__(self, tree: Tree, widest: float) -> None:
        self.tree, room = tree, widest - 2 * PADDING
        self.headings = [fitted([column.heading], room, 3)[0] for column in tree.leaves.columns[1:]]
        self.texts = [
            _cell_texts([row.cells[position] for row in tree.leaves.rows], column, room)
            for position, column in enumerate(tree.leaves.columns)
            if position
        ]
        self.widths = [
            max(text_width(text, bold=True) for text in (heading, *texts)) + 2 * PADDING + GAP
            for heading, texts in zip(self.headings, self.texts, strict=True)
        ]
        self.width = sum(self.widths)
        self.heading_height = max(map(text_height, self.headings), default=0) + 2 * GAP

    def add_to(self, sheet: Sheet, top: float, leaves: Sequence[_Node]) -> LaidOut:
        """Draw them at the right of the sheet, with their headings from `top` down."""
        edges = sheet.width - self.width + np.cumsum([0, *self.widths])
        middles = (edges[:-1] + edges[1:]) / 2
        leaders = [[(leaf.right, leaf.y), (edges[0], leaf.y)] for leaf in leaves]
        sheet.shapes.append(Lines(leaders, GREY, 0.8))
        for at, (heading, texts, x) in enumerate(zip(self.headings, self.texts, middles, strict=True)):
            if is_shaded := at + 1 == self.tree.shaded:
                boxes = [_box(edges[at], edges[at + 1] - GAP, leaf).corners for leaf in leaves]
                sheet.shapes.append(Areas(boxes, self._shades(at + 1)))
            centre = x - GAP / 2
            sheet.shapes += [
                Label(heading, centre, top + self.heading_height - GAP, down="bottom", colour=MUTED),
                *(
                    Label(text, centre, leaf.y, bold=is_shaded)
                    for text, leaf in zip(texts, leaves, strict=True)
                ),
            ]
        points = np.array([[(x - GAP / 2, leaf.y) for x in middles] for leaf in leaves])
        numbers = Placed(lambda: self.tree.leaves, points.reshape(len(leaves), len(middles), 2))
        return LaidOut(sheet, [("", Box(0, 0, sheet.width, sheet.height), [numbers])])

    def _shades(self, position: int) -> list[str]:
        """Pale enough for dark text."""
        cells = (row.cells[position].number for row in self.tree.leaves.rows)
        numbers = np.array([(number and number.value) or 0 for number in cells])
        return shades(SEQUENTIAL, 0.03 + 0.39 * (numbers - numbers.min()) / (np.ptp(numbers) or 1))


def for_a_page(tree: Tree) -> LaidOut:
    """Each level is a column of boxes, as wide as its share of the text needs."""
    values = _Values(tree, WIDEST_VALUES[0])
    needed = [max(map(_natural_width, level)) for level in _levels(tree.root)]
    root_width, shares = min(needed[0], WIDEST_ROOT), np.clip(needed[1:], 1.3, WIDEST_BOX)
    room = FULL_WIDTH - values.width - root_width - FORK * len(needed)
    widths = [root_width, *np.minimum(room * shares / (shares.sum() or 1), WIDEST_BOX)]
    lefts = np.cumsum([0, *(width + FORK for width in widths)])
    [root] = _nodes([tree.root], [(left, left + width) for left, width in zip(lefts, widths, strict=False)])

    sheet = Sheet(max(float(lefts[-1]) + values.width, PHONE_WIDTH))
    # The title stands beside the headings of the values.
    head = max(_add_title(sheet, tree, sheet.width - values.width - GAP), values.heading_height)
    _spread(root, head, root.span)
    sheet.height = head + root.span
    for node in root.walk():
        fork = node.right + FORK / 2
        paths = [
            [(node.right, node.y), (fork, node.y), (fork, to.y), (to.left, to.y)] for to in node.children
        ]
        sheet.shapes.append(Lines(paths, GREY, 0.8))
    return values.add_to(sheet, head - values.heading_height, _add_boxes(sheet, root))


def for_a_phone(tree: Tree) -> LaidOut:
    """Each box has a line of its own, under its parent."""
    values, sheet = _Values(tree, WIDEST_VALUES[1]), Sheet(PHONE_WIDTH)
    right = PHONE_WIDTH - values.width - INDENT / 2
    [root] = _nodes([tree.root], [(level * INDENT, right) for level in range(tree.root.depth + 1)])
    top = _add_title(sheet, tree, PHONE_WIDTH)
    sheet.height = top + values.heading_height
    for node in root.walk():
        node.y = sheet.height + node.height / 2
        sheet.height += node.height + GAP
    for node in root.walk():
        stem = node.left + INDENT / 2
        paths = [[(stem, node.y), (stem, to.y), (to.left, to.y)] for to in node.children]
        sheet.shapes.append(Lines(paths, GREY, 0.8))
    return values.add_to(sheet, top, _add_boxes(sheet, root))


def _cell_texts(cells: Sequence[Cell], column: Column, room: float) -> list[str]:
    """Words are fitted to the room, but a number is never shortened."""
    words = fitted([cell.text for cell in cells], room, 2)
    return [cell.number_texts(column)[0] or text for cell, text in zip(cells, words, strict=True)]


def _levels(root: Branch) -> Iterator[Sequence[Branch]]:
    level = [root]
    while level:
        yield level
        level = [child for branch in level for child in branch.children]


def _natural_width(branch: Branch) -> float:
    return max(text_width(branch.title, bold=True), text_width(branch.text)) + 2 * PADDING + 0.01


def _nodes(siblings: Sequence[Branch], sides: Sequence[tuple[float, float]]) -> list[_Node]:
    """`sides` has the left and the right of the boxes at this level, and at each level below."""
    if not siblings:
        return []
    left, right = sides[0]
    room = right - left - 2 * PADDING
    titles = _wrapped([branch.title for branch in siblings], room, 2, bold=True)
    texts = _wrapped([branch.text for branch in siblings], room, 4)
    return [
        _Node(title, text, left, right, _nodes(branch.children, sides[1:]))
        for branch, title, text in zip(siblings, titles, texts, strict=True)
    ]


def _wrapped(texts: Sequence[str], room: float, most_lines: int, *, bold: bool = False) -> list[str]:
    """Broken only at spaces if that is enough, since a number must not be split. Otherwise shortened."""
    wrapped = []
    for text, shortened in zip(texts, fitted(texts, room, most_lines, bold=bold), strict=True):
        lines: list[str] = []
        for word in text.split():
            if lines and text_width(joined := f"{lines[-1]} {word}", bold=bold) <= room:
                lines[-1] = joined
            else:
                lines.append(word)
        whole = "\n".join(lines)
        fits = len(lines) <= most_lines and text_width(whole, bold=bold) <= room and text.isprintable()
        wrapped.append(whole if fits else shortened)
    return wrapped


def _spread(node: _Node, top: float, height: float) -> None:
    """Put a node in the middle of this height, and share the height among its children."""
    node.y, needed = top + height / 2, sum(child.span for child in node.children)
    for child in node.children:
        _spread(child, top, own := height * child.span / needed)
        top += own


def _add_title(sheet: Sheet, tree: Tree, room: float) -> float:
    """Add the title with any warning under it, and return their height."""
    title = fitted_title(tree.title, room, TITLE_SIZE, bold=True)
    sheet.shapes.append(Label(title, 0, 0.01, "left", "top", size=TITLE_SIZE, bold=True))
    top = text_height(title) + 2 * GAP
    if not tree.warning:
        return top
    warning = fitted_title(tree.warning, room - 2 * PADDING, bold=True)
    box = Box(0, top, text_width(warning, bold=True) + 2 * PADDING, top + text_height(warning) + PADDING)
    sheet.shapes += [
        Areas([box.corners], PALE_ORANGE),
        Label(warning, PADDING, (box.top + box.bottom) / 2, "left", colour=DARK_ORANGE, bold=True),
    ]
    return box.bottom + GAP


def _add_boxes(sheet: Sheet, root: _Node) -> list[_Node]:
    """Add every node's box, and return the leaves."""
    for node in root.walk():
        box = _box(node.left, node.right, node)
        x, middle = node.left + PADDING, box.top + 0.015 + text_height(node.title)
        sheet.shapes += [
            Areas([box.corners], PALE),
            Label(node.title, x, middle - text_height(node.title) / 2, "left", bold=True),
            Label(node.text, x, middle + text_height(node.text) / 2, "left"),
        ]
    return [node for node in root.walk() if not node.children]


def _box(left: float, right: float, node: _Node) -> Box:
    return Box(left, node.y - node.height / 2, right, node.y + node.height / 2)
