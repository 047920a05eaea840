"""A quick run of the simulation in benchmarks/, whose bounds allow for its few samples."""

import pytest

from benchmarks.backtest_coverage import Portfolio


@pytest.mark.parametrize(
    "portfolio",
    [
        Portfolio("event", 3_000, -5.1),
        Portfolio("event", 1_200, -1.65, 12),
        Portfolio("count", 800, -1.5),
        Portfolio("event", 6_000, -3.9, thinning=10),
    ],
    ids=["rare", "clustered", "counts", "undersampled"],
)
def test_intervals_hold_the_truth_about_95_times_in_100(portfolio):
    covered = portfolio.coverage(200, population=120_000)
    assert min(covered.values()) >= 0.89, covered
    assert 0.93 <= sum(covered.values()) / len(covered) <= 0.97, covered
