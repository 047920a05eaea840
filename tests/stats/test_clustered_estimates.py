"""Clusters and unequal weights in the shared intervals, and actual over expected."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from reportgen.stats.clusters import held_out
from reportgen.stats.estimates import change, mean, share
from reportgen.stats.experience import Experience
from reportgen.stats.intervals import design_effect, mean_and_margin, wilson
from reportgen.stats.ranking import Ranking


def test_the_variance_of_a_mean_is_statsmodels_cluster_robust_one():
    rng = np.random.default_rng(0)
    cluster, weight = rng.integers(0, 40, 500) * 7, rng.uniform(0.5, 2, 500)
    values = rng.normal(size=500) + np.sin(cluster)
    options = {"groups": cluster, "use_correction": False}
    fit = sm.WLS(values, np.ones(500), weight).fit(cov_type="cluster", cov_kwds=options)
    assert mean(values, weight, cluster=cluster).variance == pytest.approx(fit.bse[0] ** 2)


def test_twelve_copies_of_each_row_leave_intervals_as_wide():
    rng = np.random.default_rng(1)
    p = rng.beta(2, 8, 400)
    y = rng.random(400) < p

    def widths(rows, cluster):
        ones = np.ones(len(rows))
        estimates = [
            mean(p[rows], ones, "positive", cluster),
            share(y[rows], ones, cluster),
            share(y[rows] & False, ones, cluster),
            Ranking(y[rows], p[rows], ones, cluster).roc_auc(),
            Experience(y[rows] * 1.0, p[rows], ones, cluster, events=True).overall(),
            Experience(y[rows] * 1.0, p[rows], ones, cluster).overall(),
        ]
        return [*(np.ptp(of.limits()) for of in estimates), *mean_and_margin(p[rows, None], ones, cluster)[1]]

    copies = np.arange(400).repeat(12)
    assert widths(copies, copies) == pytest.approx(widths(np.arange(400), None), rel=0.03)
    assert design_effect((p - p.mean())[copies], copies) == pytest.approx(12)


def test_one_huge_weight_leaves_about_one_row():
    weight, right = np.r_[10_000, np.ones(299)], np.arange(300) < 200
    assert share(right, weight).limits()[0] < 0.1
    lower, upper = mean(np.r_[1, np.linspace(0, 4, 299)], weight, "positive").limits()
    assert lower < 0.5 < 2 < upper


def test_a_split_keeps_clusters_whole():
    cluster = np.random.default_rng(2).integers(0, 100, 2_000) * 3
    held = held_out(2_000, cluster, 0.3, np.random.default_rng(3))
    assert len(set(cluster[held])) == 30
    assert not set(cluster[held]) & set(cluster[~held])


def test_wilson_and_newcombe_equal_statsmodels():
    assert wilson(9 / 40, 40) == pytest.approx(proportion_confint(9, 40, method="wilson"))
    assert wilson(2 / 40, 40)[0] == pytest.approx(proportion_confint(2, 40, method="beta")[0])
    found = change(share(np.arange(40) < 9, np.ones(40)), share(np.arange(70) < 30, np.ones(70)))
    assert (found.lower, found.upper) == pytest.approx(confint_proportions_2indep(30, 70, 9, 40, "newcomb"))


def test_actual_over_expected_has_the_textbook_limits():
    ones, happened = np.ones(20_000), (np.arange(20_000) < 30) * 1.0
    events = Experience(happened, ones / 1_000, ones, events=True).overall()
    assert events.value == pytest.approx(1.5)
    wilsons = np.array(proportion_confint(30, 20_000, method="wilson"))
    assert events.limits() == pytest.approx(wilsons * 1_000)
    some, none = Experience(happened, ones / 1_000, ones).by(np.arange(20_000) // 10_000, 2)
    assert some.limits() == pytest.approx(stats.gamma.ppf([0.025, 0.975], 30.5) / 10, rel=0.005)
    assert none.limits() == pytest.approx((0, -np.log(0.025) / 10), rel=0.005)


@pytest.mark.parametrize("events", [True, False], ids=["events", "counts"])
@pytest.mark.parametrize(("rows", "chance"), [(8, 0.15), (30, 0.1)])
def test_a_few_chance_events_in_one_of_many_small_groups_do_not_stand_out(rows, chance, events):
    rng, groups = np.random.default_rng(0), 6000
    expected = np.where(rng.random(groups * rows) < 0.35, chance, 0.002)
    actual = 1.0 * (rng.binomial(1, expected) if events else rng.poisson(expected))
    experience = Experience(actual, expected, np.ones(len(actual)), events=events)
    totals = experience.by(np.arange(groups).repeat(rows), groups)
    assert not any(total.differs_from(1, 0.005 / groups) for total in totals)
