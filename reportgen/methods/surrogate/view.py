"""The simple models that imitate the audited one, and which of them is the simplest faithful account."""

from typing import Any

import pandas as pd

from reportgen.methods.surrogate import CLOSE_R2, FAITHFUL_R2, figures
from reportgen.methods.surrogate.figures import Node
from reportgen.methods.surrogate.tables import AdditiveTerm, Depth, Leaf, ShapePoint, Term
from reportgen.methods.surrogate.tables import Node as NodeRow
from reportgen.plugin import Report, Scale, frame, rows
from reportgen.plugin.wording import split_unit
from reportgen.render.picture import picture
from reportgen.results import records

DRAWN_DEPTH = 3
MOST_RULES = 64
MOST_TERMS = 15
MOST_SHAPES = 6


def build(report: Report) -> dict[str, Any]:
    result, scale = report.results["surrogate"], Scale.of(report)
    several = len(report.model["outputs"]) > 1
    nodes, rules = _likeliest(frame(report, NodeRow)), _likeliest(frame(report, Leaf))

    def outcome(row: dict[str, Any]) -> str:
        return f"{report.class_name(row['output'])}: " * several + scale.level(row["estimate"])

    root = _tree(report, nodes, nodes[0], outcome, DRAWN_DEPTH)
    terms = frame(report, Term).query("term != 'intercept'")
    terms = terms.loc[terms["effect"].abs().sort_values(ascending=False, kind="stable").index]
    if several:
        terms = terms[~terms[["feature", "term", "value"]].astype(str).duplicated()]
    rules.sort(key=lambda rule: (rule["output"], -rule["estimate"]))
    return _accounts(report) | {
        "faithful": {
            name.removesuffix("_r2"): (of.value or 0) >= FAITHFUL_R2
            for name, of in result.metrics.items()
            if name.endswith("_r2")
        },
        "first_question": nodes[0]["feature"],
        "outcome_title": "Likeliest class" if several else scale.title(report.model["outputs"][0]),
        "diagram": picture(figures.tree, root, height=figures.height(root)) if root.children else None,
        "is_cut": root.leaves < len(rules),
        "rules": [rule | {"outcome": outcome(rule)} for rule in rules[:MOST_RULES]],
        "all_rules": len(rules),
        "terms": [
            term | {"unit": split_unit(report.label(term["feature"]))[1]}
            for term in records(terms.head(MOST_TERMS))
        ],
        "all_terms": len(terms),
        "factor": 100 if scale.is_probability else 1,
        "change_unit": scale.change_unit,
        "subject": scale.subject(None if several else report.model["outputs"][0]),
    }


def _accounts(report: Report) -> dict[str, Any]:
    """Fidelity against complexity. A run of the first release has only its one tree and formula."""
    result, depths = report.results["surrogate"], rows(report, Depth, optional=True)
    r2 = {
        name.removesuffix("_r2"): of.value or 0 for name, of in result.metrics.items() if name.endswith("_r2")
    }
    terms = rows(report, AdditiveTerm, optional=True)
    pairs = [
        [report.label(term["feature_1"]), report.label(second)]
        for term in terms
        if (second := term["feature_2"])
    ]
    close_tree = next((row for row in depths if (row["r2"] or 0) >= CLOSE_R2), None)
    # From the simplest: a formula or the tree that is drawn, then shapes, then shapes with pairs.
    simplest = next(
        (kind for kind in ("linear", "tree", "main_effects", "additive") if r2.get(kind, 0) >= CLOSE_R2), None
    )
    lines = {"Linear formula": r2["linear"]}
    if terms:
        lines |= {
            "Additive": r2["main_effects"],
            **({"Additive, with pairs": r2["additive"]} if pairs else {}),
        }
    scale = Scale.of(report).on_link(result.options.get("link", "identity"))
    shapes = _shapes(report, [term["feature_1"] for term in terms if not term["feature_2"]][:MOST_SHAPES])
    return {
        "simplest": simplest,
        "close": CLOSE_R2,
        "close_tree": close_tree,
        "deepest": max(depths, key=lambda row: row["r2"] or 0, default=None),
        "pairs": pairs,
        "fidelity": picture(figures.fidelity, depths, lines, height=1.4) if depths else None,
        "shapes": picture(figures.shapes, shapes, height=1.35 * -(-len(shapes) // 3)) if shapes else None,
        "shape_noun": scale.noun,
    }


def _shapes(report: Report, names: list[str]) -> list[tuple[str, pd.DataFrame]]:
    """Each feature's label and points, for the output that it moves most."""
    found = []
    for name in names:
        points = frame(report, ShapePoint).query("feature == @name")
        if len(points):
            output = points.groupby("output")["estimate"].agg(lambda of: of.max() - of.min()).idxmax()
            suffix = f" ({report.class_name(output)})" * (len(report.model["outputs"]) > 1)
            found.append((report.label(name) + suffix, points[points["output"] == output]))
    return found


def _likeliest(table: pd.DataFrame) -> list[dict[str, Any]]:
    """One row for each node: that of its highest output."""
    return records(table.loc[table.groupby("node")["estimate"].idxmax()])


def _tree(report: Report, nodes: list[dict[str, Any]], row: dict[str, Any], outcome: Any, depth: int) -> Node:
    below = [node for node in nodes if node["parent"] == row["node"]] if depth else []
    return Node(
        answer=row["answer"] or "",
        question=report.label(row["feature"]) if below else "",
        outcome=outcome(row),
        share=row["share"],
        children=tuple(_tree(report, nodes, child, outcome, depth - 1) for child in below),
    )
