"""What each output of a run may hold of individuals. docs/privacy.md gives users the same table.

`OUTPUTS` is the statement, `released` cuts a report down to it, and `messages` does the same for errors. With
`output.include_rows: false`, a run stores no individual's values, and so no output has any to hold.
"""

from dataclasses import replace
from enum import Enum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reportgen.results import Report, Result


class Holds(Enum):
    """The most that an output may hold, from least to most. Each value is the manual's name for it."""

    # Only the config's own text, the product's fixed text, column names, row numbers and metrics.
    NO_CELL = "No cell"
    # Also the sentences of findings, rules and errors, which may quote a value.
    SENTENCES = "Sentences"
    # Also the decisions that the pages explain, and the points and curves that they draw.
    PAGES = "Pages"
    # Also the tables that have a row for each individual.
    TABLES = "Tables"
    # Also the copies of the data that `output.keep_inputs` made.
    FILES = "Data files"


OUTPUTS = {
    "notification": Holds.NO_CELL,
    "log": Holds.SENTENCES,
    "junit.xml": Holds.SENTENCES,
    "summary.md": Holds.SENTENCES,
    "PDF attachment": Holds.SENTENCES,
    "report.pdf": Holds.PAGES,
    "report.html": Holds.PAGES,
    "report.xlsx": Holds.TABLES,
    "results.json": Holds.TABLES,
    "packed run": Holds.FILES,
}


def includes_rows(report: "Report") -> bool:
    return bool(report.config["output"]["include_rows"])


def released(report: "Report", output: str) -> "Report":
    """The report from which one of the `OUTPUTS` is written, without what that output may not hold.

    Where the sentences are all that it may hold, no table is released. Even a table of totals has cells of
    single rows in it, such as a maximum, a point of a grid or a rare level.
    """
    holds = OUTPUTS[output]
    if holds is Holds.NO_CELL:
        return _without_sentences(_without_tables(report))
    if holds is Holds.SENTENCES and includes_rows(report):
        return _without_tables(report)
    return report


def _without_tables(report: "Report") -> "Report":
    def metrics_of(result: "Result") -> "Result":
        # Only the note that says why a method did not apply. A crash's note may quote a whole row.
        notes = result.notes if result.status == "not_applicable" else []
        return replace(result, tables={}, options={}, notes=notes)

    return replace(
        report,
        provenance=report.provenance | {"tables_withheld": True},
        data=metrics_of(report.data),
        results={name: metrics_of(result) for name, result in report.results.items()},
        changes=metrics_of(report.changes),
        findings=[replace(finding, subjects={}) for finding in report.findings],
        plugins={name: {key: of[key] for key in ("title", "metrics")} for name, of in report.plugins.items()},
    )


def _without_sentences(report: "Report") -> "Report":
    """A finding keeps its fixed title. A rule keeps its requirement, which is the config's, and its value."""
    verdicts = []
    for verdict in report.verdicts:
        measured = verdict.checks[0] if verdict.checks and "metric" in verdict.checks[0] else {}
        message = ""
        if measured.get("value") is not None:
            message = f"{'The worst' if verdict.checks[1:] else 'It'} is {measured['measured']}."
        verdicts.append(replace(verdict, message=message, checks=[]))
    findings = [replace(finding, message="") for finding in report.findings]
    return replace(report, findings=findings, verdicts=verdicts)


def attachments(report: "Report") -> dict[str, bytes]:
    """The files that a PDF of this run carries, by name."""
    results = released(report, "PDF attachment").to_json().encode(errors="backslashreplace")
    return {"results.json": results, "config.yaml": report.config_yaml().encode()}
