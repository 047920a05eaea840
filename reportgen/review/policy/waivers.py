"""Applying a waiver to a rule's verdict."""

from dataclasses import replace
from datetime import date
from typing import Any

from reportgen.config.policy import Waiver
from reportgen.results import Report, Verdict


def apply_waiver(verdict: Verdict, granted: Waiver, report: Report) -> Verdict:
    waiver = _standing(granted, report) | {"outcome": verdict.outcome}
    verdict = replace(verdict, waiver=waiver)
    if verdict.outcome == "pass":
        return verdict
    verdict = replace(
        verdict, message=f"{verdict.message} {_waiver_sentence(waiver, report.provenance['as_of'])}"
    )
    return verdict if waiver["status"] == "lapsed" else replace(verdict, outcome="waived", blocking=False)


def _standing(waiver: Waiver, report: Report) -> dict[str, Any]:
    """A waiver holds by the run's date. A backfill, made after it lapsed, must say so."""
    as_of = date.fromisoformat(report.provenance["as_of"])
    made = date.fromisoformat(report.provenance["created"][:10])
    backfilled = made > waiver.expires
    status = "lapsed" if as_of > waiver.expires else "lapsed_since" if backfilled else "in_force"
    return waiver.model_dump(mode="json") | {"status": status}


def _waiver_sentence(waiver: dict[str, Any], as_of: str) -> str:
    return {
        "in_force": f"Waived by {waiver['owner']} until {waiver['expires']}.",
        "lapsed": f"Its waiver lapsed after {waiver['expires']}.",
        "lapsed_since": f"Waived only because this run is dated {as_of}: the waiver lapsed after "
        f"{waiver['expires']}, before the run was made.",
    }[waiver["status"]]
