"""The columns of the tables. A missing number reads as None."""

from typing import Literal, NotRequired, TypedDict

from reportgen.methods.fairness import PROXY_STRENGTH
from reportgen.methods.fairness.alternatives.tables import Alternative as Alternative
from reportgen.methods.fairness.alternatives.tables import Carrier as Carrier
from reportgen.methods.fairness.alternatives.tables import Harm as Harm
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
    challenger_selection_rate: NotRequired[Metric]
    challenger_impact_ratio: NotRequired[Metric]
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
    """A group's part of a band of scores: its mean probability of the favourable outcome (or else its mean
    score or prediction), and that outcome's rate (in a regression, the mean outcome)."""

    attribute: str
    group: str
    count: int
    predicted: float
    observed: Metric


@table("fairness.group_calibration")
class GroupCalibration(TypedDict):
    """A group's actual-to-expected ratio and calibration slope, for the positive one of two classes or the
    favourable one of several."""

    attribute: str
    group: str
    count: int
    ratio: Metric
    slope: Metric


@table("fairness.differential_prediction")
class Differential(TypedDict):
    """A group's mean outcome beside a reference group's at the same scores: `all` of them, those
    `near_cutoff`, or a `range`. The outcome is that of `fairness.group_calibration`."""

    attribute: str
    group: str
    reference: str
    scores: str
    # The range in words.
    band: str | None
    # These are None where the two groups cannot be compared.
    outcome: float | None
    reference_outcome: float | None
    difference: Metric
    beyond_chance: bool
    # The least difference that is material.
    limit: float


@table("fairness.challenger")
class Challenger(TypedDict):
    """One of the challenger's ratios and gaps, with the two groups that set it."""

    attribute: str
    metric: str
    estimate: Metric
    low_group: str | None
    high_group: str | None
    # By how much the model does better, with a paired interval.
    lead: Metric


@table("fairness.adjusted")
class Adjusted(TypedDict):
    """The impact ratio of a `group` against a `base` group, pooled over the strata of the controls."""

    attribute: str
    group: str | None
    base: str | None
    # Whether this row holds the attribute's metric, whose interval allows for any pair being the lowest.
    lowest: bool
    impact_ratio: Metric
    # The ratio of the same two groups without the controls. Above 1, the controls reverse their order.
    unadjusted: float | None
    # The share of each group that lies in strata which have both.
    compared_share: float | None
    base_compared_share: float | None
    # Whether the ratio differs from 1 beyond chance.
    beyond_chance: bool
    # Why it has no value, or a lower limit of 0.
    cause: str | None
    # The combinations of the controls that have rows, and those that have none.
    strata: int
    empty_strata: int


StratumStatus = Literal["compared", "empty", "lacks_group", "too_few", "nobody_selected", "base_not_selected"]
StratumMark = Literal["reversed", "under_four_fifths"]


@table("fairness.strata")
class Stratum(TypedDict):
    """A `group` against the `base` group, in one stratum of the controls. Under five rows have no rate."""

    attribute: str
    stratum: str
    group: str
    base: str
    count: int | None
    selected: int | None
    selection_rate: Metric
    base_count: int | None
    base_selected: int | None
    base_selection_rate: Metric
    impact_ratio: Metric
    status: StratumStatus
    # What it shows, beyond chance, that the pooled ratio does not.
    mark: StratumMark | None


@table("fairness.controls")
class Control(TypedDict):
    """A control, beside an attribute."""

    attribute: str
    control: str
    banded: bool
    # What it seems to say of a person, such as "age".
    protected: str | None
    # Cramér's V, less what chance adds, between it and membership of the group that it picks out best.
    strength: float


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
