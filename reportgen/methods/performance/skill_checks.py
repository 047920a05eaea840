"""Findings about the model's skill: against the naive baseline, a challenger and the reference data."""

from reportgen.methods.performance import METRICS
from reportgen.methods.performance.level_checks import blanks_explain_mean_error, mean_error_is_large
from reportgen.methods.performance.level_evidence import wrong_levels
from reportgen.methods.performance.other_falls import share_in_some_rows
from reportgen.methods.performance.purpose import (
    has,
    lacks_threshold,
    main_metric,
    performance_check,
    predicts_counts,
    quantile_hint,
    rare_class,
)
from reportgen.methods.performance.tables import ClassScores, Level, Reconciliation
from reportgen.plugin import (
    Inconclusive,
    Measured,
    Metric,
    NotApplicable,
    Observation,
    Report,
    check,
    measured,
    record_statistic,
    rows,
)
from reportgen.plugin.wording import count, fixed, listing, number, percent, quoted

# The fall from the reference, in each score, that counts as far worse.
OVERFIT_SCORES = {"roc_auc": 0.1, "balanced_accuracy": 0.1, "lorenz_gini": 0.2, "r2": 0.1, "d2_pinball": 0.1}
NEAR_PERFECT = 0.995
LOW_RECALL = 0.25


def _against(report: Report, rival: str) -> tuple[Measured, Measured, str]:
    """The model's main metric, its lead in that, and the two figures in words."""
    name = main_metric(report, rival)
    own, other, lead = (
        measured(report, f"performance.{prefix}{name}") for prefix in ("", f"{rival}.", f"over_{rival}.")
    )
    return own, lead, f"{METRICS[name].label}: {number(own.value)} against {number(other.value)}"


@check(
    "score_reversed",
    "The score’s direction is reversed",
    needs=("performance",),
    tasks=("binary",),
    advice="Check which class a high value stands for, and state it in the config.",
)
def score_reversed(report: Report) -> Observation | None:
    """The whole confidence interval of the ROC AUC is below 0.5, so the positive class gets the lower
    predictions. A score is never reversed unless the config says so."""
    areas = {"model": measured(report, "performance.roc_auc")}
    if (rival := report.metrics.get("performance.challenger.roc_auc")) and rival.value is not None:
        areas["challenger"] = measured(report, "performance.challenger.roc_auc")
    for key, area in areas.items():
        record_statistic("ROC AUC, upper bound", area.upper, below=0.5, subject=key * (key != "model"))
    models = {"model": report.model, "challenger": report.model.get("challenger", {})}
    if not (backwards := [key for key, area in areas.items() if area.upper < 0.5]):
        return None
    sentences = (
        f"The {key} ranks the {report.unit.many} backwards: its ROC AUC is {number(areas[key].value)}, where "
        "a random ranking has 0.5. If its outputs refer to the other class, "
        + (f"set {key}.positive_when." if models[key].get("recorded") else f"check {key}.classes.")
        for key in backwards
    )
    return Observation("serious" if "model" in backwards else "caution", " ".join(sentences))


@performance_check(
    "no_better_than_baseline",
    "No better than the naive baseline",
    advice="Check that the model gets the features that it was fitted on. If so, do not rely on it.",
)
def no_better_than_baseline(report: Report) -> Observation | None:
    """The model is not shown to beat the naive baseline, which uses no feature, in deviance, RMSE, pinball
    loss or ROC AUC.

    It is serious where the model does no better on these rows, and a caution where its lead is not
    statistically significant. A model of counts also passes where its Gini is significantly above 0 and its
    `shrinkage` is not significantly below 1. The test is inconclusive where a regression loses only because
    of a bias that missing outcomes could explain.
    """
    if (seen := lacks_skill(report)) and blanks_explain_lack_of_skill(report):
        raise Inconclusive(
            "The model trails the naive baseline because of a bias that the missing outcomes could explain."
        )
    return seen


