"""Fitting a benchmark on some labelled rows, and asking it about others."""

import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from reportgen.data.dataset import Dataset
from reportgen.errors import NotApplicable
from reportgen.stats.benchmarks import Benchmark
from reportgen.stats.benchmarks.encoding import Encoding, learn_encoding
from reportgen.stats.benchmarks.samples import outcome_kinds
from reportgen.stats.clusters import Clusters
from reportgen.stats.context import Context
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


# From data and positions in it to predictions (rows, outputs), on the scale of the model's own.
Fitted = Callable[[Dataset, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Sample:
    """Labelled rows to fit on, with the number of rows that each stands for, and which belong together."""

    data: Dataset
    positions: np.ndarray
    stands_for: np.ndarray
    units: Clusters


class Trainer:
    """A sample's inputs and outcomes, prepared once for any number of fits."""

    def __init__(self, audit: Context, sample: Sample, names: list[str], like: Loss) -> None:
        data, positions = sample.data, sample.positions
        loss = Loss.of(Scored.of(audit.model, data, np.zeros((len(data), 1))).take(positions), like)
        self.encoding, self.inputs_left_out = learn_encoding(data, positions, names, loss.observed)
        if not self.encoding.inputs:
            raise NotApplicable("The data has no feature on which a benchmark could be fitted.")
        self._offset, loss = _without_offset(audit, data, positions, _within_range(loss))
        weight = loss.weight / loss.weight.mean() * sample.stands_for / sample.stands_for.min()
        self.loss = replace(loss, weight=weight, cluster=sample.units)
        assert data.target is not None
        target = loss.observed[:, 0] if loss.family == "binomial" else data.target[positions]
        self._kinds, self._values = outcome_kinds(audit, target), self.encoding.read(data, positions)

    def fit(
        self, name: Benchmark, usable: np.ndarray, rng: np.random.Generator, without: Collection[str] = ()
    ) -> Fitted:
        """A benchmark of the sample's rows where `usable` holds, which lacks the inputs in `without`."""
        # Before the threads are limited, since only the libraries that are loaded by then are affected.
        from reportgen.stats.benchmarks.learners import Training, fit_booster, fit_linear

        kept = [at for at, each in enumerate(self.encoding.inputs) if each.name not in without]
        encoding = Encoding([self.encoding.inputs[at] for at in kept])
        encode = encoding.terms if name == "linear" else encoding.bins
        rows = Training(encode([self._values[at] for at in kept]), self.loss, self._kinds).take(usable)
        with one_quiet_thread():
            fit = (
                fit_linear(rows, rng) if name == "linear" else fit_booster(rows, encoding.is_categorical, rng)
            )

        def predict(data: Dataset, positions: np.ndarray) -> np.ndarray:
            with one_quiet_thread():
                predictions = fit(encode(encoding.read(data, positions)))
                return self._offset.added_to(predictions, self._offset.of_rows(data, positions))

        return predict


@contextmanager
def one_quiet_thread() -> Iterator[None]:
    """One thread, so that no digit depends on the cores. A fit that stops short is still a fair benchmark."""
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        yield


def check_enough(audit: Context, reference: Dataset, positions: np.ndarray, apart: str = "") -> None:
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
    audit: Context, reference: Dataset, positions: np.ndarray, loss: Loss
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
