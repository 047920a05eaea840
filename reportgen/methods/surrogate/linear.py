"""The linear surrogate, with its coefficients in the features' own units."""

from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from reportgen.plugin import Audit
from reportgen.stats import tidy
from reportgen.stats.coding import Coded
from reportgen.stats.grids import leading_levels

MOST_LEVELS = 30
# A mix of terms with less than this share of the strongest mix's variance is rounding error. Fitting it
# would give huge coefficients that cancel.
COLLINEAR = 1e-6


def fit_linear(
    audit: Audit, columns: list[Coded], imitated: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, pd.DataFrame]:
    """Weighted least squares: the imitation (rows, outputs), and the table of coefficients.

    `effect` is a coefficient times its term's standard deviation, which makes terms comparable.
    """
    terms = [(column.feature.name, *term) for column in columns for term in _terms(audit, column, weight)]
    design = np.array([values for *_, values in terms]).reshape(len(terms), len(weight))
    share = weight / weight.sum()
    # One thread, so that the last digits do not depend on the number of cores.
    with threadpool_limits(1):
        centre, intercept = design @ share, share @ imitated
        design -= centre[:, None]
        deviation = np.sqrt(np.einsum("tr,tr,r->t", design, design, share))
        # A term that is constant among the fitted rows gets the coefficient 0.
        deviation[deviation <= 1e-12 * np.abs(centre)] = 0
        deviation[deviation == 0] = np.inf
        design /= deviation[:, None]
        weighted = design * share
        effect = np.linalg.lstsq(weighted @ design.T, weighted @ (imitated - intercept), rcond=COLLINEAR)[0]
        imitation = intercept + design.T @ effect
        coefficient = effect / deviation[:, None]
        constant = intercept - centre @ coefficient
    labels = np.array([(None, "intercept", None, None), *(term[:4] for term in terms)], dtype=object)
    table = tidy.by_output(
        audit.model.outputs,
        dict(zip(("feature", "term", "value", "value_base"), labels.T, strict=True)),
        {"coefficient": np.r_[constant[None], coefficient], "effect": np.r_[0 * constant[None], effect]},
    )
    return imitation, tidy.stacked([table], "feature term value value_base output coefficient effect")


def _terms(audit: Audit, column: Coded, weight: np.ndarray) -> list[tuple[str, Any, Any, np.ndarray]]:
    """(kind, level, the level that it is measured against, a value for each row) for each of a feature's
    terms."""
    if column.feature.is_numeric:
        missing = column.codes == column.present
        numbers = np.append(column.numbers, 0)[column.codes]
        known = weight * ~missing
        filled = np.where(missing, (numbers * known).sum() / (known.sum() or 1), numbers)
        return [
            ("slope", None, None, filled),
            *([("missing", None, None, missing * 1.0)] * column.has_missing),
        ]
    levels = leading_levels(audit, column, MOST_LEVELS)
    if len(levels) == 0:
        return []
    # Among the levels that may be named: the heaviest of all could be one individual's.
    base = levels[np.bincount(column.codes, weight)[levels].argmax()]
    names = tidy.reported(column.feature, column.values)
    terms = [("level", names[at], names[base], (column.codes == at) * 1.0) for at in levels if at != base]
    if len(levels) < len(names):
        terms.append(("other_levels", None, names[base], ~np.isin(column.codes, levels) * 1.0))
    return terms
