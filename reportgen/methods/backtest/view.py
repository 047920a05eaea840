"""Outcomes against predictions by feature, grade and period."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from reportgen.methods.backtest import (
    FREQUENCIES,
    MEASURE_LABELS,
    NO_GRADE,
    figures,
    measure_labels,
    period_name,
)
from reportgen.methods.backtest.tables import Band, Calibration, Grade, PeriodScores, SwapSet, Trend
from reportgen.plugin import Headline, Metric, Report, frame, rows
from reportgen.plugin.wording import count, fixed, plural, quoted
from reportgen.render.charts import rows_height
from reportgen.render.picture import Picture, picture

MOST_PANELS = 3
MOST_PANEL_ROWS = 12
# The most columns in the appendix's summary, and the most bands that a screen lists.
MOST_COLUMNS = 25
MOST_BANDS = 600
LISTED_PERIODS = 40
MOST_STRAYS = 2
# A chart of periods spans at most this many times the periods that have rows.
MOST_SPREAD = 3

Columns = dict[tuple[str, str], list[Band]]


def build(report: Report) -> dict[str, Any]:
    result, bands = report.results["backtest"], rows(report, Band, optional=True)
    columns = _by_column(bands)
    off = {key: column for key, column in columns.items() if any(row["stands_out"] for row in column)}
    periods, calibration = rows(report, PeriodScores, optional=True), rows(report, Calibration, optional=True)
    grades, quantile = rows(report, Grade, optional=True), report.model.get("quantile")
    # Otherwise it is the performance section's chart of observed against predicted once more.
    lift_adds = report.config["data"].get("exposure") or "double_lift" in result.tables
    return {
        "metrics": result.metrics,
        "options": result.options,
        "mirrored": _is_mirrored(report),
        "labels": measure_labels(quantile),
        "ratio_name": _ratio_name(report),
        "calibration": calibration,
        "has_ratios": "lift" in result.tables,
        "has_challenger": any("challenger_ratio" in row for row in bands),
        "columns": len({row["feature"] for row in bands}),
        "off": list(dict.fromkeys(name for name, _ in off)),
        "worst": _worst(bands),
        "strays": _strays(bands),
        "panels": _panels(report, off),
        "panels_drawn": min(len(off), MOST_PANELS),
        "ranges": [_range(column) for column in list(columns.values())[:MOST_COLUMNS]],
        "more_ranges": max(len(columns) - MOST_COLUMNS, 0),
        "groups": [row for row in bands if row["role"] == "group"],
        "bands": [row for column in columns.values() for row in column][:MOST_BANDS],
        "more_bands": max(len(bands) - MOST_BANDS, 0),
        "lift": _lift(report) if lift_adds and any(row["link"] == "log" for row in calibration) else None,
        "has_double_lift": "double_lift" in result.tables,
        "grades": grades,
        "ungraded": next((row for row in grades if row["grade"] == NO_GRADE), None),
        # Without a master scale, the grades of cut-offs are named by their scores already.
        "lists_scores": any(row.get("scores") not in (None, row["grade"]) for row in grades),
        "breaches": None if quantile is None else "above" if quantile >= 0.5 else "below",
        "periods": periods,
        "lists_periods": len(periods) <= LISTED_PERIODS,
        "period_chart": _period_chart(report) if len({row["period"] for row in periods}) > 1 else None,
        "trend": rows(report, Trend, optional=True),
        "swaps": rows(report, SwapSet, optional=True),
    }


def headlines(report: Report) -> Iterator[Headline]:
    """A score's level; then only what was found wrong: red grades, or the band that is most clearly off."""
    level = "backtest.master_scale_ratio"
    if report.metrics.get(level, Metric(None)).value is not None and report.model["returns"] == "scores":
        ungraded = sum(row["rows"] for row in rows(report, Grade) if row["grade"] == NO_GRADE)
        remark = "By the master scale" + (f", without {plural(ungraded, 'ungraded row')}" if ungraded else "")
        yield Headline.of(report, level, "Actual over expected", remark=remark, prominence="lead")
    red = report.metrics.get("backtest.red_grades", Metric(None))
    if red.value and any(found.code == "grade_underestimated" for found in report.findings):
        value = f"{count(red.value)} of {count(len(rows(report, Grade)))}"
        yield Headline(
            "Grades with a red light", value, "more events than predicted", "backtest.grades", "key"
        )
    elif (worst := _worst(rows(report, Band, optional=True))) and report.model["task"] != "multiclass":
        band = f"{report.label(worst['feature'])[:30]}: {worst['band'][:30]}"
        detail = f"{_ratio_name(report).lower()}, for\n{band}"
        yield Headline("Most clearly off", fixed(worst["ratio"], 2), detail, "backtest.features", "notable")


