"""Cut-off analysis: what each cut-off would accept, gain and cost, and whom a challenger would swap."""

import math
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from reportgen.plugin import (
    KeyPath,
    Method,
    MethodOptions,
    MetricInfo,
    PolicyInfo,
    Report,
    Section,
    View,
)


def _number_or_name(cost: Any) -> Any:
    try:
        amount = float(cost)
    except (TypeError, ValueError):
        return cost
    if not 0 < amount < math.inf:
        raise ValueError("a cost must be a number above 0, or the name of a column")
    return amount


Cost = Annotated[float | str, BeforeValidator(_number_or_name)]


class Costs(Section):
    """What each kind of error costs, beyond the right decision: a number, or a column that holds it."""

    false_positive: Cost
    """Choosing the positive class for a row of the other class."""
    false_negative: Cost
    """Choosing the other class for a row of the positive class."""


class Options(MethodOptions):
    """Cut-off analysis: acceptance, errors, net benefit and cost at each cut-off; and swap sets."""

    thresholds: list[Annotated[float, Field(allow_inf_nan=False)]] = Field([], max_length=50)
    """The cut-offs that the report tabulates, in the terms of `model.threshold`. Default: some round values
    around the cut-off in use."""
    costs: Costs | None = None
    """The cost of each kind of error, for the expected cost and the best cut-off."""
    acceptance_rate: float | None = Field(None, gt=0, lt=1)
    """The share that model and challenger both accept, for the swap sets. Default: the model's own or, with
    no threshold for a rare event, 80%."""

    def named_columns(self) -> Iterator[tuple[KeyPath, str]]:
        for key, cost in self.costs or ():
            if isinstance(cost, str):
                yield ("costs", key), cost

    def implied_task(self) -> Literal["binary"] | None:
        return "binary" if self.thresholds or self.costs else None


def _has_cutoff(report: Report) -> bool:
    """Whether the checks would have a cut-off to judge."""
    model = report.model
    is_stated = model.get("threshold") is not None and "median_cut" not in model
    return is_stated and model["returns"] != "labels" and report.config["data"]["target"] is not None


def _has_errors(report: Report) -> bool:
    result = report.ok("decisions")
    return result is not None and result.options["event_rate"] is not None


METRICS = {
    "accepted_share": MetricInfo(
        "Acceptance rate", "The share of the rows that get the favourable decision at the cut-off in use."
    ),
    "accepted_event_rate": MetricInfo(
        "Bad rate among the accepted",
        "The rate of the adverse outcome among the rows that are accepted at the cut-off in use.",
        "lower",
    ),
    "net_benefit": MetricInfo(
        "Net benefit",
        "TP/n − FP/n × t/(1 − t), where t is the cut-off in use. It needs probabilities.",
        "higher",
    ),
    "net_benefit_gain": MetricInfo(
        "Gain in net benefit",
        "The net benefit, minus that of choosing the positive class for everyone or for no one, whichever is "
        "better.",
        "higher",
    ),
    "expected_cost": MetricInfo(
        "Expected cost per {row}", "The mean cost of the errors at the cut-off in use, by `costs`.", "lower"
    ),
    "best_threshold": MetricInfo(
        "Cut-off of lowest cost",
        "Of all the cut-offs, the one with the lowest cost on the audited rows. It has no value where one "
        "decision for everyone costs least.",
    ),
    "saving": MetricInfo(
        "Saving per {row} at the best cut-off",
        "The expected cost at the cut-off in use, minus that at the best cut-off. Each row is judged by a "
        "cut-off that was chosen on other rows, so the saving can be negative.",
        "lower",
    ),
}
METRICS |= MetricInfo.bounded(METRICS, "accepted_share", "accepted_event_rate")

METHOD = Method(
    "decisions",
    "Cut-off analysis",
    f"{__name__}.compute:compute",
    Options,
    METRICS,
    needs_model=False,
    problems=f"{__name__}.compute:problems",
    after="backtest",
    outcome_metrics=tuple(name for name in METRICS if name != "accepted_share"),
    policy=PolicyInfo(could_run=_has_cutoff, could_be_serious=lambda report: False),
    specialised=True,
)
VIEW = View(
    "decisions",
    f"{__name__}.view:build",
    # A run without this method may have the back-test's swap sets.
    needs=("decisions", "backtest"),
    after="backtest",
    clause_evidence={"cutoffs": ("a cut-off analysis", _has_errors)},
)
