"""The columns of the tables. A missing number reads as None."""

from typing import Annotated, Any, TypedDict

from reportgen.plugin import Metric, table


class Against(TypedDict):
    """`against` is the side that the row compares with."""

    against: str


@table("changes.runs")
class Run(Against):
    """An earlier run that this one is compared with."""

    run_id: str
    as_of: str
    verdict: str
    approved_by: str | None
    approved_as: str | None
    approved_on: str | None


@table("changes.inputs")
class Input(Against):
    """The hash of the model, the data, the reference or the config."""

    input: str
    before: str | None
    now: str | None
    changed: bool


@table("changes.feed")
class Feed(Against):
    """The rows of both runs. If an earlier run had this run's rows, `first_seen` is its date, and
    `expected_new` is why new ones were due: name, max_age or habit."""

    rows_before: int
    rows_now: int
    same_rows: bool
    first_seen: str | None
    expected_new: str | None


@table("changes.settings")
class Setting(Against):
    """A key of the config that differs."""

    key: str
    before: str | None
    now: str | None
    rule: str | None


@table("changes.features")
class Feature(Against):
    """A feature that came, went or changed kind."""

    feature: str
    before: str | None
    now: str | None


@table("changes.verdicts")
class Outcome(Against):
    """A rule with another outcome."""

    rule: str
    before: str
    now: str


@table("changes.metrics")
class MetricChange(Against):
    """A metric, then and now. On the same rows it has no interval, and a small `change` is maybe_worse or
    unpaired."""

    metric: str
    before: float
    now: float
    difference: Annotated[Metric, "lower", "upper"]
    change: str


@table("changes.importance")
class Importance(Against):
    """A feature's share of importance, then and now."""

    feature: str
    before: float
    now: float
    rank_before: int
    rank_now: int
    moved: bool


@table("changes.effects")
class Effect(Against):
    """How a feature's curve changed."""

    feature: str
    output: str
    method: str
    change: str
    size: float
    correlation: float | None
    strength_before: float
    strength_now: float
    gap: float


@table("changes.curves")
class Point(Against):
    """A point of a curve, then and now."""

    feature: str
    value: Any
    before: float
    before_margin: float
    now: float
    now_margin: float


@table("changes.gaps")
class Gap(Against):
    """Something that could not be compared."""

    reason: str


@table("changes.damaged")
class Damaged(TypedDict):
    """An earlier run that had to be passed over."""

    run_id: str


@table("changes.issues")
class Issue(TypedDict):
    """What an earlier review left open. `kind` is issue, condition, rejection, or damaged for a lost
    sign-off."""

    kind: str
    id: str | None
    text: str
    severity: str | None
    owner: str | None
    due: str | None
    raised_by: str | None
    raised_on: str | None
    run_id: str | None
    overdue: bool


@table("changes.rejections")
class Rejection(TypedDict):
    """A standing rejection of a run with this model. The models `match` by hash, predictions or unknown."""

    run_id: str
    rejected_by: str
    rejected_on: str
    match: str


@table("changes.series")
class SeriesDoubt(TypedDict):
    """Earlier runs whose series is in doubt. Those whose `relation` is retitled, namesake or shared were
    taken for this config's. Those of an earlier series or an other_config were not."""

    relation: str
    series: str
    run_id: str
    config: str | None
    open_issues: int
    overdue: int
    lost_baseline: bool


# Written as a call, because "class" is a keyword.
ClassChange = TypedDict(
    "ClassChange", {"against": str, "class": str, "before": str | None, "now": str | None}
)
table("changes.classes")(ClassChange)
