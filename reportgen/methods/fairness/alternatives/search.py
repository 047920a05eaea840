"""Fitting the candidates, and choosing one for each attribute. It reads no reporting row's outcome."""

from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import pandas as pd

from reportgen.methods.fairness import Options
from reportgen.methods.fairness.alternatives import MARGIN, MATERIAL_GAIN
from reportgen.methods.fairness.alternatives.candidates import (
    CHALLENGER,
    CUTOFFS,
    Candidate,
    Refitter,
    benchmark_without,
    has_known_inputs,
    is_copy,
    leaking_inputs,
    protected_inputs,
)
from reportgen.methods.fairness.alternatives.carriers import Decomposer
from reportgen.methods.fairness.alternatives.split import split_rows
from reportgen.methods.fairness.alternatives.tables import Carrier, Facts
from reportgen.methods.fairness.alternatives.trial import Decisions, Trial
from reportgen.methods.fairness.comparisons import Comparer
from reportgen.plugin import Audit, Metric, NotApplicable
from reportgen.stats.benchmarks import Benchmark
from reportgen.stats.benchmarks.samples import are_inputs_known, is_stated_protected, permitted_inputs
from reportgen.stats.estimates import difference

# The most inputs that are dropped alone: for one attribute, and in all. And the most sets dropped together.
MOST_FOR_ATTRIBUTE, MOST_ALONE, MOST_TOGETHER = 4, 6, 3
# A simpler candidate is preferred if it gets this share of another's gain, and of its gain for the cost.
MOST = 0.6
# A challenger is taken to use the attribute if, at equal inputs, it favours the group that is behind by this
# many standard deviations of its scores, and by this many standard errors.
FAVOUR, FAVOUR_ERRORS = 0.05, 4


@dataclass(frozen=True, eq=False)
class Found:
    """The candidates and the choice, which every reading and completion of the run then measures."""

    candidates: list[Candidate]
    # The reporting rows, by `Dataset.row`, and each benchmark's probability that they are `positive`.
    rows: pd.Index
    scores: dict[Candidate, np.ndarray]
    positive: str
    # By attribute.
    chosen: dict[str, Candidate]
    carriers: list[Carrier]
    facts: Facts


