"""scikit-learn's linear models, bare or at the end of a pipeline."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.coefficients.reading import Reading


def read(estimator: Any, given: Callable[[pd.DataFrame], Any]) -> Reading | None:
    """`given` may do the work of steps of its own, so another reader can hand on its inner estimator."""
    if hasattr(estimator, "steps"):
        *before, (_, final) = estimator.steps
        return read(final, (lambda rows: estimator[:-1].transform(given(rows))) if before else given)
    if not hasattr(estimator, "coef_"):
        return None
    coefficients = np.atleast_2d(estimator.coef_).T
    names = [f"x{column}" for column in range(len(coefficients))]
    return Reading(given, names, coefficients, np.atleast_1d(estimator.intercept_))
