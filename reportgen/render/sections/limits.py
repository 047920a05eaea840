"""What was not measured."""

from itertools import groupby
from typing import Any

from reportgen.contract.registry import registry_of
from reportgen.results import Report
from reportgen.review.variants import omission_text

_LISTED = ("found", "error", "inconclusive", "not_checked", "not_found")


def build(report: Report) -> dict[str, Any]:
    registry = registry_of(report)
    absent = [
        {
            "title": registry.title(name),
            "status": result.status if result else "not_chosen",
            "notes": result and result.notes,
        }
        for name in dict.fromkeys([*registry.methods, *report.plugins, *report.results])
        if (result := report.results.get(name)) is None or result.status != "ok"
    ]
    alike: dict[Any, list[Any]] = {}
    for method in absent:
        if method["status"] != "not_chosen":
            alike.setdefault((method["status"], str(method["notes"])), []).append(method)
    checks = sorted(report.checks, key=lambda check: (_LISTED.index(check.status), check.reason))
    return {
        "absent": [method for method in absent if method["status"] != "not_chosen"],
        "absent_alike": list(alike.values()),
        "not_chosen": [method["title"] for method in absent if method["status"] == "not_chosen"],
        "reductions": [
            {"title": registry.title(name), "key": key, "default": of["default"][key], "used": rows}
            for name, of in (report.provenance.get("reductions") or {}).items()
            for key, rows in of["used"].items()
        ],
        "left_out": _left_out(report),
        "doubts": [found for found in report.findings if found.about == "explanation"],
        "checks": checks,
        "checks_by_outcome": [
            (status, list(alike)) for (status, _), alike in groupby(checks, lambda of: (of.status, of.reason))
        ],
    }


def _left_out(report: Report) -> dict[str, list[str]]:
    """For each kind of row that was left out for a blank, the titles of the methods that went without it."""
    methods: dict[str, list[str]] = {}
    for name, result in report.results.items():
        for omission in result.omissions:
            if omission.cause != "budget":
                methods.setdefault(omission_text(report, omission), []).append(
                    registry_of(report).title(name)
                )
    return methods
