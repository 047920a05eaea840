"""The columns of the tables. A missing number reads as None."""

from typing import NotRequired, TypedDict

from reportgen.plugin import Counts, table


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
    unknown: bool
    # Whether its impact ratio is below 1 beyond chance.
    beyond_chance: bool
    selected: int | None
    selection_rate: float | None
    selection_rate_lower: float | None
    selection_rate_upper: float | None
    impact_ratio: float | None
    impact_ratio_lower: float | None
    impact_ratio_upper: float | None
    accuracy: NotRequired[float | None]
    accuracy_lower: NotRequired[float | None]
    accuracy_upper: NotRequired[float | None]
    base_rate: NotRequired[float | None]
    base_rate_lower: NotRequired[float | None]
    base_rate_upper: NotRequired[float | None]
    true_positive_rate: NotRequired[float | None]
    true_positive_rate_lower: NotRequired[float | None]
    true_positive_rate_upper: NotRequired[float | None]
    false_positive_rate: NotRequired[float | None]
    false_positive_rate_lower: NotRequired[float | None]
    false_positive_rate_upper: NotRequired[float | None]
    precision: NotRequired[float | None]
    precision_lower: NotRequired[float | None]
    precision_upper: NotRequired[float | None]
    calibration: NotRequired[float | None]
    calibration_lower: NotRequired[float | None]
    calibration_upper: NotRequired[float | None]
    mae: NotRequired[float | None]
    mae_lower: NotRequired[float | None]
    mae_upper: NotRequired[float | None]
    mean_error: NotRequired[float | None]
    mean_error_lower: NotRequired[float | None]
    mean_error_upper: NotRequired[float | None]
    mean_prediction: NotRequired[float | None]
    mean_prediction_lower: NotRequired[float | None]
    mean_prediction_upper: NotRequired[float | None]
    mean_target: NotRequired[float | None]
    mean_target_lower: NotRequired[float | None]
    mean_target_upper: NotRequired[float | None]
    coverage: NotRequired[float | None]
    coverage_lower: NotRequired[float | None]
    coverage_upper: NotRequired[float | None]
    rmse: NotRequired[float | None]
    rmse_lower: NotRequired[float | None]
    rmse_upper: NotRequired[float | None]


@table("fairness.comparisons")
class Comparison(TypedDict):
    """The two groups furthest apart on a measure. With `compare_with`, one of them is the named group."""

    attribute: str
    metric: str
    estimate: float
    estimate_lower: float
    estimate_upper: float | None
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
    observed: float
    observed_lower: float
    observed_upper: float


@table("fairness.proxies")
class Proxy(TypedDict):
    """How closely an input follows an attribute."""

    attribute: str
    feature: str
    strength: float
    strength_lower: float
    strength_upper: float


@table("fairness.joint_proxies")
class JointProxy(TypedDict):
    """The group of an attribute that a held-out model picks out best, with an input by which it does so."""

    attribute: str
    group: str
    auc: float
    auc_lower: float
    auc_upper: float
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
