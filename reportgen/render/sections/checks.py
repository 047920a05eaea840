"""The appendix of tests: each automatic check with its statistic, limit and result."""

from dataclasses import dataclass
from itertools import groupby

from reportgen.contract.number_format import COUNT, NUMBER, NumberFormat
from reportgen.contract.table import Cell, Column, Row, Table, Text
from reportgen.results import Checked, CheckStatus, Report, Severity
from reportgen.results.statistic import Statistic, StatisticKind
from reportgen.wording import shortened, value_text

# In the order in which they are listed.
_RESULTS: dict[CheckStatus, str] = {
    "found": "Found",
    "error": "Crashed",
    "not_found": "Not found",
    "inconclusive": "Inconclusive",
    "not_checked": "Not tested",
}
_FORMATS: dict[StatisticKind, NumberFormat] = {
    "number": NUMBER,
    "count": COUNT,
    "percent": NumberFormat("percent"),
    "points": NumberFormat("points"),
}
# Marks an estimate that reaches its limit, of a check that found nothing all the same.
FOOTNOTE = "†"


@dataclass(frozen=True)
class CheckGroup:
    """Checks with the same result, for the same reason."""

    result: str
    reason: str
    checks: list[Checked]


@dataclass(frozen=True)
class ChecksView:
    total: int
    unsettled: int
    # A row for each statistic that decided a check.
    statistics: Table
    has_footnote: bool
    # The checks that have no statistic, or that give a reason: as a table, and more briefly in groups.
    others: Table
    groups: list[CheckGroup]


def checks_view(report: Report) -> ChecksView:
    severities = {finding.code: finding.severity for finding in report.findings}
    decided = [(check, statistic) for check in report.checks for statistic in _deciding(check)]
    rows = [_row(check, statistic, severities.get(check.code)) for check, statistic in decided]
    columns = [Column(title) for title in ("Test for", "Statistic", "Value", "Threshold", "Result")]
    others = [check for check in report.checks if check.reason or not check.statistics]
    others.sort(key=lambda check: (list(_RESULTS).index(check.status), check.reason))
    return ChecksView(
        total=len(report.checks),
        unsettled=sum(check.status not in ("found", "not_found") for check in report.checks),
        statistics=Table(columns, rows),
        has_footnote=any(_needs_footnote(check, statistic) for check, statistic in decided),
        others=Table.of(
            others,
            Column("Test for", _title),
            Column("Result", lambda check: [_result(check, severities.get(check.code))], ordered=True),
            Column("Reason", lambda check: check.reason),
            row_evidence=lambda check: [f"check {check.code}"],
        ),
        groups=[
            CheckGroup(_RESULTS[status], reason, list(alike))
            for (status, reason), alike in groupby(others, lambda check: (check.status, check.reason))
        ],
    )


def _deciding(check: Checked) -> list[Statistic]:
    """The statistics that reach their limits, and its main one unless those raised a finding."""
    reached = [statistic for statistic in check.statistics if statistic.reaches_limit]
    main = [] if reached and check.status == "found" else check.statistics[:1]
    return list(dict.fromkeys([*main, *reached]))


def _needs_footnote(check: Checked, statistic: Statistic) -> bool:
    return check.status == "not_found" and statistic.reaches_limit


def _row(check: Checked, statistic: Statistic, severity: Severity | None) -> Row:
    subject = Text(f"({shortened(statistic.subject, 70)})", "muted") if statistic.subject else None
    if statistic.kind == "p_value":
        value = Cell.p_value(statistic.value.value)
    else:
        style = _FORMATS[statistic.kind].beside_limits(
            statistic.value.value, statistic.above, statistic.below
        )
        value = Cell.of(statistic.value, format=style)
    result = [_result(check, severity), FOOTNOTE * _needs_footnote(check, statistic)]
    cells = _title(check), [statistic.name, subject], value, _limits(statistic), result
    return Row.of(*cells, evidence=[f"check {check.code}"])


def _limits(statistic: Statistic) -> str:
    """Such as "≥ 0.1", or "≤ 0.909 or ≥ 1.1"."""
    scale, suffix = {"percent": (100, "%"), "points": (100, " points")}.get(statistic.kind, (1, ""))
    sides = {"≤": statistic.below, "≥": statistic.above}
    return " or ".join(
        f"{sign}\u00a0{value_text(scale * limit, 3)}{suffix}"
        for sign, limit in sides.items()
        if limit is not None
    )


def _title(check: Checked) -> Text:
    return Text(check.title, link=(f"finding-{check.code}",))


def _result(check: Checked, severity: Severity | None) -> Text:
    return Text(severity.capitalize(), severity) if severity else Text(_RESULTS[check.status])