def _ratio_name(report: Report) -> str:
    return measure_labels(report.model.get("quantile"))["actual_over_expected"]


def _is_mirrored(report: Report) -> bool:
    """Whether, of two classes, the grades or the trend speak of the one that is not positive."""
    named = {row["output"] for row in rows(report, Trend, optional=True)}
    named |= {report.results["backtest"].options.get("bad_class")}
    return not named <= {None, *report.model["outputs"]}


def _clarity(row: Band) -> float:
    """The Poisson deviance of a band's sums, which grows with both its size and its distance from 1."""
    actual, expected = row["actual"] or 0, row["expected"] or 0
    return actual * math.log(actual / expected) - actual + expected if min(actual, expected) > 0 else 0.0


def _worst(bands: list[Band]) -> Band | None:
    return max((row for row in bands if row["stands_out"]), key=_clarity, default=None)


def _strays(bands: list[Band]) -> list[list[Band]]:
    """In the column of the worst band: those most clearly predicted too low, and those too high."""
    if (worst := _worst(bands)) is None:
        return []
    column = _by_column(bands)[worst["feature"], worst["output"]]
    off = sorted((row for row in column if row["stands_out"]), key=_clarity, reverse=True)
    return [
        [row for row in off if ((row["ratio"] or 0) > 1) == under][:MOST_STRAYS] for under in (True, False)
    ]


def _by_column(bands: list[Band]) -> Columns:
    """Each column's bands for each output. Those most clearly off come first."""
    columns: Columns = {}
    for row in bands:
        columns.setdefault((row["feature"], row["output"]), []).append(row)
    return dict(
        sorted(columns.items(), key=lambda item: -sum(_clarity(row) for row in item[1] if row["stands_out"]))
    )


def _range(column: list[Band]) -> dict[str, Band]:
    measured = [row for row in column if row["ratio"] is not None and not row.get("too_small")] or column
    overall = sum(row["actual"] or 0 for row in measured) / (
        sum(row["expected"] or 0 for row in measured) or 1
    )
    below = [row for row in measured if (row["ratio"] or 0) <= overall] or measured
    above = [row for row in measured if (row["ratio"] or 0) >= overall] or measured
    # By their intervals, or a band of three rows would always be the extreme.
    lowest = min(below, key=lambda row: math.inf if row["upper"] is None else row["upper"])
    return {"lowest": lowest, "highest": max(above, key=lambda row: row["lower"] or 0)}


def _panels(report: Report, off: Columns) -> Picture | None:
    panels = []
    for (name, output), column in list(off.items())[:MOST_PANELS]:
        table = pd.DataFrame(column)
        kept = table.sort_values(["stands_out", "count"], ascending=False).head(MOST_PANEL_ROWS).sort_index()
        of_class = f", {quoted(report.class_name(output))}" if report.model["task"] == "multiclass" else ""
        panels.append((report.label(name) + of_class, kept.reset_index(drop=True)))
    if not panels:
        return None
    height = rows_height(max(len(table) for _, table in panels), 0.75)
    return picture(figures.bands, panels, _ratio_name(report), height=height)


def _lift(report: Report) -> Picture:
    tables = report.results["backtest"].tables
    return picture(figures.lift, tables["lift"], tables.get("double_lift"), tables.get("lorenz"), height=2.0)


def _period_chart(report: Report) -> Picture:
    table = _with_gaps(frame(report, PeriodScores), FREQUENCIES[report.results["backtest"].options["period"]])
    table = table.assign(output=table["output"].map(report.class_name))
    label = MEASURE_LABELS[report.results["backtest"].options["discrimination"]]
    titles = {
        "ratio": _ratio_name(report),
        "discrimination": label,
        "psi": "Drift of the predictions (PSI)",
    }
    titles = {column: title for column, title in titles.items() if table[column].notna().any()}
    return picture(figures.periods, table, titles, height=2.6 if len(titles) == 3 else 1.7)


def _with_gaps(table: pd.DataFrame, frequency: str) -> pd.DataFrame:
    """With a blank row for each period that is skipped, unless a stray date would leave little else."""
    first, last = (pd.Period(table["period"].iloc[end], frequency) for end in (0, -1))
    if last.ordinal - first.ordinal >= MOST_SPREAD * table["period"].nunique():
        return table
    names = [period_name(period) for period in pd.period_range(first, last)]
    every = pd.MultiIndex.from_product([table["output"].unique(), names], names=["output", "period"])
    return table.set_index(["output", "period"]).reindex(every).reset_index()
