"""Findings about calibration: of the predictions' overall level, and band by band."""

from reportgen.methods.performance.level_evidence import (
    MATERIAL,
    NO_PROBABILITIES,
    NOTABLE_ODDS,
    blank_outcomes,
    has_ties,
    left_open,
    level_severity,
    level_text,
    record_ratios,
    require_evidence,
    rounding,
    unexplained_levels,
    wrong_levels,
)
from reportgen.methods.performance.miscalibration import blanks_explain_bands, miscalibration
from reportgen.methods.performance.purpose import (
    level_hints,
    performance_check,
)
from reportgen.methods.performance.tables import (
    Level,
    NegativeOutcomes,
)
from reportgen.plugin import (
    Inconclusive,
    NotApplicable,
    Observation,
    Report,
    measured,
    record_statistic,
    rows,
)
from reportgen.plugin.wording import listing, number, percent, percentile, quoted


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def _bias_title(report: Report, output: str, *, is_too_low: bool) -> str:
    """The name is in quotation marks, so that the singular verb suits any label."""
    name = report.label(output) if report.model["task"] == "regression" else report.class_name(output)
    measure = "total" if report.model["task"] == "regression" else "rate"
    return f"The {measure} of {quoted(name)} is {'under' if is_too_low else 'over'}predicted"


def _large_mean_error(report: Report) -> float:
    return max(measured(report, "performance.rmse").value / 5, rounding(report))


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
    record_ratios(report, MATERIAL)
    if wrong := unexplained_levels(report):
        worst, subjects = wrong[0], {row["output"]: _sentence(level_text(report, row)) for row in wrong}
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
    require_evidence(report)
    return None


def _mean_error(report: Report) -> Observation | None:
    error, rmse = measured(report, "performance.mean_error"), measured(report, "performance.rmse").value
    bias = f"too {'high' if error.value > 0 else 'low'} by {number(abs(error.value))} on average"
    least = max(error.lower, -error.upper, 0)
    record_statistic("Size of mean error, lower bound", least, above=_large_mean_error(report))
    if blanks_explain_mean_error(report):
        raise left_open(report, f"explain why the predictions for the other {report.unit.many} are {bias}")
    if mean_error_is_large(report):
        message = f"The predictions are {bias}, against a root mean squared error of {number(rmse)}."
        title = _bias_title(report, report.model["outputs"][0], is_too_low=error.value < 0)
        return Observation("caution", message + level_hints(report), title=title)
    if error.upper - error.lower > max(rmse, rounding(report)):
        raise Inconclusive("The sample is too small to detect even a large mean error.")
    if blanks := blank_outcomes(report):
        ends = (blanks["lowest_mean_error"], blanks["highest_mean_error"])
        if any(mean_error_is_large(report, end) for end in ends):
            raise left_open(report, "hide a bias")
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
        raise left_open(report, f"explain the miscalibration in the other {report.unit.many}")
    require_evidence(report)
    return None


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
    wrong = unexplained_levels(report)
    if not wrong or (severity := level_severity(report, wrong[0]) or "note") == "note":
        require_evidence(report)
    if not wrong:
        return None
    covered = measured(report, "performance.adjusted_coverage").value
    ties = ", allowing for ties" if has_ties(report) else ""
    return Observation(
        severity,
        f"The predicted {percentile(quantile)} covers {percent(covered, 1)} of the outcomes{ties}. "
        f"{level_text(report, wrong[0])}.{level_hints(report)}",
    )
