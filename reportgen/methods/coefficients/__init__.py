"""The coefficients of a linear model, and the bins and points of a scorecard."""

from reportgen.plugin import Method, MethodOptions, MetricInfo, PolicyInfo, View


class Options(MethodOptions):
    """The coefficients of a model that is linear on its link scale, with their errors and any bins."""


METRICS = {
    "rebuild_difference": MetricInfo(
        "Largest difference of the rebuilt predictions",
        "The largest difference between the model's predictions and those rebuilt from the stored terms.",
    ),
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
    policy=PolicyInfo(could_run=lambda report: False),
)
VIEW = View("coefficients", f"{__name__}.view:build", after="benchmark")
