"""The coefficients of a linear model, and the bins and points of a scorecard."""

from reportgen.methods.coefficients import scorecard
from reportgen.plugin import Method, MethodOptions, MetricInfo, PolicyInfo, View


class Options(MethodOptions):
    """The coefficients of a model that is linear on its link scale, with their errors and any bins."""

    points: scorecard.Points | None = None
    """The scale of the points, for a logit model that has none of its own. Where all its inputs are binned,
    the default is a score of 600 at odds of 50, with 20 points to double the odds."""


METRICS = {
    "term_count": MetricInfo("Number of terms", "The terms of the linear predictor, without the intercept."),
    "p_value.FEATURE": MetricInfo(
        "p-value of {}",
        "Of the Wald test that all this feature's terms are 0. It needs valid standard errors.",
        bounds=(0, 1),
    ),
    "max_p_value": MetricInfo(
        "Largest p-value of a feature", "The largest `p_value.FEATURE`.", bounds=(0, 1)
    ),
    "vif.FEATURE": MetricInfo(
        "VIF of {}",
        "The largest variance inflation factor of this feature's terms. An exactly collinear one has none.",
        "lower",
        (1, float("inf")),
    ),
    "max_vif": MetricInfo("Largest VIF", "The largest `vif.FEATURE`.", "lower", (1, float("inf"))),
    "rebuild_difference": MetricInfo(
        "Largest difference of the rebuilt predictions",
        "The largest difference between the model's predictions and those rebuilt from the stored terms.",
    ),
    **scorecard.METRICS,
}

METHOD = Method(
    "coefficients",
    "Coefficients",
    f"{__name__}.compute:compute",
    Options,
    METRICS,
    needs=("diagnosis",),
    compared=False,
    after="benchmark",
    policy=PolicyInfo(
        could_run=lambda report: bool(report.model.get("has_coefficients")),
        # Only points of the model's own can disagree with its predictions.
        could_be_serious=lambda report: "optbinning" in report.model.get("libraries", ()),
    ),
    specialised=True,
)
VIEW = View(
    "coefficients",
    f"{__name__}.view:build",
    after="benchmark",
    clause_evidence={"coefficients": ("the model’s coefficients", None)},
)
