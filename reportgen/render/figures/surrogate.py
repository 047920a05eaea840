"""The surrogate tree, from left to right, so that long names have room."""

import textwrap
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reportgen.render.charts import fit
from reportgen.render.style import BLUE, GREY, MUTED, PALE
from reportgen.wording import percent

ANSWER_LETTERS = 26
# In inches.
LEAF_HEIGHT = 0.37
BOX_WIDTH = 0.95
LEAF_WIDTH = 1.2


@dataclass(frozen=True)
class Node:
    # The answer to the parent's question that leads here, and this node's own question if it has children.
    answer: str
    question: str
    outcome: str
    share: float
    children: tuple["Node", ...]

    @property
    def leaves(self) -> int:
        return sum(child.leaves for child in self.children) or 1

    @property
    def depth(self) -> int:
        return max((child.depth + 1 for child in self.children), default=0)


def height(root: Node) -> float:
    return (LEAF_HEIGHT + 0.16 * _has_long_answer(root)) * root.leaves + 0.2


def _has_long_answer(node: Node) -> bool:
    return len(node.answer) > ANSWER_LETTERS or any(map(_has_long_answer, node.children))


def tree(figure: Figure, root: Node) -> None:
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, figure.get_figwidth()), ylim=(figure.get_figheight(), 0))
    axes.set_axis_off()
    row = (figure.get_figheight() - 0.2) / root.leaves
    _draw(axes, root, 0.02, 0.13, row, (figure.get_figwidth() - LEAF_WIDTH - 0.02) / root.depth)


def _draw(axes: Axes, node: Node, left: float, top: float, row: float, step: float) -> float:
    """Draw a node and those below it, and return the height of its middle."""
    if not node.children:
        middle, end = top + row / 2, axes.get_xlim()[1] - LEAF_WIDTH
        axes.plot([left, end], [middle, middle], color=GREY, linewidth=0.8)
        axes.text(end + 0.04, middle - 0.01, fit(node.outcome, 20), va="baseline", weight=600, color=BLUE)
        axes.text(
            end + 0.04, middle + 0.1, f"{percent(node.share)} of rows", va="baseline", size=7, color=MUTED
        )
        return middle
    fork, ends = left + BOX_WIDTH / 2, []
    for child in node.children:
        ends.append(end := _draw(axes, child, left + step, top, row, step))
        top += row * child.leaves
        axes.plot([fork, left + step], [end, end], color=GREY, linewidth=0.8)
        # The answer stands on the side of its line that faces away from the question's box.
        above = len(ends) == 1
        # Cut at the end, since a cut in the middle of a list would join two levels into one.
        lines = textwrap.wrap(
            child.answer, ANSWER_LETTERS, max_lines=3 if child.children else 2, placeholder=" …"
        )
        text = "\n".join(fit(line, ANSWER_LETTERS) for line in lines)
        axes.text(
            fork + 0.02,
            end + (-0.015 if above else 0.025),
            text,
            va="bottom" if above else "top",
            size=7,
            linespacing=1,
        )
    middle = sum(ends) / 2
    axes.plot([fork, fork], ends, color=GREY, linewidth=0.8)
    axes.barh(middle, BOX_WIDTH, 0.3, left, color=PALE, zorder=3)
    axes.text(
        fork, middle, fit(node.question, 17, lines=2), ha="center", va="center", size=7.5, linespacing=0.95
    )
    return middle
