"""A finding or a rule leads to the very numbers that it quotes."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from reportgen.methods.backtest import view as backtest
from reportgen.methods.segments import view as segments
from tests.methods.backtest.portfolios import audit, loans

LOANS = loans(8_000)
# From July 2023 the predictions are too low, and they rank the loans less well.
_NOISY = logit(LOANS["p"]) - 1.6 + np.random.default_rng(1).normal(0, 1.5, len(LOANS))
LOANS["p"] = LOANS["p"].mask(LOANS["day"] >= "2023-07-01", expit(_NOISY))
RULES = {
    "backtest.highest_ratio.region": {"max": 1.1},
    "backtest.lowest_period_ratio": {"min": 0.9},
    "segments.worst_roc_auc.region": {"min": 0.9},
}


def ratio(part):
    return part["y"].sum() / part["p"].sum()


def auc(part):
    return roc_auc_score(part["y"], part["p"])


@pytest.fixture(scope="module")
def decayed():
    return audit(
        LOANS,
        {"period": "quarter"},
        methods={"segments": {"columns": ["region"], "weakest": 0}},
        policy=[{"id": f"r{at}", "metric": name} | limit for at, (name, limit) in enumerate(RULES.items())],
        report={"unit": "loan"},
    )


def found(report, code):
    return next(finding for finding in report.findings if finding.code == code)


def test_the_decay_table_has_the_four_values_that_the_finding_quotes(decayed):
    table, message = backtest.build(decayed).decay, found(decayed, "performance_decay").message
    assert table.evidence == ("performance_decay",)
    for row, measure in zip(table.rows, (auc, ratio), strict=True):
        _, until, before, since, after, _ = row.cells
        assert before.number.value == pytest.approx(measure(LOANS[LOANS["day"] <= until.text[-10:]]))
        assert after.number.value == pytest.approx(measure(LOANS[LOANS["day"] >= since.text[-10:]]))
        assert (
            f"{before.shown_as} ({until.text.lower()}) to {after.shown_as} ({since.text.lower()})" in message
        )


def test_the_chart_marks_the_quarters_that_lie_mostly_in_each_window(decayed):
    panel = next(panel for panel in backtest.build(decayed).periods.chart.panels if panel.title == "ROC AUC")
    _, earlier, latest = panel.series
    quarters = LOANS["day"].dt.to_period("Q").astype(str)
    for line, inside in ((earlier, LOANS["day"].le), (latest, LOANS["day"].ge)):
        within = inside(pd.Timestamp(line.name[-10:]))
        shares = within.groupby(quarters).mean()
        assert list(line.keys) == list(shares.index[shares > 0.5])
        assert list(line.values) == pytest.approx([auc(LOANS[within])] * len(line.keys))


def test_a_rule_on_an_extreme_names_its_band_and_has_a_row_with_its_own_interval(decayed):
    quarters = LOANS["day"].dt.to_period("Q").astype(str)
    names = (
        LOANS.groupby("region")[["y", "p"]].apply(ratio).idxmax(),
        LOANS.groupby(quarters)[["y", "p"]].apply(ratio).idxmin(),
        LOANS.groupby("region")[["y", "p"]].apply(auc).idxmin(),
    )
    rows = {row.evidence: row for view in (backtest, segments) for row in view.build(decayed).rules.rows}
    for rule, metric, name in zip(decayed.verdicts, RULES, names, strict=True):
        label, value = rows[metric,].cells
        assert label.text.endswith(f"({name})")
        assert value.number == decayed.metrics[metric]
        assert f"{label.text} is {value.shown_as}" in rule.message


def test_a_bias_is_named_by_its_class_and_direction_and_counted_in_the_unit(decayed):
    bias = found(decayed, "biased_predictions")
    assert bias.title == "The rate of “1” is underpredicted"
    actual, expected = LOANS["y"].sum(), LOANS["p"].sum()
    assert bias.message.startswith(
        f"{actual} of 8,000 loans had the outcome “1”, where the model expects {expected:.0f}"
    )


def test_a_regression_that_runs_high_is_overpredicted():
    frame = LOANS[:500].assign(y=LOANS["x"] + LOANS["old"], p=LOANS["x"] + 1)
    assert found(audit(frame), "biased_predictions").title == "The total of “y” is overpredicted"
