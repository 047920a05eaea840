"""What each output of a run may hold of individuals. docs/privacy.md gives users the same table.

`OUTPUTS` is the statement, `released` cuts a report down to it, and `messages` does the same for errors. With
`output.include_rows: false`, a run stores no individual's values, and so no output has any to hold.
"""

from collections.abc import Mapping
from dataclasses import replace
from enum import Enum
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from reportgen.wording import listing, plural, quoted

if TYPE_CHECKING:
    from reportgen.results import Report, Result

MOST_COLUMNS_NAMED = 20


class Holds(Enum):
    """The most that an output may hold, from least to most. Each value is the manual's name for it."""

    # Only the config's own text, the product's fixed text, column names, row numbers and metrics.
    NO_CELL = "No cell"
    # Also the sentences of findings, remedies, rules and errors, which may quote a value.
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
    "report.docx": Holds.PAGES,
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
        return _without_tables(_without_sentences(report))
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
        # Nothing can be drawn from what is left, so it has no use for a second copy of the pictures.
        branding=report.branding | {"text": [text | {"pictures": {}} for text in report.authored]},
        findings=[replace(finding, subjects={}) for finding in report.findings],
        plugins={
            name: {key: plugin[key] for key in ("title", "metrics")}
            for name, plugin in report.plugins.items()
        },
    )


def _without_sentences(report: "Report") -> "Report":
    """A finding keeps its check's title, its features, and its remedy's kind and gain. A rule keeps its
    requirement, and the values measured."""
    verdicts = []
    for verdict in report.verdicts:
        # The figures of a rule that was not run hold under one reading only.
        judged = [check for check in verdict.checks if "metric" in check and verdict.outcome != "not_run"]
        figures = [
            {key: check[key] for key in ("metric", "outcome", "value", "measured")} for check in judged
        ]
        verdicts.append(replace(verdict, message="", checks=figures))
    # A subject may also be a group or a level, so only the names of features are let through.
    features = set(report.features)
    # A finding's own title may name a class or a level, which its check's title does not.
    titles = {check.code: check.title for check in report.checks}
    findings = []
    for finding in report.findings:
        names = listing(report.label(name) for name in finding.subjects if name in features)
        findings.append(
            replace(finding, title=titles.get(finding.code, finding.title), message=names, advice="")
        )
    checks = [replace(check, statistics=()) for check in report.checks]
    return replace(report, findings=findings, verdicts=verdicts, checks=checks)


def attachments(report: "Report") -> dict[str, bytes]:
    """The files that a PDF of this run carries, by name."""
    results = released(report, "PDF attachment").to_json().encode(errors="backslashreplace")
    return {"results.json": results, "config.yaml": report.config_yaml().encode()}


def packed_contents(report: "Report", inputs: Mapping[str, str]) -> list[str]:
    """Sentences on what a packed run holds of individuals. `inputs` are the kept files' hashes by path."""
    if not includes_rows(report):
        return []
    sentences = ["It holds individuals' values, since output.include_rows was true."]
    sources = {
        "data": report.data.options.get("source"),
        "data.reference": report.data.options.get("reference"),
        "data.outcomes": report.data.options.get("source", {}).get("outcomes"),
    }
    copies = []
    for key, source in sources.items():
        if f"{key}.query" in inputs:
            copies.append(f"It holds every row that {key}.query returned.")
        elif source and _is_kept(source, inputs):
            copy = f"It holds a whole copy of {source['name']}"
            if unread := source.get("unread_columns"):
                names = listing(map(quoted, unread), MOST_COLUMNS_NAMED)
                copy += f", including {plural(len(unread), 'column')} that the run never read: {names}"
            copies.append(f"{copy}.")
    advice = ["To leave the data out, pack the run with --without-inputs."] if copies else []
    return [*sentences, *dict.fromkeys(copies), *advice]


def _is_kept(source: Mapping[str, Any], inputs: Mapping[str, str]) -> bool:
    """A folder of Parquet files is kept file by file, and so is known by its name and not by its hash."""
    folders = {folder.name for path in inputs for folder in PurePath(path).parents}
    hashes = {file.get("sha256") for file in (source, *source.get("files", ()))}
    return not hashes.isdisjoint(inputs.values()) or source.get("name") in folders
