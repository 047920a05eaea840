"""The policy, rule by rule."""

from collections import Counter
from typing import Any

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
        "rules": [{"verdict": of, "standing": _standing(of), "config": configured[of.id]} for of in verdicts],
        "standings": dict(Counter(map(_standing, verdicts))),
        "blocking": sum(verdict.blocking for verdict in verdicts),
        "parts": parts[:MOST_PARTS],
        "more_parts": len(parts[MOST_PARTS:]),
    }


def _standing(verdict: Verdict) -> str:
    """The outcome, but "warning" for a breach that cannot fail the run, which "fail" would misname."""
    return "warning" if verdict.warning_only and verdict.outcome in ("fail", "not_run") else verdict.outcome
