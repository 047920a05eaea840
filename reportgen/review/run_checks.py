"""Findings about the run: how the model and the challenger were loaded and answered, and what crashed."""

from collections.abc import Iterable
from typing import Any

from reportgen.contract.check import Observation, check
from reportgen.contract.registry import registry_of
from reportgen.errors import NotApplicable
from reportgen.results import Report, Severity
from reportgen.wording import listing, percent

Description = dict[str, Any]


def _described(report: Report) -> dict[str, Description]:
    """What the run stored of the model and of any challenger, by the name of the config's section."""
    challenger = report.model.get("challenger")
    return {"model": report.model} | ({"challenger": challenger} if challenger else {})


def _models(report: Report) -> dict[str, Description]:
    """Those that are more than a column of recorded predictions."""
    if models := {key: model for key, model in _described(report).items() if not model.get("recorded")}:
        return models
    raise NotApplicable("The predictions were recorded, so there is no model to look at.")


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
    advice="Mend the cause that the run's log gives, and run the audit again.",
)
def method_crashed(report: Report) -> Observation | None:
    """A method stopped with an error, so its evidence is missing. The other methods are unaffected."""
    if not report.crashed:
        return None
    titles = listing(map(registry_of(report).title, report.crashed), most=len(report.crashed))
    return Observation("serious", f"{titles} stopped with an error, so this audit is incomplete.")


@check(
    "predictions_not_repeatable",
    "The model's answers do not repeat",
    advice="Fix the model's random seed, and make each row's prediction independent of the other rows.",
)
def predictions_not_repeatable(report: Report) -> Observation | None:
    """The trial rows got other predictions when they were asked for again in other batches. The model is
    random, or looks at other rows in the batch; every explanation assumes that it does neither."""
    varying = [key for key, model in _models(report).items() if not model.get("repeatable", True)]
    sentence = (
        "The {} gave the same rows different predictions when asked again in other batches, "
        "so its figures mix its behaviour with that variation."
    )
    return _observed("serious" if "model" in varying else "caution", map(sentence.format, varying))


@check(
    "library_version_differs",
    "The model was saved with other library versions",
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
    "The order of the model's inputs is assumed",
    advice="List the inputs in data.features, in the order of fitting.",
)
def column_order_assumed(report: Report) -> Observation | None:
    """The model was fitted without column names, and `data.features` does not state their order, so it was
    given the data's columns in the order in which they came."""
    unnamed = _having(_models(report), "takes_columns_by_position")
    sentence = (
        "The {} does not name its inputs, so the data's columns were taken in the order in "
        "which they came; its every figure is wrong if it was fitted on another order."
    )
    return None if report.config["data"]["features"] else _observed("caution", map(sentence.format, unnamed))


@check(
    "offset_left_out",
    "The model's offset or exposure is left out",
    advice="Name the exposure in data.exposure, and any other offset in model.offset; or set that to none.",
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
                f"The {key} does not show what offset it has, if any, and {key}.offset is not set."
                for key in unknown
            )
        )
    keys = {f"{key}.offset" for key in omitting}
    is_serious = "model" in omitting and report.config["data"].get("exposure")
    sentences = (assumption.basis for assumption in report.assumptions if assumption.key in keys)
    return _observed("serious" if is_serious else "caution", sentences)


@check(
    "random_effects_left_out",
    "The model's random effects are left out",
    tasks=("regression", "binary"),
    advice="If production adds each group's effect, audit a callable that does so.",
)
def random_effects_left_out(report: Report) -> Observation | None:
    """A statsmodels mixed model predicts from its fixed effects alone, as for a group that it never saw."""
    sentence = (
        "The {} is a mixed model, and predicts here from its fixed effects alone, as if "
        "every row were from a new group."
    )
    return _observed("caution", map(sentence.format, _having(_models(report), "omits_random_effects")))


@check(
    "rounds_left_out",
    "Some of the model's rounds are left out",
    advice="State in the config's rounds which ones production uses: best or all.",
)
def rounds_left_out(report: Report) -> Observation | None:
    """An XGBoost model holds rounds past the best of early stopping, and the config does not say which
    predict. They are left out, as the scikit-learn wrapper does and `Booster.predict` does not. It is a
    caution where a bare booster loses most of its rounds, as when it was trained further."""
    stopped = _having(_models(report), "rounds")
    doubtful = any(
        not rounds["stops_by_itself"] and rounds["held"] > 2 * rounds["used"] for rounds in stopped.values()
    )
    sentences = (
        f"The {key} is audited with {rounds['used']:,} of its {rounds['held']:,} rounds, up to the best of "
        "early stopping; XGBoost's Booster.predict would use them all."
        for key, rounds in stopped.items()
    )
    return _observed("caution" if doubtful else "note", sentences)


@check(
    "base_margin_assumed",
    "How the model takes the exposure is assumed",
    tasks=("regression",),
    advice="Set the config's base_margin to true or false.",
)
def base_margin_assumed(report: Report) -> Observation | None:
    """Neither an XGBoost model's file nor the config says whether the exposure was its `base_margin`, so the
    reading that fits the outcomes was used. It is a caution where the other reading remains possible."""
    keys = {f"{key}.base_margin" for key in _models(report)}
    assumed = [each for each in report.assumptions if each.key in keys and each.source == "open"]
    severity: Severity = "caution" if any(each.in_doubt for each in assumed) else "note"
    return _observed(severity, (each.basis for each in assumed))


@check(
    "own_decisions_differ",
    "The model does not decide by its own outputs",
    tasks=("binary", "multiclass"),
    advice="Find out which of the two production uses, and state its threshold in the config.",
)
def own_decisions_differ(report: Report) -> Observation | None:
    """For over 0.5% of the trial rows, the classifier's `predict` names another class than its probabilities
    or scores imply, as a support-vector machine's may. The audit decides from the outputs."""
    if not (shares := _having(_models(report), "own_choice_differs")):
        raise NotApplicable("The model makes no choice of its own, or a threshold takes its place.")
    sentences = (
        f"For {percent(share)} of the rows tried, the {key} itself chooses another class than its outputs "
        "imply; accuracy and the other counts of decisions in this report follow the outputs."
        for key, share in shares.items()
        if share > 0.005
    )
    return _observed("caution", sentences)


@check(
    "labels_only",
    "The model gives only its decisions",
    tasks=("binary", "multiclass"),
    advice="To have its ranking and calibration measured, audit the probabilities behind the decisions.",
)
def labels_only(report: Report) -> Observation | None:
    """A classifier gives the class that it chooses, and no probability or score. Only its decisions are
    scored."""
    sentences = (
        f"The {key} gives only the class that it chooses, so its ranking and its calibration cannot be "
        "measured."
        for key, returns in _having(_described(report), "returns").items()
        if returns == "labels"
    )
    return _observed("note", sentences)


@check(
    "score_cut_assumed",
    "The cut-off of the recorded scores is assumed",
    tasks=("binary",),
    advice="Set the config's threshold to the cut-off in use.",
)
def score_cut_assumed(report: Report) -> Observation | None:
    """Recorded scores are on a scale of points, and the config gives no threshold, so decisions were made at
    the median score. The measures of ranking do not depend on it."""
    sentences = (
        f"The config gives no cut-off for the {key}'s scores, so accuracy, selection rates and the other "
        f"counts of decisions are for one at their median, {cut:g}."
        for key, cut in _having(_described(report), "median_cut").items()
    )
    return _observed("caution", sentences)