class Search:
    """`rows` are the positions of the comparers' rows, and `unequal` the attributes with a disparity."""

    def __init__(
        self, audit: Audit, options: Options, rows: np.ndarray, comparers: list[Comparer], unequal: list[str]
    ) -> None:
        self.audit, permitted = audit, permitted_inputs(audit)
        self.protected = protected_inputs(audit, audit.model)
        self.leaking = [name for name in leaking_inputs(audit) if name in permitted]
        self.names = [name for name in permitted if name not in (*self.protected, *self.leaking)]
        self.split = split = split_rows(audit, options, permitted)
        place = pd.Index(split.data.row[split.positions]).get_indexer(audit.data.row[rows])
        part = np.flatnonzero((place >= 0) & ~split.reporting[place])
        # The choosing rows, as positions in the audited data and in the split.
        self.positions, self.places = rows[part], place[part]
        self.trial = Trial(comparers, part, split.judging[self.places])
        self.unequal = [name for name in unequal if name in self.trial.ratios]
        self.sign = 1 if comparers[0].outcomes.favourable == audit.model.outputs[0] else -1
        self.tried: dict[Candidate, Decisions] = {}
        self.carriers: dict[str, dict[str | None, float]] = {}
        self.favouring: list[str] = []
        self.benchmark = benchmark_without(tuple(self.protected), "benchmark")

    def run(self) -> Found:
        audit, split, trial = self.audit, self.split, self.trial
        rival = audit.challenger and audit.challenger[0]
        # A column that only looks protected, and that the model takes already, rules out no existing model.
        tolerated = {
            name for name in self.protected if not (is_stated_protected(audit, name) or is_copy(audit, name))
        }
        rival_protected = (
            [name for name in protected_inputs(audit, rival) if name not in tolerated] if rival else []
        )
        has_cutoffs = tolerated.issuperset(self.protected)
        if audit.challenger and not (rival_protected or audit.challenger[0].gives_labels):
            self.tried[CHALLENGER] = trial.at_same_rate(self.sign * audit.challenger[1][self.positions, 0])
        scores: dict[Candidate, np.ndarray] = {}
        learner = no_refits = None
        try:
            learner, scores = self._refit(Refitter(audit, split, self.names))
        except NotApplicable:
            no_refits = "there is no input that it may use"
            if self.names:
                no_refits = f"too few {audit.config.unit.many} have each outcome, or no input varies"
        self.tried |= {each: each.decisions(trial, None) for each in CUTOFFS if has_cutoffs}
        facts = Facts(
            without={each.name: list(each.without) for each in scores},
            learner=learner,
            no_refits=no_refits,
            on_reference=split.on_reference,
            fitted_rows=len(split.sample.positions),
            choosing_rows=len(self.positions),
            reporting_rows=0,
            labelled_rows=0,
            refused_lack_outcomes=False,
            model_protected=self.protected,
            challenger_favours=self.favouring,
            challenger_inputs_known=bool(rival and has_known_inputs(rival)),
            has_cutoffs=has_cutoffs,
            challenger_protected=rival_protected,
            challenger_gives_labels=bool(rival and rival.gives_labels),
            leaking=self.leaking,
            inputs_known=are_inputs_known(audit),
            may_flatter_model=split.may_flatter_model,
        )
        carriers = [
            Carrier(attribute=attribute, feature=name, share=share)
            for attribute, shares in self.carriers.items()
            for name, share in shares.items()
        ]
        chosen = {name: self._choose(name) for name in trial.ratios if self.tried}
        reporting = pd.Index(split.data.row[split.positions[split.reporting]])
        return Found(list(self.tried), reporting, scores, audit.model.outputs[0], chosen, carriers, facts)

    def _refit(self, refitter: Refitter) -> tuple[Benchmark, dict[Candidate, np.ndarray]]:
        """Try the better learner with all inputs, without each carrier, and without several together."""
        learner, scores = self._better_learner(refitter), {}
        self._split_gaps(refitter)

        def attempt(candidate: Candidate) -> None:
            without = candidate.without if candidate.kind == "refit" else ()
            if candidate not in self.tried and len(without) < len(refitter.trainer.encoding.inputs):
                merit = self.sign * refitter.scores(learner, without)[self.places]
                self.tried[candidate] = self.trial.at_same_rate(merit)
                scores[candidate] = refitter.scores(learner, without, final=True)[self.split.reporting]

        attempt(self.benchmark)
        leading = [list(filter(None, shares))[:MOST_FOR_ATTRIBUTE] for shares in self.carriers.values()]
        alone = list(dict.fromkeys(name for turn in zip_longest(*leading) for name in turn if name))[
            :MOST_ALONE
        ]
        for name in alone:
            attempt(benchmark_without((name,)))
        spare = {each.without[0] for each in self.tried if each.kind == "refit" and self._seems_free(each)}
        sets = [[name for name in names if name in spare] for names in leading] + [
            names[:2] for names in leading
        ]
        for together in list(dict.fromkeys(tuple(sorted(names)) for names in sets if names[1:]))[
            :MOST_TOGETHER
        ]:
            attempt(benchmark_without(together))
        return learner, scores

    def _better_learner(self, refitter: Refitter) -> Benchmark:
        """The linear one, unless boosting is ahead by a standard error."""
        linear = self.trial.roc_auc(self.sign * refitter.scores("linear")[self.places])
        lead = difference(self.trial.roc_auc(self.sign * refitter.scores("booster")[self.places]), linear)
        return "booster" if lead.value > np.sqrt(lead.variance) else "linear"

    def _split_gaps(self, refitter: Refitter) -> None:
        """Find what carries each gap, and rule out a challenger that seems to close it by using the group."""
        if not self.unequal:
            return
        trial, rival, encoding = self.trial, self.audit.challenger, refitter.trainer.encoding
        decomposer = Decomposer(encoding, encoding.read(self.audit.data, self.positions), trial.weight)
        for name in self.unequal:
            groups = trial.ratios[name].furthest_apart(trial.model.rates[name])
            own = decomposer.gap(trial.merit, *groups)
            self.carriers[name] = own.shares
            if rival and CHALLENGER in self.tried and not has_known_inputs(rival[0]):
                gap = decomposer.gap(self.sign * rival[1][self.positions, 0], *groups)
                if min(own.unexplained, 0) - gap.unexplained > max(FAVOUR, FAVOUR_ERRORS * gap.error):
                    self.favouring.append(name)
        if self.favouring:
            del self.tried[CHALLENGER]

    def _loss(self, candidate: Candidate) -> float:
        """The ROC AUC lost: for a refit by dropping its inputs, and otherwise against the model."""
        before = self.tried[self.benchmark] if candidate.kind == "refit" else self.trial.model
        return before.roc_auc.value - self.tried[candidate].roc_auc.value

    def _seems_free(self, candidate: Candidate) -> bool:
        return self._loss(candidate) < MARGIN / 2

    def _choose(self, attribute: str) -> Candidate:
        """Of the candidates that seem fairer, the simplest of those that seem free, or else cheapest."""
        # Without a disparity to mend, another cut-off is no alternative.
        eligible = [each for each in self.tried if each.kind != "cutoff" or attribute in self.unequal]
        changes = {each: self.trial.gain(self.tried[each], attribute) for each in eligible or self.tried}
        gains = {each: change.value or 0.0 for each, change in changes.items()}
        shares = self.carriers.get(attribute, {})

        def complexity(candidate: Candidate) -> tuple[float, float]:
            dropped = candidate.without if candidate.kind == "refit" else ()
            return len(dropped), -sum(shares.get(name, 0) for name in dropped)

        fairer = [each for each, change in changes.items() if _seems_material(change)]
        # With all the model's inputs, a benchmark names nothing to change; and a cut-off always has a cost.
        last = [each for each in fairer if each.kind == "cutoff" or not (each.without or each is CHALLENGER)]
        if not (usual := [each for each in fairer if each not in last]):
            same_rate = [each for each in last or gains if each.kind != "cutoff"]
            return max(same_rate or gains, key=gains.__getitem__)
        if not (cheap := list(filter(self._seems_free, usual))):
            worth = {each: gains[each] / self._loss(each) for each in usual}
            cheap = [each for each in usual if worth[each] >= MOST * max(worth.values())]
        enough = MOST * max(gains[each] for each in cheap)
        return min((each for each in cheap if gains[each] >= enough), key=complexity)


def _seems_material(gain: Metric) -> bool:
    """Whether it is material, or within a standard error of that and at least one standard error."""
    if gain.value is None or gain.lower is None:
        return False
    error = (gain.value - gain.lower) / 2
    return gain.value >= min(MATERIAL_GAIN, max(MATERIAL_GAIN - error, error))
