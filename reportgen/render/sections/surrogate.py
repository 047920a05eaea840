"""The small tree and the linear formula that imitate the model."""

from typing import Any

import pandas as pd

from reportgen.catalogue.surrogate import FAITHFUL_R2
from reportgen.render.figures import surrogate as figures
from reportgen.render.figures.surrogate import Node
from reportgen.render.picture import picture
from reportgen.render.scale import Scale, split_unit
from reportgen.results import Report, records

DRAWN_DEPTH = 3
MOST_RULES = 64
MOST_TERMS = 15


def build(report: Report) -> dict[str, Any]:
    result, scale = report.results["surrogate"], Scale.of(report)
    several = len(report.model["outputs"]) > 1
    nodes, rules = (_likeliest(result.tables[name]) for name in ("nodes", "rules"))

    def outcome(row: dict[str, Any]) -> str:
        return f"{row['output']}: " * several + scale.level(row["estimate"])

    root = _tree(report, nodes, nodes[0], outcome, DRAWN_DEPTH)
    terms = result.tables["coefficients"].query("term != 'intercept'")
    terms = terms.loc[terms["effect"].abs().sort_values(ascending=False, kind="stable").index]
    if several:
        terms = terms[~terms[["feature", "term", "value"]].astype(str).duplicated()]
    rules.sort(key=lambda rule: (rule["output"], -rule["estimate"]))
    return {
        "faithful": {
            kind: (result.metrics[f"{kind}_r2"].value or 0) >= FAITHFUL_R2 for kind in ("tree", "linear")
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
