"""How a check is declared."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, TypedDict, Unpack, get_args

from reportgen.contract.registry import registry_of
from reportgen.errors import NotApplicable, suggestion
from reportgen.results import Measured, Report, Severity

Task = Literal["regression", "binary", "multiclass"]


class Inconclusive(Exception):
    """Raised by a check that could look, but at evidence too thin to show the fault. Its text says why."""


class Excused(Exception):
    """Raised by a check that saw what it looks for, in a case where that is no fault. Its text says why."""


class UnknownMetric(LookupError):
    """A check named a metric that cannot exist."""


@dataclass(frozen=True)
class Observation:
    """What a check saw: a plain sentence with its size, and one for each feature or group concerned.

    "serious" means that the model or the audit may be unfit; "caution", that something needs a look or
    that a figure could mislead; "note", that it is merely worth knowing.
    """

    severity: Severity
    message: str
    subjects: dict[str, str] = field(default_factory=dict)
    # For a change: what the reader calls each earlier run that the message names.
    against: tuple[str, ...] = ()
    # In place of the check's title, where the finding can be named more exactly: "Rule “stable” now fails".
    title: str = ""
    # Why it may do no harm, in a fixed sentence that quotes no cell. A notification has no other sentence.
    mitigation: str = ""


# None means "looked for and not found". One that could not look raises NotApplicable or Inconclusive.
Observer = Callable[[Report], Observation | None]


class Scope(TypedDict, total=False):
    needs: tuple[str, ...]
    tasks: tuple[Task, ...]
    about: Literal["model", "explanation"]
    advice: str
    evidence: str
    used_columns_only: bool
    reads_verdicts: bool


@dataclass(frozen=True)
class Check:
    """A finding's stable code, and how to look for it. The observer's docstring is its documentation.

    In its title and its advice, {row} and {rows} stand for the noun of `report.unit`.
    """

    code: str
    title: str
    section: str
    observe: Observer
    # The methods without which it cannot look, and the tasks that it can judge.
    needs: tuple[str, ...] = ()
    tasks: tuple[Task, ...] = get_args(Task)
    # What limits an explanation is no fault of the model or its data, and stays off page one.
    about: Literal["model", "explanation"] = "model"
    # What to look into, and the full name of the table that bears the finding out. Advice to change the model
    # does not belong here: it must be measured, and comes from a `Remedy`.
    advice: str = ""
    evidence: str = ""
    # If true, a fault that lies only in columns which the model provably ignores is lowered to a note.
    used_columns_only: bool = False
    # If true, it is made again once the rules are judged, and no rule on a severity counts its finding.
    reads_verdicts: bool = False
    # What methods add to its finding. The registry fills this in from `Method.remarks`.
    remarks: tuple[Callable[[Report], Iterable[Observation]] | str, ...] = ()

    def validate(self) -> None:
        """Raise `ValueError` for a plug-in's declaration that a run could not store or act on."""
        for name in ("code", "title", "section", "advice", "evidence"):
            if not isinstance(getattr(self, name), str):
                raise ValueError(f"The {name} of a check must be text")
        if self.about not in ("model", "explanation"):
            raise ValueError(f'Set about to "model" or "explanation" in the check "{self.code}"')
        if not set(self.tasks) <= set(get_args(Task)):
            raise ValueError(f'The tasks of the check "{self.code}" must be a tuple from {get_args(Task)}')


def check(
    code: str, title: str, *, section: str = "model", **scope: Unpack[Scope]
) -> Callable[[Observer], Check]:
    """Declare a function of the report to be the check for a finding."""
    return lambda observe: Check(code, title, section, observe, **scope)


def measured(report: Report, name: str, why_not: str | None = None) -> Measured:
    """A metric by its full name. Where it has no value, the check that asks counts as not checked.

    A name that no method declares is a mistake, and crashes the check.
    """
    if (metric := report.metrics.get(name)) is None:
        registry = registry_of(report)
        is_not_installed = any(name.startswith(f"{method.name}.") for method in registry.not_installed)
        if not is_not_installed and not registry.find_metric(name):
            hint = suggestion(name, registry.metrics)
            raise UnknownMetric(f'The check asks for the metric "{name}", which no method declares.{hint}')
    if metric is None or metric.value is None:
        raise NotApplicable(why_not or f"{name} could not be measured on this model and data.")
    if metric.lower is None and metric.upper is None:
        return Measured(metric.value, metric.value, metric.value)
    lower = -float("inf") if metric.lower is None else metric.lower
    return Measured(metric.value, lower, float("inf") if metric.upper is None else metric.upper)
