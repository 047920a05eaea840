"""Performance by segment."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field, PositiveInt

from reportgen.plugin import KeyPath, Method, MethodOptions, MetricInfo, Name, Rows, View

LOSS_LABELS = {
    "mae": "mean absolute error",
    "pinball_loss": "pinball loss",
    "brier": "error (Brier score)",
    "error_rate": "error rate",
}


class Options(MethodOptions):
    """Where the model does worst."""

    columns: list[Name] = Field([], max_length=20)
    """The columns to break performance down by. They need not be model inputs."""
    bands: dict[Name, Annotated[list[float], Field(min_length=1, max_length=49)]] = Field({})
    """Where to cut a numeric column, as in `age: [25, 60]`. Default: near its quartiles."""
    features: list[Name] | None = None
    """The features in which to search for weak segments, besides `columns`. Default: all."""
    weakest: int = Field(5, ge=0, le=20)
    """The most weak segments, and the most biased ones, to search for."""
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
        "The largest loss, over that of all rows, in a segment that the search found; on rows it did not "
        "see.",
        "lower",
    ),
    "worst_roc_auc.COLUMN": MetricInfo(
        "Lowest ROC AUC by {}", "The lowest ROC AUC of any segment.", "higher"
    ),
    "worst_accuracy.COLUMN": MetricInfo(
        "Lowest accuracy by {}", "The lowest accuracy of any segment.", "higher"
    ),
    "worst_brier.COLUMN": MetricInfo("Highest Brier score by {}", "The highest of any segment.", "lower"),
    "worst_mae.COLUMN": MetricInfo(
        "Highest mean absolute error by {}", "The highest of any segment.", "lower"
    ),
    "worst_pinball_loss.COLUMN": MetricInfo(
        "Highest pinball loss by {}", "For a model of a quantile: the highest of any segment.", "lower"
    ),
    "worst_rmse.COLUMN": MetricInfo(
        "Highest root mean squared error by {}", "The highest of any segment.", "lower"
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
    after="backtest",
    gaps=f"{__name__}.gaps:gaps",
)
VIEW = View(
    "segments",
    f"{__name__}.view:build",
    after="backtest",
    clause_evidence={"segments": ("performance by segment", None)},
)
