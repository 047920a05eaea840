"""The challenger beside the model."""

from dataclasses import dataclass

from reportgen.methods.fairness.attribute_checks import attributes_by_name
from reportgen.methods.fairness.attribute_view import LEADING, metric_format
from reportgen.methods.fairness.tables import Challenger, MetricCounts
from reportgen.methods.fairness.terms import COMPARISON_TITLES
from reportgen.plugin import Cell, Column, Metric, Report, Row, Table, rows

# Selection rates are clearly different from this far apart, or from this part of the rarer decision's share.
APART, RELATIVELY_APART = 0.03, 0.2


@dataclass(frozen=True)
class ChallengerView:
    # The measure that is put into words, and each single attribute's label and row for it.
    title: str
    leading: list[tuple[str, Challenger]]
    # Why there is none.
    obstacle: str | None
    # The shares that the model and the challenger select, where they clearly differ.
    shares: tuple[float, float] | None
    # Whether the config states the model's threshold, and not the challenger's.
    lacks_threshold: bool
    table: Table
    is_judged: bool


def challenger_view(report: Report) -> ChallengerView | None:
    found, attributes = rows(report, Challenger, optional=True), attributes_by_name(report)
    if not found:
        return None
    metric = next(name for name in LEADING if any(row["metric"] == name for row in found))
    single = [
        row for row in found if row["metric"] == metric and not attributes[row["attribute"]]["intersection"]
    ]
    counts = {row["metric"]: row["counts"] for row in rows(report, MetricCounts)}
    judged = [row for row in found if any(place in report.judged_metrics for place in _places(row))]
    shown = judged or [row for row in found if not attributes[row["attribute"]]["intersection"]]
    return ChallengerView(
        title=COMPARISON_TITLES[metric],
        leading=[
            (attributes[row["attribute"]]["label"], row)
            for row in single
            if row["estimate"].value is not None
        ],
        obstacle=counts.get(f"challenger.{metric}.{single[0]['attribute']}"),
        shares=_unlike(report.results["fairness"].options["selected_shares"]),
        lacks_threshold=report.config["model"]["threshold"] is not None
        and (report.config["challenger"] or {}).get("threshold") is None,
        table=_table(report, shown, {name: row["label"] for name, row in attributes.items()}),
        is_judged=bool(judged),
    )


def _unlike(shares: list[float]) -> tuple[float, float] | None:
    if not shares:
        return None
    own, rival = shares
    return (own, rival) if abs(own - rival) > min(APART, RELATIVELY_APART * min(own, 1 - own)) else None


def _places(row: Challenger) -> list[str]:
    return [
        f"fairness.{whose}.{row['metric']}.{row['attribute']}" for whose in ("challenger", "over_challenger")
    ]


def _table(report: Report, shown: list[Challenger], labels: dict[str, str]) -> Table:
    metrics, order, lines = report.metrics, list(COMPARISON_TITLES), []
    for row in sorted(
        shown, key=lambda row: (list(labels).index(row["attribute"]), order.index(row["metric"]))
    ):
        own = metrics.get(f"fairness.{row['metric']}.{row['attribute']}", Metric(None))
        cells = (
            Cell.of(each, format=metric_format(row["metric"])) for each in (own, row["estimate"], row["lead"])
        )
        lines.append(
            Row.of(labels[row["attribute"]], COMPARISON_TITLES[row["metric"]], *cells, evidence=_places(row))
        )
    columns = [Column(title) for title in ("By", "Measure", "Model", "Challenger", "Model’s lead")]
    return Table(columns, lines, ("fairness.challenger",))
