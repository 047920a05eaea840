"""What can be said of the estimates: their errors, their collinearity, and whether they are finite."""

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
# A fit that separation drove off leaves a mean error under this, or a standard error over this, on the link.
EXTREME, HUGE_ERROR = 1e-3, 100
ROWS_PER_TERM = 10

Sample = Literal["training", "reference", "audited"]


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
        _look_for_separation(audit, linear, rows, found)
    lead = ""
    try:
        covariance = own_covariance(audit, linear, is_separated=bool(found.separated.any()))
        if covariance is None:
            lead = "the model’s own ignore data.cluster, and " if linear.reading.covariance else ""
            if not is_small or found.separated.any():
                raise NoErrors("the outcomes are separated" if is_small else "the design is too large")
            covariance = computed_covariance(audit, linear, labelled, matrix)
    except NoErrors as reason:
        found.no_errors = f"{lead}{reason}"
        return found
    units = np.diag(np.r_[1, linear.scales])
    units[0, 1:] = linear.shifts
    if (outputs := linear.coefficients.shape[1]) > 1 or linear.shifts.any() or (linear.scales != 1).any():
        units = np.kron(np.eye(outputs), units)
        covariance = replace(covariance, matrix=units @ covariance.matrix @ units.T)
    found.covariance = covariance
    if linear.link not in ("identity", "sqrt", "log1p") and found.sample != "training":
        # Without the fitted rows, only the size of a level's error shows that it was separated.
        errors = np.sqrt(np.abs(np.diag(covariance.matrix))).reshape(outputs, -1).max(axis=0)
        found.separated |= (errors > HUGE_ERROR) & np.r_[
            False, [s.kind == "indicator" for s in linear.shapes]
        ]
        found.separated[0] |= found.separated.any() and errors[0] > HUGE_ERROR
    return found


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


def _look_for_separation(audit: Audit, linear: Linear, rows: Training, found: Inference) -> None:
    is_known = ~np.isnan(rows.outcome) & (rows.weight > 0)
    matrix, outcome = rows.design[is_known], rows.outcome[is_known]
    if not len(outcome) or np.ptp(outcome) == 0 or len(audit.model.classes) > MOST_CLASSES:
        return
    fitted = predicted(linear.link, linear.coefficients[0] + matrix @ linear.coefficients[1:])
    if audit.model.task == "multiclass":
        targets = [(outcome == at).astype(float) for at in range(len(audit.model.classes))]
    elif audit.model.task == "binary" or linear.link == "logit":
        targets = [outcome] if linear.link != "identity" else []
    else:
        # Under a log link, a level in which every amount is 0 has no finite estimate either.
        targets = [np.where(outcome == 0, 0, 0.5)] if linear.link == "log" else []
    for at, target in enumerate(targets):
        found.separated_share = found.separated_share or 0.0
        is_separated, columns = separation(matrix, target)
        if not is_separated.any():
            continue
        # Other rows than the fitted ones may be separated by chance, which says nothing about the model.
        error = np.abs(target - fitted[:, at])[is_separated].mean() / min(np.abs(fitted[:, at]).mean(), 1)
        is_driven_off = not linear.reading.is_penalised and (found.sample == "reference" or error < EXTREME)
        is_plain = is_separated.sum() >= ROWS_PER_TERM * max(columns.sum(), 3) and (
            found.sample == "reference" or is_separated.all()
        )
        if (found.sample == "training" and not linear.reading.is_penalised) or is_driven_off or is_plain:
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
