"""The tables of the back-test, and of its appendix."""

import math

from reportgen.methods.backtest import ratio_name
from reportgen.methods.backtest.decay import Comparison
from reportgen.methods.backtest.tables import Band, Calibration, Grade, PeriodScores
from reportgen.plugin import COUNT, PERCENT, Cell, Column, NumberFormat, Report, Table, Text

RATIO, INDEX, RATE = NumberFormat(decimals=2), NumberFormat(decimals=3), NumberFormat("percent", decimals=2)
LIGHTS = {"green": Text("Green", "pass"), "amber": Text("Amber", "caution"), "red": Text("Red", "fail")}


def _actual(row: Band | Grade) -> Cell:
    """A sum of outcomes. A whole count has no decimals."""
    return Cell.of(row["actual"], format=None if (row["actual"] or 0) % 1 else COUNT)


def _totals(report: Report) -> tuple[Column, ...]:
    return (
        Column("Actual", _actual),
        Column("Expected", "expected"),
        Column(ratio_name(report), "ratio", RATIO),
    )


def _class_column(report: Report) -> Column | None:
    is_multiclass = report.model["task"] == "multiclass"
    return Column("Class", lambda row: report.class_name(row["output"])) if is_multiclass else None


def _with_class(report: Report, name: str, output: str) -> str:
    return f"{name}, {report.class_name(output)}" if report.model["task"] == "multiclass" else name


def calibration(report: Report, lines: list[Calibration]) -> Table:
    names = "calibration", "calibration_slope", "calibration_intercept", "challenger"
    parts = "uncertainty", "discrimination", "miscalibration"
    return Table.of(
        lines,
        Column("Model", lambda row: _with_class(report, row["model"].capitalize(), row["output"])),
        Column("Calibration slope", "slope", RATIO),
        Column("Intercept", "intercept", NumberFormat(signed=True)),
        *(Column(part.capitalize(), part) for part in parts),
        evidence=[f"backtest.{name}" for name in (*names, *parts)],
    )


def bands(report: Report, shown: list[Band]) -> Table:
    has_challenger = any("challenger_ratio" in row for row in shown)
    return Table.of(
        shown,
        Column.feature(report, title="Column"),
        Column(
            "Band", lambda row: Text(row["band"], "strong" if row["stands_out"] else "plain"), ordered=True
        ),
        _class_column(report),
        Column(report.unit.heading, "count", COUNT),
        *_totals(report),
        Column("Challenger’s ratio", "challenger_ratio", RATIO) if has_challenger else None,
    )


def extremes(report: Report, columns: list[list[Band]]) -> Table:
    return Table.of(
        map(_lowest_and_highest, columns),
        Column(
            "Column", lambda ends: _with_class(report, report.label(ends[0]["feature"]), ends[0]["output"])
        ),
        Column("Low band", lambda ends: ends[0]["band"]),
        Column("Low ratio", lambda ends: ends[0]["ratio"], RATIO),
        Column("High band", lambda ends: ends[1]["band"]),
        Column("High ratio", lambda ends: ends[1]["ratio"], RATIO),
        evidence=["backtest.features", "backtest.highest_ratio", "backtest.lowest_ratio"],
        row_evidence=lambda ends: [
            f"backtest.{end}_ratio.{ends[0]['feature']}" for end in ("highest", "lowest")
        ],
    )


def _lowest_and_highest(column: list[Band]) -> tuple[Band, Band]:
    measured = [row for row in column if row["ratio"].value is not None and not row["too_small"]] or column
    expected = sum(row["expected"] or 0 for row in measured)
    overall = sum(row["actual"] or 0 for row in measured) / (expected or 1)
    below = [row for row in measured if (row["ratio"].value or 0) <= overall] or measured
    above = [row for row in measured if (row["ratio"].value or 0) >= overall] or measured
    # By their intervals, or a band of three rows would always be the extreme.
    lowest = min(below, key=lambda row: math.inf if row["ratio"].upper is None else row["ratio"].upper)
    return lowest, max(above, key=lambda row: row["ratio"].lower or 0)


def grades(report: Report, shown: list[Grade], has_outcomes: bool, is_tested: bool) -> Table:
    # Without a master scale, the grades of cut-offs are named by their scores already.
    lists_scores = any(row.get("scores") not in (None, row["grade"]) for row in shown)
    has_reference = "backtest.grade_psi" in report.metrics
    return Table.of(
        shown,
        Column("Grade", "grade", ordered=True),
        Column("Scores", lambda row: row["scores"] or "", ordered=True) if lists_scores else None,
        Column("Share", "share", PERCENT),
        Column("Reference", "reference_share", PERCENT) if has_reference else None,
        Column(report.unit.heading, "count", COUNT)
        if has_outcomes
        else Column(report.unit.heading, "rows", COUNT),
        Column("Events", _actual) if has_outcomes else None,
        Column("Observed", "observed", RATE) if has_outcomes else None,
        Column("Predicted", "predicted", RATE) if is_tested else None,
        Column("p-value", lambda row: Cell.p_value(row["p_value"])) if is_tested else None,
        Column("Light", lambda row: LIGHTS.get(row["light"], "–")) if is_tested else None,
        evidence=[f"backtest.{name}" for name in ("grades", "red_grades", "amber_grades", "grade_p_value")],
        row_evidence=lambda row: [f"backtest.grades.{row['grade']}"],
    )


def periods(report: Report, shown: list[PeriodScores], ranking_label: str) -> Table:
    return Table.of(
        shown,
        Column("Period", "period", ordered=True),
        _class_column(report),
        Column(report.unit.heading, "rows", COUNT),
        *_totals(report),
        Column(ranking_label, "discrimination", INDEX),
        Column("PSI", lambda row: row["psi"].value, INDEX),
    )


def decay(report: Report, shown: list[Comparison]) -> Table:
    """The values that the finding on decay quotes."""
    return Table.of(
        shown,
        Column("Metric", lambda row: row.label(report)),
        Column("Earlier window", lambda row: f"Up to {row.until}" if row.until else "Development"),
        Column("Earlier value", lambda row: Cell.of(row.before, shown_as=row.text(row.before))),
        Column("Latest window", lambda row: f"From {row.since}" if row.since else "Audited data"),
        Column("Latest value", lambda row: Cell.of(row.after, shown_as=row.text(row.after))),
        Column("Change", lambda row: Cell.of(row.change), NumberFormat(signed=True)),
        evidence=["performance_decay"],
    )
