"""The surrogate tree as a diagram and as a table of rules."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from reportgen.methods.surrogate import FAITHFUL_R2
from reportgen.methods.surrogate.tables import Leaf, Node
from reportgen.plugin import PERCENT, Branch, Column, NumberFormat, Report, Scale, Table, Tree, rows

MOST_RULES = 64
R2 = NumberFormat(decimals=3)

Record = TypeVar("Record", Node, Leaf)


@dataclass(frozen=True)
class TreeView:
    diagram: Tree
    # The tree's R² as it is written, and whether that is too low to rely on.
    r2: str
    is_poor: bool
    # The feature of the first split. A tree that is a single leaf has none.
    first_split: str | None
    depth: int
    depth_drawn: int
    leaves: int
    rules: Table
    # Whether the diagram may leave out some of what the rules say.
    is_abridged: bool


def tree_view(report: Report) -> TreeView:
    nodes = _highest_outputs(rows(report, Node))
    children: dict[int, list[Node]] = defaultdict(list)
    for node in nodes:
        children[node["parent"]].append(node)

    def branch(node: Node, title: str) -> Branch:
        label = report.label(node["feature"]) if node["feature"] is not None else ""
        return Branch(title, node["answer"] or "", [branch(child, label) for child in children[node["node"]]])

    def ends(node: Node, box: Branch, path: tuple[str, ...]) -> Iterator[dict[str, Any]]:
        """The nodes at which the diagram ends, each with its path and the number of leaves under it."""
        if not box.children or len(path) == Tree.MOST_LEVELS:
            yield {**node, "rule": "; ".join(path) or box.title, "leaves": box.leaf_count}
            return
        for child, child_box in zip(children[node["node"]], box.children, strict=True):
            yield from ends(child, child_box, (*path, f"{child_box.title} is {child_box.text}"))

    whole = branch(nodes[0], f"All {report.unit.many}")
    drawn = _top(whole, Tree.MOST_LEVELS)
    columns = _columns(report)
    counts = Column("Leaves", "leaves", NumberFormat("count")) if whole.depth > drawn.depth else None
    r2 = report.results["surrogate"].metrics["tree_r2"].value
    is_poor = (r2 or 0) < FAITHFUL_R2
    leaves = sorted(
        _highest_outputs(rows(report, Leaf)), key=lambda leaf: (leaf["output"], -leaf["estimate"])
    )
    has_long_class = bool(report.model["outputs"][1:]) and any(
        len(report.class_name(leaf["output"])) > Branch.LONGEST_TITLE for leaf in leaves
    )
    return TreeView(
        diagram=Tree(
            drawn,
            Table.of(ends(nodes[0], whole, ()), *columns, counts),
            title=f"Surrogate tree: fidelity R² = {R2.text(r2)}",
            warning="Low fidelity: do not rely on this tree to explain the model" * is_poor,
            shaded=2 if report.model["outputs"][1:] else 1,
            evidence=("surrogate.nodes", "surrogate.tree_r2"),
        ),
        r2=R2.text(r2),
        is_poor=is_poor,
        first_split=nodes[0]["feature"],
        depth=whole.depth,
        depth_drawn=drawn.depth,
        leaves=len(leaves),
        rules=Table.of(leaves[:MOST_RULES], *columns),
        is_abridged=whole.depth > drawn.depth or _has_long_text(drawn) or has_long_class,
    )


def _highest_outputs(records: list[Record]) -> list[Record]:
    """One record for each node, in the tree's order: that of its highest output."""
    highest = {record["node"]: record for record in sorted(records, key=lambda record: record["estimate"])}
    return [highest[node] for node in sorted(highest)]


def _top(branch: Branch, levels: int) -> Branch:
    return replace(branch, children=[_top(child, levels - 1) for child in branch.children if levels])


def _has_long_text(branch: Branch) -> bool:
    is_long = len(branch.title) > Branch.LONGEST_TITLE or len(branch.text) > Branch.LONGEST_TEXT
    return is_long or any(map(_has_long_text, branch.children))


def _columns(report: Report) -> list[Column | None]:
    scale, (output, *others) = Scale.of(report), report.model["outputs"]
    return [
        Column("Rule", "rule"),
        Column("Most likely class", lambda node: report.class_name(node["output"])) if others else None,
        Column(
            scale.title(None if others else output),
            "estimate",
            PERCENT if scale.is_probability else NumberFormat(),
        ),
        Column(f"Share of {report.unit.many}", "share", PERCENT),
    ]
