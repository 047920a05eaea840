"""Findings about the model's skill: against a naive guess, a challenger and its own reference."""

from reportgen.methods.performance import METRICS
from reportgen.methods.performance.level_checks import (
    blanks_explain_mean_error,
    mean_error_is_large,
    wrong_levels,
)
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
from reportgen.plugin import Inconclusive, Measured, NotApplicable, Observation, Report, check, measured, rows
from reportgen.plugin.wording import count, fixed, listing, number, percent, plural, quoted

# The fall from the reference, in each score, that counts as far worse.
OVERFIT_SCORES = {"roc_auc": 0.1, "balanced_accuracy": 0.1, "lorenz_gini": 0.2, "r2": 0.1, "d2_pinball": 0.1}


def _against(report: Report, rival: str) -> tuple[Measured, Measured, str]:
    """The model's main metric, its lead in that, and the two figures in words."""
    name = main_metric(report, rival)
    own, other, lead = (
        measured(report, f"performance.{prefix}{name}") for prefix in ("", f"{rival}.", f"over_{rival}.")
    )
    return own, lead, f"{METRICS[name].label}: {number(own.value)} against {number(other.value)}"


@check(
    "score_reversed",
    "The predictions point the wrong way",
    needs=("performance",),
    tasks=("binary",),
    advice="Check which class a high value stands for, and state it in the config.",
)
def score_reversed(report: Report) -> Observation | None:
    """The ROC AUC's whole interval is below 0.5, so the positive class gets the lower predictions. Nothing
    is turned round unless the config says so."""
    areas = {"model": measured(report, "performance.roc_auc")}
    if (rival := report.metrics.get("performance.challenger.roc_auc")) and rival.value is not None:
        areas["challenger"] = measured(report, "performance.challenger.roc_auc")
    models = {"model": report.model, "challenger": report.model.get("challenger", {})}
    if not (backwards := [key for key, area in areas.items() if area.upper < 0.5]):
        return None
    sentences = (
        f"The {key} ranks the rows backwards, with a ROC AUC of {number(areas[key].value)} where chance "
        "gives 0.5. If its outputs stand for the other class, "
        + (f"set {key}.positive_when." if models[key].get("recorded") else f"check {key}.classes.")
        for key in backwards
    )
    return Observation("serious" if "model" in backwards else "caution", " ".join(sentences))


@performance_check(
    "no_better_than_baseline",
    "No better than a naive guess",
    advice="Check that the model gets the inputs that it was fitted on; if it does, do not rely on it.",
)
def no_better_than_baseline(report: Report) -> Observation | None:
    """The model is not shown to beat a guess that uses no input: in deviance, RMSE, pinball loss or ROC AUC.

    Serious where it does no better on these rows; a caution where its lead could be chance. The lead of a
    model of counts is not put down to chance where its Gini is surely above 0 and its `shrinkage` may be 1.
    It is inconclusive where a regression loses only by a level that blank outcomes could explain.
    """
    if (seen := lacks_skill(report)) and blanks_explain_lack_of_skill(report):
        raise Inconclusive(
            "The model loses to a naive guess by its level, and the blank outcomes could explain that level."
        )
    return seen


