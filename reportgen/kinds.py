"""The kinds of report. Each sets the default methods, and the order and depth of the sections."""

from dataclasses import dataclass
from typing import Literal

KindName = Literal["full", "monitoring", "scorecard", "fair_lending"]


@dataclass(frozen=True)
class Kind:
    """A name of a method or a section that is not installed is passed over."""

    # What page one calls the document.
    title: str
    # The methods that it does not run unless the config names them, or a rule needs them.
    leaves_out: tuple[str, ...] = ()
    # The sections that follow the policy directly. The others keep their usual order.
    leading: tuple[str, ...] = ()
    # The sections whose tables and figures are on paper only where a finding or a rule rests on them.
    brief: tuple[str, ...] = ()
    # More such sections, each with the method whose results make it unnecessary where that one applies.
    brief_beside: tuple[tuple[str, str], ...] = ()
    # The options, each with its method, without which the document would not be what its title says.
    requires: tuple[tuple[str, str], ...] = ()
    # Whether it is a few pages on what changed. Only the sections that it cites are made, and folded away.
    is_digest: bool = False


_SEARCHES = ("segments", "diagnosis", "benchmark", "robustness")
_EXPLANATIONS = ("pdp", "ice", "ale", "regions", "importance", "interaction", "surrogate", "shapley")

KINDS: dict[KindName, Kind] = {
    "full": Kind("Model audit report", brief=(*_SEARCHES, "drift")),
    "monitoring": Kind(
        "Model monitoring report",
        leaves_out=(*_EXPLANATIONS, "coefficients", "decisions", "benchmark", "robustness"),
        is_digest=True,
    ),
    "scorecard": Kind(
        "Scorecard validation report",
        leaves_out=("ice", "ale", "regions", "interaction", "surrogate"),
        leading=("coefficients", "decisions", "performance", "backtest", "drift"),
        brief=_SEARCHES,
        brief_beside=(("effects", "coefficients"),),
    ),
    "fair_lending": Kind(
        "Fair lending report",
        leaves_out=("ice", "ale", "regions", "interaction", "surrogate", "robustness"),
        leading=("fairness", "decisions", "shapley"),
        brief=(*_SEARCHES, "backtest", "effects", "interaction", "drift"),
        requires=(("fairness", "groups"),),
    ),
}
