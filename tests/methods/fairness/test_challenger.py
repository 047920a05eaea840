"""The challenger's measures are defined as the model's, and the lead over it is paired."""

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn
from scipy.special import expit

from reportgen.contract.registry import built_in
from reportgen.methods.fairness import Options
from reportgen.methods.fairness.attributes import Attribute
from reportgen.methods.fairness.challenger import compare
from reportgen.methods.fairness.comparisons import Comparer
from reportgen.methods.fairness.groups import groups_of
from reportgen.methods.fairness.outcomes import Outcomes
from reportgen.methods.fairness.view import build
from reportgen.models.model import Model
from reportgen.stats.bands import Bands
from reportgen.stats.result_builder import ResultBuilder
from reportgen.stats.scores import Scored
from reportgen.unit import ROWS
from tests.support import audit

LEAD = "fairness.over_challenger.impact_ratio.race"


def applicants(seed, rows=1500):
    """The model marks down group b, and the challenger group c."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"race": rng.choice(list("abc"), rows), "sex": rng.choice(["F", "M"], rows)})
    merit = rng.normal(size=rows)
    frame["own"] = expit(merit + 0.5 - 0.4 * (frame["race"] == "b"))
    frame["rival"] = expit(merit + rng.normal(0, 0.3, rows) + 0.5 - 1.2 * (frame["race"] == "c"))
    return frame.assign(y=1 * (rng.random(rows) < expit(merit)), times=rng.integers(1, 4, rows), amount=merit)


def run(frame, rules=(), *, swapped=False, threshold=0.6, data=None, **options):
    model, challenger = ({"column": "own", "threshold": 0.5}, {"column": "rival", "threshold": threshold})
    model, challenger = (challenger, model) if swapped else (model, challenger)
    return audit(
        None,
        frame,
        {"fairness": {"groups": ["race"], "favourable": "1", **options}},
        model=model | {"positive_class": "1"},
        challenger=challenger,
        data={"target": "y", "features": ["amount"], **(data or {})},
        policy=[{"id": f"rule-{at}", **rule} for at, rule in enumerate(rules)],
    )


@pytest.fixture(scope="module")
def weighted():
    rules = [
        {"metric": "fairness.*impact_ratio.race", "min": 0.5},
        {"metric": "fairness.challenger.impact_ratio.*", "min": 0.5},
        *({"metric": f"fairness.{whose}selection_gap.race", "max": 0.3} for whose in ("", "challenger.")),
        {"metric": LEAD, "min": 0},
    ]
    return (frame := applicants(0)), run(frame, rules, data={"weight": "times"})


def test_the_measures_equal_fairlearn_at_the_challengers_own_threshold(weighted):
    frame, report = weighted
    given = {"sensitive_features": frame["race"], "sample_weight": frame["times"]}
    for name, measure, sign in (
        ("impact_ratio", fairlearn.demographic_parity_ratio, 1),
        ("equalized_odds_gap", fairlearn.equalized_odds_difference, -1),
    ):
        own, rival = (
            measure(frame["y"], 1 * got, **given) for got in (frame["own"] >= 0.5, frame["rival"] >= 0.6)
        )
        assert report.metrics[f"fairness.challenger.{name}.race"].value == pytest.approx(rival)
        assert report.metrics[f"fairness.over_challenger.{name}.race"].value == pytest.approx(
            sign * (own - rival)
        )


def test_a_wildcard_reaches_the_challenger_only_by_name_and_each_rule_names_its_groups(weighted):
    verdicts = weighted[1].verdicts
    assert [check["metric"] for check in verdicts[0].checks] == ["fairness.impact_ratio.race"]
    assert [verdict.outcome for verdict in verdicts] == ["pass", "fail", "pass", "fail", "pass"]
    assert "(b against " in verdicts[2].message and "(c against " in verdicts[3].message
    assert "; in the challenger, c against " in verdicts[4].message


def test_the_challenger_raises_no_finding_and_is_no_score_of_the_model(weighted):
    assert not [
        found for found in weighted[1].findings if "“c”" in found.message and "ratio" in found.message
    ]
    assert not any(map(built_in().tracking.is_score, (LEAD, "fairness.challenger.impact_ratio.race")))


def test_the_page_says_when_the_two_select_different_shares(weighted):
    frame, report = weighted
    shares = [np.average(got, weights=frame["times"]) for got in (frame["own"] >= 0.5, frame["rival"] >= 0.6)]
    assert build(report).challenger.shares == pytest.approx(shares)


def test_every_measure_is_what_the_challenger_would_get_as_the_model():
    frame = applicants(1, 600)
    frame.loc[:11, "race"], frame.loc[12:40, "race"] = "d", None
    options = {"groups": ["race", "sex"], "compare_with": {"race": "a"}, "exclude_unknown": True}
    beside, alone = run(frame, **options).metrics, run(frame, swapped=True, **options).metrics
    theirs = {
        name.replace("challenger.", ""): beside[name] for name in beside if "fairness.challenger." in name
    }
    assert len(theirs) == 3 * 8 and theirs == {name: alone[name] for name in theirs}


def test_the_paired_interval_is_that_of_a_bootstrap_of_clusters():
    frame = applicants(2, 1000).assign(person=np.arange(1000))
    frame["race"] = np.where(frame["race"] == "c", "c", "a")
    frame["own"] = np.where(frame.index % 5, frame["rival"], frame["own"])
    lead = run(pd.concat([frame] * 3, ignore_index=True), threshold=0.5, data={"cluster": "person"}).metrics[
        LEAD
    ]
    counts, is_low = np.random.default_rng(0).poisson(1, (2000, 1000)), (frame["race"] == "c").to_numpy()
    rates = [
        [counts @ (group & (frame[name] >= 0.5).to_numpy()) / (counts @ group) for group in (is_low, ~is_low)]
        for name in ("own", "rival")
    ]
    leads = rates[0][0] / rates[0][1] - rates[1][0] / rates[1][1]
    assert (lead.lower, lead.upper) == pytest.approx(np.quantile(leads, [0.025, 0.975]), abs=0.005)


@pytest.mark.parametrize("cutoff", [None, 0.6])
def test_in_a_regression_the_cut_off_is_the_stated_one_or_its_own_median(cutoff):
    frame = applicants(3, 601)
    report = audit(
        None,
        frame,
        {"fairness": {"groups": ["race"], "favourable": "high", "cutoff": cutoff}},
        model={"column": "own", "task": "regression"},
        challenger={"column": "rival"},
        data={"target": "amount", "features": ["times"]},
    )
    rates = (frame["rival"] > (cutoff or frame["rival"].median())).groupby(frame["race"]).mean()
    assert report.metrics["fairness.challenger.impact_ratio.race"].value == pytest.approx(
        rates.min() / rates.max()
    )


def test_blanks_are_tried_where_they_would_matter_most_to_the_challenger():
    frame = applicants(4).assign(rival=np.resize([0.9, 0.9, 0.1], 1500))
    rule = {"metric": "fairness.challenger.impact_ratio.race", "min": 0.75}
    assert run(frame, [rule]).verdicts[0].outcome == "pass"
    frame.loc[:299, "race"] = None
    assert run(frame, [rule], exclude_unknown=True).verdicts[0].outcome == "inconclusive"


def test_a_challenger_that_selects_everybody_has_no_ratio():
    verdict = run(applicants(5, 200), [{"metric": LEAD, "min": -1}], threshold=0.0001).verdicts[0]
    assert verdict.outcome == "not_run" and "challenger.threshold" in verdict.message


def test_a_rule_does_not_pass_at_a_threshold_that_nobody_chose_for_the_challenger():
    frame = applicants(6, 3000).assign(y=np.resize([1] + [0] * 19, 3000))
    # At 0.5 it refuses almost nobody, and at the base rate all of group c.
    frame["rival"] = np.where(frame.index % 50 == 0, 0.6, np.where(frame["race"] == "c", 0.2, 0.01))
    rules = [{"metric": f"fairness.{whose}impact_ratio.race", "min": 0.5} for whose in ("challenger.", "")]
    theirs, own = run(frame, rules, threshold=None, favourable="0").verdicts
    assert theirs.outcome == "not_run" and "challenger.threshold" in theirs.message
    assert own.outcome == "pass" and "challenger" not in own.message


def lead_coverage(own, rival, rows, trials):
    """How often the interval holds the true lead, given each group's true selection rate by each model."""
    rng, covered = np.random.default_rng(0), 0
    model = Model(None, None, "binary", ("0", "1"), ("1",), gives_probabilities=True)
    truth = min(own) / max(own) - min(rival) / max(rival)
    for _ in range(trials):
        group, merit = rng.integers(0, len(own), rows), rng.random(rows)
        bands, unknown = Bands(group, list("abcde"[: len(own)])), np.zeros(len(own), dtype=bool)
        attribute = Attribute(("race",), bands, (unknown,), None, False, Options(), False)
        comparers, result = [], ResultBuilder()
        for rates, draw in ((own, merit), (rival, np.where(rng.random(rows) < 0.8, merit, rng.random(rows)))):
            selected = draw < np.array(rates)[group]
            scored = Scored(model, np.full(rows, np.nan), 1.0 * selected[:, None], np.ones(rows))
            outcomes = Outcomes(scored, "1", None, selected, ROWS)
            comparers.append(Comparer(attribute, groups_of(attribute, outcomes, 1), outcomes, 0.005))
        list(comparers[0].comparisons(result))
        compare(comparers[:1], comparers[1:], result)
        lead = result.metrics["over_challenger.impact_ratio.race"]
        covered += lead.lower <= truth <= lead.upper
    return covered / trials


@pytest.mark.simulation
@pytest.mark.parametrize(
    ("own", "rival"),
    [
        ((0.4, 0.6), (0.45, 0.6)),
        ((0.5, 0.5), (0.4, 0.5)),
        ((0.4, 0.45, 0.6), (0.5, 0.4, 0.6)),
        ((0.5, 0.5, 0.5, 0.5), (0.5, 0.5, 0.5, 0.35)),
    ],
)
def test_the_interval_of_the_lead_covers_the_truth(own, rival):
    assert lead_coverage(own, rival, 1000, 300) >= 0.92
