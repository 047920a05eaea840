"""Reading the comparison side by side: against the previous run, and against the baseline."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from reportgen.methods.changes import SIDES
from reportgen.methods.changes.tables import Gap, Run
from reportgen.plugin import Excused, Inconclusive, NotApplicable, Observation, Report, Severity
from reportgen.plugin import rows as table_rows

Row = TypeVar("Row", bound=Mapping[str, Any])

ROLLED_BACK = (
    "This differs only from the previous run, which had another model. The approved model is back, so the "
    "change does not count as a fault."
)


def by_side(report: Report, table: type[Row], keep: Callable[[Row], bool] = bool) -> dict[str, list[Row]]:
    """The rows kept, by side, the previous run first. A side with none is left out."""
    if "runs" not in report.changes.tables:
        raise Inconclusive("There is no earlier run to compare with yet.")
    sides: dict[str, list[Row]] = {}
    for row in filter(keep, table_rows(report, table, optional=True)):
        sides.setdefault(row["against"], []).append(row)
    return sides


def require_compared(report: Report, metric: str, what: str, *methods: str) -> None:
    """Raise unless some earlier run was compared in this respect, which its `metric` shows."""
    if methods and not any(map(report.ok, methods)):
        raise NotApplicable(f"This run did not measure {what}.")
    if not any(f"{side}.{metric}" in report.changes.metrics for side in by_side(report, Run)):
        gaps = dict.fromkeys(row["reason"] for row in table_rows(report, Gap, optional=True))
        raise Inconclusive(" ".join([f"No earlier run could be compared for {what}.", *gaps]))


def side_name(report: Report, side: str) -> str:
    (run,) = by_side(report, Run)[side]
    others = [
        other["as_of"] for (other,) in by_side(report, Run).values() if other["run_id"] != run["run_id"]
    ]
    same_day = run["as_of"] in (report.provenance["as_of"], *others)
    serial = f", run {run['run_id'].rpartition('-')[2]}" if same_day else ""
    return f"{SIDES[side]} ({run['as_of']}{serial})"


def since(
    report: Report,
    severity: Severity,
    sides: dict[str, list[Row]],
    say: Callable[[list[Row]], str],
    key: str,
    name: Callable[[Report, str], str] = side_name,
) -> Observation:
    """One sentence for the previous run, and another only for what more differs from the baseline."""
    sentences = {}
    told: set[Any] = set()
    for side, rows in sides.items():
        if fresh := [row for row in rows if row[key] not in told]:
            sentences[SIDES[side]] = f"Since {name(report, side)}, {say(fresh)}."
            told |= {row[key] for row in fresh}
    return Observation(severity, " ".join(sentences.values()), against=tuple(sentences))


def _model_changed(report: Report, side: str) -> bool | None:
    """None where there is no such run, or a model has no hash."""
    metric = report.changes.metrics.get(f"{side}.model_changed")
    return None if metric is None else bool(metric.value)


def rolled_back(report: Report) -> bool:
    return _model_changed(report, "previous") is True and _model_changed(report, "baseline") is False


def unless_rolled_back(report: Report, table: type[Row], keep: Callable[[Row], bool]) -> dict[str, list[Row]]:
    """`by_side`, less the previous run after a return to the approved model: that is no new fault."""
    sides = by_side(report, table, keep)
    if rolled_back(report) and "previous" in sides:
        del sides["previous"]
        if not sides:
            raise Excused(ROLLED_BACK)
    return sides


def only_data_moved(report: Report, sides: dict[str, list[Row]]) -> bool:
    return all(_model_changed(report, side) is False for side in sides)


def side_name_with_model(report: Report, side: str) -> str:
    clause = {True: ", which had another model", False: ", which had the same model", None: ""}
    return side_name(report, side) + clause[_model_changed(report, side)]


def against(report: Report, table: type[Row], sides: Collection[str]) -> list[Row]:
    """The rows that compare with these sides."""
    return [row for row in table_rows(report, table, optional=True) if row["against"] in sides]


def once_each(rows: list[Row], *columns: str) -> list[Row]:
    """The first row for each value of the columns, so that the baseline does not repeat the previous run."""
    first: dict[tuple[Any, ...], Row] = {}
    for row in rows:
        first.setdefault(tuple(row[column] for column in columns), row)
    return list(first.values())


def metric_names(*names: str) -> tuple[str, ...]:
    """The full names of these metrics against every side, as the evidence of a table or a chart."""
    return tuple(f"changes.{side}.{name}" for side in SIDES for name in names)
