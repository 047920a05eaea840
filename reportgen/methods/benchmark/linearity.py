"""Whether the model is itself linear, in which case nobody need ask whether a linear one would do as well."""

import numpy as np

from reportgen.plugin import Model
from reportgen.stats.benchmarks.encoding import Encoding

MOST_ROWS = 2000
# A model whose structure is hidden counts as linear if a linear fit leaves less than this of its variance.
MOST_UNEXPLAINED = 0.002


def is_linear(model: Model, encoding: Encoding, values: list[np.ndarray], link: np.ndarray) -> bool:
    """`link` holds the model's predictions on the link scale, for the rows of the encoded `values`."""
    if model.description.get("has_coefficients"):
        return True
    step = -(-len(link) // MOST_ROWS)
    terms, link = encoding.terms([column[::step] for column in values]), link[::step]
    terms, link = terms - terms.mean(axis=0), link - link.mean(axis=0)
    coefficients, _, rank, _ = np.linalg.lstsq(terms.T @ terms, terms.T @ link, rcond=1e-10)
    freedom = (len(link) - 1 - rank) / len(link)
    return bool(((link - terms @ coefficients) ** 2).sum() < MOST_UNEXPLAINED * freedom * (link**2).sum())
