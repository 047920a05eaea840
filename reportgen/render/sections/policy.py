"""The policy, rule by rule."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from reportgen.contract.table import feature_places
from reportgen.render.links import finding_places, metric_places
from reportgen.results import Report, Verdict

MOST_PARTS = 60
STANDINGS = ("fail", "not_run", "inconclusive", "waived", "warning", "pass")


def build(report: Report) -> dict[str, Any] | None:
    if not report.verdicts:
        return None
    configured = {rule["id"]: rule for rule in report.config["policy"]}
    verdicts = sorted(report.verdicts, key=lambda of: (not of.blocking, STANDINGS.index(_standing(of))))
    # A verdict's message quotes its worst part, so the parts are listed only where others fell short too.
    parts = [
        {"id": verdict.id, **check}
        for verdict in verdicts
        if len(unmet := [check for check in verdict.checks if check["outcome"] != "pass"]) > 1
        for check in unmet
    ]
    return {
        "rules": [
            {
                "verdict": of,
                "standing": _standing(of),
                "config": configured[of.id],
                "places": rule_places(report, of),
            }
            for of in verdicts
        ],
        "standings": dict(Counter(map(_standing, verdicts))),
        "blocking": sum(verdict.blocking for verdict in verdicts),
        "parts": parts[:MOST_PARTS],
        "more_parts": len(parts[MOST_PARTS:]),
    }


def rule_places(report: Report, verdict: Verdict) -> list[str]:
    """The names of where a rule's evidence may be shown, the most exact first."""
    rule: dict[str, Any] = next((rule for rule in report.config["policy"] if rule["id"] == verdict.id), {})
    places: list[str] = []
    if code := rule.get("no_finding"):
        places += [at for of in report.findings if of.code == code for at in finding_places(asdict(of))]
        places += [f"finding-{code}", f"check {code}"]
    elif verdict.checks and verdict.checks[0].get("metric"):
        places += metric_places(verdict.checks[0]["metric"])[:-1]
    elif column := rule.get("monotonic") or rule.get("unused"):
        places += feature_places(column)
    return [*places, verdict.section] if verdict.section else places


def _standing(verdict: Verdict) -> str:
    """The outcome, but "warning" for a breach that cannot fail the run, which "fail" would misname."""
    return "warning" if verdict.warning_only and verdict.outcome in ("fail", "not_run") else verdict.outcome
