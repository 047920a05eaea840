"""Findings about the level of the predictions: overall, and band by band."""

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
    rows,
)
from reportgen.plugin.wording import fixed, listing, number, percent, percentile, plural, quoted
from reportgen.stats.experience import factor_off

NO_PROBABILITIES = "The model gives no probabilities."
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
    return Inconclusive(f"The outcome is blank in {plural(blanks['count'], 'row')}, which could {could}.")


def _level_text(report: Report, row: Level) -> str:
    actual, expected = (number(row["actual"], 1 if row["actual"] % 1 == 0 else 3), number(row["expected"]))
    by_weight = ", by weight," if report.config["data"]["weight"] else ""
    if (quantile := report.model["quantile"]) is not None:
        seen = f"{actual} outcomes{by_weight} are {'above' if quantile >= 0.5 else 'below'} the prediction"
    elif report.model["task"] == "regression":
        left_out = any(not negative["in_level"] for negative in rows(report, NegativeOutcomes, optional=True))
        strays = ", without its negative values," if left_out else ""
        seen = f"{report.label(row['output'])}{strays} adds up to {actual}"
    else:
        seen = f"{actual} rows{by_weight} are {quoted(report.class_name(row['output']))}"
    if row["ratio"].value is None:
        return f"{seen} where the model expects none"
    ratio, lower, upper = (fixed(part, 2) for part in astuple(row["ratio"]))
    return f"{seen} where the model expects {expected}: a ratio of {ratio} (95% interval {lower} to {upper})"


def _require_evidence(report: Report) -> None:
    """Raise Inconclusive where blanks could change the level, or a factor of two could have gone unseen."""
    for row in wrong_levels(report):
        if row["blanks_could_explain"]:
            text = _level_text(report, as_on_page_one(report, row))
            raise _left_open(report, f"explain why, in the other rows, {text}")
    if possible_severities(report) & {"caution", "serious"} and not _unexplained_levels(report):
        raise _left_open(report, "hide a wrong level")
    for row in rows(report, Level, optional=True):
        ratio = row["ratio"]
        if ratio.value is None or level_severity(report, row) in ("caution", "serious"):
            continue
        if ratio.upper is None or ratio.upper > 2 or (ratio.lower or 0) < 0.5:
            raise Inconclusive(f"There are too few outcomes to judge by: {_level_text(report, row)}.")


def _rounding(report: Report) -> float:
    """A perfect model's errors are rounding, which may well lean."""
    return 1e-6 * measured(report, "performance.baseline.rmse").value


def mean_error_is_large(report: Report, mean_error: float | None = None) -> bool:
    """Whether a regression's mean error, or another that is as precise, is surely a fifth of its RMSE."""
    error, rmse = measured(report, "performance.mean_error"), measured(report, "performance.rmse").value
    shift = 0.0 if mean_error is None else mean_error - error.value
    return max(error.lower + shift, -error.upper - shift) > max(rmse / 5, _rounding(report))


def blanks_explain_mean_error(report: Report) -> bool:
    """Whether the mean error is large, and the blank outcomes could bring it to a tenth of the RMSE."""
    if (blanks := blank_outcomes(report)) is None or "lowest_mean_error" not in blanks:
        return False
    at_least = max(blanks["lowest_mean_error"], -blanks["highest_mean_error"])
    return mean_error_is_large(report) and at_least < measured(report, "performance.rmse").value / 10


@performance_check(
    "biased_predictions",
    "Predictions lean one way",
    advice="Check whether the outcome is defined and sampled as it was when the model was fitted.",
    evidence="performance.levels",
)
def biased_predictions(report: Report) -> Observation | None:
    """Actual over expected is off by a factor of 1.1 or more, beyond chance, for a class or the target; it
    is serious where surely by 1.5. Or a regression's mean error is surely more than a fifth of its RMSE.
    It is inconclusive where blank outcomes could explain the bias, or hide one. A model of a quantile is
    judged by `wrong_coverage` instead."""
    if (quantile := report.model["quantile"]) is not None:
        raise NotApplicable(f"The model predicts the {percentile(quantile)}, so its coverage is checked.")
    if wrong := _unexplained_levels(report):
        texts = {row["output"]: _level_text(report, row) for row in wrong}
        others = [quoted(report.class_name(name)) for name in list(texts)[1:]]
        message = f"{texts[wrong[0]['output']]}."
        message += f" It is also off for {listing(others)}." if others else level_hints(report)
        subjects = {name: f"{text}." for name, text in texts.items()}
        return Observation(level_severity(report, wrong[0]) or "caution", message, subjects)
    if report.model["task"] == "regression":
        if not wrong_levels(report) and (seen := _mean_error(report)):
            return seen
    elif not rows(report, Level, optional=True):
        raise NotApplicable(NO_PROBABILITIES)
    _require_evidence(report)
    return None


