"""Permutation importance."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from reportgen.plugin import (
    KeyPath,
    Method,
    MethodOptions,
    MetricInfo,
    Name,
    NumberFormat,
    PolicyInfo,
    Rows,
    Tracking,
    Trend,
    View,
)

LossName = Literal[
    "mse",
    "rmse",
    "mae",
    "log_loss",
    "brier",
    "error_rate",
    "one_minus_auc",
    "poisson_deviance",
    "pinball_loss",
]
LOSS_LABELS: dict[str, str] = {
    "mse": "mean squared error",
    "rmse": "root mean squared error",
    "mae": "mean absolute error",
    "log_loss": "log loss",
    "brier": "Brier score",
    "error_rate": "error rate",
    "one_minus_auc": "ranking error (1 − AUC)",
    "poisson_deviance": "Poisson deviance",
    "pinball_loss": "pinball loss",
}


class Options(MethodOptions):
    """Permutation importance: how much the model's loss grows when a feature's values are shuffled."""

    features: list[Name] | None = None
    """The features to shuffle. Default: all."""
    groups: dict[Name, Annotated[list[Name], Field(min_length=1)]] = {}
    """Named sets of features that are also shuffled together."""
    loss: LossName | None = None
    """How the error is measured. Default: `mse` for a regression, `log_loss` for probabilities,
    `one_minus_auc` for scores, `poisson_deviance` with `data.exposure`, `pinball_loss` for a quantile."""
    repeats: int = Field(10, ge=1, le=1_000)
    """The number of shuffles to average over."""
    rows: Rows = 10_000
    """The rows to use, drawn at random from those with a target."""
    conditional: bool = True
    """Whether to add conditional importance, which shuffles among rows similar in the other features."""
    leaf_rows: PositiveInt | None = None
    """The fewest rows in a group of similar rows. Default: 30, or as few as 5 for small data."""

    def named_features(self) -> Iterator[tuple[KeyPath, str]]:
        yield from super().named_features()
        for group, members in self.groups.items():
            for index, name in enumerate(members):
                yield ("groups", group, index), name

    def subjects(self, outputs: Sequence[str]) -> dict[str, list[str]]:
        return {"FEATURE": list(self.groups)}


METRICS = {
    "loss": MetricInfo("Loss before shuffling", "The model's loss on the {rows} used.", "lower"),
    "ratio.FEATURE": MetricInfo(
        "Importance ratio of {}", "The loss after shuffling, divided by the loss before."
    ),
    "difference.FEATURE": MetricInfo(
        "Permutation importance of {}", "The loss after shuffling, minus the loss before."
    ),
    "conditional_difference.FEATURE": MetricInfo(
        "Conditional importance of {}",
        "The loss added by shuffling among {rows} that are similar in the other features.",
    ),
    "share.FEATURE": MetricInfo(
        "Share of importance of {}",
        "The feature's share of the total permutation importance of the single features.",
    ),
}
METRICS |= MetricInfo.bounded(METRICS, "share")

METHOD = Method(
    "importance",
    "Permutation importance",
    f"{__name__}.compute:compute",
    Options,
    METRICS,
    problems=f"{__name__}.compute:problems",
    compared=False,
    after="regions",
    policy=PolicyInfo(trial=f"{__name__}.policy:trial", shares=f"{__name__}.policy:shares"),
    tracking=Tracking(
        trend=Trend(
            "Share of importance", "share.", "Share", NumberFormat("percent", 0), heading="Leading feature"
        )
    ),
)
VIEW = View(
    "importance",
    f"{__name__}.view:build",
    after="coefficients",
    drivers=f"{__name__}.view:drivers",
    clause_evidence={"importance": ("permutation feature importance", None)},
)
