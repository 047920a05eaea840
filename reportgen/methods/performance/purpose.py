"""What a stored run's model is judged by, which depends on its kind."""

from functools import partial

from reportgen.methods.performance import DEVIANCES
from reportgen.methods.performance.tables import ClassScores, Level
from reportgen.plugin import Report, check, rows
from reportgen.plugin.wording import percent
from reportgen.stats.tolerances import RARE_SHARE

performance_check = partial(check, section="performance", needs=("performance",))


def has(report: Report, name: str) -> bool:
    """Whether the run measured `performance.NAME`."""
    metric = report.metrics.get(f"performance.{name}")
    return metric is not None and metric.value is not None


def main_metric(report: Report, rival: str = "baseline") -> str:
    """The one figure by which the model is set against a rival."""
    if report.model["task"] == "regression":
        names = ["pinball_loss", *DEVIANCES, "rmse"]
        return next((name for name in names if has(report, f"over_{rival}.{name}")), "rmse")
    ranked = f"over_{rival}.roc_auc" in report.results["performance"].metrics
    return "roc_auc" if ranked else "balanced_accuracy"


def predicts_counts(report: Report) -> bool:
    """Whether the model is of counts or amounts, and so is judged by deviance."""
    return any(name in report.results["performance"].metrics for name in DEVIANCES)


def quantile_hint(report: Report) -> str:
    """A sentence to follow a finding of bias, where nothing shows that the model predicts the mean."""
    covered = report.results["performance"].options.get("share_covered")
    known = any(fact.key == "model.quantile" and fact.source != "open" for fact in report.assumptions)
    if covered is None or known or report.config["model"]["quantile"] is not None:
        return ""
    return (
        f" If the model predicts a quantile, set model.quantile: {percent(covered)} of the outcomes are "
        "at or below their prediction."
    )


def level_hints(report: Report) -> str:
    """Sentences to follow a finding of a wrong level, on the settings that could have caused it."""
    model, exposure = report.model, report.config["data"]["exposure"]
    if report.results["performance"].options.get("outcomes_ignore_exposure"):
        return (
            f" The outcomes do not grow with {report.label(exposure)} as expected. Check that data.target is "
            "a count or an amount and not a rate, and that model.returns is right."
        )
    for each in report.assumptions:
        if exposure and each.key == "model.returns" and each.source == "open":
            taken = f" The predictions are taken as {each.value}; if they are not, set model.returns."
            return taken + quantile_hint(report)
    if not exposure and model["link"] == "log" and model.get("offset_unknown"):
        return (
            " If the model was fitted with an exposure, an offset or a base margin, that may be the cause: "
            "name it in data.exposure or model.offset."
        )
    return quantile_hint(report)


def rare_class(report: Report) -> ClassScores | None:
    """The smaller of two classes, if it is rare."""
    classes = rows(report, ClassScores, optional=True) if report.model["task"] == "binary" else []
    return next((row for row in classes if row["share"] < RARE_SHARE), None)


def lacks_threshold(report: Report) -> bool:
    """Whether decisions were counted at a cut-off that nobody chose, and that suits no use of the model."""
    if "median_cut" in report.model:
        return True
    unchosen = report.model["threshold"] is None and has(report, "brier")
    return unchosen and rare_class(report) is not None


def rare_negative_level(report: Report) -> Level | None:
    """The A/E ratio of the class that is not the positive one, if it is rare. It says more."""
    if (rare := rare_class(report)) is None or rare["output"] in report.model["outputs"]:
        return None
    levels = [row for row in rows(report, Level, optional=True) if row["ratio"].value is not None]
    return next((row for row in levels if row["output"] == rare["output"]), None)


def as_on_page_one(report: Report, level: Level) -> Level:
    """Of two classes, the level of the one that page one shows, which mirrors the other's. Else `level`."""
    if report.model["task"] != "binary":
        return level
    positive = next(row for row in rows(report, Level) if row["output"] == report.model["outputs"][0])
    return rare_negative_level(report) or positive
