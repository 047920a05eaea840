"""The covariance of the estimates: the library's own, or computed on the rows of the fit."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.methods.coefficients.collinearity import gram, inverted
from reportgen.methods.coefficients.linear import Linear
from reportgen.methods.coefficients.links import predicted
from reportgen.methods.coefficients.proof import Comparison
from reportgen.methods.coefficients.reading import Covariance, Family
from reportgen.plugin import Audit, Dataset
from reportgen.stats.clusters import cluster_sums

# With fewer clusters than this, intervals come from the t distribution.
FEW_CLUSTERS = 50
# The score statistic for each term that a solver's tolerance, or at most a rounding to points, may leave.
# On other rows than the fitted ones it is 1 or more.
SOLVER_SLACK, ROUNDING_SLACK = 0.05, 0.5
# Among fewer distinct rows, as in a small table of counts, all the counts may share a factor by chance.
FEWEST_DISTINCT = 50
RANK_DEFICIENT = "some terms are exact combinations of others, as when every level of a category has a term"


class NoErrors(Exception):
    """Why no standard errors are valid, to follow "because"."""


@dataclass(frozen=True, eq=False)
class _Fit:
    """One way in which the rows may have been weighted, and the likelihood's derivatives under it."""

    # For each row, by the linear predictor: the score, and the expected and the observed information.
    score: np.ndarray
    expected: np.ndarray
    observed: np.ndarray
    pearson: float
    is_weighted: bool


def own_covariance(audit: Audit, linear: Linear, *, is_separated: bool) -> Covariance | None:
    """The library's, unless the errors have to be computed. Separation spoils only some of its terms."""
    reading, own = linear.reading, linear.reading.covariance
    if reading.objection:
        raise NoErrors(reading.objection)
    if not (reading.has_converged or is_separated):
        raise NoErrors("the fit did not converge")
    if own is None or (audit.data.cluster is not None and not own.allows_for_clusters):
        return None
    if reading.training is not None:
        fitted = reading.training.design
        fitted = np.c_[np.ones(len(fitted)), fitted - fitted.mean(axis=0)] if linear.has_intercept else fitted
        if inverted(fitted.T @ fitted)[1].any():
            raise NoErrors(RANK_DEFICIENT)
    elif not is_separated:
        free = np.flatnonzero(np.diag(own.matrix))
        if not np.isfinite(own.matrix).all() or inverted(own.matrix[np.ix_(free, free)])[1].any():
            raise NoErrors(RANK_DEFICIENT)
    return own


def computed_covariance(audit: Audit, linear: Linear, data: Dataset | None, matrix: np.ndarray) -> Covariance:
    """From the labelled reference `data` and its design, once the estimates prove to be its best fit."""
    reading, many = linear.reading, audit.config.unit.many
    if reading.family is None or linear.coefficients.shape[1] > 1:
        raise NoErrors("they cannot be computed for this kind of model")
    if data is None:
        raise NoErrors(
            f"there is no reference data with the {many} and outcomes that the model was fitted on"
        )
    is_free = np.r_[linear.has_intercept, linear.is_term]
    centre = matrix.mean(axis=0) * linear.has_intercept
    design = np.c_[np.ones(len(data)), matrix - centre][:, is_free]
    rows, terms = design.shape
    if rows <= terms or inverted(design.T @ design)[1].any():
        raise NoErrors(RANK_DEFICIENT)
    fit, covariance = _proven_fit(audit, linear, reading.family, data, matrix, design)
    if data.cluster is None and _is_repeated(design, data):
        raise NoErrors(f"the reference data holds each of its {many} more than once")
    kind, freedom = "", np.inf
    if data.cluster is not None or fit.is_weighted:
        sums = cluster_sums(design * fit.score[:, None], data.cluster)
        bread = inverted(design.T @ (design * fit.observed[:, None]))[0]
        covariance, kind = bread @ (sums.T @ sums) @ bread, ", and are robust to the weights (HC0)"
    if data.cluster is not None:
        if (clusters := len(sums)) <= terms:
            raise NoErrors("the reference data has no more clusters than the model has terms")
        covariance *= clusters / (clusters - 1) * (rows - 1) / (rows - terms)
        kind, freedom = ", and allow for its clusters", clusters - 1 if clusters < FEW_CLUSTERS else np.inf
    elif not fit.is_weighted and (linear.link == "identity" or reading.family.transform):
        freedom = rows - terms
    uncentre = np.eye(len(is_free))
    uncentre[0, 1:] = -centre
    uncentre = uncentre[:, is_free]
    source = f"computed from the reference data, to which the coefficients are the best fit{kind}"
    return Covariance(uncentre @ covariance @ uncentre.T, source, freedom, data.cluster is not None)


