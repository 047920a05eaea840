"""Page one shows the figures that the policy judges."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, r2_score

from reportgen.contract.number_format import NumberFormat
from reportgen.render.sections import summary
from tests.support import audit

RNG = np.random.default_rng(0)
COUNTS = pd.DataFrame({"x": RNG.uniform(0, 3, 600)})
COUNTS["y"] = RNG.poisson(np.exp(COUNTS["x"]))


def page_one(*rules):
    policy = [{"id": f"rule-{at}", **rule} for at, rule in enumerate(rules)]
    report = audit(
        lambda rows: np.exp(rows["x"]), COUNTS, ["performance"], data={"target": "y"}, policy=policy
    )
    return summary.build(report)


def test_a_judged_figure_leads_with_its_limit_and_outcome():
    tile = page_one({"metric": "performance.r2", "min": 0.5}).tiles[0]
    expected = f"{r2_score(COUNTS['y'], np.exp(COUNTS['x'])):.3f}"
    assert (tile.value, tile.limit, tile.outcome.text) == (expected, "minimum 0.5", "Pass")
    assert "R²" in tile.label


@pytest.mark.parametrize(
    ("kind", "value", "limit", "written"),
    [
        ("number", 0.0998, 0.1, "0.0998"),
        ("number", 0.79996, 0.8, "0.79996"),
        ("percent", 0.09996, 0.1, "9.996%"),
        ("points", 0.0498, 0.05, "4.98"),
        ("number", 0.8, 0.8, "0.800"),
        ("number", 0.00156, 0.1, "0.002"),
    ],
)
def test_a_figure_is_not_rounded_to_its_limit(kind, value, limit, written):
    assert NumberFormat(kind).beside_limits(value, limit, None).text(value) == written


def test_a_long_message_keeps_its_waivers_expiry():
    waiver = {"owner": "The committee on model risk " * 8, "reason": "Known", "expires": "2099-01-01"}
    ((rule, _),) = page_one({"metric": "performance.r2", "min": 0.999, "waiver": waiver}).rules
    assert rule.message.startswith("R²") and rule.message.endswith("until 2099-01-01.")


def test_of_two_rules_on_one_figure_the_failed_one_is_shown():
    rules = {"metric": "performance.r2", "min": 0.5}, {"metric": "performance.r2", "min": 0.99, "max": 0.999}
    (tile,) = (tile for tile in page_one(*rules).tiles if tile.shows == "performance.r2")
    assert (tile.limit, tile.outcome.text) == ("limits 0.99 to 0.999", "Fail")


def test_a_breach_that_only_warns_is_not_called_a_failure():
    tile = page_one({"metric": "performance.r2", "min": 0.99, "warning_only": True}).tiles[0]
    assert tile.outcome.text == "Warning"


def test_a_rule_that_was_not_run_has_no_figure():
    assert not any(tile.limit for tile in page_one({"metric": "performance.roc_auc", "min": 0.5}).tiles)


@pytest.mark.parametrize("amount", [3, 6, 11])
def test_each_judged_figure_is_shown_or_counted(amount):
    report = audit(lambda rows: np.exp(rows["x"]), COUNTS, ["performance"], data={"target": "y"})
    measured = report.results["performance"].metrics
    names = [f"performance.{name}" for name, metric in measured.items() if metric.value is not None][:amount]
    view = page_one(*({"metric": name, "min": 0, "judge_by": "point"} for name in names))
    shown = [tile.shows for tile in (*view.tiles, *view.more_tiles) if tile.limit]
    assert len(set(shown)) + view.unshown_figures == len(names) == amount
    assert max(len(view.tiles), len(view.more_tiles)) <= 5


def test_a_limit_is_written_as_its_figure_is():
    rows = pd.DataFrame({"x": np.arange(300) % 3, "y": np.r_[np.arange(270) % 3, np.zeros(30, int)]})
    report = audit(
        lambda rows: 0.1 + 0.7 * np.eye(3)[rows["x"].astype(int)],
        rows,
        ["performance"],
        model={"task": "multiclass", "classes": [0, 1, 2]},
        data={"target": "y"},
        policy=[{"id": "right", "metric": "performance.accuracy", "min": 0.855}],
    )
    tile = summary.build(report).tiles[0]
    assert (tile.value, tile.limit) == (f"{accuracy_score(rows['y'], rows['x']):.1%}", "minimum 85.5%")