def blanks_explain_lack_of_skill(report: Report) -> bool:
    """Whether a regression's predictions follow the outcomes, at a level that blank outcomes could explain.

    The guess takes its level from the known outcomes, so blanks that shift them do it no harm.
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
    if lead.value > 0 and (lead.lower > 0 or _ranks_and_is_calibrated(report)):
        return None
    hint = (
        quantile_hint(report) if report.model["task"] == "regression" and mean_error_is_large(report) else ""
    )
    if lead.value <= 0:
        return Observation(
            "serious", f"The model does no better than a guess that ignores every input ({figures}).{hint}"
        )
    return Observation(
        "caution",
        f"The model’s lead over a guess that ignores every input could be chance ({figures}).{hint}",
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
    "The challenger does better",
    advice="Weigh replacing the model, or record why it is kept.",
)
def challenger_better(report: Report) -> Observation | None:
    """The challenger leads by at least 1%, and the whole interval of the difference favours it."""
    if not any(name.startswith("performance.challenger.") for name in report.metrics):
        raise NotApplicable("No challenger was scored.")
    own, lead, figures = _against(report, "challenger")
    if lead.upper < 0 and -lead.value >= 0.01 * own.value:
        return Observation(
            "caution", f"The model trails its challenger on the same rows, beyond chance ({figures})."
        )
    if -lead.lower > 0.2 * own.value:
        raise Inconclusive(f"These rows cannot tell the model from its challenger ({figures}).")
    return None


@performance_check(
    "near_perfect",
    "Suspiciously good",
    advice="Audit rows that the model was not fitted on, with only what is known before the outcome.",
)
def near_perfect(report: Report) -> Observation | None:
    """R² or ROC AUC is surely above 0.995, which real outcomes seldom allow."""
    name = "r2" if report.model["task"] == "regression" else main_metric(report)
    score = measured(report, f"performance.{name}")
    if score.lower > 0.995:
        return Observation(
            "caution",
            f"{METRICS[name].label} is {fixed(score.value, 4)}, so check that no input gives the target away "
            "and that the model was not fitted on these rows.",
        )
    if score.value > 0.995:
        raise Inconclusive(
            f"{METRICS[name].label} is {fixed(score.value, 4)}, but on too few rows to be sure."
        )
    return None


@performance_check(
    "overfit",
    "The model has learnt its training rows by heart",
    advice="Judge the model by the audited rows, and trust no figure from its training rows.",
)
def overfit(report: Report) -> Observation | None:
    """The model does far better on the reference, beyond chance. Its R² or ROC AUC is at least 0.1 higher
    there and at most a quarter as far from perfect, or 0.2 higher and half as far; or the Gini of a model of
    counts is 0.2 higher. A lead of 0.1 is enough where `shrinkage` is surely under 0.75, and one of 0.03
    where the squared error here is five times as large. For a quantile, D² stands in for R². The part of the
    fall that is due to a moved level, to decay over time, or to a segment in which the model does worse than
    a guess, does not count."""
    if (report.config["methods"].get("backtest") or {}).get("development") == "held_out":
        raise NotApplicable("The config says that the model was not fitted on the reference.")
    names = [name for name in OVERFIT_SCORES if has(report, f"over_reference.{name}")]
    names = [name for name in ("roc_auc", "d2_pinball") if name in names] or names
    if not names:
        raise NotApplicable("There is no reference with outcomes and predictions to compare with.")
    undecided = False
    for name in names:
        own, before, lead = (
            measured(report, f"performance.{prefix}{name}")
            for prefix in ("", "reference.", "over_reference.")
        )
        # With little explained on the reference, nothing was learnt by heart, however bad R² is here.
        of_errors = name in ("r2", "d2_pinball")
        if of_errors and before.value < (0.5 if predicts_counts(report) else OVERFIT_SCORES[name]):
            continue
        # Neither a level that has moved nor a fault in some of the rows is a sign of rows learnt by heart.
        local = share_in_some_rows(report, name, own.value)
        lean = max(_share_due_to_level(report) if of_errors else 0.0, local) * (1 - own.value)
        times = 2 if -lead.value - lean >= 2 * OVERFIT_SCORES[name] else 4
        nearer = name == "lorenz_gini" or 1 - before.value <= (1 - own.value - lean) / times
        # A third more than the 95% margin makes it one of 99%.
        sure = lead.value + 4 / 3 * (lead.upper - lead.value) < 0
        fall = (-lead.value - lean) / OVERFIT_SCORES[name]
        # Rows whose outcomes follow nothing also make the predictions look too bold.
        is_far = fall >= 1 and (nearer or (not local and _is_too_bold(report)))
        if sure and (is_far or (fall >= 0.3 and _fits_closely(report, local))):
            return Observation(
                "caution",
                f"{METRICS[name].label} is {fixed(before.value, 3)} on the reference but "
                f"{fixed(own.value, 3)} here. Unless the data has changed, much of what the model learnt "
                "holds for those rows alone.",
            )
        undecided |= nearer and -lead.lower - local * (1 - own.value) > 3 * OVERFIT_SCORES[name]
    if undecided:
        raise Inconclusive("There are too few rows to show even a large fall from the reference.")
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
    "A class is mostly missed",
    tasks=("binary", "multiclass"),
    advice="If this class matters, choose a threshold or a rule of decision that finds more of it.",
    evidence="performance.classes",
)
def class_missed(report: Report) -> Observation | None:
    """The model surely finds under a quarter of some class's rows. It is not judged for a rare event with no
    threshold, and is a note where nobody chose the rule of decision and the class's probabilities are right
    in level."""
    if lacks_threshold(report):
        raise NotApplicable("The config gives no threshold, so the model has no decisions to judge.")
    classes = [row for row in rows(report, ClassScores) if row["count"]]
    missed = {
        row["output"]: f"{percent(row['recall'].value)} of the {plural(row['count'], 'row')} of "
        + quoted(report.class_name(row["output"]))
        for row in classes
        if (row["recall"].upper or 0) < 0.25
    }
    if not missed:
        if any(row["recall"].value == 0 for row in classes):
            raise Inconclusive("A class of which no row is found has too few rows to judge by.")
        return None
    fair = {row["output"] for row in rows(report, Level, optional=True) if not _is_understated(row)}
    harmless = report.model["threshold"] is None and fair >= set(missed)
    subjects = {name: f"The model finds {text}." for name, text in missed.items()}
    message = f"The model finds {listing(missed.values(), most=3)}."
    return Observation("note" if harmless else "caution", message, subjects)


def _is_understated(row: Level) -> bool:
    return row["beyond_chance"] and (row["ratio"].lower or 0) >= 1.1


@performance_check(
    "no_threshold",
    "No threshold was chosen for a rare event",
    tasks=("binary",),
    advice="Set model.threshold to the cut-off in use.",
)
def no_threshold(report: Report) -> Observation | None:
    """One of two classes has under 20% of the rows, and the config gives no `model.threshold`. Counts of
    decisions are then at a probability of 0.5, and no headline or finding of performance rests on them."""
    if not all(row["count"] for row in rows(report, ClassScores)):
        raise NotApplicable("Every scored row is of one class.")
    if (rare := rare_class(report)) is None or not lacks_threshold(report) or "median_cut" in report.model:
        return None
    return Observation(
        "note",
        f"Only {percent(rare['share'], 1)} of rows are {quoted(report.class_name(rare['output']))}, so the "
        "model is judged by its ranking and its level. Counts of decisions use 0.5, and say little.",
    )


@performance_check(
    "recorded_differs",
    "The recorded predictions are not the model’s",
    tasks=("regression", "binary"),
    advice="Find out whether production runs another version of the model, or gives it other inputs.",
    evidence="performance.reconciliation",
)
def recorded_differs(report: Report) -> Observation | None:
    """In some row, `model.column` differs from the model's own prediction by more than its rounding. It is
    serious where over 1% of the rows differ, by over 1% of the mean prediction on average."""
    widest = measured(report, "performance.recorded_gap", "It needs both a model and values in model.column.")
    (found,) = rows(report, Reconciliation)
    if not found["differing"]:
        if 2 * found["count"] < (audited := measured(report, "data.rows").value):
            raise Inconclusive(
                f"Only {count(found['count'])} of {plural(audited, 'row')} have a recorded value."
            )
        return None
    share = found["differing"] / found["count"]
    return Observation(
        "serious" if share > 0.01 and found["mean_gap"] > 0.01 * found["mean_prediction"] else "caution",
        f"In {count(found['differing'])} of {plural(found['count'], 'row')} ({percent(share, 1)}), "
        f"{report.label(report.config['model']['column'])} differs from the model’s prediction, by up to "
        f"{number(widest.value)}.",
    )
