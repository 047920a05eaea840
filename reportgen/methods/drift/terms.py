"""The terms of small additive regressions on the inputs and the predictions."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import ndtri

from reportgen.plugin import Feature
from reportgen.stats.bands import numbers
from reportgen.stats.corrections import FREE, Regression
from reportgen.stats.losses import Loss

MOST_TERMS, ROWS_PER_TERM = 60, 25
MOST_LEVELS, FEWEST_IN_LEVEL = 12, 10


def input_terms(frame: pd.DataFrame, features: Iterable[Feature], rows: int) -> np.ndarray:
    """(rows, terms): a constant, and terms for as many of the features, in order, as `rows` rows can bear."""
    blocks, room = [np.ones((len(frame), 1))], min(MOST_TERMS, rows // ROWS_PER_TERM)
    for feature in features:
        if room <= 0:
            break
        column = frame[feature.name]
        blocks.append(_curve(numbers(column)) if feature.is_numeric else _indicators(column))
        room -= blocks[-1].shape[1]
    return np.column_stack(blocks)


def prediction_terms(link: np.ndarray) -> np.ndarray:
    """(rows, terms): a curve in each output, or in the few that vary most."""
    leading = np.argsort(-link.std(axis=0), kind="stable")[:3]
    return np.column_stack([_curve(link[:, output]) for output in leading])


def _curve(values: np.ndarray) -> np.ndarray:
    """A cubic in the normal scores of the ranks, so that no outlier counts; and a term for any blanks."""
    blank = np.isnan(values)
    score = np.nan_to_num(ndtri(pd.Series(values).rank().to_numpy() / ((~blank).sum() + 1))).clip(-3, 3)
    powers = [score, (score**2 - 1) / 2, (score**3 - 3 * score) / 6]
    kept = powers[: max(len(pd.unique(values[~blank])) - 1, 0)] + ([blank] if blank.any() else [])
    return np.array(kept, dtype=float).reshape(-1, len(values)).T


def _indicators(column: pd.Series) -> np.ndarray:
    """One for each common level but the commonest."""
    codes = pd.factorize(column.astype(str), sort=True, use_na_sentinel=False)[0]
    counts = np.bincount(codes)
    common = np.argsort(-counts, kind="stable")[1:MOST_LEVELS]
    return np.asarray(codes[:, None] == common[counts[common] >= FEWEST_IN_LEVEL], dtype=float)


def fitted_link(loss: Loss, terms: np.ndarray, among: np.ndarray) -> np.ndarray:
    """For every row, the link (rows, outputs) of a ridge GLM fitted on the rows where `among` holds."""
    start = np.broadcast_to(loss.link(loss.take(np.flatnonzero(among)).constant()), loss.observed.shape)
    design = np.broadcast_to(terms, (loss.observed.shape[1], *terms.shape))
    regression = Regression(loss, start, design, np.r_[FREE, np.ones(terms.shape[1] - 1)])
    # Rounded, as a threaded matrix product differs in its last digits with the number of cores.
    return regression.link(regression.solve(among)).astype(np.float32).astype(float)