def _is_repeated(design: np.ndarray, data: Dataset) -> bool:
    """Whether the rows are several copies of a smaller table. The fit is the same, but its errors shrink."""
    counts = pd.util.hash_pandas_object(
        pd.DataFrame(design).assign(y=data.target), index=False
    ).value_counts()
    return len(counts) >= FEWEST_DISTINCT and bool(np.gcd.reduce(counts.to_numpy()) > 1)


def _proven_fit(
    audit: Audit, linear: Linear, family: Family, data: Dataset, matrix: np.ndarray, design: np.ndarray
) -> tuple[_Fit, np.ndarray]:
    """The weighting under which the likelihood is flat at the estimates, with the model-based covariance."""
    assert data.target is not None
    (rows, terms), is_count = design.shape, family.has_fixed_scale and not (data.target % 1).any()
    for fit in _fits(audit, linear, family, data, matrix):
        scale = 1.0 if is_count else fit.pearson / (rows - terms)
        if np.isfinite(fit.score + fit.expected + fit.observed).all() and scale > 0:
            inverse, gradient = inverted(gram(design, fit.expected))[0], design.T @ fit.score
            rounding = _rounding(linear) ** 2 / 4 * (fit.expected @ (1 + (matrix**2).sum(axis=1))) / scale
            slack = min(SOLVER_SLACK * terms + rounding, ROUNDING_SLACK * terms)
            if gradient @ inverse @ gradient / scale <= slack:
                return fit, scale * inverse
    raise NoErrors(
        "the coefficients are not the best fit to the reference data: the model was fitted on other "
        f"{audit.config.unit.many}, weights or encodings, or its solver stopped early"
    )


def outcomes(audit: Audit, data: Dataset) -> np.ndarray:
    """The amounts, the classes' positions, or 1 for the positive one of two classes."""
    assert data.target is not None
    return (
        (data.target == audit.model.positive).astype(float) if audit.model.task == "binary" else data.target
    )


def _fits(audit: Audit, linear: Linear, family: Family, data: Dataset, matrix: np.ndarray) -> Iterator[_Fit]:
    """With the config's weights and without; and with an exposure as an offset, and as a rate's weight."""
    adjustment = Comparison.of(audit, data, np.empty(0), -1 if linear.is_reversed else 1)
    predictor = linear.coefficients[0, 0] + matrix @ linear.coefficients[1:, 0] + adjustment.offset[:, 0]
    outcome, link, ones = outcomes(audit, data), linear.link, np.ones(len(data))
    exposure = ones if data.exposure is None else data.exposure
    # Each is what the predictions are multiplied by, the outcomes, and their precision.
    forms = [(exposure / adjustment.units[:, 0], outcome, ones)]
    if data.exposure is not None:
        forms += [
            (1 / adjustment.units[:, 0], outcome / exposure, precision) for precision in (exposure, ones)
        ]
    step = 1e-4 * (1 if link in ("log", "logit") else np.maximum(np.abs(predictor), 1e-2))
    for weight in [data.weight / data.weight.mean(), ones] if np.ptp(data.weight) else [ones]:
        for factor, observed, precision in forms:
            with np.errstate(all="ignore"):
                if family.transform:
                    observed, link = family.transform(observed), "identity"
                means = [factor * predicted(link, predictor + at * step) for at in range(-2, 3)]
                slopes = [(means[at + 2] - means[at]) / (2 * step) for at in range(3)]
                precisions = [
                    weight * precision / np.maximum(family.variance(mean), 1e-300) for mean in means[1:4]
                ]
                scores = [precisions[at] * slopes[at] * (observed - means[at + 1]) for at in range(3)]
                pearson = float(precisions[1] @ (observed - means[2]) ** 2)
                information = precisions[1] * slopes[1] ** 2, (scores[0] - scores[2]) / (2 * step)
            yield _Fit(scores[1], *information, pearson, weight is not ones)


def _rounding(linear: Linear) -> float:
    """The step of which every coefficient is a whole multiple, as the points of a scorecard are; or 0."""
    sizes = np.unique(np.abs(np.r_[0, linear.coefficients[1:, 0]]).round(9))
    for parts in range(1, 41) if len(sizes) > 3 else ():
        multiples = sizes / (step := np.diff(sizes).min() / parts)
        if multiples.max() < 2000 and np.allclose(multiples, multiples.round(), rtol=0, atol=1e-4):
            return float(step)
    return 0.0
