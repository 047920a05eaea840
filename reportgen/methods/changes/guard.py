"""What the checks on the comparison share."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

from reportgen.methods.changes import record_checks
from reportgen.methods.changes.sides import (
    Row,
)
from reportgen.methods.changes.tables import (
    Gap,
)
from reportgen.plugin import (
    Inconclusive,
    Metric,
    NotApplicable,
    Observation,
    Report,
    record_statistic,
)
from reportgen.plugin import rows as table_rows

Observer = Callable[[Report], Observation | None]


def changes_check(code: str, title: str, **scope: Any) -> Callable[[Observer], Any]:
    """A check on the comparison. It gives no all-clear while the baseline is lost."""

    def declare(observe: Observer) -> Any:
        @wraps(observe)
        def guarded(report: Report) -> Observation | None:
            # A baseline that was not compared has a gap only if it is lost.
            gaps = [row for row in table_rows(report, Gap, optional=True) if row["against"] == "baseline"]
            if not gaps or report.changes.metrics["baseline.compared"] == Metric(1):
                return observe(report)
            with suppress(Inconclusive):
                if seen := observe(report):
                    return seen
            raise NotApplicable(gaps[0]["reason"])

        return record_checks.record_check(code, title, **scope)(guarded)

    return declare


def record_count(statistic: str, sides: dict[str, list[Row]], key: str) -> None:
    """Record how many things differ. One that differs from both earlier runs counts once."""
    differing = {row[key] for rows in sides.values() for row in rows}
    record_statistic(statistic, len(differing), above=1, kind="count")
