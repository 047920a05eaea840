import fnmatch

import numpy as np
import pytest

from reportgen.config.loading import load_config
from reportgen.config.policy import matches
from reportgen.errors import ConfigError


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({}, "Say what the rule requires"),
        ({"metric": "performance.rocauc", "min": 1}, 'no known metric. Did you mean "performance.roc_auc"'),
        ({"metric": "drift.pis.*", "max": 1}, "names no known metric"),
        ({"metric": "drift.psi", "max": 1}, "names no known metric"),
        ({"metric": "changes.previous.difference.performance.auk", "min": 0}, "names no known metric"),
        ({"metric": "drift.psi.*", "max": 1, "exclude": ["age"]}, '"age" names no known metric'),
        ({"metric": "performance.r2"}, "needs min, max or both"),
        ({"metric": "performance.r2", "min": 2, "max": 1}, "No value can pass"),
        ({"metric": "performance.r2", "min": 1, "unused": "a"}, "both metric and unused"),
        ({"unused": "a", "max": 0}, "max belongs to a metric rule"),
        ({"monotonic": "a"}, "needs direction"),
        ({"monotonic": "a", "direction": "increasing", "order": ["x", "x"]}, "names a level twice"),
        ({"unused": "a", "waiver": {"owner": "Risk", "reason": "Retraining"}}, "expires"),
    ],
)
def test_a_rule_that_cannot_be_judged_is_a_config_error(rule, message):
    with pytest.raises(ConfigError, match=message):
        load_config({"policy": [{"id": "rule", **rule}]})


def test_two_rules_cannot_share_an_id():
    with pytest.raises(ConfigError, match='2 rules have the id "x"'):
        load_config({"policy": [{"id": "x", "unused": "a"}, {"id": "x", "unused": "b"}]})


def test_only_the_star_is_special():
    assert matches("drift.psi.a [m/s]?", "drift.psi.a [m/s]?")
    assert matches("drift.psi.*[m/s]", "drift.psi.wind.max [m/s]")
    assert not matches("drift.psi.[ab]", "drift.psi.a")
    assert not matches("drift.psi.a.b", "drift.psi.a-b")


def test_stars_match_as_they_do_in_a_shell():
    rng = np.random.default_rng(0)
    for _ in range(2000):
        pattern, name = ("".join(rng.choice(list(letters), rng.integers(7))) for letters in ("ab.**", "ab."))
        assert matches(pattern, name) == fnmatch.fnmatchcase(name, pattern), (pattern, name)


@pytest.mark.parametrize(
    "rule",
    [
        {"metric": "performance.accuracy", "min": 0.8, "max": 1},
        {"metric": "performance.r2", "min": -2},
        {"metric": "performance.rmse", "max": 85},
        {"metric": "changes.previous.difference.performance.accuracy", "min": -0.02},
    ],
)
def test_a_limit_within_a_metric_s_reach_draws_no_remark(rule):
    assert load_config({"policy": [{"id": "rule", **rule}]}).policy[0].idle_limit is None


@pytest.mark.parametrize(
    ("rule", "remark"),
    [
        ({"metric": "performance.accuracy", "min": 85}, "can meet min: 85. For 85%, write 0.85"),
        ({"metric": "performance.r2", "min": 50}, "always at most 1, so no value can meet"),
        ({"metric": "data.missing.*", "max": 10}, "can miss max: 10. For 10%, write 0.1"),
        ({"metric": "data.missing.*", "max": 1}, "can miss max: 1. For 1%, write 0.01"),
        ({"metric": "performance.recall.yes", "max": -0.1}, "can meet max: -0.1"),
    ],
)
def test_a_limit_that_decides_nothing_is_remarked_on(rule, remark):
    assert remark in load_config({"policy": [{"id": "rule", **rule}]}).policy[0].idle_limit
