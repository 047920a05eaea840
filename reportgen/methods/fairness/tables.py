"""The columns of the tables. A missing number reads as None."""

from typing import NotRequired, TypedDict

from reportgen.methods.fairness import PROXY_STRENGTH
from reportgen.plugin import Counts, Measured, Metric, table


@table("fairness.attributes")
class Attribute(TypedDict):
    """An attribute, or two together."""

    attribute: str
    label: str
    intersection: bool
    model_input: bool
    groups: int
    # A group with fewer rows is small.
    min_rows: int
    small_groups: int
    withheld_rows: int
    # Those of known groups that are too small to count in any ratio, gap or interval.
    uncompared_rows: int
    # Those left out by `exclude_unknown`.
    unknown_rows: int
    # The largest group that the reference data has, and the audited data lacks.
    absent_group: str | None
    # The named group that the impact ratios are taken against, and that of the other comparisons.
    compare_with: str | None
    gaps_against: str | None


@table("fairness.groups")
class Group(TypedDict):
    """A group."""

    attribute: str
    group: str
    count: int
    share: float
    small: bool
    selected: int | None
    selection_rate: Metric
    impact_ratio: Metric
    accuracy: NotRequired[Metric]
    base_rate: NotRequired[Metric]
    # These three take the favourable class as the positive one, which need not be the model's positive class.
    true_positive_rate: NotRequired[Metric]
    false_positive_rate: NotRequired[Metric]
    precision: NotRequired[Metric]
    calibration: NotRequired[Metric]
    mean_prediction: NotRequired[Metric]
    mae: NotRequired[Metric]
    rmse: NotRequired[Metric]
    mean_error: NotRequired[Metric]
    coverage: NotRequired[Metric]
    mean_target: NotRequired[Metric]
    unknown: bool
    # Whether its impact ratio is below 1 beyond chance.
    beyond_chance: bool


@table("fairness.comparisons")
class Comparison(TypedDict):
    """The two groups furthest apart on a measure. With `compare_with`, one of them is the named group."""

    attribute: str
    metric: str
    estimate: Metric
    low_group: str
    low: float
    high_group: str
    high: float
    beyond_chance: bool


@table("fairness.calibration")
class Calibration(TypedDict):
    """A band of predictions within a group."""

    attribute: str
    group: str
    count: int
    predicted: float
    observed: Measured


@table("fairness.proxies")
class Proxy(TypedDict):
    """How closely a feature is associated with an attribute."""

    attribute: str
    feature: str
    strength: Measured


@table("fairness.joint_proxies")
class JointProxy(TypedDict):
    """The group of an attribute that the features predict best, with a feature that helps to predict it."""

    attribute: str
    group: str
    auc: Measured
    # Whether the AUC is high enough for a proxy, beyond chance. Only then are the inputs given.
    revealed: bool
    feature: str | None
    auc_fall: float | None


@table("fairness.spellings")
class Spelling(TypedDict):
    """A group whose name differs from a larger one's only in case, spacing or punctuation."""

    attribute: str
    group: str
    # None where too few rows have it for it to be shown.
    variant: str | None
    count: int


@table("fairness.counts")
class MetricCounts(Counts):
    """The rows behind a metric."""


def is_proxy(row: Proxy) -> bool:
    return row["strength"].lower >= PROXY_STRENGTH
