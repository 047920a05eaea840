"""The audited rows."""

from typing import Any

from reportgen.methods.profile.tables import Feature, Leak, Outcome, Repeats, SharedIds, Suspect
from reportgen.plugin import Report, frame, rows
from reportgen.plugin.wording import distinct_texts

# A longer table of features goes to an appendix.
MOST_IN_BODY = 6
MOST_TABULATED = 100
MOST_AS_EVIDENCE = 12
# The findings whose evidence is the table of features, with the mark that a row then gets.
MARKS = {"likely_id": "Identifier", "sensitive_input": "Sensitive", "unseen_levels": "Unseen levels"}
# The finding for which each measure of repeats is the evidence.
EVIDENCE_FOR = {
    "duplicate_rows": "duplicate_rows",
    "renumbered_rows": "duplicate_rows",
    "shared_rows": "shared_rows",
}


def build(report: Report) -> dict[str, Any]:
    found = {finding.code: finding.subjects for finding in report.findings}
    features = rows(report, Feature)
    marks = {
        row["feature"]: [mark for code, mark in MARKS.items() if row["feature"] in found.get(code, ())]
        for row in features
    }
    if len(features) > MOST_TABULATED:
        ranking = report.tables["importance.features"]["feature"] if report.ok("importance") else ()
        rank = {name: at for at, name in enumerate(ranking)}
        features.sort(key=lambda row: (not marks[row["feature"]], rank.get(row["feature"], len(rank))))
    leaks = [
        row for row in rows(report, Leak, optional=True) if row["feature"] in found.get("target_leak", ())
    ]
    suspects = [
        row
        for row in rows(report, Suspect, optional=True)
        if row["column"] in found.get("suspect_values", ())
    ]
    return {
        "count": len(features),
        "numeric": sum(row["kind"] == "numeric" for row in features),
        "incomplete": sum(row["missing"] > 0 for row in features),
        "features": [
            {**row, "marks": marks[row["feature"]], "extent": _extent(row)}
            for row in features[:MOST_TABULATED]
        ],
        "in_appendix": len(features) > MOST_IN_BODY,
        "outcomes": frame(report, Outcome),
        "leaks": leaks[:MOST_AS_EVIDENCE],
        "suspects": sorted(suspects, key=lambda row: -row["share"])[:MOST_AS_EVIDENCE],
        "repeats": [row for row in rows(report, Repeats) if EVIDENCE_FOR[row["measure"]] in found],
        "shared_ids": [row for row in rows(report, SharedIds, optional=True) if "shared_ids" in found],
    }


def _extent(row: Feature) -> list[str]:
    return distinct_texts([row["minimum"], row["median"], row["maximum"]], digits=4)