def _mean_error(report: Report) -> Observation | None:
    error, rmse = measured(report, "performance.mean_error"), measured(report, "performance.rmse").value
    lean = f"too {'high' if error.value > 0 else 'low'} by {number(abs(error.value))} on average"
    if blanks_explain_mean_error(report):
        raise _left_open(report, f"explain why the other rows’ predictions are {lean}")
    if mean_error_is_large(report):
        message = f"Predictions are {lean}, beside a root mean squared error of {number(rmse)}."
        return Observation("caution", message + level_hints(report))
    if error.upper - error.lower > max(rmse, _rounding(report)):
        raise Inconclusive("There are too few rows to show even a large mean error.")
    if blanks := blank_outcomes(report):
        ends = (blanks["lowest_mean_error"], blanks["highest_mean_error"])
        if any(mean_error_is_large(report, end) for end in ends):
            raise _left_open(report, "hide a wrong level")
    return None


@performance_check(
    "miscalibrated",
    "Predictions cannot be taken at face value",
    advice="Check which decisions use the predicted values themselves, and not only their order.",
    evidence="performance.calibration",
)
def miscalibrated(report: Report) -> Observation | None:
    """Band by band, predictions surely miss the outcomes: by 5 percentage points (3 is a note) or by 15% of
    the rarer class's rate; in a regression, by a third of the RMSE or, for counts, 5% of the mean; for a
    quantile, by half of the breaches allowed. Or actual over expected is off by a factor of 1.25, beyond
    chance. It is inconclusive where blank outcomes could explain that, or hide a wrong level."""
    if seen := miscalibration(report):
        if not blanks_explain_bands(report):
            return seen
        raise _left_open(report, "explain why predictions miss the other rows’ outcomes")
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
    if not wrong_level and error.lower <= min(0.03, 0.15 * rate):
        if error.upper > 0.2:
            raise Inconclusive("There are too few rows to show even a large calibration error.")
        return None
    if error.lower == 0 or (report.model["task"] == "multiclass" and error.lower <= 0.03):
        level = _level_text(report, _misleading_levels(report)[0])
        return Observation("caution", f"Stated probabilities should not be read as real chances, as {level}.")
    value, lower, upper = (fixed(100 * part, 1 if error.value >= 0.01 else 2) for part in error)
    beside = f", beside an overall rate of {number(100 * rate, 2)}%" if rate < 0.2 else ""
    # A good model fitted on a few hundred rows is often 3 points off.
    return Observation(
        "caution" if wrong_level or error.lower > min(0.05, 0.15 * rate) else "note",
        f"Stated probabilities miss the observed rates by {value} percentage points on average "
        f"(95% interval {lower} to {upper}){beside}, so they should not be read as real chances.",
    )


def _amounts_missed(report: Report, wrong_level: bool) -> Observation | None:
    bands, rmse = rows(report, Residuals), measured(report, "performance.rmse").value
    total = sum(row["count"] for row in bands)
    sure = sum(row["count"] * row["sure_error"] for row in bands) / total
    seen = sum(row["count"] * abs(row["mean_error"].value) for row in bands) / total
    mean = sum(row["count"] * row["observed"].value for row in bands) / total
    floor = min(rmse / 3, 0.05 * mean) if predicts_counts(report) else rmse / 3
    if not wrong_level and sure <= max(floor, _rounding(report)):
        if total < 50:
            raise Inconclusive("There are too few rows to compare bands of predictions.")
        return None
    return Observation(
        "caution",
        f"Among rows with like predictions, the mean prediction misses the mean outcome by {number(seen)} on "
        f"average, beside a mean outcome of {number(mean)}.",
    )


def _coverage_missed(report: Report) -> Observation | None:
    bands, quantile = rows(report, CoverageBand), report.model["quantile"]
    total = sum(row["count"] for row in bands)
    if sum(row["count"] * row["sure_gap"] for row in bands) / total <= min(quantile, 1 - quantile) / 2:
        if total < 50:
            raise Inconclusive("There are too few rows to compare bands of predictions.")
        return None
    lowest, highest = (percent(end(row["coverage"].value for row in bands)) for end in (min, max))
    span = lowest if lowest == highest else f"from {lowest} to {highest}"
    return Observation(
        "caution",
        f"In bands of rows with similar predictions, the predicted {percentile(quantile)} covers {span} of "
        "the outcomes.",
    )


@performance_check(
    "negative_outcomes",
    "A count or an amount is negative",
    tasks=("regression",),
    advice="Correct the outcome at the source, or net a refund against the claim that it belongs to.",
    evidence="performance.negative_outcomes",
)
def negative_outcomes(report: Report) -> Observation | None:
    """A model of counts or amounts has negative outcomes. That removes actual over expected and the
    deviances, and every rule on them is not run. `biased_predictions` still judges the overall level."""
    for row in rows(report, NegativeOutcomes, optional=True):
        if row["of_counts"]:
            more = f", as in {plural(row['count'] - 1, 'other row')}" if row["count"] > 1 else ""
            return Observation(
                "caution",
                f"{row['cell']} is negative{more}. So the deviances and actual over expected are not "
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
    """Outcomes breach a predicted quantile more or less often than it allows, beyond chance and allowing for
    ties. It is a caution where the odds of a breach are surely off by a factor of 1.5 (for the 90th
    percentile, a coverage under 85.7% or over 93.1%), serious from 2.5, and a note from an estimate of 1.2.
    It is inconclusive where blank outcomes could explain the coverage, or hide a wrong one."""
    if (quantile := report.model["quantile"]) is None:
        raise NotApplicable("The model is not known to predict a quantile (model.quantile).")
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
