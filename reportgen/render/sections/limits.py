"""What was not measured."""

from dataclasses import dataclass
from itertools import groupby

from reportgen.contract.registry import registry_of
from reportgen.contract.table import Column, Table, Text
from reportgen.results import Checked, Report
from reportgen.review.variants import omission_text

# In the order in which they are listed.
_OUTCOMES = {
    "found": "Found",
    "error": "Not checked",
    "inconclusive": "Cannot tell",
    "not_checked": "Not checkable",
    "not_found": "Not found",
}
# The titles of the stages that the time budget can cut, and that are no methods.
_STAGES = {"causes": "Trying the remedies"}


@dataclass(frozen=True)
class AbsentMethods:
    """Methods that have no result, all for one reason."""

    titles: list[str]
    crashed: bool
    reason: str


@dataclass(frozen=True)
class CheckGroup:
    """Checks with the same outcome, for the same reason."""

    status: str
    outcome: str
    reason: str
    checks: list[Checked]
    by_section: dict[str, list[Checked]]


@dataclass(frozen=True)
class LimitsView:
    absent: list[AbsentMethods]
    not_chosen: list[str]
    # What the time budget cut: a method's title, its option, and the rows before and after.
    reductions: list[tuple[str, str, int, int]]
    left_out: dict[str, list[str]]
    # The code of the first finding that limits an explanation.
    first_doubt: str | None
    checks: Table
    unsettled_checks: int
    check_groups: list[CheckGroup]


def build(report: Report) -> LimitsView:
    registry = registry_of(report)
    choices = dict.fromkeys([*registry.methods, *report.plugins])
    checks = sorted(report.checks, key=lambda check: (list(_OUTCOMES).index(check.status), check.reason))
    doubts = (finding.code for finding in report.findings if finding.about == "explanation")
    return LimitsView(
        absent=_absent(report),
        not_chosen=[registry.title(name) for name in choices if name not in report.results],
        reductions=[
            (
                _STAGES.get(name) or registry.title(name),
                key.replace("_", " "),
                reduction["default"][key],
                rows,
            )
            for name, reduction in (report.provenance.get("reductions") or {}).items()
            for key, rows in reduction["used"].items()
        ],
        left_out=_left_out(report),
        first_doubt=next(doubts, None),
        checks=_checks_table(report, checks),
        unsettled_checks=sum(check.status not in ("found", "not_found") for check in checks),
        check_groups=[
            _check_group(list(alike))
            for _, alike in groupby(checks, lambda check: (check.status, check.reason))
        ],
    )


def _absent(report: Report) -> list[AbsentMethods]:
    registry = registry_of(report)
    not_installed = [method.name for method in registry.not_installed]
    titles: dict[tuple[bool, str], list[str]] = {}
    for name in dict.fromkeys([*registry.methods, *report.plugins, *report.results, *not_installed]):
        if (result := report.evidence.get(name)) and result.status != "ok":
            cause = result.status == "error", " ".join(result.notes)
            titles.setdefault(cause, []).append(registry.title(name))
    return [AbsentMethods(alike, *cause) for cause, alike in titles.items()]


def _check_group(checks: list[Checked]) -> CheckGroup:
    by_section: dict[str, list[Checked]] = {}
    for check in checks:
        by_section.setdefault(check.section, []).append(check)
    return CheckGroup(checks[0].status, _OUTCOMES[checks[0].status], checks[0].reason, checks, by_section)


def _checks_table(report: Report, checks: list[Checked]) -> Table:
    severities = {finding.code: finding.severity for finding in report.findings}

    def outcome(check: Checked) -> list[Text | str]:
        if severity := severities.get(check.code):
            return [_OUTCOMES["found"], Text(severity.capitalize(), severity)]
        return [f"{_OUTCOMES[check.status]}. {check.reason}" if check.reason else _OUTCOMES[check.status]]

    return Table.of(
        checks,
        Column("Looked for", lambda check: Text(check.title, link=(f"finding-{check.code}",))),
        Column("Outcome", outcome, ordered=True),
        row_evidence=lambda check: [f"check {check.code}"],
    )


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
