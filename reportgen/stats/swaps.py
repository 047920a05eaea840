"""Swap sets: who is accepted by only one of model and challenger, when both accept the same share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.stats.bands import fewest_rows_shown
from reportgen.stats.context import Context
from reportgen.stats.cutoffs import accept_safest
from reportgen.stats.estimates import difference
from reportgen.stats.result_builder import ResultBuilder
from reportgen.stats.scores import Scored
from reportgen.wording import count

# With no threshold, a model that would accept more than this share, or refuse it, is held to this.
DEFAULT_ACCEPTANCE = 0.8


def can_swap(audit: Context) -> bool:
    """Whether there are two models of two classes, which both rank the rows."""
    model, rival = audit.model, audit.challenger
    return not (rival is None or model.task != "binary" or model.gives_labels or rival[0].gives_labels)


@dataclass(frozen=True, eq=False)
class Swaps:
    """Whom each model accepts of `everyone`: the rows of positive weight, at `positions` in the data."""

    everyone: Scored
    positions: np.ndarray
    adverse: int
    rate: float
    by_model: np.ndarray
    by_challenger: np.ndarray

    @classmethod
    def of(cls, audit: Context, adverse: int) -> "Swaps":
        """At the `acceptance_rate` that a method's options state, or else at the model's own."""
        return audit.shared(("swap sets", adverse), lambda: cls._found(audit, adverse))

    @classmethod
    def _found(cls, audit: Context, adverse: int) -> "Swaps":
        assert audit.challenger is not None
        model, positions = audit.model, np.flatnonzero(audit.data.weight > 0)
        everyone = Scored.of(model, audit.data, audit.predictions()).take(positions)
        sign = 1 if adverse == model.positive else -1
        own, other = sign * everyone.predictions[:, 0], sign * audit.challenger[1][positions, 0]
        rate = everyone.share(everyone.chosen != adverse).value
        if model.threshold is None and model.gives_probabilities:
            rate = min(max(rate, 1 - DEFAULT_ACCEPTANCE), DEFAULT_ACCEPTANCE)
        for name in ("backtest", "decisions"):
            rate = getattr(audit.config.chosen_methods.get(name), "acceptance_rate", None) or rate
        by_model, by_challenger = (
            accept_safest(risk, ties, everyone.weight, rate) for risk, ties in ((own, other), (other, own))
        )
        return cls(everyone, positions, adverse, rate, by_model, by_challenger)

    def describe(self, audit: Context, result: ResultBuilder) -> list[dict[str, Any]]:
        """Add the metrics to `result`, and give a table's row for each of the four sets."""
        everyone, own, other = self.everyone, self.by_model, self.by_challenger
        bad, labelled = everyone.target == self.adverse, ~np.isnan(everyone.target)
        counts = f"{count((own != other).sum())} of {audit.config.unit.count(len(everyone))} swapped"
        result.add("swapped_share", everyone.share(own != other).metric(), counts)
        if labelled.any():
            before, after = (everyone.share(bad, among=accepted & labelled) for accepted in (own, other))
            result.add("swap_gain", difference(before, after).metric(), counts)
        result.options |= {"accepted_share": self.rate, "bad_class": audit.model.classes[self.adverse]}
        sets = {"both": own & other, "model": own & ~other, "challenger": ~own & other}
        table = []
        for name, members in (sets | {"neither": ~own & ~other}).items():
            known = members & labelled
            row = {"accepted_by": name, "rows": members.sum(), "share": everyone.share(members).value}
            if known.sum() >= fewest_rows_shown(audit):
                row |= {"bad": (bad & known).sum(), "bad_rate": everyone.share(bad, known).metric()}
            table.append(row | {"count": known.sum()})
        return table
