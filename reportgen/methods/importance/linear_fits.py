"""Each number as a linear function of all the others, for the trees that find like rows.

A tree cannot follow a sum or a ratio of several columns, such as a total of its parts. It can follow one
column that holds that sum.
"""

import numpy as np

from reportgen.plugin import Dataset

# A fit is used if it leaves under this share of the number's variance, on rows that it was not fitted on.
MOST_UNEXPLAINED = 0.5
# Added to the correlations' diagonal, so that they can be inverted where a relation is exact.
RIDGE = 1e-8


def linear_fits(data: Dataset, fitted: np.ndarray) -> dict[str, list[np.ndarray]]:
    """For each number, its good fits for every row: from the other numbers, and from their logarithms.

    The coefficients come from the rows in the mask `fitted`.
    """
    # Sorted, so that the order of the columns changes no rounding.
    numbers = {name: data.numbers(name) for name in sorted(data.features) if data.features[name].is_numeric}
    logarithms = {name: np.log(values) for name, values in numbers.items() if not (values <= 0).any()}
    fits: dict[str, list[np.ndarray]] = {}
    for columns in (numbers, logarithms):
        for name, fit in _good_fits(columns, fitted).items():
            fits.setdefault(name, []).append(fit)
    return fits


def _good_fits(columns: dict[str, np.ndarray], fitted: np.ndarray) -> dict[str, np.ndarray]:
    varying = {name: values for name, values in columns.items() if _varies(values[fitted])}
    # With two columns, a tree already has the only predictor.
    if len(varying) < 3:
        return {}
    table = np.ma.masked_invalid(np.column_stack(list(varying.values())))
    standardised = ((table - table[fitted].mean(axis=0)) / table[fitted].std(axis=0)).filled(0)
    # A blank that is filled with the mean breaks an exact relation, so complete rows are preferred.
    complete = fitted & ~np.ma.getmaskarray(table).any(axis=1)
    sample = standardised[complete if 2 * complete.sum() >= fitted.sum() else fitted]
    precision = np.linalg.inv(np.cov(sample, rowvar=False, bias=True) + RIDGE * np.eye(len(varying)))
    # One inverse gives every column's regression on the rest.
    residuals = (standardised - sample.mean(axis=0)) @ precision / precision.diagonal()
    is_good = residuals[~fitted].var(axis=0) < MOST_UNEXPLAINED * standardised[~fitted].var(axis=0)
    fits = (standardised - residuals).round(6).astype(np.float32)
    return {name: fits[:, at] for at, name in enumerate(varying) if is_good[at]}


def _varies(values: np.ndarray) -> bool:
    return len(np.unique(values[np.isfinite(values)])) > 1
