"""Calling the functions of a method's `PolicyInfo`, which may be a plug-in's and may misbehave."""

import logging
from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat, TypeAdapter

from reportgen.contract.declaration import imported
from reportgen.contract.registry import Registry, built_in
from reportgen.errors import NotApplicable, TimedOut
from reportgen.results import Checked, Report
from reportgen.system.deadline import in_time
from reportgen.wording import quoted

logger = logging.getLogger(__name__)

_RETURN_TYPES: dict[str, Any] = {
    "trial": tuple[NonNegativeFloat, str] | None,
    "proxies": list[str] | None,
    "shares": Annotated[list[str], Field(min_length=1)],
    "blind_spot": str | None,
    "caveat": str | None,
    "subject": str | None,
}


class ContributionCrashed(Exception):
    """A function raised an error or returned a malformed value. `checked` records that among the checks."""

    def __init__(self, method: str, title: str, contribution: str, reason: str) -> None:
        super().__init__(reason)
        title = f"The {contribution} function of {quoted(title)}"
        self.checked = Checked(f"{method}.{contribution}", title, "policy", "model", "error", reason)


def answer(report: Report, registry: Registry, name: str, contribution: str, *question: str) -> Any:
    """What a method says by this field of its `PolicyInfo`."""
    method, what = registry.evidence[name], f"the function {name}.{contribution}"

    def ask() -> Any:
        given = imported(getattr(method.policy, contribution))(report, *question)
        return TypeAdapter(_RETURN_TYPES[contribution]).validate_python(given)

    try:
        return ask() if name in built_in().evidence else in_time(ask, what)
    except NotApplicable:
        raise
    except (Exception, SystemExit) as error:
        logger.exception("The function %s.%s crashed.", name, contribution)
        crashed = f"The method {quoted(method.title)} crashed ({type(error).__name__}) on this rule."
        reason = str(error) if isinstance(error, TimedOut) else crashed
        raise ContributionCrashed(name, method.title, contribution, reason) from error


def answers(report: Report, registry: Registry, contribution: str, *question: str) -> dict[str, Any]:
    """The answer of each method that ran, where it has anything to say."""
    asked = filter(report.ok, registry.offering(contribution))
    return {name: said for name in asked if (said := answer(report, registry, name, contribution, *question))}
