"""Findings about the level of the predictions: overall, and band by band."""

import math

from reportgen.errors import NotApplicable
from reportgen.methods.check import Inconclusive, Observation, check, measured
from reportgen.methods.performance.purpose import predicts_counts
from reportgen.methods.performance.tables import ClassScores, Level, Residuals
from reportgen.methods.table import rows
from reportgen.results import Report
from reportgen.stats.experience import factor_off
from reportgen.wording import fixed, listing, number, quoted

NEEDS = ("performance",)
NO_PROBABILITIES = "The model gives no probabilities."
# The factors, either way, from which a level is wrong enough to matter, and is gravely wrong.
MATERIAL, MISLEADING, GRAVE = 1.1, 1.25, 1.5


def _wrong_levels(report: Report, factor: float) -> list[Level]:
    """The worst first. Of two classes only one is given, as the other mirrors it."""
    levels = rows(report, Level, optional=True)
    wrong = [row for row in levels if row["beyond_chance"] and factor_off(row["ratio"]) >= factor]
    wrong.sort(key=lambda row: -factor_off(row["ratio"]))
    return wrong[:1] if report.model["task"] == "binary" else wrong


def _level_text(report: Report, row: Level) -> str:
    actual, expected = (number(row["actual"], 1 if row["actual"] % 1 == 0 else 3), number(row["expected"]))
    if report.model["task"] == "regression":
        seen = f"{report.label(row['output'])} adds up to {actual}"
    else:
        by_weight = ", by weight," if report.config["data"].get("weight") else ""
        seen = f"{actual} rows{by_weight} are {quoted(report.class_name(row['output']))}"
    if row["ratio"] is None:
        return f"{seen} where the model expects none"
    ratio, lower, upper = (fixed(part, 2) for part in (row["ratio"], row["lower"], row["upper"]))
    return f"{seen} where the model expects {expected}: a ratio of {ratio} (95% interval {lower} to {upper})"


def _require_evidence(report: Report) -> None:
    """Raise Inconclusive where outcomes twice, or half, those expected could have gone unseen."""
    for row in rows(report, Level, optional=True):
        if row["ratio"] is not None and (row["upper"] is None or row["upper"] > 2 or row["lower"] < 0.5):
            raise Inconclusive(f"There are too few outcomes to judge by: {_level_text(report, row)}.")


def _rounding(report: Report) -> float:
    """A perfect model's errors are rounding, which may well lean."""
    return 1e-6 * measured(report, "performance.baseline.rmse").value


@check(
    "biased_predictions",
    "Predictions lean one way",
    section="performance",
    needs=NEEDS,
    advice="Recalibrate the model to recent outcomes before its predictions are used as they stand.",
    evidence="performance.levels",
    causes=("suspect_values", "offset_left_out", "base_margin_assumed", "target_drift"),
)
def biased_predictions(report: Report) -> Observation | None:
    """Actual over expected is off by a factor of 1.1 or more, beyond chance, for a class or the target; it
    is serious where surely by 1.5. Or a regression's mean error is surely more than a fifth of its RMSE."""
    if wrong := _wrong_levels(report, MATERIAL):
        worst = wrong[0]
        grave = worst["ratio"] is None or worst["lower"] > GRAVE or worst["upper"] < 1 / GRAVE
        texts = {row["output"]: _level_text(report, row) for row in wrong}
        others = [quoted(report.class_name(name)) for name in list(texts)[1:]]
        message = f"{texts[worst['output']]}." + (f" It is also off for {listing(others)}." if others else "")
        return Observation("serious" if grave else "caution", message, {k: f"{v}." for k, v in texts.items()})
    if report.model["task"] == "regression":
        error, rmse = measured(report, "performance.mean_error"), measured(report, "performance.rmse").value
        if max(error.lower, -error.upper) > max(rmse / 5, _rounding(report)):
            return Observation(
                "caution",
                f"Predictions are too {'high' if error.value > 0 else 'low'} by {number(abs(error.value))} "
                f"on average, beside a root mean squared error of {number(rmse)}.",
            )
        if error.upper - error.lower > max(rmse, _rounding(report)):
            raise Inconclusive("There are too few rows to show even a large mean error.")
    elif not rows(report, Level, optional=True):
        raise NotApplicable(NO_PROBABILITIES)
    _require_evidence(report)
    return None


@check(
    "miscalibrated",
    "Predictions cannot be taken at face value",
    section="performance",
    needs=NEEDS,
    advice="Recalibrate the model, or use it only to rank.",
    evidence="performance.calibration",
    causes=("biased_predictions", "overfit"),
)
def miscalibrated(report: Report) -> Observation | None:
    """Band by band, predictions surely miss the outcomes: by 5 percentage points (3 is a note) or by 15% of
    the rarer class's rate; in a regression, by a third of the RMSE or, for counts, 5% of the mean. Or actual
    over expected is off by a factor of 1.25, beyond chance."""
    wrong_level = bool(_wrong_levels(report, MISLEADING))
    judge = _amounts_missed if report.model["task"] == "regression" else _probabilities_missed
    if seen := judge(report, wrong_level):
        return seen
    _require_evidence(report)
    return None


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
        level = _level_text(report, _wrong_levels(report, MISLEADING)[0])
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
    sure = sum(row["count"] * (row.get("sure_error") or 0) for row in bands) / total
    seen = sum(row["count"] * abs(row["mean_error"]) for row in bands) / total
    mean = sum(row["count"] * row["observed"] for row in bands) / total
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
