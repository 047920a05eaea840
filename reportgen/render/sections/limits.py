"""What was not measured."""

from dataclasses import dataclass

from reportgen.contract.registry import registry_of
from reportgen.render.sections.checks import ChecksView, checks_view
from reportgen.results import Report
from reportgen.review.variants import omission_text

# The titles of the stages that the time budget can cut, and that are no methods.
_STAGES = {"causes": "Trying the remedies"}


@dataclass(frozen=True)
class AbsentMethods:
    """Methods that have no result, all for one reason."""

    titles: list[str]
    crashed: bool
    reason: str


@dataclass(frozen=True)
class LimitsView:
    absent: list[AbsentMethods]
    not_chosen: list[str]
    # What the time budget cut: a method's title, its option, and the rows before and after.
    reductions: list[tuple[str, str, int, int]]
    left_out: dict[str, list[str]]
    # The code of the first finding that limits an explanation.
    first_doubt: str | None
    checks: ChecksView


def build(report: Report) -> LimitsView:
    registry = registry_of(report)
    choices = dict.fromkeys([*registry.methods, *report.plugins])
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
        checks=checks_view(report),
    )


def _absent(report: Report) -> list[AbsentMethods]:
    registry = registry_of(report)
    not_installed = [method.name for method in registry.not_installed]
    others = registry.for_other_models(report)
    titles: dict[tuple[bool, str], list[str]] = {}
    for name in dict.fromkeys([*registry.methods, *report.plugins, *report.results, *not_installed]):
        result = report.evidence.get(name)
        if result and result.status != "ok" and (result.status == "error" or name not in others):
            cause = result.status == "error", " ".join(result.notes)
            titles.setdefault(cause, []).append(registry.title(name))
    return [AbsentMethods(alike, *cause) for cause, alike in titles.items()]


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
