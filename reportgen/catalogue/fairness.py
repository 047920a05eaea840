"""Fairness."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field, PositiveInt

from reportgen.catalogue.declaration import MethodOptions, MetricInfo, Name, bounded
from reportgen.errors import KeyPath

TITLE = "Fairness"

# Joins two attributes in the name of their intersection, as in `fairness.impact_ratio.sex+race`.
JOIN = "+"
# The customary mark for an impact ratio. It is a rule of thumb, and no legal test.
FOUR_FIFTHS = 0.8
# The Cramér's V from which an input is named as a proxy.
PROXY_STRENGTH = 0.3


class Options(MethodOptions):
    """How groups of people fare."""

    groups: list[Name] = Field([], max_length=10)
    """The attributes to compare by. They need not be model inputs. Without any, the method does not apply."""
    favourable: Name | None = None
    """The class that people want or, in a regression, `high` or `low`. A binary model's default is its
    positive class, with a warning; otherwise there are no selection rates without it."""
    cutoff: float | None = None
    """In a regression, the prediction past which an outcome is favourable. Default: the median."""
    bands: dict[Name, Annotated[list[float], Field(min_length=1, max_length=49)]] = Field({})
    """Where to cut a numeric attribute, as in `age: [25, 60]`. Default: near its quartiles."""
    intersections: bool = True
    """Whether to compare the combined groups of each pair of attributes too."""
    min_rows: PositiveInt = 30
    """A group with fewer rows is marked as small."""
    exclude_small: bool = False
    """Whether to leave small groups out of the ratios and gaps. Their own figures are still shown."""

    def named_columns(self) -> Iterator[tuple[KeyPath, str]]:
        for index, name in enumerate(self.groups):
            yield ("groups", index), name


def _gap(label: str, figure: str) -> MetricInfo:
    return MetricInfo(f"{label} by {{}}", f"The highest group's {figure}, minus the lowest group's.", "lower")


METRICS = {
    "impact_ratio.ATTRIBUTE": MetricInfo(
        "Impact ratio by {}",
        "The lowest group's rate of favourable decisions, over the highest group's. Name an intersection "
        "as `sex+race`.",
        "higher",
    ),
    "selection_gap.ATTRIBUTE": _gap("Gap in selection rate", "rate of favourable decisions"),
    "true_positive_gap.ATTRIBUTE": _gap(
        "Gap in true positive rate", "rate of favourable decisions where the true outcome is favourable"
    ),
    "false_positive_gap.ATTRIBUTE": _gap(
        "Gap in false positive rate", "rate of favourable decisions where the true outcome is not"
    ),
    "equalized_odds_gap.ATTRIBUTE": MetricInfo(
        "Equalised odds gap by {}", "The larger of the true and false positive gaps.", "lower"
    ),
    "precision_gap.ATTRIBUTE": _gap("Gap in precision", "share of favourable decisions that are right"),
    "accuracy_gap.ATTRIBUTE": _gap("Gap in accuracy", "accuracy"),
    "calibration_gap.ATTRIBUTE": _gap(
        "Gap in calibration", "excess of mean probability over observed rate of the favourable outcome"
    ),
    "mae_ratio.ATTRIBUTE": MetricInfo(
        "Ratio of errors by {}", "The lowest group's mean absolute error, over the highest group's.", "higher"
    ),
    "mean_error_gap.ATTRIBUTE": _gap("Gap in mean error", "mean of prediction minus target"),
    "proxy_strength.ATTRIBUTE": MetricInfo(
        "Strength of the closest proxy for {}",
        "The largest Cramér's V between the attribute and another input.",
        "lower",
    ),
}
METRICS |= bounded(
    METRICS,
    *("impact_ratio", "selection_gap", "true_positive_gap", "false_positive_gap", "equalized_odds_gap"),
    *("precision_gap", "accuracy_gap", "mae_ratio", "proxy_strength"),
)
