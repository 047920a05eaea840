"""The finding that predictions rank the rows backwards."""

from reportgen.plugin import Observation, Report, check, measured
from reportgen.plugin.wording import number


@check(
    "score_reversed",
    "The predictions point the wrong way",
    needs=("performance",),
    after="labels_only",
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
