"""Keeping a check on the data from blaming columns that the model provably does not use."""

from dataclasses import replace

from reportgen.contract.check import Inconclusive, Observation, Observer
from reportgen.errors import NotApplicable
from reportgen.results import Report, Result

# The columns in which a table names the column of the data that a row describes.
NAMING = ("feature", "column", "feature_1", "feature_2")


def on_used_columns(observe: Observer, report: Report) -> Observation | None:
    """The check, made on the columns that the model uses. A fault in the other columns alone is a note."""
    roles = {report.config["data"].get(role) for role in ("target", "exposure", "weight")}
    unused = set(report.model.get("unused_columns", ())) - roles
    if not unused:
        return observe(report)
    results = {name: _without(result, unused) for name, result in report.results.items()}
    try:
        found = observe(replace(report, data=_without(report.data, unused), results=results))
    except NotApplicable:
        found = None
    return found or _as_note(observe, report)


def _as_note(observe: Observer, report: Report) -> Observation | None:
    try:
        found = observe(report)
    except Inconclusive:
        # The columns that the model uses were judged, so the doubt is about the others.
        return None
    remark = "No prediction is affected, because this concerns only columns that the model does not use."
    return found and replace(found, severity="note", message=f"{found.message} {remark}")


def _without(result: Result, unused: set[str]) -> Result:
    tables = {
        name: table[~table.filter(NAMING).isin(unused).any(axis=1)] for name, table in result.tables.items()
    }
    return replace(result, tables=tables)
