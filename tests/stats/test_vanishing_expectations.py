"""A model that is served a code such as -999 can give probabilities as small as 1e-300."""

import numpy as np

from reportgen.stats.experience import Experience


def test_an_expectation_that_all_but_vanishes_counts_as_none():
    actual, weight = np.array([1.0, 0.0, 1.0]), np.ones(3)
    tiny, none = (
        Experience(actual, np.full(3, size), weight, None, True).overall() for size in (1e-300, 0.0)
    )
    assert (tiny.actual, tiny.expected, tiny.metric()) == (2, 0, none.metric())
