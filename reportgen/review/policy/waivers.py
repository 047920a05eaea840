"""Applying a waiver to a rule's verdict.

A waiver excuses only the rule's parts in its `covers` or, without that key, those that were unmet when it
first applied. Each run hands these scopes on to the next, in `provenance["waiver_scopes"]`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from reportgen.config.policy import Rule, Waiver, matches
from reportgen.results import Report, Verdict
from reportgen.review.policy.judgement import WORST_FIRST
from reportgen.review.policy.parts import EVIDENCE, Part, unmet_parts
from reportgen.wording import listing

# A rule's id and subject, its waiver's reason and last day, and the names of the parts that are covered.
Scope = dict[str, Any]
SCOPES = "waiver_scopes"


def waive(verdict: Verdict, rule: Rule, report: Report) -> Verdict:
    """The verdict once the rule's waiver, if it has one, is taken into account."""
    if rule.waiver is None:
        return verdict
    waiver = _standing(rule.waiver, report) | {"outcome": verdict.outcome}
    if verdict.outcome == "pass":
        return replace(verdict, waiver=waiver)
    standing = waiver_sentence(waiver, report.provenance["as_of"])
    if waiver["status"] == "lapsed":
        return replace(verdict, waiver=waiver, message=f"{verdict.message} {standing}")
    parts = unmet_parts(verdict, rule, report)
    covers = rule.waiver.covers or _recorded_scope(rule, report) or _first_scope(parts, rule)
    if covers:
        waiver["covers"] = list(covers)
    if not (uncovered := [part for part in parts if covers and not _is_covered(part, covers)]):
        message = f"{verdict.message} {standing}"
        return replace(verdict, waiver=waiver, message=message, outcome="waived", blocking=False)
    uncovered.sort(key=lambda part: WORST_FIRST.index(part.outcome))
    named = listing(
        (f"{part.label} at {part.measured}" if part.measured else part.label for part in uncovered), 3
    )
    scope = (
        listing(covers) if rule.waiver.covers else f"the breaches when it first applied: {listing(covers)}"
    )
    return replace(
        verdict,
        waiver=waiver | {"uncovered": [part.name for part in uncovered]},
        outcome=uncovered[0].outcome,
        blocking=rule.is_breached_by(uncovered[0].outcome) and not rule.warning_only,
        message=f"Not covered by the waiver: {named}. {verdict.message} "
        f"The waiver by {waiver['owner']} covers only {scope}.",
    )


def scopes_after(report: Report, rules: Iterable[Rule]) -> list[Scope]:
    """The scopes that the next run must know: those on record, and those of waivers that applied now."""
    scopes: list[Scope] = report.provenance.get(SCOPES, [])
    applied = {verdict.id: verdict.waiver or {} for verdict in report.verdicts}
    for rule in rules:
        if rule.waiver and (covers := applied.get(rule.id, {}).get("covers")):
            scopes = _with_scope(scopes, rule, covers)
    return scopes


def scopes_of_older_runs(reports: Iterable[Report], rules: Sequence[Rule]) -> list[Scope]:
    """The scopes of these rules' waivers, from runs (oldest first) of releases that recorded none."""
    scopes: list[Scope] = []
    for report in reports:
        waived = {verdict.id: verdict for verdict in report.verdicts if verdict.outcome == "waived"}
        for rule in rules:
            verdict = waived.get(rule.id)
            if rule.waiver and verdict and verdict.waiver and _is_same_grant(verdict.waiver, rule.waiver):
                parts = unmet_parts(replace(verdict, outcome=verdict.waiver["outcome"]), rule, report)
                if not any(_is_scope_of(scope, rule) for scope in scopes) and (
                    covers := _first_scope(parts, rule)
                ):
                    scopes = _with_scope(scopes, rule, covers)
    return scopes


def _with_scope(scopes: list[Scope], rule: Rule, covers: list[str]) -> list[Scope]:
    assert rule.waiver is not None
    grant = rule.waiver.model_dump(mode="json", include={"reason", "expires"})
    others = [scope for scope in scopes if scope["rule"] != rule.id or not _is_scope_of(scope, rule)]
    return [*others, {"rule": rule.id, "subject": _subject(rule), **grant, "covers": covers}]


def _recorded_scope(rule: Rule, report: Report) -> list[str] | None:
    """What the waiver covered in earlier runs, under this rule's id or under one that the policy has lost."""
    other_rules = {other["id"] for other in report.config["policy"]} - {rule.id}
    scopes = [
        scope
        for scope in report.provenance.get(SCOPES, ())
        if scope["rule"] not in other_rules and _is_scope_of(scope, rule)
    ]
    scopes.sort(key=lambda scope: scope["rule"] == rule.id)
    return scopes[-1]["covers"] if scopes else None


def _is_scope_of(scope: Scope, rule: Rule) -> bool:
    assert rule.waiver is not None
    same_rule = scope["rule"] == rule.id or scope["subject"] == _subject(rule)
    return same_rule and _is_same_grant(scope, rule.waiver)


def _is_same_grant(stored: dict[str, Any], waiver: Waiver) -> bool:
    """Extending a waiver, or rewording its reason, must not widen it. Doing both makes a new one."""
    return bool(stored["reason"] == waiver.reason or stored["expires"] == waiver.expires.isoformat())


def _subject(rule: Rule) -> str:
    return rule.metric or rule.no_finding or rule.kind


def _first_scope(parts: list[Part], rule: Rule) -> list[str]:
    """The parts that breach the rule or, if none does, those that are in doubt.

    Evidence that is merely awaited, as on a series' first night, does not settle what the waiver is for.
    """
    breaching = [part.name for part in parts if rule.is_breached_by(part.outcome)]
    return breaching or [part.name for part in parts if part.name != EVIDENCE]


def _is_covered(part: Part, covers: Sequence[str]) -> bool:
    return any(matches(pattern, name) for pattern in covers for name in (part.name, *part.aliases))


def _standing(waiver: Waiver, report: Report) -> dict[str, Any]:
    """A waiver holds by the run's date. A backfill, made after it lapsed, must say so."""
    as_of = date.fromisoformat(report.provenance["as_of"])
    made = date.fromisoformat(report.provenance["created"][:10])
    backfilled = made > waiver.expires
    status = "lapsed" if as_of > waiver.expires else "lapsed_since" if backfilled else "in_force"
    return waiver.model_dump(mode="json", exclude={"covers"}) | {"status": status}


def waiver_sentence(waiver: dict[str, Any], as_of: str) -> str:
    return {
        "in_force": f"Waived by {waiver['owner']} until {waiver['expires']}.",
        "lapsed": f"Its waiver lapsed after {waiver['expires']}.",
        "lapsed_since": f"Waived only because this run is dated {as_of}: the waiver lapsed after "
        f"{waiver['expires']}, before the run was made.",
    }[waiver["status"]]
