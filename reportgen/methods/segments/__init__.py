"""Performance by segment."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field, PositiveInt

from reportgen.plugin import KeyPath, Method, MethodOptions, MetricInfo, Name, PolicyInfo, Rows, View

LOSS_LABELS = {
    "mae": "mean absolute error",
    "pinball_loss": "pinball loss",
    "brier": "Brier score",
    "error_rate": "error rate",
}


class Options(MethodOptions):
    """Performance by segment, and a search for weak and biased segments."""

    columns: list[Name] = Field([], max_length=20)
    """The columns to break performance down by. They need not be features."""
    bands: dict[Name, Annotated[list[float], Field(min_length=1, max_length=49)]] = Field({})
    """Where to cut a numeric column, as in `age: [25, 60]`. Default: near its quartiles."""
    features: list[Name] | None = None
    """The features in which to search for weak segments, besides `columns`. Default: all."""
    weakest: int = Field(5, ge=0, le=20)
    """How many weak segments, and how many biased segments, to search for."""
    min_rows: PositiveInt = 30
    """A named segment with fewer rows is marked as small, and the search considers none so small."""
    rows: Rows = 100_000
    """The rows for the search, drawn at random: half to find segments in, and half to measure them on."""

    def named_columns(self) -> Iterator[tuple[KeyPath, str]]:
        for index, name in enumerate(self.columns):
            yield ("columns", index), name


METRICS = {
    "weakest_ratio": MetricInfo(
        "Error ratio of the weakest segment",
        "The highest ratio of a segment's loss to the overall loss, among the segments that the search "
        "found. It is measured on held-out rows.",
        "lower",
    ),
    "worst_roc_auc.COLUMN": MetricInfo(
        "Lowest ROC AUC by {}", "The lowest ROC AUC of any segment.", "higher"
    ),
    "worst_accuracy.COLUMN": MetricInfo(
        "Lowest accuracy by {}", "The lowest accuracy of any segment.", "higher"
    ),
    "worst_brier.COLUMN": MetricInfo(
        "Highest Brier score by {}", "The highest Brier score of any segment.", "lower"
    ),
    "worst_mae.COLUMN": MetricInfo(
        "Highest mean absolute error by {}", "The highest MAE of any segment.", "lower"
    ),
    "worst_pinball_loss.COLUMN": MetricInfo(
        "Highest pinball loss by {}", "For a quantile model: the highest loss of any segment.", "lower"
    ),
    "worst_rmse.COLUMN": MetricInfo(
        "Highest root mean squared error by {}", "The highest RMSE of any segment.", "lower"
    ),
}
METRICS |= MetricInfo.bounded(METRICS, "worst_roc_auc", "worst_accuracy")

METHOD = Method(
    "segments",
    "Performance by segment",
    f"{__name__}.compute:compute",
    Options,
    METRICS,
    needs_model=False,
    problems=f"{__name__}.compute:problems",
    compared=False,
    after="decisions",
    gaps=f"{__name__}.gaps:gaps",
    policy=PolicyInfo(subject=f"{__name__}.policy:subject"),
)
VIEW = View(
    "segments",
    f"{__name__}.view:build",
    after="decisions",
    clause_evidence={"segments": ("performance by segment", None)},
)
