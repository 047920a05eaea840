"""Findings about changes in the rules' results and in the audit's settings."""

from dataclasses import replace

from reportgen.methods.changes.guard import changes_check
from reportgen.methods.changes.sides import (
    by_side,
    since,
)
from reportgen.methods.changes.tables import (
    Outcome,
    Setting,
)
from reportgen.plugin import (
    NotApplicable,
    Observation,
    Report,
    Severity,
)
from reportgen.plugin.wording import listing, quoted, shortened

# What is said of one rule, and of several.
_OUTCOMES = {
    "pass": ("now passes", "now pass"),
    "fail": ("now fails", "now fail"),
    "inconclusive": ("is now inconclusive", "are now inconclusive"),
    "not_run": ("can no longer be tested", "can no longer be tested"),
    "waived": ("is now waived", "are now waived"),
}


@changes_check(
    "verdict_changed",
    "A rule’s result has changed",
    advice="Read the rule's evidence in both runs.",
    evidence="changes.verdicts",
    reads_verdicts=True,
)
def verdict_changed(report: Report) -> Observation | None:
    """A rule's result differs from the earlier run's. It is serious where the rule now fails the run."""
    if not any(verdict.section != "changes" for verdict in report.verdicts):
        raise NotApplicable("The policy has no rule, other than on changes, whose result could differ.")
    if not (sides := by_side(report, Outcome)):
        return None
    rows = [row for rows in sides.values() for row in rows]
    blocking = {verdict.id for verdict in report.verdicts if verdict.blocking}

    def say(rows: list[Outcome]) -> str:
        ranked = sorted(rows, key=lambda row: row["rule"] not in blocking)
        return listing((f"{quoted(row['rule'])} {_OUTCOMES[row['now']][0]}" for row in ranked), most=3)

    # The title names the changes that set the severity.
    gravest: list[tuple[Severity, dict[str, str]]] = [
        ("serious", {row["rule"]: row["now"] for row in rows if row["rule"] in blocking}),
        ("caution", {row["rule"]: row["now"] for row in rows if row["now"] != "pass"}),
        ("note", {row["rule"]: row["now"] for row in rows}),
    ]
    severity, outcomes = next(pair for pair in gravest if pair[1])
    return replace(since(report, severity, sides, say, "rule"), title=_rules_title(outcomes))


def _rules_title(outcomes: dict[str, str]) -> str:
    """Such as "Rule “stable” now fails" or "3 rules now fail", from each rule's present outcome."""
    outcome, *other_outcomes = set(outcomes.values())
    if other_outcomes:
        return "The results of several rules have changed"
    if len(outcomes) > 1:
        return f"{len(outcomes):,} rules {_OUTCOMES[outcome][1]}"
    return f"Rule {quoted(shortened(next(iter(outcomes))))} {_OUTCOMES[outcome][0]}"


@changes_check(
    "config_changed",
    "The audit's settings have changed",
    advice="Confirm that the change was agreed.",
    evidence="changes.settings",
)
def config_changed(report: Report) -> Observation | None:
    """A setting differs from the earlier run's. It is a caution for a rule, or a plug-in's code."""
    if not (sides := by_side(report, Setting)):
        return None
    policy = any(row["key"].startswith(("policy.", "plugin.")) for rows in sides.values() for row in rows)
    return since(report, "caution" if policy else "note", sides, _settings_text, "key")


def _settings_text(rows: list[Setting]) -> str:
    """The rules first, each once, and then the other keys."""
    rules: dict[str, dict[str, None]] = {"removed": {}, "changed": {}, "added": {}}
    for row in rows:
        if row["rule"] is not None:
            whole = row["key"] == f"policy.{row['rule']}"
            fate = "changed" if not whole else "added" if row["before"] is None else "removed"
            rules[fate][quoted(row["rule"])] = None
    clauses = [
        f"the rule {listing(names)} was {fate}"
        if len(names) == 1
        else f"the rules {listing(names, 5)} were {fate}"
        for fate, names in rules.items()
        if names
    ]
    if keys := [row["key"] for row in rows if row["rule"] is None]:
        clauses.append(f"{listing(keys)} changed")
    return "; ".join(clauses)
