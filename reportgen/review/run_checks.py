"""Findings about the run: how the model and the challenger were loaded and called, and what crashed."""

from collections.abc import Iterable
from typing import Any

from reportgen.contract.check import Observation, check
from reportgen.contract.registry import registry_of
from reportgen.contract.statistics import record_statistic
from reportgen.errors import NotApplicable
from reportgen.results import Report, Severity
from reportgen.wording import listing, percent

Description = dict[str, Any]

# The share of the trial rows up to which a classifier's own decisions may differ from its outputs.
DECISIONS_DIFFER = 0.005


def _described(report: Report) -> dict[str, Description]:
    """What the run stored of the model and of any challenger, by the name of the config's section."""
    challenger = report.model.get("challenger")
    return {"model": report.model} | ({"challenger": challenger} if challenger else {})


def _models(report: Report) -> dict[str, Description]:
    """Those that are more than a column of recorded predictions."""
    if models := {key: model for key, model in _described(report).items() if not model.get("recorded")}:
        return models
    raise NotApplicable("The audit uses recorded predictions, so there is no model to examine.")


def _having(models: dict[str, Description], fact: str) -> dict[str, Any]:
    """The value of a fact, for each model whose description states it and does not deny it."""
    stated = {key: model.get(fact) for key, model in models.items()}
    return {key: value for key, value in stated.items() if value is not None and value is not False}


def _observed(severity: Severity, sentences: Iterable[str]) -> Observation | None:
    """A finding made of these sentences, one for each model concerned. None if there are none."""
    message = " ".join(sentences)
    return Observation(severity, message) if message else None


@check(
    "method_crashed",
    "Part of the audit crashed",
    section="limits",
    advice="Fix the error shown in the run's log, and run the audit again.",
)
def method_crashed(report: Report) -> Observation | None:
    """A method stopped with an error, so its evidence is missing. The other methods are unaffected."""
    if not report.crashed:
        return None
    titles = listing(map(registry_of(report).title, report.crashed), most=len(report.crashed))
    return Observation("serious", f"{titles} stopped with an error, so this audit is incomplete.")


@check(
    "predictions_not_repeatable",
    "Predictions are not reproducible",
    advice="Fix the model's random seed, and make each prediction independent of the rest of its batch.",
)
def predictions_not_repeatable(report: Report) -> Observation | None:
    """The trial rows got different predictions when they were scored again in different batches. The model
    is random, or depends on the other rows in a batch. Every explanation assumes that neither is so."""
    varying = [key for key, model in _models(report).items() if not model.get("repeatable", True)]
    sentences = (
        f"The {key} gave different predictions when the same {report.unit.many} were scored again in "
        "different batches. Its results in this report include that variation."
        for key in varying
    )
    return _observed("serious" if "model" in varying else "caution", sentences)


@check(
    "library_version_differs",
    "The model was saved with different library versions",
    advice="Fit or save the model again with the installed versions; or, if reportgen supports the versions "
    "that saved it, install those.",
)
def library_version_differs(report: Report) -> Observation | None:
    """The model ran under another version of a library than the one that saved it, and may predict
    differently than it does in production. Only a file that records the version can show this."""
    models = _models(report)
    if not any(
        library["saved"] for model in models.values() for library in model.get("libraries", {}).values()
    ):
        raise NotApplicable("The model does not record the library versions that saved it.")
    sentences = []
    for key, model in models.items():
        changes = ", and with ".join(
            f"{name} {library['saved']} but ran with {library['running']}"
            for name, library in model.get("libraries", {}).items()
            if library["saved"] not in (None, library["running"])
        )
        if changes:
            sentences.append(f"The {key} was saved with {changes}, so its predictions here may differ.")
    return _observed("caution", sentences)


@check(
    "column_order_assumed",
    "The order of the features is assumed",
    advice="List the features in data.features, in the order used in training.",
)
def column_order_assumed(report: Report) -> Observation | None:
    """The model was fitted without column names, and `data.features` does not state their order, so it was
    given the data's columns in the order in which they came."""
    unnamed = _having(_models(report), "takes_columns_by_position")
    sentence = (
        "The {} does not record its feature names, so it was given the columns in the order of the data. "
        "If it was trained on a different order, all of its results are wrong."
    )
    return None if report.config["data"]["features"] else _observed("caution", map(sentence.format, unnamed))


@check(
    "offset_left_out",
    "The model's offset or exposure is omitted",
    advice="Name the exposure in data.exposure, and any other offset in model.offset. If there is no other "
    "offset, set model.offset to none.",
)
def offset_left_out(report: Report) -> Observation | None:
    """A statsmodels or LightGBM model shows that it was fitted with an offset, and neither `model.offset` nor
    `data.exposure` supplies it. That is serious where an exposure is named, and the offset is something else.
    Where a model keeps no record of its offset, the check applies only if `model.offset` is set."""
    models = _models(report)
    omitting = _having(models, "omits_offset")
    if not omitting and (unknown := _having(models, "offset_unknown")):
        raise NotApplicable(
            " ".join(
                f"The {key} does not record its offset, if it has one, and {key}.offset is not set."
                for key in unknown
            )
        )
    keys = {f"{key}.offset" for key in omitting}
    is_serious = "model" in omitting and report.config["data"].get("exposure")
    sentences = (assumption.basis for assumption in report.assumptions if assumption.key in keys)
    return _observed("serious" if is_serious else "caution", sentences)


