"""The cut-off analysis, against dcurves and plain sums."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from statsmodels.stats.proportion import proportion_confint

from reportgen.errors import ConfigError
from reportgen.progress import Progress
from reportgen.render.html import report_draft, report_page
from reportgen.stats.estimates import mean, share
from tests.support import audit, finding

COSTS = {"false_positive": 1, "false_negative": 4}
STATED = {"threshold": 0.2, "favourable": "0"}


def loans(rows=2_000, seed=0):
    """`p` is the true probability of `y`. `old` leans on `z` too, which goes with the group."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({name: rng.normal(size=rows) for name in ("x", "z", "noise")})
    frame["p"], frame["old"] = expit(frame["x"] - 2), expit(frame["x"] + frame["z"] - 2)
    frame["group"] = np.where(frame.index < 3, "tiny", np.where(frame["z"] > 0, "a", "b"))
    frame["w"], frame["customer"] = rng.integers(1, 4, rows), rng.integers(0, rows // 4, rows)
    return frame.assign(y=1 * (rng.random(rows) < frame["p"]), amount=rng.integers(1, 9, rows))


LOANS = loans()


def run(frame=LOANS, model=STATED, methods=None, data=None, options=None, **config):
    roles = {"target": "y", "features": ["x", "z", "noise"]} | (data or {})
    methods = {"decisions": options or {}} if methods is None else methods
    return audit(None, frame, methods, model={"column": "p"} | model, data=roles, **config)


def cutoffs(report):
    return report.tables["decisions.thresholds"].set_index("threshold")


def status(report, code):
    return next(check.status for check in report.checks if check.code == code)


def text(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", "", html)).split())


def section(report):
    """The words of the section."""
    html = report_draft(report).filled.html
    return text(re.search(r'<section id="decisions".*?</section>', html, re.DOTALL)[0])


@pytest.fixture(scope="module")
def full():
    methods = {
        "performance": {"thresholds": [0.123]},
        "backtest": {"acceptance_rate": 0.7},
        "decisions": {"costs": COSTS},
        "fairness": {"groups": ["group"]},
    }
    policy = [{"id": name, "metric": name, "max": 1} for name in ("backtest.swap_gain", "decisions.saving")]
    return run(methods=methods, challenger={"column": "old"}, policy=policy)


def test_net_benefit_equals_dcurves(full):
    from dcurves import dca

    table = cutoffs(full)
    theirs = dca(LOANS[["y", "p"]], "y", ["p"], thresholds=table.index.tolist())
    for name, column in (("p", "net_benefit"), ("all", "net_benefit_all")):
        expected = theirs.loc[theirs["model"] == name, "net_benefit"].tolist()
        assert table[column].tolist() == pytest.approx(expected)
    row = table.loc[0.2]
    gain = row["net_benefit"] - max(row["net_benefit_all"], 0)
    assert full.metrics["decisions.net_benefit_gain"].value == pytest.approx(gain)
    accepted = LOANS["y"][LOANS["p"] < 0.2]
    limits = row[["accepted_event_rate_lower", "accepted_event_rate_upper"]].tolist()
    assert limits == pytest.approx(proportion_confint(accepted.sum(), len(accepted), method="wilson"))
    assert [found.code for found in full.findings if found.section == "decisions"] == []


def test_weights_clusters_blanks_and_a_column_of_costs_equal_plain_sums():
    frame = LOANS.assign(y=LOANS["y"].mask(LOANS.index % 10 == 0), p=LOANS["p"].round(2))
    options = {"costs": {"false_positive": 1, "false_negative": "amount"}}
    report = run(frame, data={"weight": "w", "cluster": "customer"}, options=options)
    known = frame.dropna()
    y, w, cluster = (known[name].to_numpy() for name in ("y", "w", "customer"))

    def costs(threshold):
        return np.where(known["p"] >= threshold, 1 - y, y * known["amount"])

    for threshold, row in cutoffs(report).iterrows():
        chosen = (known["p"] >= threshold).to_numpy()
        assert row["accepted_share"] == pytest.approx(np.average(frame["p"] < threshold, weights=frame["w"]))
        assert row["false_negatives"] == y[~chosen].sum()
        benefit = chosen * (y - (1 - y) * threshold / (1 - threshold))
        assert row["net_benefit"] == pytest.approx(np.average(benefit, weights=w))
        rate = share(y, w * ~chosen, cluster)
        ends = row[["accepted_event_rate", "accepted_event_rate_lower", "accepted_event_rate_upper"]]
        assert ends.tolist() == pytest.approx([rate.value, *rate.limits()])
        cost = mean(costs(threshold), w, "positive", cluster)
        ends = row[["expected_cost", "expected_cost_lower", "expected_cost_upper"]]
        assert ends.tolist() == pytest.approx([cost.value, *cost.limits()], rel=0.01)
    best = report.metrics["decisions.best_threshold"].value
    assert w @ costs(best) == min(w @ costs(threshold) for threshold in known["p"].unique())


def test_points_are_cut_in_their_own_terms_with_ties_and_have_no_net_benefit():
    points = (600 - 20 * LOANS["x"]).round()
    model = {"positive_when": "low", "threshold": 590, "favourable": "0"}
    methods = {"performance": {"thresholds": [610]}, "decisions": {"costs": COSTS}}
    report = run(LOANS.assign(p=points), model, methods)
    table = cutoffs(report)
    assert table["accepted"].tolist() == [(points > threshold).sum() for threshold in table.index]
    assert (table.index[table["in_use"]].tolist(), table.index[table["named"]].tolist()) == ([590], [610])
    assert report.tables["performance.thresholds"]["count"].tolist() == [
        (points <= at).sum() for at in (590, 610)
    ]
    best = report.metrics["decisions.best_threshold"].value
    costs = {at: np.where(points <= at, 1 - LOANS["y"], 4 * LOANS["y"]).sum() for at in (best, *set(points))}
    assert costs[best] == min(costs.values())
    assert table["net_benefit"].isna().all()
    assert "No net benefit is given" in section(report)


def test_the_gain_and_the_acceptance_do_not_depend_on_which_class_is_positive(full):
    model = {"threshold": 0.8, "favourable": "1"}
    mirrored = run(LOANS.assign(p=1 - LOANS["p"], y=1 - LOANS["y"]), model)
    for name in ("decisions.accepted_share", "decisions.accepted_event_rate"):
        assert mirrored.metrics[name].value == pytest.approx(full.metrics[name].value)
    # It is counted in true positives, each of which is worth four of the other class's.
    gains = [report.metrics["decisions.net_benefit_gain"].value for report in (mirrored, full)]
    assert gains[0] == pytest.approx(4 * gains[1])


def test_an_unstated_cut_off_is_not_in_use_and_passes_no_rule():
    rare = LOANS.assign(p=LOANS["p"] / 50)
    report = run(rare, {}, policy=[{"id": "gain", "metric": "decisions.net_benefit_gain", "min": -1}])
    table = cutoffs(report)
    assert not table["in_use"].any()
    assert np.diff([0, *table["accepted_share"], 1]).max() < 0.2
    assert report.verdicts[0].outcome == "not_run"
    assert "model.threshold" in report.verdicts[0].message
    assert finding(report, "favourable_assumed") is None
    assert "in use" not in (words := section(report))
    assert "model.favourable is not set" in words


def test_a_rule_on_acceptance_must_hold_whichever_class_is_favourable():
    policy = [{"id": "volume", "metric": "decisions.accepted_share", "min": 0.5}]
    assert run(model={"threshold": 0.2}, policy=policy).verdicts[0].outcome == "not_run"
    assert run(policy=policy).verdicts[0].outcome == "pass"


def test_labels_no_outcomes_and_nobody_accepted():
    labels = run(LOANS.assign(p=1 * (LOANS["p"] > 0.2)), {"favourable": "0"}, options={"costs": COSTS})
    assert cutoffs(labels)["accepted"].tolist() == [(LOANS["p"] <= 0.2).sum()]
    assert "The model accepts" in section(labels)
    blind = run(LOANS.assign(y=np.nan), STATED | {"classes": [0, 1]}, challenger={"column": "old"})
    assert cutoffs(blind)[["accepted_event_rate", "net_benefit"]].isna().all(axis=None)
    assert "only acceptance rates" in section(blind)
    closed = run(model=STATED | {"threshold": 1e-6})
    assert closed.metrics["decisions.accepted_event_rate"].value is None


def test_a_saving_is_measured_on_rows_that_did_not_choose_the_cut_off():
    frame = LOANS[:300].assign(p=expit(LOANS["noise"][:300]), y=np.arange(300) % 2)
    report = run(frame, STATED | {"threshold": 0.5}, options={"costs": dict.fromkeys(COSTS, 1)})
    table = cutoffs(report)
    in_sample = table.loc[0.5, "expected_cost"] - table.loc[table["best"], "expected_cost"].item()
    assert report.metrics["decisions.saving"].value < in_sample
    assert finding(report, "cutoff_costly") is None


def test_a_bad_cut_off_is_a_symptom_of_miscalibration():
    frame = LOANS.assign(p=expit(logit(LOANS["p"]) + 2.5))
    report = run(frame, methods={"performance": {}, "diagnosis": {}, "decisions": {"costs": COSTS}})
    for code in ("cutoff_no_benefit", "cutoff_costly"):
        assert finding(report, code).cause == "biased_predictions"


def test_outcomes_of_the_accepted_alone_judge_nothing():
    booked = LOANS.assign(y=LOANS["y"].mask(LOANS["p"] >= 0.2))
    report = run(booked, options={"costs": COSTS}, challenger={"column": "old"})
    assert {status(report, code) for code in ("cutoff_no_benefit", "cutoff_costly")} == {"inconclusive"}
    assert "the two bad rates cannot be compared" in section(report)


def test_swap_sets_by_group_and_feature(full):
    own, rival = (LOANS.index.isin(LOANS.nsmallest(1_400, name).index) for name in ("p", "old"))
    assert full.tables["decisions.swaps"].equals(full.tables["backtest.swaps"])
    gain = LOANS["y"][own].mean() - LOANS["y"][rival].mean()
    assert full.tables["decisions.swap_total"]["swap_gain"].item() == pytest.approx(gain)
    groups = full.tables["decisions.swap_groups"].set_index("group")
    assert groups.index.tolist() == ["a", "b"]
    for name, row in groups.iterrows():
        members = LOANS["group"] == name
        assert row["swapped_in"] == (members & rival & ~own).sum()
        assert row["change"] == pytest.approx(rival[members].mean() - own[members].mean())
    features = full.tables["decisions.swap_features"].set_index("feature")
    assert set(features.index) == {"x", "z"}
    edge = float(features.loc["z", "band"].split()[0].replace("−", "-"))
    assert features.loc["z", "swapped_out"] == pytest.approx((LOANS["z"][own & ~rival] >= edge).mean())


def test_the_page_shows_each_thing_once_and_rules_link_to_their_metrics(full):
    html = report_page(full, Progress(), 1).html
    assert text(html).count("The swap sets and their outcomes") == 1
    assert "Threshold analysis" not in html
    own = re.search(r'<section id="decisions".*?</section>', html, re.DOTALL)[0]
    assert "0.123" in own
    assert "imply a cut-off of 0.2." in text(own)
    policy = re.search(r'<section id="policy".*?</section>', html, re.DOTALL)[0]
    links = re.findall(r'href="#([\w-]+)"[^>]*>See ', policy)
    shown = [re.search(f'<tr id="{link}"><td[^>]*>([^<]*)', html)[1] for link in links]
    assert sorted(shown) == ["Gain from the swap", "Saving per row at the best cut-off"]


def test_a_run_without_the_method_still_shows_both_tables():
    report = run(methods={"performance": {}, "backtest": {}}, challenger={"column": "old"})
    words = text(report_draft(report).filled.html)
    assert "The swap sets and their outcomes" in words
    assert "Threshold analysis" in words


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"thresholds": [20]}, "from 0 to 1"),
        ({"costs": COSTS | {"false_negative": "group"}}, "does not hold numbers"),
        ({"costs": COSTS | {"false_negative": "z"}}, "0 or more"),
        ({"costs": COSTS | {"false_negative": -1}}, "false_negative"),
    ],
)
def test_mistaken_options_are_refused(options, message):
    with pytest.raises(ConfigError, match=message):
        run(options=options)


def test_a_cut_off_that_takes_in_people_without_outcomes_has_no_bad_rate():
    booked = LOANS.assign(y=LOANS["y"].where(LOANS["p"] < 0.2))
    rates = cutoffs(run(booked, options={"thresholds": [0.1, 0.5]}))["accepted_event_rate"]
    assert rates[0.2] == pytest.approx(booked["y"].mean()) and rates[0.1] < rates[0.2]
    assert np.isnan(rates[0.5])


def test_a_small_but_sure_loss_of_net_benefit_is_a_note():
    frame = loans(20_000).assign(p=lambda rows: np.where(rows.index % 25 == 0, 0.9, 0.1))
    assert finding(run(frame, {"threshold": 0.3, "favourable": "0"}), "cutoff_no_benefit").severity == "note"


def test_the_best_cut_off_does_not_part_scores_that_differ_by_rounding_alone():
    frame = loans(400).assign(y=np.tile([0, 0, 1, 1], 100), p=np.tile([0.1, 0.3, 0.1 + 0.2, 0.9], 100))
    best = run(frame, options={"costs": COSTS}).metrics["decisions.best_threshold"].value
    assert 0.1 < best < 0.29
