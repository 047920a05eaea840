"""Findings about the run itself: how the model was loaded and answered, and what crashed."""

from reportgen import catalogue
from reportgen.results import Report
from reportgen.review.check import Observation, check
from reportgen.wording import listing, percent


@check("method_crashed", "Part of the audit crashed", section="limits")
def method_crashed(report: Report) -> Observation | None:
    """A method stopped with an error, so its evidence is missing. The other methods are unaffected."""
    if not report.crashed:
        return None
    titles = listing((catalogue.EVIDENCE[name].TITLE for name in report.crashed), most=len(report.crashed))
    return Observation("serious", f"{titles} stopped with an error, so this audit is incomplete.")


@check("predictions_not_repeatable", "The model's answers do not repeat", section="model")
def predictions_not_repeatable(report: Report) -> Observation | None:
    """The trial rows got other predictions when they were asked for again in other batches. The model is
    random, or looks at other rows in the batch; every explanation assumes that it does neither."""
    if report.model.get("repeatable", True):
        return None
    return Observation(
        "serious",
        "The same rows got different predictions when asked for again in other batches, so the explanations "
        "mix the model's behaviour with that variation.",
    )


@check("library_version_differs", "The model was saved with other library versions", section="model")
def library_version_differs(report: Report) -> Observation | None:
    """The model ran under another version of a library than the one that saved it, and may predict
    differently than it does in production. Only a file that records the version can show this."""
    changed = [
        f"{name} {of['saved']} but ran with {of['running']}"
        for name, of in report.model.get("libraries", {}).items()
        if of["saved"] not in (None, of["running"])
    ]
    if not changed:
        return None
    return Observation(
        "caution",
        f"The model was saved with {', and with '.join(changed)}, so its predictions here may differ.",
    )


@check("column_order_assumed", "The order of the model's inputs is assumed", section="model")
def column_order_assumed(report: Report) -> Observation | None:
    """The model was fitted without column names, and `data.features` does not state their order, so it was
    given the data's columns in the order in which they came."""
    if not report.model.get("takes_columns_by_position") or report.config["data"]["features"]:
        return None
    return Observation(
        "caution",
        "The model does not name its inputs, so the data's columns were taken in the order in which they "
        "came; every figure is wrong if it was fitted on another order.",
    )


@check("offset_left_out", "The model's offset or exposure is left out", section="model")
def offset_left_out(report: Report) -> Observation | None:
    """A statsmodels model was fitted with an offset or an exposure, whose column it does not record. It is
    audited at an offset of 0 and an exposure of 1; a `model.callable` can supply the real ones."""
    if not report.model.get("omits_offset"):
        return None
    return Observation(
        "caution",
        "The model was fitted with an offset or an exposure and predicts here without it, so its performance "
        "figures hold only if the target is also per unit of exposure.",
    )


@check("own_decisions_differ", "The model does not decide by its own outputs", section="model")
def own_decisions_differ(report: Report) -> Observation | None:
    """For over 0.5% of the trial rows, the classifier's `predict` names another class than its probabilities
    or scores imply, as a support-vector machine's may. The audit decides from the outputs."""
    share = report.model.get("own_choice_differs") or 0
    if share <= 0.005:
        return None
    return Observation(
        "caution",
        f"For {percent(share)} of the rows tried, the model itself chooses another class than its outputs "
        "imply; accuracy and the other counts of decisions in this report follow the outputs.",
    )
