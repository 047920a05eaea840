"""Calibration by group, and the test of differential prediction."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit, logit

import reportgen
from reportgen.methods.fairness.same_score import Stratified
from tests.methods.direct import column_model, compute, outcome
from tests.support import audit, finding

BINARY, POINTS = column_model("p"), column_model("p", probabilities=False)
CODE = "unequal_calibration"


def loans(truth=lambda score, women: score, rows=8000, seed=0, apart=0.0, base=-1.5):
    """`p` is the model's probability of default, and `truth` gives the real log-odds from the model's."""
    rng = np.random.default_rng(seed)
    women = rng.random(rows) < 0.4
    score = base + 1.2 * rng.normal(size=rows) + apart * women
    default = rng.random(rows) < expit(truth(score, women))
    return pd.DataFrame({"p": expit(score), "y": 1 * default, "sex": np.where(women, "women", "men")})


def safer(score, women):
    return score - 0.6 * women


def fairness(frame, model=BINARY, **options):
    options = {"favourable": "0", "groups": ["sex"]} | options
    return compute("fairness", model, frame, others=options["groups"], **options)


def checked(frame, model=BINARY, **options):
    return outcome("fairness", model, fairness(frame, model, **options), CODE)


def overall(result):
    return result.tables["differential_prediction"].query("scores == 'all'").iloc[0]


def test_ratios_and_slopes_equal_plain_sums_and_statsmodels():
    frame = loans(safer, 3000).assign(w=np.random.default_rng(1).integers(1, 4, 3000))
    table = fairness(frame).tables["group_calibration"].set_index("group")
    for name, own in frame.groupby("sex"):
        design = sm.add_constant(logit(own["p"]))
        fit = sm.GLM(own["y"], design, sm.families.Binomial(), var_weights=own["w"]).fit()
        assert table.loc[name, "ratio"] == pytest.approx((own["w"] @ own["y"]) / (own["w"] @ own["p"]))
        assert table.loc[name, "slope"] == pytest.approx(fit.params["p"])


def test_the_difference_is_the_groups_term_in_a_regression_within_strata():
    rng = np.random.default_rng(2)
    # Each borrower has three loans, which share their group and their outcome.
    frame = loans(safer, 1000, apart=0.8).iloc[np.arange(3000) // 3].reset_index(names="borrower")
    frame = frame.assign(w=rng.uniform(0.5, 2, 3000), stratum=pd.qcut(frame["p"], 8, labels=False))
    fit = smf.wls("y ~ sex + C(stratum) * p", frame, weights=frame["w"]).fit(
        cov_type="cluster", cov_kwds={"groups": frame["borrower"]}
    )
    rows = Stratified(*(frame[name].to_numpy() for name in ("y", "p", "stratum", "w", "borrower")), True)
    same = rows.compare(*(np.flatnonzero(frame["sex"] == name) for name in ("women", "men")))
    assert same.difference.value == pytest.approx(fit.params["sex[T.women]"])
    assert same.outcome - same.reference_outcome == pytest.approx(same.difference.value)
    assert same.difference.limits() == pytest.approx(tuple(fit.conf_int().loc["sex[T.women]"]), abs=0.002)


def test_it_agrees_with_a_logistic_regression_that_has_the_group_as_a_term():
    frame = loans(safer, apart=0.5)
    effect = smf.logit("y ~ sex + score", frame.assign(score=logit(frame["p"]))).fit(disp=0)
    effect = effect.get_margeff(dummy=True)
    # The marginal effect is averaged over everyone, and the difference over the scores that both groups have.
    row = overall(fairness(frame))
    assert (row["group"], row["reference"]) == ("women", "men")
    assert row["difference"] == pytest.approx(effect.margeff[0], rel=0.08)
    assert [row["difference_lower"], row["difference_upper"]] == pytest.approx(effect.conf_int()[0], rel=0.08)


def test_whole_weights_equal_repeated_rows():
    frame = loans(safer, 1500).assign(w=np.random.default_rng(1).integers(1, 4, 1500))
    weighted, repeated = fairness(frame), fairness(frame.loc[frame.index.repeat(frame["w"])].assign(w=1))
    for table, column in (("differential_prediction", "difference"), ("calibration", "observed")):
        assert list(weighted.tables[table][column]) == pytest.approx(list(repeated.tables[table][column]))


def test_the_sentence_says_whom_the_score_works_against():
    status, found = checked(loans(safer))
    assert status == "found"
    assert "at the same score, “1” is less frequent for “women” than for “men”" in found.message
    assert found.message.endswith("the score works against “women”.")
    assert checked(loans(safer), favourable="1")[1].message.endswith("works against “men”.")


def test_miscalibration_that_cancels_in_the_mean_is_found():
    frame = loans(lambda score, women: np.where(women, 0.3 * score, score), base=0)
    assert fairness(frame).metrics["calibration_gap.sex"].value < 0.03
    assert "the reverse holds in the range" in checked(frame)[1].message


@pytest.mark.parametrize("points", [False, True])
def test_no_group_is_blamed_for_a_decay_that_all_share(points):
    frame = loans(lambda score, women: 0.4 * score, apart=1.2)
    assert fairness(frame).metrics["calibration_gap.sex"].lower > 0.05
    found = checked(frame.assign(p=logit(frame["p"])), POINTS) if points else checked(frame)
    assert found[0] == "not_found"


def test_two_groups_to_either_side_of_the_largest_are_compared_with_each_other():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"p": rng.uniform(0.2, 0.8, 60_000), "sex": rng.choice(list("aabc"), 60_000)})
    frame["y"] = 1 * (rng.random(60_000) < frame["p"] + frame["sex"].map({"a": 0, "b": 0.027, "c": -0.027}))
    assert "more frequent for “b” than for “c”" in checked(frame)[1].message


def test_groups_with_no_scores_in_common_are_neither_blamed_nor_cleared():
    frame = loans(lambda score, women: 0 * score, 2000)
    frame["p"] = np.where(frame["sex"] == "women", 0.2, 0.7)
    assert pd.isna(overall(fairness(frame))["difference"])
    assert checked(frame)[0] == "inconclusive"


def test_a_group_without_events_is_found_and_every_figure_is_finite():
    result = fairness(loans(lambda score, women: np.where(women, -50, score), 2000))
    row = overall(result)
    assert row["outcome"] == 0 and row["difference_lower"] < row["difference"] < row["difference_upper"] < 0
    assert result.tables["group_calibration"].set_index("group")["slope"].isna().to_dict() == {
        "men": False,
        "women": True,
    }


def test_a_regression_is_compared_at_the_same_prediction():
    rng, model = np.random.default_rng(0), column_model("p", task="regression")
    frame = pd.DataFrame({"sex": np.tile(["men", "women"], 1000)})
    frame["p"] = rng.normal(size=2000) + 2 * (frame["sex"] == "women")
    frame["y"] = 0.3 * frame["p"] + rng.normal(size=2000)
    assert checked(frame, model, favourable="high")[0] == "not_found"
    frame["y"] += frame["sex"] == "women"
    assert "works against “women”" in checked(frame, model, favourable="high")[1].message


def test_a_difference_near_the_cutoff_alone_is_found():
    frame = loans(lambda score, women: score + 1.2 * women * (np.abs(score + 1) < 0.3))
    config = {"model": {"task": "binary", "classes": [0, 1], "favourable": 0, "threshold": 0.27}}
    config["data"] = {"target": "y", "features": ["p"], "class_names": {"1": "default"}}
    report = audit(lambda rows: rows["p"], frame, {"fairness": {"groups": ["sex"]}}, **config)
    assert "near the cut-off, “default” is more frequent for “women”" in finding(report, CODE).message


def test_recorded_points_are_tested_and_drawn_in_their_own_units(tmp_path):
    frame = loans(safer, 4000)
    frame["points"] = (600 - 40 * logit(frame.pop("p"))).round()
    config = {
        "model": {"column": "points", "positive_when": "low", "threshold": 620, "favourable": 0},
        "data": {"target": "y"},
        "methods": {"fairness": {"groups": ["sex"]}},
        "output": {"dir": str(tmp_path), "formats": ["html"]},
    }
    report = reportgen.run(config, data=frame)
    assert "works against “women”" in finding(report, CODE).message
    assert report.tables["fairness.calibration"]["predicted"].between(500, 800).all()
    assert report.tables["fairness.group_calibration"]["ratio"].isna().all()
    page = next(tmp_path.glob("2*/report.html")).read_text()
    assert "the scores are recorded, and reasons need the model itself" in page


@pytest.mark.simulation
@pytest.mark.parametrize(("rows", "base"), [(400, -1.5), (4000, -3.5)])
def test_a_shared_decay_seldom_alarms_and_the_interval_covers_zero(rows, base):
    frames = [loans(lambda score, women: 0.6 * score - 0.5, rows, seed, 1.0, base) for seed in range(40)]
    tables = pd.concat(fairness(frame).tables["differential_prediction"] for frame in frames)
    assert tables["beyond_chance"].sum() <= 2
    assert (tables["difference_lower"] * tables["difference_upper"] > 0).mean() < 0.08
