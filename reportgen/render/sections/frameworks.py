"""The appendix that maps clauses of regulations to this run's evidence."""

from typing import Any

from reportgen.results import Metric, Report


def build(report: Report) -> dict[str, Any] | None:
    if not report.branding.get("frameworks"):
        return None
    present = evidence_present(report)
    return {
        "frameworks": [
            framework | {"clauses": [_mapped(clause, present) for clause in framework["clauses"]]}
            for framework in report.branding["frameworks"]
        ]
    }


def evidence_present(report: Report) -> dict[str, bool]:
    """Whether this run has each kind of evidence that a map may name. The template words each kind."""
    model, metrics = report.config["model"], report.metrics
    ratios = [
        name
        for name, of in metrics.items()
        if name.startswith("fairness.impact_ratio.") and of.value is not None
    ]
    methods = ("performance", "segments", "importance", "interaction", "surrogate", "fairness", "drift")
    return {
        **dict.fromkeys(("data", "methods", "provenance", "signatures", "unmeasured"), True),
        **{name: bool(model[name]) for name in ("purpose", "version", "owner", "limitations")},
        **{name: bool(report.ok(name)) for name in methods},
        "data_origin": bool(report.config["data"]["description"]),
        "policy": bool(report.verdicts),
        "effects": any(report.ok(name) for name in ("ale", "pdp", "ice")),
        "challenger": any(name.startswith("performance.challenger.") for name in metrics),
        "contributions": bool(report.ok("shapley")),
        "decisions": "shapley.decisions" in report.tables,
        "selection_rates": bool(ratios),
        "intersections": bool(ratios) and bool(report.tables["fairness.attributes"]["intersection"].any()),
        "changes": any(
            metrics.get(f"changes.{side}.compared") == Metric(1) for side in ("previous", "baseline")
        ),
    }


def _mapped(clause: dict[str, Any], present: dict[str, bool]) -> dict[str, Any]:
    kinds = clause.get("evidence", ())
    return {
        "clause": clause["clause"],
        "asks": clause["asks"],
        "beyond": clause.get("beyond"),
        "present": [kind for kind in kinds if present[kind]],
        "absent": [kind for kind in kinds if not present[kind]],
    }
