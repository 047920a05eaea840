"""What a breach was judged on, so that a later pass on another footing is not taken for a recovery."""

import calendar
import hashlib
import json
import os
import re
from contextlib import suppress
from typing import Any

from reportgen.config.needs import reads
from reportgen.config.policy import Rule
from reportgen.contract.registry import registry_of
from reportgen.results import Report
from reportgen.results.breach import Breach
from reportgen.review.policy.parts import EVIDENCE

_NAMES = filter(None, [*calendar.month_name, *calendar.month_abbr, *calendar.day_name, *calendar.day_abbr])
_PART_OF_DATE = rf"\d+|(?:{'|'.join(_NAMES)})(?![a-z])"
# The keys of a rule that do not say what passes.
_INCIDENTAL = ("description", "waiver", "warning_only", "inconclusive", "exclude")
# The ends of the names of the metrics and findings on changes that no row bears on.
_NOT_OF_ROWS = ("compared", "model_changed", "config_changed", "model_replaced")
# For each entry of a basis, what is said of a rule that passes after it has changed.
_REASONS = {
    "previous": "no longer fails, which shows only that nothing changed further since the previous run",
    "baseline": "passes against another approved baseline",
    "source": "passes on another source of data",
    "reference": "passes against other reference data",
    "settings": "passes after a change in the settings that measure it",
}


def stored_rule(report: Report, rule_id: str) -> dict[str, Any]:
    return next((rule for rule in report.config["policy"] if rule["id"] == rule_id), {})


def terms_of(rule: dict[str, Any]) -> dict[str, Any]:
    """Those keys of a stored rule that decide whether it passes. An `order` lists cells, so it is hashed."""
    terms = {key: value for key, value in rule.items() if value is not None and key not in _INCIDENTAL}
    return terms | ({"order": _digest(terms["order"])} if "order" in terms else {})


def basis_of(report: Report, rule: Rule, part: str, section: str | None) -> dict[str, str]:
    """Those of the run's conditions that bear on this part of the rule."""
    finding = next((one for one in report.findings if one.code == part.partition(".")[0]), None)
    if finding and rule.no_finding:
        name, methods, sides = finding.code, [finding.section], " ".join(finding.against)
    else:
        name, registry = rule.metric or "", registry_of(report)
        methods = [method for method in report.config["methods"] if reads(rule, method, registry)]
        # A minimum of 1 demands a change, such as new data, and does not bar one.
        sides = name.split(".")[1] if name.startswith("changes.") and rule.min != 1 else ""
    keys = [side for side in ("baseline", "previous") if side in sides][:1]
    is_of_record = (finding.section if finding else section) == "changes" and not keys
    if not (is_of_record or name.endswith(_NOT_OF_ROWS)):
        keys += ["rows", "source", "settings", *(f"settings.{method}" for method in methods)]
        is_own_score = name.startswith(("performance.", "fairness.")) and "reference" not in name
        keys += [] if is_own_score else ["reference"]
    # Evidence that was lacking is rightly supplied by other settings or other data.
    keys = [key for key in keys if key == "rows" or part != EVIDENCE]
    conditions = _conditions(report)
    return {key: conditions[key] for key in keys if key in conditions}


def other_footing(breach: Breach, report: Report) -> str | None:
    """Why this run's pass does not show that the fault has gone, as a predicate. None where it does."""
    now, shared = _conditions(report), report.data.metrics.get("shared_rows")
    reference = report.provenance.get("reference_sha256")
    is_reference = reference is not None and reference == report.provenance["data_sha256"]
    if shared and any(finding.code == "shared_rows" for finding in report.findings):
        is_reference |= (shared.value or 0) > (report.data.metrics["rows"].value or 0) / 2
    if "rows" in breach.basis and is_reference:
        return f"passes on {report.unit.many} that are also the reference data"
    changed = (key.partition(".")[0] for key in breach.basis if _differs(breach, now, key))
    return next((_REASONS[key] for key in changed if key in _REASONS), None)


def has_old_rows(breach: Breach, report: Report) -> bool:
    """Whether the run's rows are from before the breach, and are not the ones on which it failed."""
    is_old = "rows" in breach.basis and _first_seen(report) < breach.since
    return is_old and _differs(breach, _conditions(report), "rows")


def _differs(breach: Breach, now: dict[str, str], key: str) -> bool:
    return set(breach.basis[key].split()).isdisjoint(now.get(key, "").split())


def _conditions(report: Report) -> dict[str, str]:
    """Each as one or more words. It is the same in two runs if they have any word in common."""
    config, data = report.config, report.config["data"]
    paths = data["path"] if isinstance(data["path"], list) else [data["path"] or ""]
    # The paths from the record stay the same when the whole project moves.
    places = [paths]
    with suppress(ValueError):
        places.append([os.path.relpath(path, config["output"]["dir"]) for path in paths])
    sources = (
        sorted({re.sub(_PART_OF_DATE, "", str(text)) for text in (*place, data["url"], data["query"])})
        for place in places
    )
    return {
        **{run["against"]: run["run_id"] for run in report.changes.records("runs")},
        "rows": f"{_first_seen(report)} {(report.provenance['data_sha256'] or '')[:12]}",
        "source": " ".join(map(_digest, sources)),
        "reference": _digest(report.provenance.get("reference_sha256")),
        "settings": _digest([data.get(key) for key in ("target", "weight", "exposure", "cluster")]),
        **{f"settings.{method}": _digest(options) for method, options in config["methods"].items()},
    }


def _first_seen(report: Report) -> str:
    dates = (row["first_seen"] for row in report.changes.records("feed") if row["against"] == "previous")
    return str(next(dates, None) or report.provenance["as_of"])


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
