"""The table to which a rule on a method's metric leads, where no other table shows that very estimate."""

from typing import Any

from reportgen.contract.table import Cell, Column, Table
from reportgen.results import Metric, Report

MOST_ROWS = 20


def rule_table(report: Report, method: str) -> Table:
    """The metrics of a method that the policy's rules quote, each with the rule's own value and interval."""
    # A rule's parts are sorted, and its message quotes the first.
    quoted = [verdict.checks[0] for verdict in report.verdicts if verdict.checks]
    unmet = [part for verdict in report.verdicts for part in verdict.checks if part.get("outcome") != "pass"]
    parts: dict[str, dict[str, Any]] = {}
    for part in (*quoted, *unmet):
        if str(part.get("metric")).startswith(f"{method}.") and part["value"] is not None:
            parts.setdefault(part["metric"], part)
    return Table.of(
        list(parts.values())[: max(MOST_ROWS, len(quoted))],
        Column("Metric", "label"),
        Column("Value", _as_the_rule_gives_it),
        row_evidence=lambda part: [part["metric"]],
    )


def _as_the_rule_gives_it(part: dict[str, Any]) -> Cell:
    return Cell.of(Metric(part["value"], part["lower"], part["upper"]), shown_as=part["measured"])