@check(
    "random_effects_left_out",
    "The model's random effects are omitted",
    tasks=("regression", "binary"),
    advice="If production adds the random effects, audit a function that adds them too (model.callable).",
)
def random_effects_left_out(report: Report) -> Observation | None:
    """A statsmodels mixed model predicts from its fixed effects alone, as it would for a new group."""
    sentences = (
        f"The {key} is a mixed-effects model. The audit uses its fixed effects alone, as if every "
        f"{report.unit.one} were from a new group."
        for key in _having(_models(report), "omits_random_effects")
    )
    return _observed("caution", sentences)


@check(
    "rounds_left_out",
    "Some boosting rounds are not used",
    advice="Set model.rounds (or challenger.rounds) to best or all, to match production.",
)
def rounds_left_out(report: Report) -> Observation | None:
    """An XGBoost model has boosting rounds after the best iteration of early stopping, and the config does
    not say whether to use them. The audit omits them, as the scikit-learn wrapper does; `Booster.predict`
    uses them. It is a caution where a native booster loses most of its rounds, as after further training."""
    stopped = _having(_models(report), "rounds")
    doubtful = any(
        not rounds["stops_by_itself"] and rounds["held"] > 2 * rounds["used"] for rounds in stopped.values()
    )
    sentences = (
        f"The {key} is audited with {rounds['used']:,} of its {rounds['held']:,} boosting rounds, up to the "
        "best iteration of early stopping. XGBoost's Booster.predict would use them all."
        for key, rounds in stopped.items()
    )
    return _observed("caution" if doubtful else "note", sentences)


@check(
    "base_margin_assumed",
    "The model's treatment of exposure is assumed",
    tasks=("regression",),
    advice="Set model.base_margin (or challenger.base_margin) to true or false.",
)
def base_margin_assumed(report: Report) -> Observation | None:
    """Neither an XGBoost model's file nor the config says whether the exposure was its `base_margin`, so the
    audit uses the interpretation that fits the outcomes. It is a caution where the other remains possible."""
    keys = {f"{key}.base_margin" for key in _models(report)}
    assumed = [each for each in report.assumptions if each.key in keys and each.source == "open"]
    severity: Severity = "caution" if any(each.in_doubt for each in assumed) else "note"
    return _observed(severity, (each.basis for each in assumed))


@check(
    "own_decisions_differ",
    "Predicted classes disagree with the model's scores",
    tasks=("binary", "multiclass"),
    advice="Find out whether production uses the predicted class or the score, and state the decision "
    "threshold in the config.",
)
def own_decisions_differ(report: Report) -> Observation | None:
    """For over 0.5% of the trial rows, the classifier's `predict` returns a class that its probabilities or
    scores do not imply, as can happen with a support-vector machine. The audit's decisions use the scores."""
    if not (shares := _having(_models(report), "own_choice_differs")):
        raise NotApplicable("The model returns no class of its own, or a decision threshold is set.")
    record_statistic("Disagreement rate", max(shares.values()), above=DECISIONS_DIFFER, kind="percent")
    sentences = (
        f"For {percent(share)} of the {report.unit.many} tested, the {key} returns a class that its scores "
        "do not imply. Accuracy and the other decision metrics in this report are based on the scores."
        for key, share in shares.items()
        if share > DECISIONS_DIFFER
    )
    return _observed("caution", sentences)


@check(
    "labels_only",
    "The model returns only class labels",
    tasks=("binary", "multiclass"),
    advice="To measure discrimination and calibration, audit the probabilities behind the decisions.",
)
def labels_only(report: Report) -> Observation | None:
    """A classifier returns a class, and no probability or score. Only its decisions can be evaluated."""
    sentences = (
        f"The {key} returns a class and no score, so its discrimination and calibration cannot be measured."
        for key, returns in _having(_described(report), "returns").items()
        if returns == "labels"
    )
    return _observed("note", sentences)


@check(
    "score_cut_assumed",
    "The decision threshold of the recorded scores is assumed",
    tasks=("binary",),
    advice="Set model.threshold (or challenger.threshold) to the cut-off in use.",
)
def score_cut_assumed(report: Report) -> Observation | None:
    """Recorded scores are on a scale of points, and the config gives no threshold, so decisions were made at
    the median score. The measures of discrimination do not depend on it."""
    sentences = (
        f"The config gives no decision threshold for the {key}'s scores. Accuracy, selection rates and the "
        f"other decision metrics use the median score, {cut:g}, as the threshold."
        for key, cut in _having(_described(report), "median_cut").items()
    )
    return _observed("caution", sentences)
