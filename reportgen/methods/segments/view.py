"""The section on performance by segment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import pandas as pd

from reportgen.methods.segments import LOSS_LABELS, METRICS
from reportgen.methods.segments.tables import Biased, HeldOut, Named, Overall, Weakest
from reportgen.plugin import (
    ANONYMOUS_ROWS,
    COUNT,
    PERCENT,
    Axis,
    Chart,
    Column,
    Guide,
    NumberFormat,
    Panel,
    Report,
    Row,
    Series,
    Table,
    Text,
    frame,
    rows,
    rule_table,
)

MOST_DRAWN = 15
RATIO = NumberFormat(decimals=2)


@dataclass(frozen=True)
class SegmentsView:
    loss: str
    rules: Table
    biased: Table
    has_bias_ratios: bool
    # The biased segments whose bias the blank outcomes could explain.
    explained_by_blanks: list[str]
    weakest: Table
    # The error ratios of the weakest segments that are beyond chance, the highest first.
    confirmed_ratios: list[float | None]
    has_unconfirmed: bool
    # For each column that the config names, the table of its segments.
    breakdowns: dict[str, Table]
    named_count: int
    hidden_count: int
    worst_named: Named | None
    chart: Chart | None
    drawn_count: int
    draws_small: bool


def build(report: Report) -> SegmentsView:
    loss, biased = LOSS_LABELS[report.results["segments"].options["loss"]], rows(report, Biased)
    weakest = [row for row in rows(report, Weakest) if (row["ratio"].lower or 0) > 1]
    named = [row for row in rows(report, Named) if row["count"] >= ANONYMOUS_ROWS]
    worse = [row for row in named if row["beyond_chance"]]
    drawn = frame(report, Named).query(f"count >= {ANONYMOUS_ROWS}").dropna(subset="ratio")
    drawn = drawn.sort_values("ratio_lower", ascending=False, kind="stable").head(MOST_DRAWN).sort_index()
    by_column = groupby(named, key=lambda row: row["column"])
    has_ratios = any(row["ratio"].value is not None for row in biased)
    return SegmentsView(
        loss=loss,
        rules=rule_table(report, "segments"),
        biased=_bias_table(report, biased, has_ratios),
        has_bias_ratios=has_ratios,
        explained_by_blanks=[row["segment"] for row in biased if row["blanks_could_explain"]],
        weakest=_score_table(report, weakest, None),
        confirmed_ratios=[row["ratio"].value for row in weakest if row["beyond_chance"]],
        has_unconfirmed=not all(row["beyond_chance"] for row in weakest),
        breakdowns={column: _score_table(report, list(segments), column) for column, segments in by_column},
        named_count=len(named),
        hidden_count=len(frame(report, Named)) - len(named),
        worst_named=max(worse, key=lambda row: row["ratio"].lower or 0, default=None),
        # The tables say the same of a few segments.
        chart=_chart(report, drawn, loss) if 0 < len(drawn) < len(named) else None,
        drawn_count=len(drawn),
        draws_small=bool(drawn["small"].any()),
    )


def _bias_table(report: Report, biased: list[Biased], has_ratios: bool) -> Table:
    task, quantile = report.model["task"], report.model["quantile"]
    outcome_format = NumberFormat() if task == "regression" and not quantile else PERCENT
    ratio_name = "Breach ratio" if quantile else "A/E ratio"
    return Table.of(
        biased,
        Column("Segment", "segment"),
        Column("Class", lambda row: report.class_name(row["output"])) if task == "multiclass" else None,
        Column("Share", "share", NumberFormat("percent", 0)),
        Column(f"Held-out {report.unit.many}", "count", COUNT),
        Column("Actual", "actual", outcome_format),
        Column("Expected", "expected", outcome_format),
        Column(ratio_name, "ratio", RATIO) if has_ratios else None,
        evidence=["segments.biased"],
    )


def _score_table(report: Report, segments: Sequence[Mapping[str, Any]], column: str | None) -> Table:
    """The segments of a column or, with none, those that the search found; and last, all the rows."""
    scores = [Column(report.unit.heading, "count", COUNT), *_measures(report)]
    body = []
    for row in segments:
        is_marked = row["small"] if column else not row["beyond_chance"]
        badge = Text("Small" if column else "Unconfirmed", "note") if is_marked else None
        body.append(Row.of([row["segment"], badge], *(score.cell(row) for score in scores), row["ratio"]))
    if column:
        heading, total_name, totals = report.label(column), f"All {report.unit.many}", rows(report, Overall)
        evidence = [f"segments.{name.replace('COLUMN', column)}" for name in METRICS if "COLUMN" in name]
    else:
        heading, total_name, totals = "Segment", f"All held-out {report.unit.many}", rows(report, HeldOut)
        evidence = ["segments.weakest", "segments.weakest_ratio"]
    if body:
        body.append(Row.of(total_name, *(score.cell(totals[0]) for score in scores), "", total=True))
    columns = [Column(heading, ordered=bool(column)), *scores, Column("Error ratio", format=RATIO)]
    return Table(columns, body, tuple(evidence))


def _measures(report: Report) -> tuple[Column, Column]:
    if report.model["quantile"]:
        coverage = Column("Coverage", lambda row: row["adjusted_coverage"].value, PERCENT)
        return Column("Pinball loss", "pinball_loss"), coverage
    if report.model["task"] == "regression":
        mean_error = Column("Mean error", lambda row: row["mean_error"].value, NumberFormat(signed=True))
        return Column("Mean absolute error", "mae"), mean_error
    accuracy = Column("Accuracy", lambda row: row["accuracy"].value, PERCENT)
    return accuracy, Column("ROC AUC", lambda row: row.get("roc_auc"), RATIO)


def _chart(report: Report, segments: pd.DataFrame, loss: str) -> Chart:
    segments = segments.assign(name=segments["column"].map(report.label) + ": " + segments["segment"])
    marks = {"highlighted": segments["beyond_chance"], "hollow": segments["small"]}
    ratios = Series.of("", segments, "name", "ratio", mark="points", **marks)
    # A tiny segment's interval would otherwise squash the rest.
    limits = (None, max(1.5, 2 * segments["ratio"].max()))
    axis = Axis(f"Error ratio: the segment’s {loss} over the overall value", includes=(0, 1.5), limits=limits)
    return Chart([Panel("", Axis("Segment"), axis, [ratios], "rows", [Guide(1)])])