def blanks_explain_lack_of_skill(report: Report) -> bool:
    """Whether a regression's predictions follow the outcomes, at a level that blank outcomes could explain.

    The baseline takes its level from the known outcomes, so blanks that shift them do it no harm.
    """
    if report.model["task"] != "regression":
        return False
    if not any(row["blanks_could_explain"] for row in wrong_levels(report)) and (
        not blanks_explain_mean_error(report)
    ):
        return False
    if has(report, "d2_pinball"):
        return (1 - measured(report, "performance.d2_pinball").value) * (1 - _share_due_to_level(report)) < 1
    return has(report, "shrinkage") and measured(report, "performance.shrinkage").lower > 0


def lacks_skill(report: Report) -> Observation | None:
    """What the rows that have an outcome show of the model's lead over the baseline."""
    _, lead, figures = _against(report, "baseline")
    metric = METRICS[main_metric(report)].label
    record_statistic("Lead over baseline, lower bound", lead.lower, below=0, subject=metric)
    if lead.value > 0 and (lead.lower > 0 or _ranks_and_is_calibrated(report)):
        return None
    hint = (
        quantile_hint(report) if report.model["task"] == "regression" and mean_error_is_large(report) else ""
    )
    if lead.value <= 0:
        return Observation(
            "serious", f"The model does no better than a constant prediction ({figures}).{hint}"
        )
    return Observation(
        "caution",
        f"The model’s lead over a constant prediction is not statistically significant ({figures}).{hint}",
    )


def _ranks_and_is_calibrated(report: Report) -> bool:
    """Whether a model of counts surely ranks rows, with predictions that are not shown to be too extreme.

    Such a model has a lower expected deviance than the baseline. The deviance itself needs about four times
    as many outcomes to show that, as its lead has half the signal-to-noise ratio of the Gini.
    """
    if not (has(report, "lorenz_gini") and has(report, "shrinkage")):
        return False
    gini, slope = (measured(report, f"performance.{name}") for name in ("lorenz_gini", "shrinkage"))
    return gini.lower > 0 and slope.upper >= 1


@performance_check(
    "challenger_better",
    "The challenger outperforms the model",
    advice="Consider replacing the model, or record why it is kept.",
)
def challenger_better(report: Report) -> Observation | None:
    """The challenger leads by at least 1%, and its lead is statistically significant."""
    if not any(name.startswith("performance.challenger.") for name in report.metrics):
        raise NotApplicable("No challenger was scored.")
    own, lead, figures = _against(report, "challenger")
    limit, metric = -0.01 * own.value, METRICS[main_metric(report, "challenger")].label
    record_statistic("Lead over the challenger", lead, below=limit, subject=metric)
    if lead.upper < 0 and lead.value <= limit:
        return Observation(
            "caution",
            f"The model trails its challenger on the same {report.unit.many} ({figures}), and the difference "
            "is statistically significant.",
        )
    if -lead.lower > 0.2 * own.value:
        raise Inconclusive(f"The sample is too small to compare the model with its challenger ({figures}).")
    return None


@performance_check(
    "near_perfect",
    "Performance is implausibly high",
    advice="Audit {rows} that the model was not fitted on, using only what is known before the outcome.",
)
def near_perfect(report: Report) -> Observation | None:
    """R² or ROC AUC is significantly above 0.995. Real outcomes are seldom so predictable."""
    name = "r2" if report.model["task"] == "regression" else main_metric(report)
    score = measured(report, f"performance.{name}")
    record_statistic(f"{METRICS[name].label}, lower bound", score.lower, above=NEAR_PERFECT)
    if score.lower > NEAR_PERFECT:
        return Observation(
            "caution",
            f"{METRICS[name].label} is {fixed(score.value, 4)}, which suggests target leakage, or that the "
            f"model was fitted on the audited {report.unit.many}.",
        )
    if score.value > NEAR_PERFECT:
        raise Inconclusive(
            f"{METRICS[name].label} is {fixed(score.value, 4)}, but the sample is too small to confirm that."
        )
    return None


