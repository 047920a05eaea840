"""The policy, rule by rule."""

from collections import Counter
from typing import Any

from reportgen.results import Report

MOST_PARTS = 15


def build(report: Report) -> dict[str, Any] | None:
    if not report.verdicts:
        return None
    configured = {rule["id"]: rule for rule in report.config["policy"]}
    verdicts = sorted(report.verdicts, key=lambda verdict: (not verdict.blocking, verdict.outcome == "pass"))
    # A verdict's message quotes its worst part, so the parts are listed only where others fell short too.
    parts = [
        {"id": verdict.id, **check}
        for verdict in verdicts
        if len(unmet := [check for check in verdict.checks if check["outcome"] != "pass"]) > 1
        for check in unmet
    ]
    return {
        "rules": [{"verdict": verdict, "config": configured[verdict.id]} for verdict in verdicts],
        "outcomes": dict(Counter(verdict.outcome for verdict in verdicts)),
        "blocking": sum(verdict.blocking for verdict in verdicts),
        "parts": parts[:MOST_PARTS],
        "more_parts": len(parts[MOST_PARTS:]),
    }
