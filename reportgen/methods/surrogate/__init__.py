"""Global surrogates."""

import math

from pydantic import Field

from reportgen.plugin import Method, MethodOptions, MetricInfo, Name, Rows, View

MAX_SURROGATE_DEPTH = 8

# Below this R² against the model, the report says not to rely on a surrogate.
FAITHFUL_R2 = 0.7
# From this R², a surrogate has high fidelity.
CLOSE_R2 = 0.9


class Options(MethodOptions):
    """Global surrogates: a decision tree, a linear and an additive model, fitted to the predictions."""

    features: list[Name] | None = None
    """The features that the surrogates may use. Default: all."""
    max_depth: int = Field(3, ge=1, le=MAX_SURROGATE_DEPTH)
    """The greatest depth of the tree. The diagram shows three levels, and a table has the rest."""
    holdout: float = Field(0.3, ge=0, le=0.9)
    """The share of rows kept out of the fit, to measure fidelity on. With 0, fit and measure on all rows."""
    rows: Rows = 20_000
    """The rows to use, drawn at random."""


METRICS = {
    "tree_r2": MetricInfo(
        "Fidelity of the surrogate tree (R²)", "R² against the model's predictions, held out.", "higher"
    ),
    "linear_r2": MetricInfo(
        "Fidelity of the linear surrogate (R²)", "R² against the model's predictions, held out.", "higher"
    ),
    "additive_r2": MetricInfo(
        "Fidelity of the additive surrogate (R²)",
        "R² against the model's predictions, held out, of a curve for each feature and up to five pairs.",
        "higher",
    ),
    "main_effects_r2": MetricInfo(
        "Fidelity of the additive surrogate without pairs (R²)",
        "The variance that it leaves unexplained is due to interactions.",
        "higher",
    ),
    "additive_agreement.CLASS": MetricInfo(
        "Agreement of the additive surrogate on {}",
        "Of the {rows} that the model puts in this class, the share that the additive surrogate does too.",
        "higher",
    ),
    "tree_agreement.CLASS": MetricInfo(
        "Agreement of the surrogate tree on {}",
        "Of the {rows} that the model puts in this class, the share that the tree does too.",
        "higher",
    ),
    "linear_agreement.CLASS": MetricInfo(
        "Agreement of the linear surrogate on {}",
        "Of the {rows} that the model puts in this class, the share that the linear surrogate does too.",
        "higher",
    ),
}
METRICS |= MetricInfo.bounded(METRICS, "tree_agreement", "linear_agreement", "additive_agreement")
METRICS |= MetricInfo.bounded(
    METRICS, "tree_r2", "linear_r2", "additive_r2", "main_effects_r2", lowest=-math.inf
)

METHOD = Method(
    "surrogate",
    "Surrogate models",
    f"{__name__}.compute:compute",
    Options,
    METRICS,
    after="interaction",
)
VIEW = View(
    "surrogate",
    f"{__name__}.view:build",
    after="surfaces",
    clause_evidence={"surrogate": ("surrogate models", None)},
)