@performance_check(
    "overfit",
    "The model is overfitted",
    advice="Judge the model on the audited {rows}, and not on its training data.",
)
def overfit(report: Report) -> Observation | None:
    """The model performs far better on the reference data, and this train-test gap is statistically
    significant. R² or ROC AUC must be at least 0.1 higher there and at most a quarter as far from 1, or 0.2
    higher and half as far from 1; the Gini of a model of counts must be 0.2 higher. A gap of 0.1 is enough
    where `shrinkage` is significantly under 0.75, and a gap of 0.03 where the squared error on the audited
    data is five times as large. A quantile model is judged by D² in place of R². The gap is adjusted by
    removing the part that is due to an overall bias, to decay over time, or to a segment in which the model
    does worse than the naive baseline."""
    if (report.config["methods"].get("backtest") or {}).get("development") == "held_out":
        raise NotApplicable("The config says that the model was not fitted on the reference data.")
    names = [name for name in OVERFIT_SCORES if has(report, f"over_reference.{name}")]
    names = [name for name in ("roc_auc", "d2_pinball") if name in names] or names
    if not names:
        raise NotApplicable("There is no reference data with outcomes and predictions to compare with.")
    undecided = False
    for name in names:
        own, before, lead = (
            measured(report, f"performance.{prefix}{name}")
            for prefix in ("", "reference.", "over_reference.")
        )
        # With little explained on the reference, the model is not overfitted, however bad R² is here.
        of_errors = name in ("r2", "d2_pinball")
        if of_errors and before.value < (0.5 if predicts_counts(report) else OVERFIT_SCORES[name]):
            continue
        # Neither a level that has moved nor a fault in some of the rows is a sign of overfitting.
        local = share_in_some_rows(report, name, own.value)
        excused = max(_share_due_to_level(report) if of_errors else 0.0, local) * (1 - own.value)
        times = 2 if -lead.value - excused >= 2 * OVERFIT_SCORES[name] else 4
        nearer = name == "lorenz_gini" or 1 - before.value <= (1 - own.value - excused) / times
        # A third more than the 95% margin makes it one of 99%.
        sure = lead.value + 4 / 3 * (lead.upper - lead.value) < 0
        gap = Metric(*(-part - excused for part in (lead.value, lead.upper, lead.lower)))
        fall, fits_closely = (-lead.value - excused) / OVERFIT_SCORES[name], _fits_closely(report, local)
        limit = OVERFIT_SCORES[name] * (0.3 if fits_closely else 1)
        record_statistic("Adjusted train-test gap", gap, above=limit, subject=METRICS[name].label)
        # Rows whose outcomes follow nothing also make the predictions look too bold.
        is_far = fall >= 1 and (nearer or (not local and _is_too_bold(report)))
        if sure and (is_far or (fall >= 0.3 and fits_closely)):
            return Observation(
                "caution",
                f"{METRICS[name].label} is {fixed(before.value, 3)} on the reference data but "
                f"{fixed(own.value, 3)} on the audited data. Unless the population has changed, much of what "
                "the model learnt does not generalise.",
            )
        undecided |= nearer and -lead.lower - local * (1 - own.value) > 3 * OVERFIT_SCORES[name]
    if undecided:
        raise Inconclusive("The sample is too small to detect even a large train-test gap.")
    return None


def _is_too_bold(report: Report) -> bool:
    """Whether differences between predictions that hold on the reference are largely noise here."""
    if not (has(report, "shrinkage") and has(report, "reference.shrinkage")):
        return False
    own, before = (measured(report, f"performance.{prefix}shrinkage") for prefix in ("", "reference."))
    return own.upper < 0.75 * min(before.value, 1)


def _fits_closely(report: Report, local: float) -> bool:
    """Whether the reference has under a fifth of the squared error. A fully grown forest has a seventh."""
    name, power = ("rmse", 2) if report.model["task"] == "regression" else ("brier", 1)
    name = "pinball_loss" if has(report, "pinball_loss") else name
    if not has(report, f"reference.{name}"):
        return False
    own, before = (measured(report, f"performance.{prefix}{name}").value for prefix in ("", "reference."))
    left = 1 - max(0.0 if name == "brier" else _share_due_to_level(report), local)
    return 5 * before**power < own**power * (left**power if name == "pinball_loss" else left)


def _share_due_to_level(report: Report) -> float:
    """The share of the squared error that the mean error accounts for; or, likewise, of the pinball loss."""
    if (share := report.results["performance"].options.get("loss_due_to_level")) is not None:
        return float(share)
    error, rmse = (measured(report, f"performance.{name}").value for name in ("mean_error", "rmse"))
    return (error / rmse) ** 2 if rmse else 0.0


