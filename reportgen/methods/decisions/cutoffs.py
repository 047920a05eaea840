"""The figures at each cut-off, and those of the cut-off in use as metrics."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.methods.decisions import Options
from reportgen.methods.decisions.costs import CostCurve, error_costs
from reportgen.methods.decisions.grid import round_cutoffs
from reportgen.methods.decisions.tables import ChallengerPoint, Cutoff
from reportgen.plugin import Audit, Metric, frames
from reportgen.plugin.wording import count
from reportgen.stats.bands import fewest_rows_shown
from reportgen.stats.cutoffs import Cuts, converted, is_reversed
from reportgen.stats.result_builder import ResultBuilder
from reportgen.stats.scores import Scored

# The metrics of the cut-off in use.
IN_USE = ("accepted_share", "accepted_event_rate", "net_benefit", "net_benefit_gain", "expected_cost")
NO_CUTOFF = "The config states no cut-off in model.threshold."
NO_PROBABILITIES = "The cut-off is not a probability below 1."
NO_COSTS = "The config states no methods.decisions.costs."
NO_OUTCOMES = "No outcome is known."
ONLY_LABELS = "The model gives only labels."
# Where a model's labels of 0 and 1 are cut.
BETWEEN_LABELS = 0.5
# Of the share of the safest rows that have an outcome.
NEARLY_ALL = 0.95


class Analysis:
    """`everyone` is the rows of positive weight. Thresholds are in the terms of `model.threshold`."""

    def __init__(self, audit: Audit, options: Options, adverse: int) -> None:
        self.audit, self.options, self.model, self.adverse = audit, options, audit.model, adverse
        self.positions = np.flatnonzero(audit.data.weight > 0)
        self.everyone = Scored.of(audit.model, audit.data, audit.predictions()).take(self.positions)
        self.labelled = np.flatnonzero(~np.isnan(self.everyone.target))
        self.costs = None
        if options.costs and len(self.labelled):
            self.costs = error_costs(audit, options.costs)[self.positions]

    @property
    def in_use(self) -> float | None:
        """None for a default that nobody chose."""
        if self.model.gives_labels:
            return BETWEEN_LABELS
        if self.model.threshold is None or "median_cut" in self.model.description:
            return None
        return self.audit.config.model.threshold if is_reversed(self.audit) else self.model.threshold

    def describe(self, result: ResultBuilder) -> None:
        audit, in_use = self.audit, self.in_use
        best = self._best(result)
        named = {*self.options.thresholds}
        named |= {*(getattr(audit.config.chosen_methods.get("performance"), "thresholds", None) or ())}
        values = converted(audit, self.everyone.predictions[:, 0])
        defaults = round_cutoffs(values, self.everyone.weight, probabilities=self.model.gives_probabilities)
        others = () if self.model.gives_labels else (*defaults, *named, best)
        thresholds = sorted({each for each in (*others, in_use) if each is not None})
        cuts = Cuts(self.everyone, edges := converted(audit, thresholds), self.costs)
        table = [
            {"threshold": None if self.model.gives_labels else threshold, "in_use": threshold == in_use}
            | {"named": threshold in named, "best": threshold == best}
            | self._figures(cuts, edge)
            for threshold, edge in zip(thresholds, edges.tolist(), strict=True)
        ]
        result.tables |= frames({Cutoff: table})
        self._judge(cuts, next((row for row in table if row["in_use"]), {}), result)
        result.options |= {
            "at_or_below": is_reversed(audit),
            "event_rate": Metric(cuts.rate(self._bad(cuts), cuts.known)).value,
            "refusals_lack_outcomes": self._refusals_lack_outcomes,
        }
        if self.costs is not None:
            for whom, wrong in {"everyone": cuts.negative, "no_one": cuts.positive}.items():
                result.options[f"cost_for_{whom}"] = float(cuts.mean_cost(wrong).value)

    def challenger_curve(self) -> Iterator[ChallengerPoint]:
        assert self.audit.challenger is not None
        rival = replace(self.everyone, predictions=self.audit.challenger[1][self.positions])
        cuts = Cuts(rival, round_cutoffs(rival.predictions[:, 0], rival.weight, probabilities=False))
        for edge in cuts.thresholds:
            accepted = self._accepted(cuts, edge)
            yield ChallengerPoint(
                accepted_share=cuts.rate(accepted, cuts.everyone),
                accepted_event_rate=self._event_rate(cuts, accepted).value,
            )

    def _accepted(self, cuts: Cuts, edge: float) -> np.ndarray:
        return np.asarray(cuts.chosen(edge) != (self.adverse == self.model.positive))

    def _bad(self, cuts: Cuts) -> np.ndarray:
        return cuts.positive if self.adverse == self.model.positive else cuts.negative

    def _event_rate(self, cuts: Cuts, accepted: np.ndarray) -> Metric:
        if cuts.count(known := accepted & cuts.known) < fewest_rows_shown(self.audit):
            return Metric(None)
        if cuts.count(known) < self._least_known * cuts.count(accepted):
            return Metric(None)
        return cuts.share(self._bad(cuts), known).metric()

    @cached_property
    def _least_known(self) -> float:
        """The share of the accepted that must have an outcome for their bad rate to be given. Where refusals
        hide outcomes, a looser cut-off takes in rows of which nothing is known."""
        if not self._refusals_lack_outcomes:
            return 0.0
        risk = self.everyone.score(self.adverse)
        return NEARLY_ALL * float((~np.isnan(self.everyone.target[risk <= np.quantile(risk, 0.25)])).mean())

    def _odds(self, edge: float) -> float | None:
        """How many true positives a false positive is worth to someone who cuts here."""
        return edge / (1 - edge) if self.model.gives_probabilities and 0 <= edge < 1 else None

    def _figures(self, cuts: Cuts, edge: float) -> dict[str, Any]:
        chosen, accepted = cuts.chosen(edge), self._accepted(cuts, edge)
        row: dict[str, Any] = {
            "accepted": cuts.count(accepted),
            "accepted_share": cuts.share(accepted, cuts.everyone).metric(),
        }
        if not len(self.labelled):
            return row
        row |= {
            "accepted_event_rate": self._event_rate(cuts, accepted),
            "false_positives": cuts.count(chosen & cuts.negative),
            "false_negatives": cuts.count(~chosen & cuts.positive),
            "false_positive_rate": cuts.share(chosen, cuts.negative).metric(),
            "false_negative_rate": cuts.share(~chosen, cuts.positive).metric(),
            "precision": cuts.rate(cuts.positive, chosen & cuts.known),
            "accuracy": cuts.rate(chosen == cuts.positive, cuts.known),
        }
        if (odds := self._odds(edge)) is not None:
            row["net_benefit"] = cuts.net_share(chosen & cuts.positive, chosen & cuts.negative, odds)
            row["net_benefit_all"] = cuts.net_share(cuts.positive, cuts.negative, odds)
        if self.costs is not None:
            row["expected_cost"] = cuts.mean_cost(chosen != cuts.positive).metric()
        return row

    def _best(self, result: ResultBuilder) -> float | None:
        """Add the cut-off of lowest cost, and its saving."""
        if self.costs is None or self.model.gives_labels:
            why = ONLY_LABELS if self.model.gives_labels else NO_COSTS if len(self.labelled) else NO_OUTCOMES
            result.counts |= dict.fromkeys(("best_threshold", "saving"), why)
            return None
        curve = CostCurve(self.everyone.take(self.labelled), self.costs[self.labelled])
        best, counts = curve.best(self.audit), self.audit.config.unit.count(len(self.labelled))
        if self.in_use is None:
            result.counts["saving"] = NO_CUTOFF
        else:
            result.add("saving", curve.saving(self.audit.rng("cut-off folds")), counts)
        if isinstance(best, str):
            result.options["best_for"] = best
            result.counts["best_threshold"] = f"Choosing the positive class for {best} costs least."
            return None
        return result.add("best_threshold", Metric(best), counts).value

    def _judge(self, cuts: Cuts, row: dict[str, Any], result: ResultBuilder) -> None:
        """Add the metrics of the cut-off in use, whose figures are in `row`; or why there are none."""
        if not row:
            result.counts |= dict.fromkeys(IN_USE, NO_CUTOFF)
            return
        if "net_benefit" in row:
            row = row | self._gain(cuts, row, result)
        everyone, labelled = map(self.audit.config.unit.count, (len(self.everyone), len(self.labelled)))
        for name in IN_USE:
            if name in row:
                accepted = f"{count(row['accepted'])} of {everyone} accepted"
                if name == "accepted_event_rate" and row[name].value is None:
                    accepted += ", of which too few have an outcome"
                result.add(name, row[name], accepted if name.startswith("accepted") else labelled)
            else:
                why = NO_COSTS if name == "expected_cost" else NO_PROBABILITIES
                result.counts[name] = why if len(self.labelled) else NO_OUTCOMES

    def _gain(self, cuts: Cuts, row: dict[str, Any], result: ResultBuilder) -> dict[str, Metric]:
        """The net benefit over that of the better of the two rules that need no model."""
        edge = float(converted(self.audit, self.in_use))
        spared, odds = ~cuts.chosen(edge), edge / (1 - edge)
        lost = cuts.net_share(spared & cuts.positive, spared & cuts.negative, odds)
        own, of_all = row["net_benefit"], row["net_benefit_all"].value
        value, lower, upper = (-np.array([lost.value, lost.upper, lost.lower])).tolist()
        # A perfect model's net benefit is the share of the positive class.
        result.options["possible_gain"] = cuts.rate(cuts.positive, cuts.known) - max(of_all, 0)
        gain = Metric(min(own.value, value) + 0.0, min(own.lower, lower), min(own.upper, upper))
        return {"net_benefit_gain": gain}

    @cached_property
    def _refusals_lack_outcomes(self) -> bool:
        """Whether the refused rows, or the riskiest tenth, have outcomes under half as often as the rest."""
        everyone, risk = self.everyone, self.everyone.score(self.adverse)
        known, riskiest = ~np.isnan(everyone.target), risk >= np.quantile(risk, 0.9)
        return any(
            refused.any() and not refused.all() and known[refused].mean() < known[~refused].mean() / 2
            for refused in (riskiest, (everyone.chosen == self.adverse) & (self.in_use is not None))
        )
