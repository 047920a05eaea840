"""The columns of the tables. A missing number reads as None."""

from typing import TypedDict

from reportgen.plugin import Counts, table


class Shift(TypedDict):
    kind: str
    # None where the bands could not show a shift; `drift.counts` says why.
    psi: float | None
    psi_lower: float | None
    psi_upper: float | None
    test: str
    statistic: float | None
    p_value: float | None
    beyond_chance: bool
    reference_mean: float | None
    current_mean: float | None


@table("drift.samples")
class Sample(TypedDict):
    """The reference or the audited data."""

    sample: str
    count: int
    loss: float | None


@table("drift.features")
class Feature(Shift):
    """A feature's drift."""

    feature: str
    adjusted_p_value: float | None
    reference_missing: float
    current_missing: float
    missing_change: float
    missing_change_lower: float
    missing_change_upper: float
    missing_beyond_chance: bool
    new_levels: int
    new_share: float | None
    new_share_lower: float | None
    new_share_upper: float | None
    expected_new_share: float | None
    # It has one value now, and many in the reference.
    stuck: bool
    # The shifted feature whose reference values it now has, and that has its own.
    swapped_with: str | None


@table("drift.distributions")
class Band(TypedDict):
    """A band's share of each sample."""

    feature: str
    band: str
    reference: float
    current: float


@table("drift.new_levels")
class NewLevel(TypedDict):
    """A level that the reference lacks."""

    feature: str
    level: str
    count: int
    share: float


@table("drift.outputs")
class Output(Shift):
    """The drift of the predictions or the target."""

    subject: str


@table("drift.output_distributions")
class OutputBand(TypedDict):
    """A band of the predictions or the target."""

    subject: str
    band: str
    reference: float
    current: float


@table("drift.rates")
class Rate(TypedDict):
    """A class's share of the outcomes, or the mean or rate of a target that is never negative."""

    output: str
    reference: float
    current: float
    ratio: float | None
    ratio_lower: float | None
    ratio_upper: float | None
    beyond_chance: bool


@table("drift.pairs")
class Pair(TypedDict):
    """Two features: their Cramér's V in each sample, and the PSI of the pair beyond that of each alone."""

    feature_1: str
    feature_2: str
    reference_association: float
    current_association: float
    psi: float
    psi_lower: float
    psi_upper: float
    beyond_chance: bool


@table("drift.carriers")
class Carrier(TypedDict):
    """A feature by which a classifier tells the samples apart, and the AUC's fall when it is shuffled."""

    feature: str
    auc_fall: float


@table("drift.counts")
class MetricCounts(Counts):
    """The rows behind a metric."""
