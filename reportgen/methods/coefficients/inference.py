"""What can be said of the estimates: their errors, their collinearity, and whether they are finite."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from scipy.special import chdtrc, fdtrc

from reportgen.methods.coefficients.collinearity import (
    explained_shares,
    gram,
    inflation,
    inverted,
    standardised,
)
from reportgen.methods.coefficients.errors import NoErrors, computed_covariance, outcomes, own_covariance
from reportgen.methods.coefficients.linear import Linear
from reportgen.methods.coefficients.links import predicted
from reportgen.methods.coefficients.reading import Covariance, Training
from reportgen.methods.coefficients.refits import separation
from reportgen.plugin import Audit, Dataset

# The widest design, and the most cells of it, that are analysed.
MOST_TERMS, MOST_CELLS = 300, 30_000_000
MOST_CLASSES = 10
Sample = Literal["training", "reference", "audited"]

# A fit that separation drove off errs by under this share of its mean prediction on the rows concerned, and
# gives their levels a standard error over this.
EXTREME: dict[Sample | None, float] = {"reference": 0.01, "audited": 0.001}
HUGE_ERROR = 100
# A level that multiplies the odds or the rate by 3,000 was not estimated from rows of both kinds.
HUGE_EFFECT = 8
ROWS_PER_TERM, CHANCE = 10, 0.001


@dataclass
class Inference:
    # For the intercept and each column.
    separated: np.ndarray
    # In the user's units; or else why there is none.
    covariance: Covariance | None = None
    no_errors: str | None = None
    # The rows on which the rest was measured. None for a design that is too large.
    sample: Sample | None = None
    vif: np.ndarray | None = None
    explained: dict[str, float] = field(default_factory=dict)
    # The share of those rows that is separated. None where that was not looked for.
    separated_share: float | None = None


def infer(audit: Audit, linear: Linear) -> Inference:
    width, reference = linear.design.width, audit.reference
    found = Inference(np.zeros(1 + width, dtype=bool))
    labelled = (
        reference.take(reference.labelled) if reference is not None and len(reference.labelled) else None
    )
    is_small = width <= MOST_TERMS and width * len(labelled or ()) <= MOST_CELLS
    matrix = linear.matrix(labelled) if is_small and labelled else np.empty((0, width))
    if is_small:
        found.sample, rows = _rows(audit, linear, labelled, matrix)
        correlation = gram(standardised(rows.design, rows.weight), rows.weight / rows.weight.sum())
        found.vif = inflation(correlation)
        single = {inputs[0]: own for inputs, own in linear.groups.items() if len(inputs) == 1}
        found.explained = explained_shares(correlation, single)
        _look_for_separation(
            audit, linear, rows, found, lambda: _is_fitted_on(audit, linear, labelled, matrix)
        )
    # Whether a level may have been separated in rows that are not at hand.
    may_hide = bool(_targets(audit, linear, np.empty(0))) and found.sample != "training"
    is_level, lead = [shape.kind == "indicator" for shape in linear.shapes], ""
    try:
        covariance = own_covariance(audit, linear, is_separated=bool(found.separated.any()))
        if covariance is None:
            lead = "the model’s own ignore data.cluster, and " if linear.reading.covariance else ""
            if not is_small or found.separated.any():
                raise NoErrors("the outcomes are separated" if is_small else "the design is too large")
            covariance = computed_covariance(audit, linear, labelled, matrix)
    except NoErrors as reason:
        found.no_errors = f"{lead}{reason}"
        if may_hide and not linear.reading.is_penalised:
            # Without the fitted rows or any errors, only the size of a level's estimate shows it.
            is_huge = np.abs(linear.estimates[1:]).max(axis=1) > HUGE_EFFECT
            found.separated[1:] |= is_huge & is_level
        return found
    outputs = linear.coefficients.shape[1]
    if linear.shifts.any() or (linear.scales != 1).any():
        units = np.diag(np.r_[1, linear.scales])
        units[0, 1:] = linear.shifts
        units = np.kron(np.eye(outputs), units)
        covariance = replace(covariance, matrix=units @ covariance.matrix @ units.T)
    found.covariance = covariance
    if may_hide:
        # Without the fitted rows, only the size of a level's error shows that it was separated.
        is_huge = np.diag(covariance.matrix).reshape(outputs, -1).max(axis=0) > HUGE_ERROR**2
        found.separated[1:] |= is_huge[1:] & is_level
        found.separated[0] |= found.separated.any() and is_huge[0]
    return found


def _is_fitted_on(audit: Audit, linear: Linear, labelled: Dataset | None, matrix: np.ndarray) -> bool:
    try:
        computed_covariance(audit, linear, labelled, matrix)
    except NoErrors:
        return False
    return True


def _rows(
    audit: Audit, linear: Linear, labelled: Dataset | None, matrix: np.ndarray
) -> tuple[Sample, Training]:
    """The rows that are likeliest to be those of the fit. An outcome that is not known is NaN."""
    if (own := linear.reading.training) is not None and own.design.size <= MOST_CELLS:
        return "training", replace(own, outcome=1 - own.outcome) if linear.is_reversed else own
    if labelled is not None:
        return "reference", Training(matrix, outcomes(audit, labelled), labelled.weight)
    data = linear.sample
    outcome = np.full(len(data), np.nan)
    if data.target is not None:
        outcome[data.labelled] = outcomes(audit, data)[data.labelled]
    return "audited", Training(linear.matrix(data), outcome, data.weight)


def _targets(audit: Audit, linear: Linear, outcome: np.ndarray) -> list[np.ndarray]:
    """For each output that separation can drive to a bound: 0 or 1 where the outcome is at that bound."""
    if linear.link == "identity" or len(audit.model.classes) > MOST_CLASSES:
        return []
    if audit.model.task == "multiclass":
        return [(outcome == at).astype(float) for at in range(len(audit.model.classes))]
    if audit.model.task == "binary" or linear.link == "logit":
        return [outcome]
    return [np.where(outcome == 0, 0, 0.5)] if linear.link == "log" else []


def _look_for_separation(
    audit: Audit, linear: Linear, rows: Training, found: Inference, is_fitted_on: Callable[[], bool]
) -> None:
    """Other rows than the fitted ones may be separated by chance, which says nothing about the model."""
    is_known = ~np.isnan(rows.outcome) & (rows.weight > 0)
    matrix, outcome = rows.design[is_known], rows.outcome[is_known]
    if not len(outcome) or np.ptp(outcome) == 0:
        return
    fitted = predicted(linear.link, linear.coefficients[0] + matrix @ linear.coefficients[1:])
    for at, target in enumerate(_targets(audit, linear, outcome)):
        found.separated_share = found.separated_share or 0.0
        is_separated, columns = separation(matrix, target)
        if not is_separated.any():
            continue
        if is_separated.all() and len(outcome) >= ROWS_PER_TERM * len(columns):
            counts = True
        elif linear.reading.is_penalised:
            # The estimates are finite, so only more rows than chance would separate are worth a word.
            usual = np.where(target == 1, (target == 1).mean(), (target == 0).mean())[is_separated]
            is_many = np.log(usual).sum() < np.log(CHANCE / len(columns)) * columns.sum()
            counts = is_many and found.sample != "audited"
        else:
            error = np.abs(target - fitted[:, at])[is_separated].mean() / min(fitted[:, at].mean(), 1)
            counts = found.sample == "training" or error < EXTREME[found.sample] or is_fitted_on()
        if counts:
            found.separated |= columns
            found.separated_share = max(found.separated_share, float(is_separated.mean()))


def wald_p_value(linear: Linear, inference: Inference, columns: list[int]) -> float | None:
    """Of the hypothesis that these columns' coefficients are 0 for every output."""
    places, covariance = np.add(columns, 1), inference.covariance
    if covariance is None or inference.separated[places].any():
        return None
    size, outputs = linear.estimates.shape
    places = (places + size * np.arange(outputs)[:, None]).ravel()
    if not np.isfinite(block := covariance.matrix[np.ix_(places, places)]).all():
        return None
    inverse, is_undetermined = inverted(block)
    if is_undetermined.any():
        return None
    estimates = linear.estimates.T.ravel()[places]
    statistic, terms = estimates @ inverse @ estimates, len(places)
    if np.isinf(covariance.freedom):
        return float(chdtrc(terms, statistic))
    return float(fdtrc(terms, covariance.freedom, statistic / terms))
