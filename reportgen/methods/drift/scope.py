"""Declaring a check on drift. With a window, its finding says which rows it is about."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

from reportgen.plugin import Observation, Report, check

Observer = Callable[[Report], Observation | None]


def drift_check(
    code: str, title: str, *, of_outcomes: bool = False, **scope: Any
) -> Callable[[Observer], Any]:
    def declare(observe: Observer) -> Any:
        @wraps(observe)
        def scoped(report: Report) -> Observation | None:
            seen, newest = observe(report), report.results["drift"].options.get("newest")
            if seen is None or newest is None:
                return seen
            rows = f"the newest {report.unit.count(newest['rows'])}"
            if of_outcomes and not newest["outcomes"]["in_window"]:
                rows = (
                    f"the {report.unit.count(newest['outcomes']['rows'])} with outcomes, and not the newest"
                )
            return replace(seen, message=f"{seen.message} This concerns {rows}.")

        return check(code, title, section="drift", needs=("drift",), **scope)(scoped)

    return declare
