"""What the search stores. A missing number reads as None."""

from typing import TypedDict

from reportgen.methods.fairness.alternatives import Kind
from reportgen.plugin import Metric, table
from reportgen.stats.benchmarks import Benchmark


@table("fairness.alternatives")
class Alternative(TypedDict):
    """The model or a candidate to replace it, by one attribute, on the rows that were kept for reporting.

    Each `_change` is the candidate's figure minus the model's. `input_effect` is a refit's ROC AUC minus that
    of the benchmark with all inputs. `bad_rate` is the share of the accepted whose outcome is unfavourable.
    `pair_change` is the change in the ratio of the two groups that make up the model's impact ratio. `fairer`
    says that this is significant and the gain in the impact ratio is material, and `chosen` that the search
    picked the candidate for this attribute, on other rows.
    """

    candidate: str
    kind: Kind
    attribute: str
    impact_ratio: Metric
    roc_auc: Metric
    accepted_share: float
    bad_rate: float | None
    impact_ratio_change: Metric
    pair_change: Metric
    roc_auc_change: Metric
    bad_rate_change: Metric
    input_effect: Metric
    fairer: bool
    chosen: bool


@table("fairness.alternative_harms")
class Harm(TypedDict):
    """A group whose impact ratio is significantly lower under a chosen candidate than under the model."""

    candidate: str
    attribute: str
    group: str
    change: Metric


@table("fairness.carriers")
class Carrier(TypedDict):
    """An input that widens the gap in the model's mean score between an attribute's two groups.

    A missing `feature` stands for the gap that remains at equal inputs. `share` is its part of all that
    widens the gap.
    """

    attribute: str
    feature: str | None
    share: float


class Facts(TypedDict):
    """How the search was made. It is the option `search` of the result."""

    # The inputs that each benchmark lacks, by the candidate's name.
    without: dict[str, list[str]]
    # None where no benchmark could be fitted; `no_refits` then says why.
    learner: Benchmark | None
    no_refits: str | None
    on_reference: bool
    fitted_rows: int
    choosing_rows: int
    reporting_rows: int
    # Those of the reporting rows that have an outcome.
    labelled_rows: int
    # Whether outcomes are much rarer among those whom the model refuses, some of whom a candidate accepts.
    refused_lack_outcomes: bool
    # The protected columns that the model takes, and that the challenger takes.
    model_protected: list[str]
    challenger_protected: list[str]
    challenger_gives_labels: bool
    # Where the challenger's inputs are not known: the attributes by which it favours a group at equal inputs.
    challenger_inputs_known: bool
    challenger_favours: list[str]
    # Whether the model's other cut-offs are candidates.
    has_cutoffs: bool
    leaking: list[str]
    inputs_known: bool
    # Whether many audited rows are in the reference too, so that the model may have been fitted on them.
    may_flatter_model: bool
