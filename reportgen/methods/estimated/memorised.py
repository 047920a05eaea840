"""Telling, without any other outcomes, whether the model was fitted on some rows and has memorised them."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtr, ndtri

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
ROWS, NEIGHBOUR_ROWS, NEIGHBOURS, KNOTS = 10_000, 3000, 4, 8
PERFECT_AUC, PERFECT_ERROR = 0.9995, 1e-4
# A tree whose leaves are larger than this, on average, memorises too little to matter.
MOST_LEAF_ROWS = 300
# Small leaves often share a prediction, but then at least this share of the rows is in leaves of one class.
PURE_SHARE = 0.05
# A weaker correlation is that of a model which has memorised too little to flatter it much.
WEAK = 0.07
# Where no benchmark can be fitted, residuals that rise this closely with the predictions suffice.
STRONG = 0.3


def sign_of_fitting(audit: Audit, rows: Rows) -> str | None:
    """What marks these as the model's training rows, as a clause; or None if nothing does."""
    rng, whole = audit.rng("estimated fitting"), rows.scored
    if _is_perfect(whole):
        return "the model makes almost no error on it"
    if _is_forest_of(whole):
        return "its trees were grown from those very outcomes"
    if audit.model.gives_probabilities:
        whole = _without_class_weights(whole)
    rows, inputs = replace(rows, scored=whole).sample(ROWS, rng), input_names(audit, rows.data)
    encoding = learn_encoding(rows.data, rows.positions, inputs, 1.0 * rows.scored.observed)[0]
    terms = encoding.terms(encoding.read(rows.data, rows.positions)) if encoding.inputs else None
    if any(_leaves_balance(whole, each[:, 0]) for each in _errors(whole)) or (
        _is_balanced(whole) and not _is_linear(rows.scored, terms)
    ):
        return "the errors on it cancel out more exactly than chance allows"
    if terms is not None and _neighbours_disagree(rows.scored, terms, rng):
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


def _errors(scored: Scored) -> list[np.ndarray]:
    """The residuals and, since a regression may have been fitted to the median, their signs."""
    residuals = _residuals(scored)
    return [residuals] if scored.model.classes else [residuals, np.sign(residuals)]


def _without_class_weights(scored: Scored) -> Scored:
    """Class weights bias every probability, which hides the marks of fitting. They are found as the weights
    under which the errors cancel out overall, and divided out."""
    classes = range(len(scored.model.classes))
    given = np.column_stack([scored.score(each) for each in classes])
    happened = 1.0 * (scored.target[:, None] == classes)
    seen, weights = happened.any(axis=0), np.ones(len(classes))
    weights[seen] = np.abs(np.linalg.svd((happened.T @ (happened - given))[seen])[0][:, -1])
    given = given / weights.clip(1e-6)
    return replace(scored, predictions=(given / given.sum(axis=1, keepdims=True))[:, scored.judged_classes])


def _is_forest_of(scored: Scored) -> bool:
    """Whether each of the first trees of a scikit-learn forest has at its root the mean of its own draw."""
    steps = getattr(scored.model.estimator, "steps", None)
    forest = steps[-1][1] if steps else scored.model.estimator
    if not hasattr(type(forest), "estimators_samples_") or not hasattr(forest.estimators_[0], "tree_"):
        return False
    outcomes = scored.target == len(scored.model.classes) - 1 if scored.model.classes else scored.target
    return all(
        len(np.unique(drawn)) < len(scored) > drawn.max()
        and np.isclose(tree.tree_.value[0, 0, -1], outcomes[drawn].mean(), rtol=1e-9, atol=0)
        for tree, drawn in zip(forest.estimators_[:5], forest.estimators_samples_, strict=False)
    )


def _leaves_balance(scored: Scored, residuals: np.ndarray) -> bool:
    """Whether the errors cancel out within each of many sets of rows with one prediction, as in a tree."""
    leaf = np.unique(scored.predictions[:, 0], return_inverse=True)[1]
    sums, squares = np.bincount(leaf, residuals), np.bincount(leaf, residuals**2)
    mixed = squares > 1e-12 * squares.sum()
    chance = chdtr(mixed.sum() - 1, (sums[mixed] ** 2 / squares[mixed]).sum())
    if mixed.sum() > 1 and np.mean(~mixed[leaf]) >= PURE_SHARE:
        return bool(chance < TAIL)
    return bool(mixed.sum() >= max(min(len(scored), ROWS) / MOST_LEAF_ROWS, 5) and chance < TAIL**2)


def _is_balanced(scored: Scored) -> bool:
    """Whether a regression's mean error is as near to 0 as only least squares on these rows brings it."""
    if scored.model.classes:
        return False
    return bool(abs(scored.errors.sum()) < TAIL * np.sqrt(scored.errors @ scored.errors))


def _is_linear(scored: Scored, terms: np.ndarray | None) -> bool:
    """A linear model has too few coefficients to memorise much. It may be linear on the log scale."""
    design, given = np.c_[np.ones(len(scored)), *([] if terms is None else [terms])], scored.rates
    return any(
        np.var(link - design @ np.linalg.lstsq(design, link, rcond=None)[0]) <= 0.01 * np.var(link)
        for link in ([given, np.log(given)] if given.min() > 0 else [given])
    )


def _neighbours_disagree(scored: Scored, terms: np.ndarray, rng: np.random.Generator) -> bool:
    """On new rows, neighbours share the model's error, so their residuals cannot be negatively correlated.
    A model makes them so where each prediction averages the outcomes around it, the row's own included."""
    from sklearn.neighbors import NearestNeighbors

    asked = rng.permutation(len(scored))[:NEIGHBOUR_ROWS]
    # The jitter breaks ties at random, and not by the order of a file that may be sorted by outcome.
    points = terms + 1e-5 * rng.normal(size=terms.shape)
    found = NearestNeighbors(n_neighbors=NEIGHBOURS + 1).fit(points).kneighbors(points[asked])[1]
    pairs = np.sort(np.c_[asked.repeat(NEIGHBOURS + 1), found.ravel()], axis=1)
    first, second = np.divmod(np.unique(pairs @ [len(scored), 1]), len(scored))
    units = np.arange(len(scored)) if scored.cluster is None else scored.cluster
    products = (
        (each[first] * each[second]).sum(axis=1)[units[first] != units[second]] for each in _errors(scored)
    )
    return any(each.sum() < ndtri(TAIL) * np.sqrt(each @ each) for each in products)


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
