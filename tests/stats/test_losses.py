"""The losses of the remedies, against scikit-learn's metrics."""

import numpy as np
import pytest
from sklearn import metrics

from reportgen.stats.losses import Loss

ROWS = 400


def example(family, parameter, seed):
    """Outcomes and predictions (rows, outputs), and weights."""
    rng = np.random.default_rng(seed)
    weight = rng.uniform(0.2, 3, ROWS)
    if family == "multinomial":
        return np.eye(4)[rng.integers(0, 4, ROWS)], rng.dirichlet([3] * 4, ROWS), weight
    if family == "binomial":
        return 1.0 * rng.integers(0, 2, (ROWS, 1)), rng.uniform(0.01, 0.99, (ROWS, 1)), weight
    amounts = rng.gamma(2, 1, (2, ROWS, 1))
    return amounts[0] * (parameter == 2 or rng.integers(0, 2, (ROWS, 1))), amounts[1], weight


def their_loss(family, parameter, observed, predicted, weight):
    if family in ("binomial", "multinomial"):
        return metrics.log_loss(observed, predicted, sample_weight=weight)
    if family == "quantile":
        return metrics.mean_pinball_loss(observed, predicted, sample_weight=weight, alpha=parameter)
    return metrics.mean_tweedie_deviance(observed, predicted, sample_weight=weight, power=parameter)


LOSSES = [("binomial", 0), ("multinomial", 0), ("normal", 0), ("quantile", 0.9)]
LOSSES += [("tweedie", power) for power in (1, 1.5, 2)]


@pytest.mark.parametrize(("family", "parameter"), LOSSES)
def test_a_loss_and_a_gain_equal_scikit_learns(family, parameter):
    observed, first, weight = example(family, parameter, 0)
    second = example(family, parameter, 1)[1]
    loss = Loss(family, observed, weight, parameter=parameter)
    before, after = (their_loss(family, parameter, observed, each, weight) for each in (first, second))
    losses = [loss.rows(loss.link(each)) for each in (first, second)]
    assert loss.mean(losses[0]).value == pytest.approx(before)
    assert loss.gain(*losses).value == pytest.approx(1 - after / before)
    assert loss.predictions(loss.link(first)) == pytest.approx(first)


@pytest.mark.parametrize(("family", "parameter"), LOSSES)
def test_no_constant_has_less_loss_than_the_best_constant(family, parameter):
    observed, _, weight = example(family, parameter, 0)
    loss = Loss(family, observed, weight, parameter=parameter)
    best = loss.link(loss.constant())

    def at(link):
        predicted = np.broadcast_to(loss.predictions(link), observed.shape)
        return their_loss(family, parameter, observed, predicted, weight)

    steps = np.random.default_rng(0).normal(0, 0.05, (10, *best.shape))
    assert at(best) <= min(at(best + step) for step in steps)


def test_the_interval_of_a_gain_covers_the_true_gain():
    # Errors with a variance of 1 and a bias of 0.5: removing the bias gains 0.25 / 1.25.
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        loss = Loss("normal", rng.normal(size=(ROWS, 1)), rng.uniform(0.5, 2, ROWS))
        gain = loss.gain(*(loss.rows(np.full((ROWS, 1), bias)) for bias in (0.5, 0)))
        covered.append(gain.lower < 0.2 < gain.upper)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.03)
