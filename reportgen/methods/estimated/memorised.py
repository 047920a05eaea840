"""Telling, without any other outcomes, whether the model was fitted on some rows and has memorised them."""

import numpy as np
from scipy.special import ndtri

from reportgen.methods.estimated.terms import Rows, input_names
from reportgen.plugin import Audit, NotApplicable
from reportgen.stats.benchmarks.encoding import learn_encoding
from reportgen.stats.benchmarks.training import Sample, Trainer, check_enough
from reportgen.stats.clusters import clusters_at, held_out
from reportgen.stats.corrections import linear_spline
from reportgen.stats.estimates import mean
from reportgen.stats.losses import Loss
from reportgen.stats.scores import Scored

TAIL = 0.0005
ROWS, NEIGHBOUR_ROWS, NEIGHBOURS, KNOTS = 10_000, 4000, 4, 8
PERFECT_AUC, PERFECT_ERROR = 0.9995, 1e-4
# A weaker correlation is that of a model which has memorised too little to flatter it much.
WEAK = 0.07
# Where no benchmark can be fitted, residuals that rise this closely with the predictions suffice.
STRONG = 0.3


def sign_of_fitting(audit: Audit, rows: Rows) -> str | None:
    """What marks these as the model's training rows, as a clause; or None if nothing does."""
    rng = audit.rng("estimated fitting")
    rows, inputs = rows.sample(ROWS, rng), input_names(audit, rows.data)
    if _is_perfect(rows.scored):
        return "the model makes almost no error on it"
    if _neighbours_disagree(rows, inputs, rng):
        return f"similar {audit.config.unit.many} in it have opposite errors"
    if _follows_noise(audit, rows, inputs, rng):
        return "the predictions follow the noise in its outcomes"
    return None


def _is_perfect(scored: Scored) -> bool:
    if scored.model.task != "regression":
        return scored.measure("roc_auc").value >= PERFECT_AUC
    return scored.measure("mae").value <= PERFECT_ERROR * scored.baseline().measure("mae").value


def _residuals(scored: Scored) -> np.ndarray:
    """(rows, outputs), with a mean of 0 for a true model."""
    if scored.model.quantile is not None:
        return np.asarray(scored.quantile - (scored.observed <= scored.predictions))
    return np.asarray(scored.observed - scored.predictions)


def _neighbours_disagree(rows: Rows, inputs: list[str], rng: np.random.Generator) -> bool:
    """On new rows, neighbours share the model's error, so their residuals cannot be negatively correlated.
    A tree or nearest neighbours makes them so, since each prediction averages the outcomes around it."""
    from sklearn.neighbors import NearestNeighbors

    scored, residuals = rows.scored, _residuals(rows.scored)
    encoding = learn_encoding(rows.data, rows.positions, inputs, 1.0 * scored.observed)[0]
    spaces = [scored.predictions]
    if encoding.inputs:
        spaces.append(encoding.terms(encoding.read(rows.data, rows.positions)))
    asked = rng.permutation(len(rows))[:NEIGHBOUR_ROWS]
    for space in spaces:
        # The jitter breaks ties at random, and not by the order of a file that may be sorted by outcome.
        points = space + rng.normal(size=space.shape) * 1e-6 * (space.std() or 1)
        search = NearestNeighbors(n_neighbors=NEIGHBOURS + 1).fit(points)
        found = search.kneighbors(points[asked], return_distance=False)
        pairs = np.sort(np.c_[asked.repeat(NEIGHBOURS + 1), found.ravel()], axis=1)
        first, second = np.divmod(np.unique(pairs @ [len(rows), 1]), len(rows))
        units = np.arange(len(rows)) if scored.cluster is None else scored.cluster
        products = (residuals[first] * residuals[second]).sum(axis=1)[units[first] != units[second]]
        if products.sum() < ndtri(TAIL) * np.sqrt(products @ products):
            return True
    return False


def _follows_noise(audit: Audit, rows: Rows, inputs: list[str], rng: np.random.Generator) -> bool:
    """Ensembles move each training row's prediction part of the way to its outcome, so the residuals rise
    with the predictions. So do those of a model that is too cautious. But only on training rows are the
    outcomes, at the same prediction, higher where a benchmark that never saw those rows expects less."""
    scored, model = rows.scored, audit.model
    lean = _correlation(_residuals(scored), scored.predictions, scored)
    if lean == 0 and (model.gives_probabilities or not model.classes):
        return False
    held = held_out(len(rows), scored.cluster, 0.5, rng)
    fitted, tested = rows.positions[~held], rows.take(np.flatnonzero(held))
    sample = Sample(rows.data, fitted, np.ones(len(fitted)), clusters_at(scored.cluster, ~held))
    try:
        check_enough(audit, rows.data, fitted)
        trainer = Trainer(audit, sample, inputs, Loss.of(scored))
    except NotApplicable:
        return lean >= STRONG
    benchmark = trainer.fit("booster", np.ones(len(fitted), dtype=bool), rng)(rows.data, tested.positions)
    if tested.scored.exposure is not None:
        benchmark = benchmark * tested.scored.exposure[:, None]
    # (outputs, rows, 2): the residual and the benchmark, each without what the prediction says of it.
    pairs = np.stack([_residuals(tested.scored).T, -benchmark.T], axis=2)
    for pair, prediction in zip(pairs, tested.scored.predictions.T, strict=True):
        knots = np.quantile(prediction, np.linspace(0, 1, KNOTS))
        curve = linear_spline(prediction, np.unique(np.r_[knots, np.linspace(knots[0], knots[-1], KNOTS)]))
        pair -= curve @ np.linalg.lstsq(curve, pair, rcond=None)[0]
    return _correlation(pairs.T[0], pairs.T[1], tested.scored) >= WEAK


def _correlation(first: np.ndarray, second: np.ndarray, scored: Scored) -> float:
    """Of two arrays (rows, outputs), if it is significantly above 0. Otherwise 0."""
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    covariance = mean((first * second).sum(axis=1), np.ones(len(first)), cluster=scored.cluster)
    if not covariance.limits(TAIL)[0] > 0:
        return 0.0
    return float(covariance.value * len(first) / np.sqrt((first**2).sum() * (second**2).sum()))
