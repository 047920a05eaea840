"""Findings about calibration: of the predictions' overall level, and band by band."""

import math
from dataclasses import astuple

from reportgen.methods.performance.purpose import (
    as_on_page_one,
    level_hints,
    performance_check,
    predicts_counts,
)
from reportgen.methods.performance.tables import (
    BlankOutcomes,
    ClassScores,
    CompletedLevel,
    CoverageBand,
    Level,
    NegativeOutcomes,
    Residuals,
)
from reportgen.plugin import (
    Inconclusive,
    Metric,
    NotApplicable,
    Observation,
    Report,
    Severity,
    measured,
    record_statistic,
    rows,
)
from reportgen.plugin.wording import count, fixed, listing, number, percent, percentile, quoted
from reportgen.stats.experience import factor_off

NO_PROBABILITIES = "The model gives no probabilities."
TOO_SMALL_FOR_BANDS = "The sample is too small to compare bands of predictions."
# The factors, either way, from which a level is wrong enough to matter, and is gravely wrong.
MATERIAL, MISLEADING, GRAVE = 1.1, 1.25, 1.5
# The same for the odds of a breach. A quantile that was fitted well is often 1.3 times off on new rows.
NOTABLE_ODDS, MATERIAL_ODDS, GRAVE_ODDS = 1.2, 1.5, 2.5


def level_severity(report: Report, row: Level) -> Severity | None:
    """How wrong a level is, if it is so beyond chance."""
    if not row["beyond_chance"]:
        return None
    ratio = row["ratio"]
    if (quantile := report.model["quantile"]) is not None:
        return _breach_severity(ratio, min(quantile, 1 - quantile))
    if factor_off(ratio.value) < MATERIAL:
        return None
    grave = ratio.lower is None or ratio.upper is None or ratio.lower > GRAVE or ratio.upper < 1 / GRAVE
    return "serious" if grave else "caution"


def _breach_severity(breaches: Metric, allowed: float) -> Severity | None:
    def odds_off(ratio: float) -> float:
        return factor_off(ratio * (1 - allowed) / (1 - ratio * allowed)) if ratio * allowed < 1 else math.inf

    surely = odds_off(max(breaches.lower or 0, min(breaches.upper or 0, 1)))
    if surely >= MATERIAL_ODDS:
        return "serious" if surely >= GRAVE_ODDS else "caution"
    return "note" if odds_off(breaches.value or 0) >= NOTABLE_ODDS else None


def wrong_levels(report: Report) -> list[Level]:
    """The worst first. Of two classes only one is given, as the other mirrors it."""
    wrong = [row for row in rows(report, Level, optional=True) if level_severity(report, row)]
    wrong.sort(key=lambda row: -factor_off(row["ratio"].value))
    return wrong[:1] if report.model["task"] == "binary" else wrong


def _unexplained_levels(report: Report) -> list[Level]:
    return [row for row in wrong_levels(report) if not row["blanks_could_explain"]]


def possible_severities(report: Report) -> set[Severity | None]:
    """How wrong the level would be if the blank outcomes were all at their lowest, or at their highest."""
    return {level_severity(report, row) for row in rows(report, CompletedLevel, optional=True)}


def blank_outcomes(report: Report) -> BlankOutcomes | None:
    return next(iter(rows(report, BlankOutcomes, optional=True)), None)


def _left_open(report: Report, could: str) -> Inconclusive:
    (blanks,) = rows(report, BlankOutcomes)
    return Inconclusive(
        f"The outcome is missing for {report.unit.count(blanks['count'])}, which could {could}."
    )


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def _level_text(report: Report, row: Level) -> str:
    actual, expected = (number(row["actual"], 1 if row["actual"] % 1 == 0 else 3), number(row["expected"]))
    is_weighted, ratio_name = report.config["data"]["weight"], "an actual-to-expected ratio (A/E)"
    amount = actual if is_weighted else f"{actual} of {count(row['count'])}"
    by_weight = ", by weight," if is_weighted else ""
    if (quantile := report.model["quantile"]) is not None:
        seen = f"{amount} outcomes{by_weight} are {'above' if quantile >= 0.5 else 'below'} the prediction"
        ratio_name = "a breach ratio"
    elif report.model["task"] == "regression":
        left_out = any(not negative["in_level"] for negative in rows(report, NegativeOutcomes, optional=True))
        strays = ", without its negative values," if left_out else ""
        seen = f"the total of {report.label(row['output'])}{strays} is {actual}"
    else:
        outcome = quoted(report.class_name(row["output"]))
        seen = f"{amount} {report.unit.many}{by_weight} had the outcome {outcome}"
    if row["ratio"].value is None:
        return f"{seen}, where the model expects none"
    ratio, lower, upper = (fixed(part, 2) for part in astuple(row["ratio"]))
    measure = f"{ratio_name} of {ratio} (95% interval {lower} to {upper})"
    return f"{seen}, where the model expects {expected}: {measure}"


