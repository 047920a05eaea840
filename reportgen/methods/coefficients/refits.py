"""Fitting the terms again, to find separation and signs that the outcomes contradict."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from scipy.special import stdtrit

from reportgen.methods.coefficients.collinearity import gram, inverted, standardised
from reportgen.methods.coefficients.errors import outcomes
from reportgen.methods.coefficients.linear import Linear
from reportgen.methods.coefficients.links import predicted
from reportgen.methods.coefficients.tables import Opposes
from reportgen.plugin import Audit
from reportgen.stats.clusters import Clusters, cluster_sums, clusters_at
from reportgen.stats.intervals import effective_rows

MOST_STEPS = 40
# The chance of marking any sign of a sound model, and the fewest rows that a marked term must rest on.
FALSE_MARKS = 0.01
FEWEST_ROWS = 20


def _newton(
    design: np.ndarray, outcome: np.ndarray, weight: np.ndarray, link: str, offset: np.ndarray | float = 0.0
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
    """For a canonical link and a design that starts with a constant: after each step, the coefficients, the
    move in the linear predictor, the residuals and each row's information."""
    coefficients, move = np.zeros(design.shape[1]), np.full(len(design), np.inf)
    if link == "log":
        coefficients[0] = np.log(weight @ outcome / (weight @ np.exp(offset + 0 * outcome)))
    predictor = design @ coefficients + offset
    for _ in range(MOST_STEPS):
        mean = predicted(link, predictor)
        variance = {"logit": mean * predicted(link, -predictor), "log": mean}.get(link, np.ones(len(mean)))
        if not np.isfinite(mean).all():
            return
        yield coefficients, move, outcome - mean, weight * variance
        step = inverted(gram(design, weight * variance))[0] @ (design.T @ (weight * (outcome - mean)))
        move = design @ step
        coefficients, predictor = coefficients + step, predictor + move


def separation(matrix: np.ndarray, outcome: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that some combination of the columns predicts without error, and the columns, after the
    constant, that this leaves without a finite estimate. An outcome is 0, 1, or anything between.

    Newton's method then keeps moving those rows towards their outcomes, while the others come to rest.
    """
    ones = np.ones(len(matrix))
    design = np.c_[ones, standardised(matrix, ones)]
    side = (outcome == 1).astype(float) - (outcome == 0)
    for _, move, _, _ in _newton(design, outcome, ones, "logit"):
        if (size := np.abs(move)).max() < 1e-2:
            break
        if np.isfinite(size).all() and (size[move * side <= 0] < 1e-5).all():
            is_separated = size > 1e-3
            if not (rest := matrix[~is_separated]).size:
                return is_separated, np.ones(design.shape[1], dtype=bool)
            rest = np.c_[ones[~is_separated], rest]
            whole = np.c_[ones, matrix]
            known = inverted(whole.T @ whole)[1]
            free = inverted(rest.T @ rest)[1]
            # Of columns that were collinear anyway, those that the other rows do not use at all.
            return is_separated, free & (~known | (~rest.any(axis=0) & whole.any(axis=0)))
    return np.zeros(len(matrix), dtype=bool), np.zeros(design.shape[1], dtype=bool)


def opposed_signs(audit: Audit, linear: Linear) -> dict[int, Opposes] | None:
    """The columns whose sign the audited outcomes significantly oppose; None where that cannot be tested."""
    data, model = linear.sample, audit.model
    rows = data.labelled
    if (
        len(rows) < FEWEST_ROWS + linear.design.width
        or model.task == "multiclass"
        or model.quantile is not None
    ):
        return None
    outcome, weight, cluster = outcomes(audit, data)[rows], data.weight[rows], clusters_at(data.cluster, rows)
    if (
        np.ptp(outcome) == 0
        or linear.link.startswith("inverse")
        or effective_rows(weight, cluster) < FEWEST_ROWS
    ):
        return None
    link = (
        "logit"
        if model.task == "binary"
        else "log"
        if linear.link == "log" and outcome.min() >= 0
        else "identity"
    )
    weight, matrix = weight / weight.mean(), linear.matrix(data)[rows]
    offset = linear.comparison.offset[rows, 0] - np.log(linear.comparison.units[rows, 0])
    if data.exposure is not None:
        outcome, weight = outcome / data.exposure[rows], weight * data.exposure[rows]
    # Each regressor is the model's effect of some columns, so its coefficient should be positive.
    parts, tested = _parts(linear)
    slopes = linear.coefficients[1:, 0]
    effects = standardised(np.column_stack([matrix[:, own] @ slopes[own] for own in parts]), weight)
    limit = stdtrit(effective_rows(weight, cluster) - 1, FALSE_MARKS / max(sum(map(len, tested)), 1))
    adjusted = _statistics(effects, outcome, weight, cluster, link, offset * (link == linear.link))
    found: dict[int, Opposes] = {}
    for own in tested:
        for part, raw in zip(own, _statistics(effects[:, own], outcome, weight, cluster), strict=True):
            column = effects[:, part]
            if min(adjusted[part], raw) < limit and (column != np.median(column)).sum() >= FEWEST_ROWS:
                found |= dict.fromkeys(parts[part], "outcomes" if adjusted[part] < limit else "raw_rates")
    return found


def _parts(linear: Linear) -> tuple[list[list[int]], list[list[int]]]:
    """The columns of each regressor; and for each feature whose signs have a meaning, its regressors.

    A curve's or an interaction's signs have none. Levels with no base have one only together.
    """
    involved = Counter(name for inputs in linear.groups for name in inputs)
    parts: list[list[int]] = []
    tested = []
    for inputs, columns in linear.groups.items():
        shapes = [linear.shapes[column] for column in columns]
        slopes = sum(shape.kind != "indicator" for shape in shapes)
        has_no_base = not slopes and len(columns) > 1 and not any(shape.base for shape in shapes)
        own = [columns] if has_no_base else [[column] for column in columns]
        if len(inputs) == 1 and involved[inputs[0]] == 1 and slopes <= 1:
            tested.append(list(range(len(parts), len(parts) + len(own))))
        parts += own
    return parts, tested


def _statistics(
    effects: np.ndarray,
    outcome: np.ndarray,
    weight: np.ndarray,
    cluster: Clusters,
    link: str = "identity",
    offset: np.ndarray | float = 0.0,
) -> np.ndarray:
    """Each coefficient over the larger of its model-based and its robust error; 0 if it is undetermined."""
    design = np.c_[np.ones(len(effects)), effects]
    for steps, fit in enumerate(_newton(design, outcome, weight, link, offset)):
        if np.abs(fit[1]).max() < 1e-2 or (link == "identity" and steps) or steps == 12:
            break
    coefficients, _, residuals, information = fit
    inverse, is_undetermined = inverted(gram(design, information))
    sums = cluster_sums(design * (weight * residuals)[:, None], cluster)
    scale = 1.0 if link == "logit" else (weight * residuals) @ (weight * residuals) / (weight @ information)
    variance = np.maximum(np.diag(inverse @ (sums.T @ sums) @ inverse), scale * np.diag(inverse))
    is_known = ~is_undetermined & (variance > 0)
    return np.asarray(np.where(is_known, coefficients / np.sqrt(np.where(is_known, variance, 1)), 0)[1:])