@performance_check(
    "class_missed",
    "Low recall for a class",
    tasks=("binary", "multiclass"),
    advice="If this class matters, choose a decision threshold or rule that raises its recall.",
    evidence="performance.classes",
)
def class_missed(report: Report) -> Observation | None:
    """The recall of some class is significantly under 25%. This is not tested for a rare event with no
    decision threshold. It is a note where no threshold is set and the class is not underpredicted."""
    if lacks_threshold(report):
        raise NotApplicable("The config gives no decision threshold, so the model has no decisions to judge.")
    classes = [row for row in rows(report, ClassScores) if row["count"]]
    for row in classes:
        record_statistic(
            "Lowest recall, upper bound", row["recall"].upper or 0, below=LOW_RECALL, kind="percent"
        )
    missed = {
        row[
            "output"
        ]: f"{percent(row['recall'].value)} of the {report.unit.count(row['count'])} with the outcome "
        + quoted(report.class_name(row["output"]))
        for row in classes
        if (row["recall"].upper or 0) < LOW_RECALL
    }
    if not missed:
        if any(row["recall"].value == 0 for row in classes):
            raise Inconclusive(f"A class has a recall of 0, but has too few {report.unit.many} to judge.")
        return None
    fair = {row["output"] for row in rows(report, Level, optional=True) if not _is_understated(row)}
    harmless = report.model["threshold"] is None and fair >= set(missed)
    subjects = {name: f"The model identifies {text}." for name, text in missed.items()}
    message = f"The model identifies {listing(missed.values(), most=3)}."
    return Observation("note" if harmless else "caution", message, subjects)


def _is_understated(row: Level) -> bool:
    return row["beyond_chance"] and (row["ratio"].lower or 0) >= 1.1


@performance_check(
    "no_threshold",
    "No decision threshold for a rare event",
    tasks=("binary",),
    advice="Set model.threshold to the decision threshold in use.",
)
def no_threshold(report: Report) -> Observation | None:
    """One of two classes has under 20% of the rows, and the config gives no `model.threshold`. Accuracy,
    precision and recall then use a threshold of 0.5, and no headline or performance finding rests on them."""
    if not all(row["count"] for row in rows(report, ClassScores)):
        raise NotApplicable(f"Every scored {report.unit.one} has the same outcome.")
    if (rare := rare_class(report)) is None or not lacks_threshold(report) or "median_cut" in report.model:
        return None
    return Observation(
        "note",
        f"Only {percent(rare['share'], 1)} of {report.unit.many} had the outcome "
        f"{quoted(report.class_name(rare['output']))}, so the model is judged by discrimination and "
        "calibration. Accuracy, precision and recall use a threshold of 0.5, and say little.",
    )


@performance_check(
    "recorded_differs",
    "Recorded predictions differ from the model’s",
    tasks=("regression", "binary"),
    advice="Find out whether production runs another version of the model, or gives it other feature values.",
    evidence="performance.reconciliation",
)
def recorded_differs(report: Report) -> Observation | None:
    """In some row, `model.column` differs from the model's own prediction by more than its rounding. It is
    serious where over 1% of the rows differ, by over 1% of the mean prediction on average."""
    widest = measured(report, "performance.recorded_gap", "It needs both a model and values in model.column.")
    (found,) = rows(report, Reconciliation)
    record_statistic("{Rows} that differ", found["differing"], above=1, kind="count")
    if not found["differing"]:
        if 2 * found["count"] < (audited := measured(report, "data.rows").value):
            raise Inconclusive(
                f"Only {count(found['count'])} of {report.unit.count(audited)} have a recorded value."
            )
        return None
    share = found["differing"] / found["count"]
    return Observation(
        "serious" if share > 0.01 and found["mean_gap"] > 0.01 * found["mean_prediction"] else "caution",
        f"For {count(found['differing'])} of {report.unit.count(found['count'])} ({percent(share, 1)}), "
        f"{report.label(report.config['model']['column'])} differs from the model’s prediction, by up to "
        f"{number(widest.value)}.",
    )
