"""What every kind of rule has in common: holding an interval against limits, and saying so."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from reportgen.config.policy import Rule
from reportgen.contract.registry import registry_of
from reportgen.results import Metric, Outcome, Report
from reportgen.wording import count, decimals_for, fixed

# Where a rule has several parts, the first of these that any part earns is the rule's outcome.
WORST_FIRST: tuple[Outcome, ...] = ("fail", "not_run", "inconclusive", "pass")


@dataclass(frozen=True)
class Judgement:
    """A rule's outcome on the evidence, before warnings, waivers and strictness are weighed."""

    outcome: Outcome
    message: str
    section: str | None = None
    checks: list[dict[str, Any]] = field(default_factory=list)
    limited_by: list[str] = field(default_factory=list)


def compare(metric: Metric, least: float | None, most: float | None, rule: Rule) -> Outcome:
    """Pass if the whole interval lies within the limits, and fail if none of it does."""
    if metric.value is None:
        return "not_run"
    if rule.judge_by == "point" or (metric.lower is None and metric.upper is None):
        lower = upper = metric.value
    else:
        # A single missing bound was infinite. A value outside its own interval widens it.
        lower = -math.inf if metric.lower is None else min(metric.lower, metric.value)
        upper = math.inf if metric.upper is None else max(metric.upper, metric.value)
    least, most = -math.inf if least is None else least, math.inf if most is None else most
    if least <= lower and upper <= most:
        return "pass"
    return "fail" if upper < least or lower > most else "inconclusive"


def limit_text(limit: float) -> str:
    """A limit with every digit that the config gave it."""
    return fixed(limit, len(np.format_float_positional(limit, trim="-").partition(".")[2]))


def measured_text(metric: Metric, *limits: float | None) -> str:
    """A value and its interval, with the digits that it takes to show each on its own side of each limit."""
    numbers = [part for part in (metric.value, metric.lower, metric.upper) if part is not None]
    if len(numbers) == 1 and numbers[0].is_integer():
        return count(numbers[0])
    # A value far under its limit needs no more digits than the limit has room for.
    room = max((decimals_for(limit) for limit in limits if limit), default=17)
    decimals = max(min(decimals_for(max(map(abs, numbers))), max(room, 3)), 0)
    while decimals < 17 and any(
        np.sign(round(part, decimals) - limit) != np.sign(part - limit)
        for part in numbers
        for limit in limits
        if limit is not None
    ):
        decimals += 1
    value, lower, upper = (fixed(part, decimals) for part in (metric.value, metric.lower, metric.upper))
    if metric.lower == metric.upper:
        return value
    if metric.lower is None or metric.upper is None:
        return f"{value} (95% interval {f'up to {upper}' if metric.lower is None else f'{lower} or more'})"
    return f"{value} (95% interval {lower} to {upper})"


def section_of(report: Report, source: str) -> str | None:
    """The section of the report that shows a source's evidence, if there is any."""
    if not report.ok(source):
        return None
    return next((name for name, view in registry_of(report).views.items() if source in view.sources), source)
