"""Fitting the benchmarks on the reference, once for a run, and asking them about audited rows."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reportgen.methods.benchmark import NAMES, Options
from reportgen.plugin import Audit, Dataset, NotApplicable
from reportgen.stats.benchmarks import Benchmark
from reportgen.stats.benchmarks.overlap import Overlap, separate
from reportgen.stats.benchmarks.samples import draw, permitted_inputs, sample_size, seconds_for_row
from reportgen.stats.benchmarks.training import Sample, Trainer, check_enough
from reportgen.stats.losses import Loss


class Benchmarks:
    """The fitted benchmarks, which remember what they have predicted."""

    def __init__(self, audit: Audit, reference: Dataset, options: Options, like: Loss) -> None:
        positions, stands_for = draw(audit, reference, options.reference_rows)
        check_enough(audit, reference, positions)
        names = permitted_inputs(audit)
        self.separation = separate(audit, Overlap.of(audit, reference, positions, names))
        trainer = Trainer(audit, Sample(reference, positions, stands_for, self.separation.units), names, like)
        self.encoding, self.inputs_left_out = trainer.encoding, trainer.inputs_left_out
        apart = f", apart from the {audit.config.unit.many} that are also audited"
        for usable in self.separation.usable:
            check_enough(audit, reference, positions[usable], apart)
        self.rows = min(int(usable.sum()) for usable in self.separation.usable)
        self.sampled_rows = len(positions)
        rng = audit.rng("benchmark fits")
        self._fits = [[trainer.fit(name, usable, rng) for name in NAMES] for usable in self.separation.usable]
        self._outputs = trainer.loss.observed.shape[1]
        self._asked: dict[int, _Asked] = {}

    def predict(self, data: Dataset, positions: np.ndarray) -> dict[Benchmark, np.ndarray]:
        """Each benchmark's predictions for these audited rows, on the scale of the model's own."""
        nothing = _Asked(data.frame, np.empty((0, len(NAMES), self._outputs)))
        asked = self._asked.setdefault(id(data.frame), nothing)
        if len(new := positions[asked.positions.get_indexer(positions) < 0]):
            asked.predictions = np.concatenate([asked.predictions, self._predict(data, new)])
            asked.positions = asked.positions.append(pd.Index(new))
        found = asked.predictions[asked.positions.get_indexer(positions)]
        return {name: found[:, at] for at, name in enumerate(NAMES)}

    def _predict(self, data: Dataset, positions: np.ndarray) -> np.ndarray:
        predictions = np.empty((len(positions), len(NAMES), self._outputs))
        fold = self.separation.fold_of(data.row[positions])
        for number in np.unique(fold):
            for at, fit in enumerate(self._fits[number]):
                predictions[fold == number, at] = fit(data, positions[fold == number])
        return predictions


@dataclass
class _Asked:
    # Kept, so that no other frame takes its id.
    frame: pd.DataFrame
    predictions: np.ndarray
    positions: pd.Index = field(default_factory=lambda: pd.Index([], dtype=np.intp))


def labelled_reference(audit: Audit) -> Dataset:
    if audit.reference is None:
        raise NotApplicable("The config names no reference data, on which the benchmarks would be fitted.")
    if not len(audit.reference.labelled):
        raise NotApplicable("The reference data has no outcomes, on which the benchmarks would be fitted.")
    return audit.reference


def fitted_benchmarks(audit: Audit, options: Options, loss: Loss) -> Benchmarks:
    reference = labelled_reference(audit)
    size = sample_size(audit, reference, options.reference_rows)
    key = ("benchmarks", reference, size, loss.family, loss.parameter)
    return audit.shared(key, lambda: Benchmarks(audit, reference, options, loss))


def seconds(audit: Audit, options: Options) -> float:
    """Roughly how long the method takes."""
    if audit.reference is None or not len(audit.reference.labelled) or not len(audit.data.labelled):
        return 0.0
    fitted = sample_size(audit, audit.reference, options.reference_rows)
    return 0.3 + seconds_for_row(audit) * (fitted + sample_size(audit, audit.data, options.rows) / 4)
