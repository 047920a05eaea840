"""How a check is declared."""

from collections.abc import Callable
from dataclasses import dataclass, field

from reportgen.results import Report, Severity


@dataclass(frozen=True)
class Observation:
    """What a check saw: one plain sentence for the whole report, and one for each feature concerned.

    "serious" means that the model or the audit may be unfit; "caution", that something needs a look or
    that a figure could mislead; "note", that it is merely worth knowing.
    """

    severity: Severity
    message: str
    subjects: dict[str, str] = field(default_factory=dict)


Observer = Callable[[Report], Observation | None]


@dataclass(frozen=True)
class Check:
    """A finding's stable code, and how to look for it. The observer's docstring is its documentation."""

    code: str
    title: str
    section: str
    # The evidence without which it cannot look.
    needs: tuple[str, ...]
    observe: Observer

    def can_run(self, report: Report) -> bool:
        return all(report.ok(name) for name in self.needs)


def check(code: str, title: str, *, section: str, needs: tuple[str, ...] = ()) -> Callable[[Observer], Check]:
    return lambda observe: Check(code, title, section, needs, observe)