def _bias_title(report: Report, output: str, *, is_too_low: bool) -> str:
    """The name is in quotation marks, so that the singular verb suits any label."""
    name = report.label(output) if report.model["task"] == "regression" else report.class_name(output)
    measure = "total" if report.model["task"] == "regression" else "rate"
    return f"The {measure} of {quoted(name)} is {'under' if is_too_low else 'over'}predicted"


def _record_ratios(report: Report, factor: float) -> None:
    """Of two classes, the ratio is that of page one, unless only the other class's is wrong."""
    levels = [as_on_page_one(report, row) for row in rows(report, Level, optional=True)]
    for row in wrong_levels(report) or levels:
        record_statistic("A/E ratio", row["ratio"], above=factor, below=1 / factor)
        if row["ratio"].value is None and row["actual"]:
            record_statistic("Outcomes where none is expected", row["actual"], above=0)


def _require_evidence(report: Report) -> None:
    """Raise Inconclusive where blanks could change the level, or a factor of two could have gone unseen."""
    for row in wrong_levels(report):
        if row["blanks_could_explain"]:
            text = _level_text(report, as_on_page_one(report, row))
            raise _left_open(report, f"explain why, among the other {report.unit.many}, {text}")
    if possible_severities(report) & {"caution", "serious"} and not _unexplained_levels(report):
        raise _left_open(report, "hide a bias")
    for row in rows(report, Level, optional=True):
        ratio = row["ratio"]
        if ratio.value is None or level_severity(report, row) in ("caution", "serious"):
            continue
        if ratio.upper is None or ratio.upper > 2 or (ratio.lower or 0) < 0.5:
            raise Inconclusive(f"There are too few outcomes to judge: {_level_text(report, row)}.")


def _rounding(report: Report) -> float:
    """A perfect model's errors are rounding, which may well lean."""
    return 1e-6 * measured(report, "performance.baseline.rmse").value


def _large_mean_error(report: Report) -> float:
    return max(measured(report, "performance.rmse").value / 5, _rounding(report))


def mean_error_is_large(report: Report, mean_error: float | None = None) -> bool:
    """Whether a regression's mean error, or another that is as precise, is surely a fifth of its RMSE."""
    error = measured(report, "performance.mean_error")
    shift = 0.0 if mean_error is None else mean_error - error.value
    return max(error.lower + shift, -error.upper - shift) > _large_mean_error(report)


def blanks_explain_mean_error(report: Report) -> bool:
    """Whether the mean error is large, and the blank outcomes could bring it to a tenth of the RMSE."""
    if (blanks := blank_outcomes(report)) is None or "lowest_mean_error" not in blanks:
        return False
    at_least = max(blanks["lowest_mean_error"], -blanks["highest_mean_error"])
    return mean_error_is_large(report) and at_least < measured(report, "performance.rmse").value / 10


@performance_check(
    "biased_predictions",
    "The predictions are biased",
    advice="Check whether the outcome is defined and sampled as it was when the model was fitted.",
    evidence="performance.levels",
)
def biased_predictions(report: Report) -> Observation | None:
    """A class or the target is underpredicted or overpredicted: its actual-to-expected ratio (A/E) differs
    from 1 significantly, and by a factor of 1.1 or more. It is serious where the whole confidence interval is
    beyond a factor of 1.5. A regression is also biased where the whole interval of its mean error is beyond a
    fifth of its RMSE. The test is inconclusive where missing outcomes could explain or hide a bias. A
    quantile model is judged by `wrong_coverage` instead."""
    if (quantile := report.model["quantile"]) is not None:
        raise NotApplicable(f"The model predicts the {percentile(quantile)}, so its coverage is checked.")
    _record_ratios(report, MATERIAL)
    if wrong := _unexplained_levels(report):
        worst, subjects = wrong[0], {row["output"]: _sentence(_level_text(report, row)) for row in wrong}
        others = [quoted(report.class_name(row["output"])) for row in wrong[1:]]
        message = subjects[worst["output"]]
        message += (
            f" The predictions are also biased for {listing(others)}." if others else level_hints(report)
        )
        title = _bias_title(report, worst["output"], is_too_low=worst["actual"] > worst["expected"])
        return Observation(level_severity(report, worst) or "caution", message, subjects, title=title)
    if report.model["task"] == "regression":
        if not wrong_levels(report) and (seen := _mean_error(report)):
            return seen
    elif not rows(report, Level, optional=True):
        raise NotApplicable(NO_PROBABILITIES)
    _require_evidence(report)
    return None


def _mean_error(report: Report) -> Observation | None:
    error, rmse = measured(report, "performance.mean_error"), measured(report, "performance.rmse").value
    bias = f"too {'high' if error.value > 0 else 'low'} by {number(abs(error.value))} on average"
    least = max(error.lower, -error.upper, 0)
    record_statistic("Size of mean error, lower bound", least, above=_large_mean_error(report))
    if blanks_explain_mean_error(report):
        raise _left_open(report, f"explain why the predictions for the other {report.unit.many} are {bias}")
    if mean_error_is_large(report):
        message = f"The predictions are {bias}, against a root mean squared error of {number(rmse)}."
        title = _bias_title(report, report.model["outputs"][0], is_too_low=error.value < 0)
        return Observation("caution", message + level_hints(report), title=title)
    if error.upper - error.lower > max(rmse, _rounding(report)):
        raise Inconclusive("The sample is too small to detect even a large mean error.")
    if blanks := blank_outcomes(report):
        ends = (blanks["lowest_mean_error"], blanks["highest_mean_error"])
        if any(mean_error_is_large(report, end) for end in ends):
            raise _left_open(report, "hide a bias")
    return None


