"""Whether the predictions match the outcomes band by band."""

import math

from reportgen.methods.performance.level_evidence import (
    MISLEADING,
    NO_PROBABILITIES,
    blank_outcomes,
    level_text,
    record_ratios,
    rounding,
    unexplained_levels,
)
from reportgen.methods.performance.purpose import (
    predicts_counts,
)
from reportgen.methods.performance.tables import (
    ClassScores,
    CoverageBand,
    Level,
    Residuals,
)
from reportgen.plugin import (
    Inconclusive,
    Observation,
    Report,
    measured,
    record_statistic,
    rows,
)
from reportgen.plugin.wording import fixed, number, percent, percentile
from reportgen.stats.experience import factor_off

TOO_SMALL_FOR_BANDS = "The sample is too small to compare bands of predictions."


def blanks_explain_bands(report: Report) -> bool:
    blanks = blank_outcomes(report)
    return blanks is not None and blanks["could_explain_bands"] and not _misleading_levels(report)


def _misleading_levels(report: Report) -> list[Level]:
    return [row for row in unexplained_levels(report) if factor_off(row["ratio"].value) >= MISLEADING]


def miscalibration(report: Report) -> Observation | None:
    """What the bands of predictions show in the rows that have an outcome."""
    if report.model["quantile"] is not None:
        return _coverage_missed(report)
    judge = _amounts_missed if report.model["task"] == "regression" else _probabilities_missed
    return judge(report, bool(_misleading_levels(report)))


def _probabilities_missed(report: Report, wrong_level: bool) -> Observation | None:
    error = measured(report, "performance.calibration_error", NO_PROBABILITIES)
    rate = math.inf
    if report.model["task"] == "binary":
        rate = min(row["share"] for row in rows(report, ClassScores)) or math.inf
    limit = min(0.03, 0.15 * rate)
    record_statistic("Calibration error, lower bound", error.lower, above=limit, kind="points")
    record_ratios(report, MISLEADING)
    if not wrong_level and error.lower <= limit:
        if error.upper > 0.2:
            raise Inconclusive("The sample is too small to detect even a large calibration error.")
        if error.value >= 0.1:
            raise Inconclusive(
                f"The calibration error is estimated at {fixed(100 * error.value, 1)} percentage points, but "
                "the sample is too small to confirm it."
            )
        return None
    if error.lower == 0 or (report.model["task"] == "multiclass" and error.lower <= 0.03):
        level = level_text(report, _misleading_levels(report)[0])
        return Observation(
            "caution", f"The predicted probabilities do not match the observed rates: {level}."
        )
    value, lower, upper = (fixed(100 * part, 1 if error.value >= 0.01 else 2) for part in error)
    beside = f", where the overall rate is {number(100 * rate, 2)}%" if rate < 0.2 else ""
    # A good model fitted on a few hundred rows is often 3 points off.
    return Observation(
        "caution" if wrong_level or error.lower > min(0.05, 0.15 * rate) else "note",
        f"The predicted probabilities differ from the observed rates by {value} percentage points on average "
        f"(calibration error; 95% interval {lower} to {upper}){beside}.",
    )


def _amounts_missed(report: Report, wrong_level: bool) -> Observation | None:
    bands, rmse = rows(report, Residuals), measured(report, "performance.rmse").value
    total = sum(row["count"] for row in bands)
    sure = sum(row["count"] * row["sure_error"] for row in bands) / total
    seen = sum(row["count"] * abs(row["mean_error"].value) for row in bands) / total
    mean = sum(row["count"] * row["observed"].value for row in bands) / total
    floor = min(rmse / 3, 0.05 * mean) if predicts_counts(report) else rmse / 3
    limit = max(floor, rounding(report))
    record_statistic("Calibration error, lower bound", sure, above=limit)
    record_ratios(report, MISLEADING)
    if not wrong_level and sure <= limit:
        if total < 50:
            raise Inconclusive(TOO_SMALL_FOR_BANDS)
        return None
    return Observation(
        "caution",
        f"In bands of {report.unit.many} with similar predictions, the mean prediction differs from the mean "
        f"outcome by {number(seen)} on average. The overall mean outcome is {number(mean)}.",
    )


def _coverage_missed(report: Report) -> Observation | None:
    bands, quantile = rows(report, CoverageBand), report.model["quantile"]
    total = sum(row["count"] for row in bands)
    gap, limit = sum(row["count"] * row["sure_gap"] for row in bands) / total, min(quantile, 1 - quantile) / 2
    record_statistic("Coverage error, lower bound", gap, above=limit, kind="points")
    if gap <= limit:
        if total < 50:
            raise Inconclusive(TOO_SMALL_FOR_BANDS)
        return None
    lowest, highest = (percent(end(row["coverage"].value for row in bands)) for end in (min, max))
    span = lowest if lowest == highest else f"from {lowest} to {highest}"
    return Observation(
        "caution",
        f"In bands of {report.unit.many} with similar predictions, the predicted {percentile(quantile)} "
        f"covers {span} of the outcomes.",
    )
