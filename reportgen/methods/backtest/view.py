"""Outcomes against predictions by feature, grade and period."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from reportgen.methods.backtest import MEASURE_LABELS, NO_GRADE, ratio_name, view_charts, view_tables
from reportgen.methods.backtest.decay import MOST_QUOTED, Comparison, decays
from reportgen.methods.backtest.tables import Band, Calibration, Grade, PeriodScores, Trend
from reportgen.plugin import Chart, Headline, Metric, Report, Table, rows, rule_table
from reportgen.plugin.wording import count, fixed

MOST_PANELS = 3
# The most columns in the appendix's summary, and the most bands that a screen lists.
MOST_COLUMNS = 25
MOST_BANDS = 600
# The findings of the section on performance that are about calibration.
ON_CALIBRATION = ("biased_predictions", "miscalibrated", "wrong_coverage")
MOST_STRAYS = 2
Spread = Literal["extreme", "alike", "right", "unknown"]


@dataclass(frozen=True)
class Bands:
    """The A/E ratio by band. `others_off` names the further columns in which a band stands out."""

    column_count: int
    others_off: list[str]
    chart: Chart | None
    panel_count: int
    extremes: Table
    # Whether that table is needed on paper, as the chart has no room for every miscalibrated column.
    prints_extremes: bool
    more_extremes: int
    groups: Table
    every: Table
    more_bands: int


@dataclass(frozen=True)
class Grades:
    table: Table
    has_outcomes: bool
    is_tested: bool
    ungraded_rows: int
    even_concentration: float


@dataclass(frozen=True)
class Periods:
    table: Table
    # Whether the table is needed on paper, as no chart shows the periods.
    is_listed: bool
    chart: Chart | None
    marks_windows: bool
    lacks_outcomes: bool
    ranking: Trend | None
    ranking_label: str
    ranking_decayed: bool


@dataclass(frozen=True)
class BacktestView:
    ratio_name: str
    # For a model of a quantile, the side of the prediction on which an outcome is a breach.
    breaches: Literal["above", "below"] | None
    # Whether, of two classes, the grades or the trend speak of the one that is not positive.
    is_mirrored: bool
    why_no_ratios: Literal["negative", "no_probabilities", "no_outcomes"] | None
    # In the column of the worst band, the bands for which the model most clearly predicts too little or much.
    strays: dict[Literal["little", "much"], list[Band]]
    worst: Band | None
    spread: Spread | None
    # The ratio of all the rows, where the section on performance measured it.
    overall: Metric | None
    # Whether that section draws a calibration curve, and the codes of its findings on calibration.
    has_curve: bool
    calibration_findings: list[str]
    # Why the test of overall calibration is inconclusive, if it is.
    calibration_doubt: str
    rules: Table
    rules_on_extremes: bool
    decay: Table
    link: str | None
    calibration: Table
    # Whether that table is needed on paper, beside the slope that the section's first paragraph gives.
    prints_calibration: bool
    bands: Bands
    lift: Chart | None
    has_double_lift: bool
    grades: Grades | None
    periods: Periods | None


def build(report: Report) -> BacktestView:
    result, quantile = report.results["backtest"], report.model["quantile"]
    bands, calibration = rows(report, Band, optional=True), rows(report, Calibration, optional=True)
    classes = {row["output"] for row in rows(report, Trend, optional=True)} | {
        result.options.get("bad_class")
    }
    link, has_double_lift = calibration[0]["link"] if calibration else None, "double_lift" in result.tables
    # Otherwise it is the performance section's chart of observed against predicted once more.
    shows_lift = link == "log" and (report.config["data"]["exposure"] or has_double_lift)
    overall = report.metrics.get(
        f"performance.{'actual_over_expected' if quantile is None else 'breach_ratio'}", Metric(None)
    )
    rules = rule_table(report, "backtest")
    has_decay = any(found.code == "performance_decay" for found in report.findings)
    decayed = decays(report)[:MOST_QUOTED] if has_decay else []
    spread = _spread(result.metrics.get("calibration_slope", Metric(None)))
    findings = [found.code for found in report.findings if found.code in ON_CALIBRATION]
    return BacktestView(
        ratio_name=ratio_name(report),
        breaches=None if quantile is None else "above" if quantile >= 0.5 else "below",
        is_mirrored=not classes <= {None, *report.model["outputs"]},
        why_no_ratios=_why_no_ratios(report, calibration),
        strays=_strays(bands, counts_shortfalls=quantile is not None and quantile < 0.5),
        worst=_worst(bands),
        spread=spread,
        overall=overall if overall.upper is not None else None,
        calibration_findings=findings,
        calibration_doubt=next(
            (
                check.reason
                for check in report.checks
                if (check.code, check.status) == ("miscalibrated", "inconclusive")
            ),
            "",
        ),
        has_curve=any(f"performance.{name}" in report.tables for name in ("calibration", "residuals")),
        rules=rules,
        rules_on_extremes=any(
            row.evidence[0].startswith(("backtest.highest_", "backtest.lowest_")) for row in rules.rows
        ),
        decay=view_tables.decay(report, decayed),
        link=link,
        calibration=view_tables.calibration(report, calibration),
        prints_calibration=spread != "right" or bool(findings),
        bands=_bands(report, bands),
        lift=view_charts.lift(report) if shows_lift else None,
        has_double_lift=has_double_lift,
        grades=_grades(report),
        periods=_periods(report, [decay for decay in decayed if decay.until]),
    )


def headlines(report: Report) -> Iterator[Headline]:
    """A score's level; then only what was found wrong: red grades, or the band that is most clearly off."""
    level = "backtest.master_scale_ratio"
    if report.metrics.get(level, Metric(None)).value is not None and report.model["returns"] == "scores":
        ungraded = sum(row["rows"] for row in rows(report, Grade) if row["grade"] == NO_GRADE)
        remark = "On the master scale" + (
            f", without {report.unit.count(ungraded, 'ungraded')}" if ungraded else ""
        )
        yield Headline.of(report, level, "Actual-to-expected ratio", remark=remark, prominence="lead")
    red = report.metrics.get("backtest.red_grades", Metric(None))
    if red.value and any(found.code == "grade_underestimated" for found in report.findings):
        value = f"{count(red.value)} of {count(len(rows(report, Grade)))}"
        yield Headline("Red grades", value, "Risk is underpredicted", "backtest.red_grades", "key")
    elif (worst := _worst(rows(report, Band, optional=True))) and report.model["task"] != "multiclass":
        band = f"{report.label(worst['feature'])[:30]}: {worst['band'][:30]}"
        label, ratio = f"{ratio_name(report)}, worst band", fixed(worst["ratio"].value, 2)
        yield Headline(label, ratio, band, "backtest.features", "notable")


