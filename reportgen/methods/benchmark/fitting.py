"""Fitting the benchmarks on the reference, once for a run, and asking them about audited rows."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from reportgen.methods.benchmark import NAMES, Benchmark, Options
from reportgen.methods.benchmark.encoding import Encoding, learn_encoding
from reportgen.methods.benchmark.overlap import Separation, separate
from reportgen.methods.benchmark.samples import draw, outcome_kinds, permitted_inputs, sample_size
from reportgen.plugin import Audit, Dataset, NotApplicable
from reportgen.stats.deviance import GAMMA, POISSON
from reportgen.stats.losses import Family, Loss
from reportgen.stats.scores import Scored

FEWEST_ROWS = 50
# The fewest rows whose outcome is not the commonest one.
FEWEST_EVENTS = 10


@dataclass(frozen=True, eq=False)
class Offset:
    """What is known of each row's prediction beforehand: the model's offset, and the outcomes' scale.

    scikit-learn takes no offset, so the outcomes and weights are changed to those of a model without one.
    """

    link: str
    column: str | None
    # -1 where the offset is on the log-odds of the class that is not the positive one.
    sign: int = 1
    constant: float = 0.0

    def of_rows(self, data: Dataset, positions: np.ndarray) -> np.ndarray:
        own = np.zeros(len(positions)) if self.column is None else data.numbers(self.column)[positions]
        return np.asarray(self.sign * np.nan_to_num(own, posinf=30, neginf=-30) + self.constant)[:, None]

    def removed_from(self, loss: Loss, offsets: np.ndarray) -> Loss:
        if self.link == "identity":
            family: Family = "quantile" if loss.family == "quantile" else "normal"
            return replace(loss, family=family, observed=loss.observed - offsets)
        if self.link == "logit":
            # These weights divide each row's odds by the exponential of its offset.
            factor = 2 * expit(np.where(loss.observed[:, :1] > 0, -offsets, offsets))
            return replace(loss, weight=loss.weight * factor[:, 0])
        power = {"tweedie": 2 - loss.parameter, "quantile": 1}.get(loss.family, 2)
        weight = loss.weight * np.exp(power * (offsets[:, 0] - offsets.mean()))
        observed, floor = loss.observed / np.exp(offsets), loss.floor / np.exp(offsets.mean())
        return replace(loss, observed=observed, weight=weight, floor=floor)

    def added_to(self, predictions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        if self.link != "logit":
            return np.asarray(predictions * np.exp(offsets) if self.link == "log" else predictions + offsets)
        if self.column is None:
            return predictions
        raised = predictions * np.exp(offsets)
        return np.asarray(raised / (raised + 1 - predictions))


class Benchmarks:
    """The fitted benchmarks, which remember what they have predicted."""

    def __init__(self, audit: Audit, reference: Dataset, options: Options, like: Loss) -> None:
        positions, stands_for = draw(audit, reference, options.reference_rows)
        _check_enough(audit, reference, positions)
        unknown = np.zeros((len(reference), 1))
        loss = Loss.of(Scored.of(audit.model, reference, unknown).take(positions), like)
        names = permitted_inputs(audit)
        self.encoding, self.inputs_left_out = learn_encoding(reference, positions, names, loss.observed)
        if not self.encoding.inputs:
            raise NotApplicable("The data has no feature on which a benchmark could be fitted.")
        self.separation: Separation = separate(audit, reference, positions, names)
        for usable in self.separation.usable:
            _check_enough(
                audit,
                reference,
                positions[usable],
                f", apart from the {audit.config.unit.many} that are also audited",
            )
        self.rows = min(int(usable.sum()) for usable in self.separation.usable)
        self.sampled_rows = len(positions)
        # Before the threads are limited, since only the libraries that are loaded by then are affected.
        from reportgen.methods.benchmark.learners import Training, fit_booster, fit_linear

        self.offset, loss = _without_offset(audit, reference, positions, _within_range(loss))
        weight = loss.weight / loss.weight.mean() * stands_for / stands_for.min()
        loss = replace(loss, weight=weight, cluster=self.separation.units)
        assert reference.target is not None
        kinds = outcome_kinds(
            audit, loss.observed[:, 0] if loss.family == "binomial" else reference.target[positions]
        )
        values, rng = self.encoding.read(reference, positions), audit.rng("benchmark fits")
        terms, bins = (Training(inputs, loss, kinds) for inputs in _encoded(self.encoding, values))
        with one_quiet_thread():
            self._fits = [
                (
                    fit_linear(terms.take(usable), rng),
                    fit_booster(bins.take(usable), self.encoding.is_categorical, rng),
                )
                for usable in self.separation.usable
            ]
        self._outputs = loss.observed.shape[1]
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
        with one_quiet_thread():
            for number in np.unique(fold):
                rows = positions[fold == number]
                offsets, encoded = (
                    self.offset.of_rows(data, rows),
                    _encoded(self.encoding, self.encoding.read(data, rows)),
                )
                for at, (fit, inputs) in enumerate(zip(self._fits[number], encoded, strict=True)):
                    predictions[fold == number, at] = self.offset.added_to(fit(inputs), offsets)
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


@contextmanager
def one_quiet_thread() -> Iterator[None]:
    """One thread, so that no digit depends on the cores. A fit that stops short is still a fair benchmark."""
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        yield


def _encoded(encoding: Encoding, values: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The inputs of each benchmark, in the order of `NAMES`."""
    return encoding.terms(values), encoding.bins(values)


def _check_enough(audit: Audit, reference: Dataset, positions: np.ndarray, apart: str = "") -> None:
    assert reference.target is not None
    counts = np.unique(reference.target[positions], return_counts=True)[1]
    if len(positions) < FEWEST_ROWS or len(positions) - counts.max() < FEWEST_EVENTS:
        raise NotApplicable(
            f"The reference data is too small to fit a benchmark on{apart}. That needs "
            f"{audit.config.unit.count(FEWEST_ROWS)} with an outcome, of which {FEWEST_EVENTS} differ from "
            "the commonest outcome."
        )


def _within_range(loss: Loss) -> Loss:
    """The loss suits the audited outcomes, but the reference may hold some for which it is not defined."""
    if loss.family != "tweedie" or loss.observed.min() > 0:
        return loss
    if loss.observed.max() <= 0:
        raise NotApplicable("The model predicts amounts above zero, and the reference data has none.")
    power = POISSON if loss.parameter == GAMMA else loss.parameter
    return replace(loss, observed=np.maximum(loss.observed, 0), parameter=power)


def _without_offset(
    audit: Audit, reference: Dataset, positions: np.ndarray, loss: Loss
) -> tuple[Offset, Loss]:
    model = audit.model
    stated = model.description.get("offset", {}).get("scale") if model.offset else None
    link = stated if stated in ("identity", "log") and model.task == "regression" else loss.link_name
    offset = Offset(link, model.offset, -1 if model.task == "binary" and model.positive == 0 else 1)
    own = offset.of_rows(reference, positions)
    if link == "logit":
        offset = replace(offset, constant=-own.mean())
    elif link == "log" and loss.family == "tweedie":
        # In units of a typical outcome above zero, a penalty means the same for counts and for money.
        bare = offset.removed_from(loss, own)
        outcomes = bare.observed[:, 0]
        offset = replace(offset, constant=np.log(np.median(outcomes[outcomes > 0])))
    return offset, offset.removed_from(loss, offset.of_rows(reference, positions))