@performance_check(
    "miscalibrated",
    "The predictions are miscalibrated",
    advice="Check which decisions use the predicted values themselves, and not only their order.",
    evidence="performance.calibration",
)
def miscalibrated(report: Report) -> Observation | None:
    """The calibration error, which is the mean gap between predictions and outcomes over bands of
    predictions, is significantly above a limit. For probabilities the limit is 5 percentage points (3 for a
    note) or 15% of the rarer class's rate. For a regression it is a third of the RMSE or, for counts, 5% of
    the mean. For a quantile model it is half of the expected breach rate. The finding is also raised where
    the A/E ratio differs from 1 significantly and by a factor of 1.25. The test is inconclusive where
    missing outcomes could explain the miscalibration or hide a bias, and where an estimated error of 10
    points is not significantly above the limit."""
    if seen := miscalibration(report):
        if not blanks_explain_bands(report):
            return seen
        raise _left_open(report, f"explain the miscalibration in the other {report.unit.many}")
    _require_evidence(report)
    return None


def blanks_explain_bands(report: Report) -> bool:
    blanks = blank_outcomes(report)
    return blanks is not None and blanks["could_explain_bands"] and not _misleading_levels(report)


def _misleading_levels(report: Report) -> list[Level]:
    return [row for row in _unexplained_levels(report) if factor_off(row["ratio"].value) >= MISLEADING]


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
    _record_ratios(report, MISLEADING)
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
        level = _level_text(report, _misleading_levels(report)[0])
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
    limit = max(floor, _rounding(report))
    record_statistic("Calibration error, lower bound", sure, above=limit)
    _record_ratios(report, MISLEADING)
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


@performance_check(
    "negative_outcomes",
    "A count or an amount is negative",
    tasks=("regression",),
    advice="Correct the outcome at the source, or net a refund against the claim that it belongs to.",
    evidence="performance.negative_outcomes",
)
def negative_outcomes(report: Report) -> Observation | None:
    """A model of counts or amounts has negative outcomes. The A/E ratio and the deviances are then not
    reported, and a rule on them is not run. `biased_predictions` still tests for an overall bias."""
    for row in rows(report, NegativeOutcomes, optional=True):
        if row["of_counts"]:
            more = f", as for {report.unit.count(row['count'] - 1, 'other')}" if row["count"] > 1 else ""
            return Observation(
                "caution",
                f"{row['cell']} is negative{more}. So the deviances and the A/E ratio are not "
                "reported, and the back-test cannot judge any band or period by them.",
            )
    return None


@performance_check(
    "wrong_coverage",
    "The predicted quantile has the wrong coverage",
    tasks=("regression",),
    advice="Check that model.quantile is the quantile that the model was fitted to predict.",
    evidence="performance.levels",
)
def wrong_coverage(report: Report) -> Observation | None:
    """Outcomes breach a predicted quantile significantly more or less often than the quantile implies,
    allowing for ties. It is a note where the odds of a breach are wrong by a factor of 1.2. It is a caution
    where their whole confidence interval is beyond a factor of 1.5 (for the 90th percentile, a coverage under
    85.7% or over 93.1%), and serious beyond 2.5. The test is inconclusive where missing outcomes could
    explain or hide a wrong coverage."""
    if (quantile := report.model["quantile"]) is None:
        raise NotApplicable("The model is not known to predict a quantile (model.quantile).")
    allowed = min(quantile, 1 - quantile)
    most, least = (odds / (1 - allowed + odds * allowed) for odds in (NOTABLE_ODDS, 1 / NOTABLE_ODDS))
    for row in rows(report, Level, optional=True):
        record_statistic("Breach ratio", row["ratio"], above=most, below=least)
    wrong = _unexplained_levels(report)
    if not wrong or (severity := level_severity(report, wrong[0]) or "note") == "note":
        _require_evidence(report)
    if not wrong:
        return None
    covered = measured(report, "performance.adjusted_coverage").value
    ties = ", allowing for ties" if has_ties(report) else ""
    return Observation(
        severity,
        f"The predicted {percentile(quantile)} covers {percent(covered, 1)} of the outcomes{ties}. "
        f"{_level_text(report, wrong[0])}.{level_hints(report)}",
    )


def has_ties(report: Report) -> bool:
    """Whether ties between outcomes and a predicted quantile move its coverage visibly."""
    plain, adjusted = (
        measured(report, f"performance.{prefix}coverage").value for prefix in ("", "adjusted_")
    )
    return abs(plain - adjusted) >= 0.001