def _why_no_ratios(
    report: Report, calibration: list[Calibration]
) -> Literal["negative", "no_probabilities", "no_outcomes"] | None:
    if any(row["model"] == "model" for row in calibration):
        is_signed = report.model["task"] == "regression" and "backtest.lift" not in report.tables
        return "negative" if is_signed else None
    parts = [*rows(report, Grade, optional=True), *rows(report, PeriodScores, optional=True)]
    return "no_probabilities" if any(row["count"] for row in parts) else "no_outcomes" if parts else None


def _spread(slope: Metric) -> Spread | None:
    """What the calibration slope says of how far apart the predictions are."""
    if slope.value is None or slope.lower is None or slope.upper is None:
        return None
    if slope.upper < 1 and slope.value < 0.9:
        return "extreme"
    if slope.lower > 1 and slope.value > 1.1:
        return "alike"
    return "right" if slope.upper - slope.lower < 0.6 else "unknown"


def _clarity(row: Band) -> float:
    """The Poisson deviance of a band's sums, which grows with both its size and its distance from 1."""
    actual, expected = row["actual"] or 0, row["expected"] or 0
    return actual * math.log(actual / expected) - actual + expected if min(actual, expected) > 0 else 0.0


def _worst(bands: list[Band]) -> Band | None:
    return max((row for row in bands if row["stands_out"]), key=_clarity, default=None)


def _strays(bands: list[Band], *, counts_shortfalls: bool) -> dict[Literal["little", "much"], list[Band]]:
    """Ratios above 1 come first. Where they count the outcomes below a quantile, it is predicted too high."""
    off = sorted((row for row in bands if row["stands_out"]), key=_clarity, reverse=True)
    off = [row for row in off if (row["feature"], row["output"]) == (off[0]["feature"], off[0]["output"])]
    return {
        "much" if is_above == counts_shortfalls else "little": found[:MOST_STRAYS]
        for is_above in (True, False)
        if (found := [row for row in off if ((row["ratio"].value or 0) > 1) == is_above])
    }


def _bands(report: Report, bands: list[Band]) -> Bands:
    grouped: dict[tuple[str, str], list[Band]] = {}
    for row in bands:
        grouped.setdefault((row["feature"], row["output"]), []).append(row)
    # Each column's bands for each output. Those most clearly off come first.
    columns = sorted(
        grouped.values(), key=lambda column: -sum(_clarity(row) for row in column if row["stands_out"])
    )
    off = [column for column in columns if any(row["stands_out"] for row in column)]
    names_off, worst = dict.fromkeys(column[0]["feature"] for column in off), _worst(bands)
    return Bands(
        column_count=len({row["feature"] for row in bands}),
        others_off=[name for name in names_off if worst and name != worst["feature"]],
        chart=view_charts.bands(report, off[:MOST_PANELS]) if off else None,
        panel_count=len(off[:MOST_PANELS]),
        extremes=view_tables.extremes(report, columns[:MOST_COLUMNS]),
        prints_extremes=len(off) > MOST_PANELS,
        more_extremes=len(columns[MOST_COLUMNS:]),
        groups=view_tables.bands(report, [row for row in bands if row["role"] == "group"]),
        every=view_tables.bands(report, [row for column in columns for row in column][:MOST_BANDS]),
        more_bands=len(bands[MOST_BANDS:]),
    )


def _grades(report: Report) -> Grades | None:
    if not (grades := rows(report, Grade, optional=True)):
        return None
    has_outcomes, is_tested = any(row["count"] for row in grades), any(row["light"] for row in grades)
    return Grades(
        table=view_tables.grades(report, grades, has_outcomes, is_tested),
        has_outcomes=has_outcomes,
        is_tested=is_tested,
        ungraded_rows=sum(row["rows"] for row in grades if row["grade"] == NO_GRADE),
        even_concentration=1 / (sum(row["grade"] != NO_GRADE for row in grades) or 1),
    )


def _periods(report: Report, windows: list[Comparison]) -> Periods | None:
    if not (periods := rows(report, PeriodScores, optional=True)):
        return None
    measure = report.results["backtest"].options["discrimination"]
    chart = view_charts.periods(report, measure, windows)
    return Periods(
        table=view_tables.periods(report, periods, MEASURE_LABELS[measure]),
        is_listed=chart is None,
        chart=chart,
        marks_windows=bool(windows),
        lacks_outcomes=any(row["count"] < row["rows"] for row in periods),
        ranking=next((row for row in rows(report, Trend, optional=True) if row["measure"] == measure), None),
        ranking_label=MEASURE_LABELS[measure],
        ranking_decayed=any(decay.measure == measure for decay in windows),
    )
