"""Candidates beside the model, on one part of the audited rows."""

from dataclasses import dataclass

import numpy as np

from reportgen.methods.fairness.alternatives.ratios import Rates, Ratios
from reportgen.methods.fairness.comparisons import Comparer
from reportgen.plugin import ANONYMOUS_ROWS, Metric, NotApplicable
from reportgen.stats.estimates import TAIL, Estimate
from reportgen.stats.ranking import Ranking

# Each part needs this many rows of each outcome.
FEWEST_EVENTS = 10
# Another cut-off moves the acceptance rate by this much, or by half of the way to nobody or everybody.
CUTOFF_STEP = 0.1


@dataclass(frozen=True, eq=False)
class Decisions:
    """Whom a candidate accepts, and how well it does."""

    accepted: np.ndarray
    roc_auc: Estimate
    bad_rate: Estimate
    # By attribute.
    rates: dict[str, Rates]


class Trial:
    """`part` are positions in the comparers' rows. Only the outcomes of those that are `judging` count.

    A `merit` is a score for each row of the part, and is higher where the favourable outcome is likelier.
    """

    def __init__(
        self, comparers: list[Comparer], part: np.ndarray, judging: np.ndarray | bool = True
    ) -> None:
        outcomes = comparers[0].outcomes
        assert outcomes.selected is not None and outcomes.favoured_class is not None
        scored = outcomes.scored.take(part)
        self.weight, self.merit = scored.weight, scored.score(outcomes.favoured_class)
        self.labelled = np.flatnonzero(~np.isnan(scored.target) & judging)
        self._judged = scored.take(self.labelled)
        self._is_good = self._judged.target == outcomes.favoured_class
        if min(self._is_good.sum(), (~self._is_good).sum()) < FEWEST_EVENTS:
            raise NotApplicable(
                f"too few {outcomes.unit.many} have each outcome to choose on some and report on others"
            )
        ratios = {comparer.attribute.name: Ratios(comparer, part) for comparer in comparers}
        self.ratios = {name: each for name, each in ratios.items() if each.is_measurable}
        self.model = self._decisions(self.merit, 1.0 * outcomes.selected[part])
        self.share = self.accepted_share(self.model)

    @property
    def refused_lack_outcomes(self) -> bool:
        """Whether a refused row is less than half as likely to have an outcome as an accepted one."""
        judged = np.average(self.model.accepted[self.labelled], weights=self._judged.weight)
        return bool((1 - judged) * self.share < judged * (1 - self.share) / 2)

    def accepted_share(self, decisions: Decisions) -> float:
        return float(np.average(decisions.accepted, weights=self.weight))

    def at_same_rate(self, merit: np.ndarray) -> Decisions:
        return self._decisions(merit, acceptance(merit, self.weight, self.share))

    def at_other_cutoff(self, direction: int) -> Decisions:
        share = self.share + direction * min(CUTOFF_STEP, self.share / 2, (1 - self.share) / 2)
        return self._decisions(self.merit, acceptance(self.merit, self.weight, share))

    def roc_auc(self, merit: np.ndarray) -> Estimate:
        judged = self._judged
        return Ranking(self._is_good, merit[self.labelled], judged.weight, judged.cluster).roc_auc()

    def gain(self, decisions: Decisions, attribute: str) -> Metric:
        """The impact ratio minus the model's."""
        return self.ratios[attribute].gain(self.model.rates[attribute], decisions.rates[attribute])

    def pair_gain(self, decisions: Decisions, attribute: str) -> Metric:
        """The same for the two groups of the model's ratio. Its interval allows for the other attributes."""
        rates = self.model.rates[attribute], decisions.rates[attribute]
        return self.ratios[attribute].pair_gain(*rates, TAIL / len(self.ratios))

    def _decisions(self, merit: np.ndarray, accepted: np.ndarray) -> Decisions:
        among = accepted[self.labelled]
        bad_rate = self._judged.share(~self._is_good, among * (among.sum() >= ANONYMOUS_ROWS))
        rates = {name: ratios.rates(accepted) for name, ratios in self.ratios.items()}
        return Decisions(accepted, self.roc_auc(merit), bad_rate, rates)


def acceptance(merit: np.ndarray, weight: np.ndarray, share: float) -> np.ndarray:
    """Each row's chance of being accepted, when the best `share` of the weight is.

    The rows that tie at the cut-off all get the same fraction, so neither their order nor their group counts.
    """
    rank = np.unique(-merit, return_inverse=True)[1]
    tied = np.bincount(rank, weight)
    return np.asarray(((share * weight.sum() - tied.cumsum() + tied) / tied).round(9).clip(0, 1)[rank])
