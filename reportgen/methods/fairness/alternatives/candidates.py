"""What may take the model's place, and which inputs it may have."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reportgen.methods.fairness.alternatives import Kind
from reportgen.methods.fairness.alternatives.split import Split
from reportgen.methods.fairness.alternatives.trial import Decisions, Trial
from reportgen.plugin import Audit, Model
from reportgen.stats.benchmarks import Benchmark
from reportgen.stats.benchmarks.samples import protected_among
from reportgen.stats.benchmarks.training import Trainer, check_enough
from reportgen.stats.losses import Loss
from reportgen.stats.scores import scored_rows
from reportgen.stats.strata import explained_share

# A column of up to this many values copies an attribute if it explains this share of a group's variance.
MOST_COPY_LEVELS, COPYING = 20, 0.95


@dataclass(frozen=True)
class Candidate:
    name: str
    kind: Kind
    without: tuple[str, ...] = ()
    # For another cut-off: 1 if it accepts more, and -1 if fewer.
    direction: int = 0

    def decisions(self, trial: Trial, merit: np.ndarray | None) -> Decisions:
        return trial.at_other_cutoff(self.direction) if merit is None else trial.at_same_rate(merit)


CHALLENGER = Candidate("challenger", "challenger")
CUTOFFS = [
    Candidate("stricter cut-off", "cutoff", direction=-1),
    Candidate("looser cut-off", "cutoff", direction=1),
]


def benchmark_without(names: tuple[str, ...], kind: Kind = "refit") -> Candidate:
    return Candidate(
        f"benchmark without {' and '.join(names)}" if names else "benchmark with all inputs", kind, names
    )


def protected_inputs(audit: Audit, model: Model) -> list[str]:
    """The protected columns that the model or the challenger takes. Of recorded scores, only `data.features`
    can tell."""
    inputs = list(audit.data.features)
    if model.recorded:
        inputs = list(audit.config.data.features or ())
    elif model is not audit.model and has_known_inputs(model):
        inputs = [column.name for column in model.expectations.columns or () if not column.optional]
    unused, named = model.description.get("unused_columns", ()), protected_among(audit, inputs)
    return [name for name in inputs if name not in unused and (name in named or is_copy(audit, name))]


def is_copy(audit: Audit, name: str) -> bool:
    """Whether a column of a few values tells an attribute's groups, or one of them, under another name."""
    data, options = audit.data, audit.config.chosen_methods["fairness"]
    if name not in data.frame and name not in data.others:
        return False
    codes, levels = pd.factorize(data.column(name), use_na_sentinel=False)
    if len(levels) > MOST_COPY_LEVELS:
        return False
    for attribute in getattr(options, "groups", ()):
        groups = pd.factorize(data.column(attribute))[0]
        sizes = np.bincount(groups + 1)[1:]
        for group in np.flatnonzero(sizes >= len(data) / MOST_COPY_LEVELS):
            if explained_share(1.0 * (groups == group), codes, data.weight) >= COPYING:
                return True
    return False


def has_known_inputs(model: Model) -> bool:
    return not model.recorded and bool(model.expectations.columns and model.expectations.named)


def leaking_inputs(audit: Audit) -> list[str]:
    described = audit.results.get("data")
    leaks = described.tables.get("leaks") if described else None
    return [] if leaks is None else list(dict.fromkeys(leaks["feature"]))


@dataclass(eq=False)
class Refitter:
    """Benchmarks' probabilities of the positive class, for the rows of a split."""

    audit: Audit
    split: Split
    names: list[str]
    _scores: dict[tuple[Benchmark, tuple[str, ...], bool], np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        sample = self.split.sample
        check_enough(self.audit, sample.data, sample.positions[self.split.before_choice])
        self.trainer = Trainer(self.audit, sample, self.names, Loss.of(scored_rows(self.audit)))

    def scores(self, learner: Benchmark, without: tuple[str, ...] = (), *, final: bool = False) -> np.ndarray:
        """A `final` fit also has the rows that were held out for the choice."""
        split, final = self.split, final and not self.split.on_reference
        if (key := (learner, without, final)) not in self._scores:
            # Each fit is tuned on the same rows, so that two differ by their inputs alone.
            fit = self.trainer.fit(
                learner, split.before_choice | final, self.audit.rng("alternative fits"), without
            )
            self._scores[key] = fit(split.data, split.positions)[:, 0]
        return self._scores[key]
