"""How a check states the numbers on which it decides, for the appendix of tests."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import get_args

from reportgen.results import Measured, Metric
from reportgen.results.statistic import Statistic, StatisticKind

_recorded: ContextVar[dict[str, Statistic] | None] = ContextVar("statistics", default=None)


def record_statistic(
    name: str,
    value: Metric | Measured | float | None,
    *,
    above: float | None = None,
    below: float | None = None,
    kind: StatisticKind = "number",
    subject: str = "",
) -> None:
    """Within a check: state a number that it judges, and the limit at or `above` or `below` which that can
    raise the finding. Of several values under one name, the one furthest towards its limit is kept.

    The value must describe no individual, and the `subject` must be no value from the data.
    """
    if not (isinstance(name, str) and isinstance(subject, str) and kind in get_args(StatisticKind)):
        raise TypeError(f"A statistic's name and subject must be text, and its kind one of {StatisticKind}")
    limits = Metric(above).value, Metric(below).value
    if isinstance(value, Metric | Measured):
        estimate = Metric(value.value, value.lower, value.upper)
    else:
        estimate = Metric(value)
    if (recorded := _recorded.get()) is None or estimate.value is None or limits == (None, None):
        return
    statistic = Statistic(name, estimate, *limits, kind, subject)
    if name not in recorded or statistic.excess > recorded[name].excess:
        recorded[name] = statistic


@contextmanager
def recording_statistics() -> Iterator[dict[str, Statistic]]:
    """Collect, by name, the statistics that are recorded within the block."""
    recorded: dict[str, Statistic] = {}
    token = _recorded.set(recorded)
    try:
        yield recorded
    finally:
        _recorded.reset(token)
