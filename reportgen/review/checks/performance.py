"""Findings about how well the model performs, overall and by segment."""

from typing import Any

from reportgen.catalogue.performance import METRICS, main_metric
from reportgen.catalogue.segments import LOSS_LABELS
from reportgen.results import Metric, Report, records
from reportgen.review.check import Observation, check
from reportgen.wording import fixed, listing, number, percent, plural, quoted

NEEDS = ("performance",)


def _metric(report: Report, name: str) -> Metric:
    return report.results["performance"].metrics.get(name, Metric(None))


def _against(report: Report, rival: str) -> tuple[Metric, str]:
    """The model's lead in the main metric, and the two figures in words."""
    name = main_metric(report.model["task"])
    own, other = (number(_metric(report, prefix + name).value) for prefix in ("", f"{rival}."))
    return _metric(report, f"over_{rival}.{name}"), f"{METRICS[name].label}: {own} against {other}"


@check("no_better_than_baseline", "No better than a naive guess", section="performance", needs=NEEDS)
def no_better_than_baseline(report: Report) -> Observation | None:
    """The model is not shown to beat a guess that uses no input, in RMSE or ROC AUC.

    Serious where it does no better on these rows; a caution where its lead could be chance.
    """
    lead, figures = _against(report, "baseline")
    if lead.value is None or lead.lower is None or lead.lower > 0:
        return None
    if lead.value <= 0:
        return Observation(
            "serious", f"The model does no better than a guess that ignores every input ({figures})."
        )
    return Observation(
        "caution", f"The model’s lead over a guess that ignores every input could be chance ({figures})."
    )


@check("challenger_better", "The challenger does better", section="performance", needs=NEEDS)
def challenger_better(report: Report) -> Observation | None:
    """The challenger leads by at least 1%, and the whole interval of the difference favours it."""
    lead, figures = _against(report, "challenger")
    own = _metric(report, main_metric(report.model["task"])).value
    if lead.value is None or lead.upper is None or own is None or lead.upper >= 0 or -lead.value < 0.01 * own:
        return None
    return Observation(
        "caution", f"The model trails its challenger on the same rows, beyond chance ({figures})."
    )


@check("near_perfect", "Suspiciously good", section="performance", needs=NEEDS)
def near_perfect(report: Report) -> Observation | None:
    """R² or ROC AUC is surely above 0.995, which real outcomes seldom allow."""
    name = "r2" if report.model["task"] == "regression" else "roc_auc"
    metric = _metric(report, name)
    if metric.lower is None or metric.lower <= 0.995:
        return None
    return Observation(
        "caution",
        f"{METRICS[name].label} is {fixed(metric.value, 4)}, so check that no input gives the target away "
        "and that the model was not fitted on these rows.",
    )


@check("miscalibrated", "Probabilities are off", section="performance", needs=NEEDS)
def miscalibrated(report: Report) -> Observation | None:
    """The calibration error is surely above 3 percentage points."""
    error = _metric(report, "calibration_error")
    if error.value is None or error.lower is None or error.lower <= 0.03:
        return None
    value, lower, upper = (fixed(part and 100 * part, 1) for part in (error.value, error.lower, error.upper))
    return Observation(
        "caution",
        f"Stated probabilities miss the observed rates by {value} percentage points on average "
        f"(95% interval {lower} to {upper}), so they should not be read as real chances.",
    )


@check("biased_predictions", "Predictions lean one way", section="performance", needs=NEEDS)
def biased_predictions(report: Report) -> Observation | None:
    """A regression's mean error is surely more than a fifth of its RMSE."""
    error, rmse = _metric(report, "mean_error"), _metric(report, "rmse").value
    if rmse is None or error.value is None or error.lower is None or error.upper is None:
        return None
    # A perfect model's errors are rounding, which may well lean.
    floor = max(rmse / 5, 1e-6 * (_metric(report, "baseline.rmse").value or 0))
    if max(error.lower, -error.upper) <= floor:
        return None
    side = "high" if error.value > 0 else "low"
    return Observation(
        "caution",
        f"Predictions are too {side} by {number(abs(error.value))} on average, beside a root mean squared "
        f"error of {number(rmse)}.",
    )


def _classes(report: Report) -> list[dict[str, Any]]:
    table = report.results["performance"].tables.get("classes")
    return [] if table is None else records(table)


@check("class_missed", "A class is mostly missed", section="performance", needs=NEEDS)
def class_missed(report: Report) -> Observation | None:
    """The model surely finds under a quarter of some class's rows."""
    missed = {
        row[
            "output"
        ]: f"{percent(row['recall'])} of the {plural(row['count'], 'row')} of {quoted(row['output'])}"
        for row in _classes(report)
        if row["count"] and row["recall_upper"] < 0.25
    }
    if not missed:
        return None
    subjects = {name: f"The model finds {text}." for name, text in missed.items()}
    return Observation("caution", f"The model finds {listing(missed.values(), most=3)}.", subjects)


@check("few_outcomes", "Few rows of a class", section="performance", needs=NEEDS)
def few_outcomes(report: Report) -> Observation | None:
    """A class has under 30 rows. A caution where all the rows are of one class, else a note."""
    classes = _classes(report)
    present = [row["output"] for row in classes if row["count"]]
    if len(present) == 1:
        message = (
            f"Every scored row is {quoted(present[0])}, so nothing shows that the model tells classes apart."
        )
        return Observation("caution", message)
    few = [
        f"{quoted(row['output'])} has {plural(row['count'], 'row')}" for row in classes if row["count"] < 30
    ]
    return Observation("note", f"{listing(few)}: too few for precise figures.") if few else None


@check("weak_segment", "A weak segment", section="segments", needs=("segments",))
def weak_segment(report: Report) -> Observation | None:
    """A segment's loss is surely 1.25 times that of all rows, after allowing for the search.

    Every model finds some rows harder than others, so this is a note. It is a caution where the loss is
    surely 2.5 times, or where the model is surely a tenth worse there than a naive guess.
    """
    result = report.results["segments"]
    named = [
        row | {"segment": f"{report.label(row['column'])} is {row['segment']}"}
        for row in records(result.tables["named"])
    ]
    rows = {row["segment"]: row for row in (*records(result.tables["weakest"]), *named)}.values()
    weak = [row for row in rows if row["beyond_chance"] and row["ratio_lower"] >= 1.25]
    if not weak:
        return None
    worst = max(weak, key=lambda row: (_unfit(row), row["ratio_lower"]))
    loss = LOSS_LABELS[result.options["loss"]]

    def sentence(row: dict[str, Any]) -> str:
        guess = ", and the model does worse than a naive guess" if _worse_than_guessing(row) else ""
        return (
            f"Where {row['segment']} ({percent(row['share'])} of rows), the {loss} is "
            f"{fixed(row['ratio'], 1)} times that of all rows{guess}."
        )

    subjects = {row["segment"]: sentence(row) for row in weak}
    return Observation("caution" if _unfit(worst) else "note", sentence(worst), subjects)


def _worse_than_guessing(row: dict[str, Any]) -> bool:
    # Merely equalling the guess is no fault: a sound model does so where the classes are evenly mixed.
    return bool(row["loss"] * row["ratio_lower"] / row["ratio"] > 1.1 * row["baseline_loss"])


def _unfit(row: dict[str, Any]) -> bool:
    return row["ratio_lower"] >= 2.5 or _worse_than_guessing(row)
