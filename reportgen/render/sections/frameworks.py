"""The appendix that maps clauses of regulations to this run's evidence."""

from typing import Any

from reportgen.results import Metric, Report

# Each kind of evidence: the section that holds it, and what the reader calls it.
_FIRST_KINDS = {
    "purpose": ("model", "the stated purpose"),
    "version": ("model", "the model’s version"),
    "owner": ("model", "the model’s owner"),
    "limitations": ("model", "the stated limitations"),
    "data": ("data", "the audited data"),
    "data_origin": ("data", "the data’s origin"),
    "policy": ("policy", "the organisation’s rules"),
    "performance": ("performance", "performance"),
    "challenger": ("performance", "a challenger model"),
    "segments": ("segments", "performance by segment"),
    "importance": ("importance", "feature importance"),
    "effects": ("effects", "feature effects"),
    "interaction": ("interaction", "interactions"),
    "surrogate": ("surrogate", "a simplified model"),
    "contributions": ("shapley", "contributions to predictions"),
    "decisions": ("shapley", "reasons for single decisions"),
    "fairness": ("fairness", "results by group"),
    "selection_rates": ("fairness", "selection rates and impact ratios"),
    "intersections": ("fairness", "ratios for combined attributes"),
    "drift": ("drift", "a comparison with reference data"),
    "changes": ("changes", "a comparison with an earlier run"),
    "unmeasured": ("limits", "what was not measured"),
    "signatures": ("sign-off", "a place to sign"),
    "methods": ("methods", "the methods"),
    "provenance": ("provenance", "dates, hashes and software versions"),
}
KINDS = _FIRST_KINDS | {
    "backtest": ("backtest", "actual over expected"),
    "grades": ("backtest", "a test of each grade"),
    "periods": ("backtest", "results over time"),
    "robustness": ("robustness", "tests of robustness"),
    "scenarios": ("robustness", "stress scenarios"),
    "reasons": ("shapley", "reasons for every unfavourable decision"),
    "reconciliation": ("performance", "a check of recorded scores against the model"),
}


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
    """Whether this run has each kind of evidence that a map may name."""
    model, metrics = report.config["model"], report.metrics
    ratios = [
        name
        for name, of in metrics.items()
        if name.startswith("fairness.impact_ratio.") and of.value is not None
    ]
    methods = ("performance", "segments", "importance", "interaction", "surrogate", "fairness", "drift")
    filled = {name for name, table in report.tables.items() if not table.empty}
    return {
        **dict.fromkeys(("data", "methods", "provenance", "signatures", "unmeasured"), True),
        **{name: bool(model[name]) for name in ("purpose", "version", "owner", "limitations")},
        **{name: bool(report.ok(name)) for name in methods},
        "backtest": bool(report.ok("backtest")),
        "grades": "backtest.grades" in filled,
        "periods": "backtest.periods" in filled,
        "robustness": "robustness.probes" in filled,
        "scenarios": "robustness.scenarios" in filled,
        "reasons": "shapley.reasons" in filled,
        "reconciliation": "performance.recorded_gap" in metrics,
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
        "found": [KINDS[kind] for kind in kinds if present[kind]],
        "lacking": [KINDS[kind][1] for kind in kinds if not present[kind]],
        # For users' copies of the first release's template, which has its own words for just these kinds.
        "present": [kind for kind in kinds if present[kind] and kind in _FIRST_KINDS],
        "absent": [kind for kind in kinds if not present[kind] and kind in _FIRST_KINDS],
    }
