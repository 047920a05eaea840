"""The columns of the tables. A missing number reads as None."""

from typing import TypedDict

from reportgen.methods.drift import MODERATE_PSI
from reportgen.plugin import Counts, Measured, Metric, table


class OfFeature(TypedDict):
    feature: str


class OfOutput(TypedDict):
    subject: str


class Shift(TypedDict):
    kind: str
    # None where the bands could not show a shift; `drift.counts` says why.
    psi: Metric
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
class Feature(OfFeature, Shift):
    """A feature's drift."""

    adjusted_p_value: float | None
    reference_missing: float
    current_missing: float
    missing_change: Measured
    missing_beyond_chance: bool
    new_levels: int
    new_share: Metric
    expected_new_share: float | None
    # It has one value now, and many in the reference.
    stuck: bool
    # The shifted feature whose reference values it now has, and that has its own.
    swapped_with: str | None


@table("drift.distributions")
class Band(OfFeature):
    """A band's share of each sample."""

    band: str
    reference: float
    current: float


@table("drift.new_levels")
class NewLevel(OfFeature):
    """A level that the reference lacks."""

    level: str
    count: int
    share: float


@table("drift.outputs")
class Output(OfOutput, Shift):
    """The drift of the predictions or the target."""


@table("drift.output_distributions")
class OutputBand(OfOutput):
    """A band of the predictions or the target."""

    band: str
    reference: float
    current: float


@table("drift.rates")
class Rate(TypedDict):
    """A class's share of the outcomes, or the mean or rate of a target that is never negative."""

    output: str
    reference: float
    current: float
    ratio: Metric
    beyond_chance: bool


@table("drift.levels")
class Level(TypedDict):
    """How far an output's mean outcome has moved from the reference, and the audited rows' mean outcome less
    their mean prediction. For a model of a quantile, both are in terms of its coverage."""

    output: str
    shift: float
    gap: Metric
    # The gap is slight, and surely smaller than the shift whatever any blank outcomes are.
    follows: bool


@table("drift.performance")
class Performance(TypedDict):
    """The mean loss in each sample, and its change with the parts due to the mix of inputs and to their
    relation to the outcome. The parts have no value where the samples overlap too little."""

    loss: str
    # Whether either mean comes from a random sample of the rows that have an outcome.
    sampled: bool
    reference: Metric
    current: Metric
    total: Metric
    mix: Metric
    relation: Metric
    # The config says that the model was not fitted on the reference; or its predictions show that it was.
    held_out: bool
    fitted: bool
    # The share of the audited loss that correcting the level, the slope and the shifted features removes.
    correctable: Metric
    # Features have shifted, and the outcomes rule out that this has done real harm.
    holds: bool


@table("drift.heaps")
class Heap(OfFeature):
    """A shifted number that is stuck in some of the rows, at a value that is rare in the reference."""

    share: float


@table("drift.pairs")
class Pair(TypedDict):
    """Two features: their Cramér's V in each sample, and the PSI of the pair beyond that of each alone."""

    feature_1: str
    feature_2: str
    reference_association: float
    current_association: float
    psi: Measured
    beyond_chance: bool


@table("drift.carriers")
class Carrier(OfFeature):
    """A feature by which a classifier tells the samples apart, and the AUC's fall when it is shuffled."""

    auc_fall: float


@table("drift.counts")
class MetricCounts(Counts):
    """The rows behind a metric."""


def has_shifted(row: Feature | Output | Pair) -> bool:
    """Whether a row shows a change that is both sizeable and real, or a stuck feed."""
    return bool(row.get("stuck") or (row["beyond_chance"] and (row["psi"].value or 0) >= MODERATE_PSI))
