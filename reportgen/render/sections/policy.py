"""The policy, rule by rule."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from reportgen.contract.table import Cell, Column, Style, Table, Text, feature_places
from reportgen.render.links import finding_places, metric_places
from reportgen.results import Metric, Report, Verdict
from reportgen.results.override import override_effect, override_text
from reportgen.wording import quoted

MOST_PARTS = 60
STANDINGS = ("fail", "not_run", "inconclusive", "waived", "warning", "pass")


@dataclass(frozen=True)
class PolicyView:
    rule_table: Table
    # How many rules have each standing, the worst first; and how many fail the audit.
    standings: list[tuple[str, int]]
    blocking: int
    has_exceptions: bool
    # The metrics that fell short of a rule that covers several, and how many more there is no room for.
    part_table: Table
    more_parts: int


def build(report: Report) -> PolicyView | None:
    if not report.verdicts:
        return None
    configured = {rule["id"]: rule for rule in report.config["policy"]}
    verdicts = ranked(report)
    rules = Table.of(
        verdicts,
        Column("Result", rule_badge, ordered=True),
        Column("Rule", lambda verdict: _requirement(verdict, configured[verdict.id])),
        Column("Evidence", lambda verdict: _evidence(report, verdict, configured[verdict.id])),
        row_evidence=lambda verdict: [f"rule {verdict.id}"],
    )
    # A verdict's message quotes its worst part, so the parts are listed only where others fell short too.
    parts = [
        {"id": verdict.id, **check}
        for verdict in verdicts
        if len(unmet := [check for check in verdict.checks if check["outcome"] != "pass"]) > 1
        for check in unmet
    ]
    counts = Counter(map(_standing, verdicts))
    return PolicyView(
        rules,
        standings=[(standing, counts[standing]) for standing in STANDINGS if standing in counts],
        blocking=sum(verdict.blocking for verdict in verdicts),
        has_exceptions="waived" in counts or "warning" in counts,
        part_table=_parts_table(parts[:MOST_PARTS]),
        more_parts=len(parts[MOST_PARTS:]),
    )


def ranked(report: Report) -> list[Verdict]:
    """The rules, the worst first."""
    return sorted(report.verdicts, key=lambda rule: (not rule.blocking, STANDINGS.index(_standing(rule))))


def rule_badge(verdict: Verdict) -> Text:
    return Text("Warning", "caution") if _standing(verdict) == "warning" else Text.badge(verdict.outcome)


def _requirement(verdict: Verdict, rule: dict[str, Any]) -> list[Text | str | None]:
    description = rule["description"] and Text(rule["description"], "muted")
    style: Style = "muted" if override_effect(verdict.overrides) == "tightened" else "strong"
    override = Text(override_text(verdict.overrides), style, new_line=True) if verdict.overrides else None
    return [Text(f"{verdict.id}:", "strong"), verdict.requirement, description, override]


def _evidence(report: Report, verdict: Verdict, rule: dict[str, Any]) -> list[Text | str | None]:
    return [
        verdict.message,
        "Judged by the point estimate, without its interval." if rule["judge_by"] == "point" else None,
        "This rule only warns." if verdict.warning_only else None,
        Text("", link=tuple(rule_places(report, verdict))),
        Text(_waiver_note(verdict.waiver), "muted", new_line=True) if verdict.waiver else None,
    ]


def _waiver_note(waiver: dict[str, Any]) -> str:
    """Where the rule did not pass, its message has already named the waiver's owner and last day."""
    reason = f"The reason for the waiver: {quoted(waiver['reason'])}"
    if waiver["outcome"] == "pass":
        return f"{waiver['owner']} waived this rule until {waiver['expires']}, which was not needed. {reason}"
    return f"It came from {waiver['owner']}. {reason}" if waiver["status"] == "lapsed" else reason


def _parts_table(parts: list[dict[str, Any]]) -> Table:
    def value(part: dict[str, Any]) -> Cell:
        counts = part["outcome"] == "inconclusive" and part["counts"]
        number = Metric(part["value"], part["lower"], part["upper"])
        return Cell.of(
            number, Text(counts, "muted", new_line=True) if counts else None, shown_as=part["measured"]
        )

    return Table.of(
        parts,
        Column("Result", lambda part: Text.badge(part["outcome"])),
        Column("Rule", lambda part: Text(part["id"], link=(f"rule {part['id']}",))),
        Column("Metric", lambda part: Text(part["label"], link=metric_places(part["metric"]))),
        Column("Value", value),
    )


def rule_places(report: Report, verdict: Verdict) -> list[str]:
    """The names of where a rule's evidence may be shown, the most exact first."""
    rule: dict[str, Any] = next((rule for rule in report.config["policy"] if rule["id"] == verdict.id), {})
    places: list[str] = []
    if code := rule.get("no_finding"):
        for finding in report.findings:
            places += finding_places(asdict(finding)) if finding.code == code else ()
        places += [f"finding-{code}", f"check {code}"]
    elif verdict.checks and verdict.checks[0].get("metric"):
        places += metric_places(verdict.checks[0]["metric"])[:-1]
    elif column := rule.get("monotonic"):
        places += feature_places(column)
    elif column := rule.get("unused"):
        # The row of its proxies or its importance, in the section that settled the rule. For a column that
        # has no such row and is no feature, the evidence is the table of features that lacks it.
        places += [f"{verdict.section}.{metric}.{column}" for metric in ("proxy_strength", "share")]
        places += [*feature_places(column), "data.features"]
    return [*places, verdict.section] if verdict.section else places


def _standing(verdict: Verdict) -> str:
    """The outcome, but "warning" for a breach that cannot fail the run, which "fail" would misname."""
    return "warning" if verdict.warning_only and verdict.outcome in ("fail", "not_run") else verdict.outcome
