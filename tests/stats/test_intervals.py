"""Intervals, against other implementations and published examples."""

import numpy as np
import pytest
from scipy.stats import binomtest

from reportgen.stats.estimates import change, share
from reportgen.stats.intervals import effective_rows


def test_uneven_weights_are_worth_fewer_rows():
    assert effective_rows(np.array([1.0, 1, 4, 0])) == pytest.approx(6**2 / 18)


@pytest.mark.parametrize("hits", [0, 4, 20, 40])
def test_a_share_has_wilsons_interval(hits):
    found = share(np.arange(40) < hits, np.full(40, 2.5)).metric()
    expected = binomtest(hits, 40).proportion_ci(method="wilson")
    assert [found.value, found.lower, found.upper] == pytest.approx([hits / 40, *expected], abs=1e-12)


def test_a_change_meets_newcombes_worked_example():
    # Newcombe 1998, "Interval estimation for the difference between independent proportions", table II.
    before, after = (share(np.arange(rows) < hits, np.ones(rows)) for hits, rows in ((48, 80), (56, 70)))
    found = change(before, after)
    assert [found.value, found.lower, found.upper] == pytest.approx([0.2, 0.0524, 0.3339], abs=1e-4)
