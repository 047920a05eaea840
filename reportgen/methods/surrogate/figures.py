"""The surrogates' fidelity, the additive one's shapes, and the tree, drawn from left to right."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reportgen.methods.surrogate.tables import Depth
from reportgen.plugin.wording import percent
from reportgen.render.charts import bars, fit, number_axis
from reportgen.render.series import record
from reportgen.render.style import BLUE, GREY, MUTED, PALE, line_style

ANSWER_LETTERS = 26
# In inches.
LEAF_HEIGHT = 0.37
BOX_WIDTH = 0.95
LEAF_WIDTH = 1.2
MOST_LEVELS = 8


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
    paths, leaves = zip(*_paths(root), strict=True)
    x, y = axes.get_xlim()[1] - LEAF_WIDTH, [0.13 + row * (at + 0.5) for at in range(len(paths))]
    record(axes, "Outcome", paths, [leaf.outcome for leaf in leaves], x=x, y=y, by="Path")
    record(axes, "Share of rows", paths, [leaf.share for leaf in leaves], x=x, y=y, by="Path", percent=True)


def _paths(node: Node, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Node]]:
    if not node.children:
        yield "; ".join(path), node
    for child in node.children:
        yield from _paths(child, (*path, f"{node.question} is {child.answer}"))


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


def fidelity(figure: Figure, depths: list[Depth], others: dict[str, float]) -> None:
    """The tree's R² by its depth, against a level line for each other surrogate."""
    axes, table = figure.subplots(), pd.DataFrame(depths, dtype=float)
    r2, lower, upper = (table[name].clip(lower=0) for name in ("r2", "lower", "upper"))
    axes.fill_between(table["depth"], lower, upper, color=BLUE, alpha=0.18)
    axes.plot(table["depth"], r2, marker="o", label="Tree", **line_style(0))
    record(
        axes,
        "Tree",
        table["depth"],
        table["r2"],
        table["lower"],
        table["upper"],
        x=table["depth"],
        y=r2,
        by="Depth",
        percent=True,
    )
    for at, (name, level) in enumerate(others.items(), start=1):
        axes.axhline(
            max(level, 0), label=f"{name}: {percent(max(level, 0))}", linewidth=1.1, **line_style(at)
        )
    axes.set(
        xticks=table["depth"],
        xlabel="Questions that the tree may ask of a row (depth)",
        ylabel="Fidelity (R²)",
    )
    axes.set_ylim(top=1.03)
    number_axis(axes.yaxis, percent=True, ticks=4)
    axes.legend(loc="center left", bbox_to_anchor=(1.01, 0.5))


def shapes(figure: Figure, features: list[tuple[str, pd.DataFrame]]) -> None:
    grid = figure.subplots(-(-len(features) // 3), 3, squeeze=False)
    for axes, (label, points) in zip(grid.flat, features, strict=False):
        axes.set_title(fit(label, 26, lines=2))
        present = points.dropna(subset="value")
        if len(present) < 2 or isinstance(present["value"].iloc[0], str):
            largest = points.loc[points["estimate"].abs().nlargest(MOST_LEVELS).index].sort_values(
                "estimate"
            )[::-1]
            bars(axes, [fit(value, 16) for value in largest["value"]], largest["estimate"])
        else:
            axes.plot(present["value"].astype(float), present["estimate"], **line_style(0))
            axes.axhline(0, color=GREY, linewidth=0.6)
            number_axis(axes.yaxis, ticks=4, signed=True)
        number_axis(axes.xaxis, ticks=3)
    for axes in grid.flat[len(features) :]:
        axes.set_visible(False)
