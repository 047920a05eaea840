"""The Tweedie family's deviances, by which models of counts and amounts are judged."""

import numpy as np
from scipy.special import xlogy

POISSON, GAMMA = 1.0, 2.0


def unit_deviance(target: np.ndarray, expected: np.ndarray, power: float) -> np.ndarray:
    """Each row's deviance, as in scikit-learn's `mean_tweedie_deviance`, for a power from 1 to 2.

    The arrays broadcast. It is NaN for a negative target or expectation, and infinite where an outcome was
    given no chance at all.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        if power == POISSON:
            half = xlogy(target, target) - xlogy(target, expected) - target + expected
        elif power == GAMMA:
            half = np.log(expected / target) + target / expected - 1
        else:
            cross = np.where(target > 0, target * expected ** (1 - power), 0) / (1 - power)
            half = (target ** (2 - power) / (1 - power) + expected ** (2 - power)) / (2 - power) - cross
    return np.where((target < 0) | (expected < 0), np.nan, 2 * half)
