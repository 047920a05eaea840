"""The search for a less discriminatory alternative."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_ratio
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import reportgen
from benchmarks.alternatives import INPUTS, LENDERS, Lender
from reportgen.methods.fairness.alternatives import search
from reportgen.methods.fairness.alternatives.ratios import Rates, _change
from reportgen.methods.fairness.alternatives.trial import acceptance
from reportgen.stats.benchmarks import learners
from tests.support import audit

PLANTED = Lender(3000, "hand", 0.8, reference=False)
POLICY = [
    {"id": "none", "no_finding": "fairer_alternative"},
    {"id": "parity", "metric": "fairness.impact_ratio.group", "min": 0.1},
]


def settings(fairness=None, **sections):
    config = {
        "model": {"column": "score", "favourable": "1", "threshold": 0.6},
        "data": {"target": "repaid", "features": INPUTS},
        "methods": {"fairness": {"groups": ["group"], "alternatives": True, **(fairness or {})}},
        "policy": POLICY,
    }
    return config | {key: config.get(key, {}) | section for key, section in sections.items()}


def searched(frame, fairness=None, function=None, **sections):
    config = settings(fairness, **sections)
    return audit(function, frame, config.pop("methods"), **config)


def page(folder, frame, fairness=None, **sections):
    config = settings(
        fairness, output={"dir": str(folder), "formats": ["html"]}, compute={"jobs": 1}, **sections
    )
    reportgen.run(config, data=frame)
    text = re.sub(r"<[^>]+>", "", next(folder.glob("2*/report.html")).read_text())
    return " ".join(html.unescape(text).split())


def outcomes(report):
    return [verdict.outcome for verdict in sorted(report.verdicts, key=lambda verdict: verdict.id)]


def table(report):
    return report.tables["fairness.alternatives"].set_index("candidate")


@pytest.fixture(autouse=True)
def quick_boosting(monkeypatch):
    monkeypatch.setattr(learners, "BOOSTERS", 1)
    monkeypatch.setattr(learners, "MOST_ROUNDS", 10)


@pytest.fixture
def searches(monkeypatch):
    """Each search that is made, with what it found."""
    made, run = [], search.Search.run
    monkeypatch.setattr(search.Search, "run", lambda self: made.append((self, run(self))) or made[-1][1])
    return made


@pytest.fixture
def frame():
    return PLANTED.frames(0)[0]


@pytest.mark.parametrize("name", ["Biased labels, 3,000", "Large weight, categories, no reference, 3,000"])
def test_a_planted_input_is_named_alone_and_shown_to_be_free(name):
    assert LENDERS[name].outcome(0) == ("free", "benchmark without area", "found")


@pytest.mark.parametrize("seed", range(2))
def test_an_input_with_true_signal_is_never_called_free(seed):
    assert LENDERS["True signal, 3,000"].outcome(seed)[::2] == ("costly", "not_found")
    # A better learner makes up for the input here, which is neither a finding nor an all-clear.
    assert LENDERS["True signal, noisy model, 3,000"].outcome(seed)[2] == "inconclusive"


def test_the_figures_equal_those_of_other_libraries_on_rows_that_no_fit_or_choice_saw(frame, searches):
    frame = frame.assign(family=frame.index // 3, weight=1 + frame.index % 2, rival=expit(frame["income"]))
    report = searched(frame, data={"cluster": "family", "weight": "weight"}, challenger={"column": "rival"})
    ((made, found),) = searches
    held, rows = frame.loc[found.rows], table(report)
    others = frame["family"].take(np.r_[made.positions, made.split.sample.positions])
    assert len(held) == 1500 and not held["family"].isin(others).any()

    held = held.loc[held.index.repeat(held["weight"])]
    good, accepted = held["repaid"], held["score"] >= 0.6
    rival = held["rival"].rank(ascending=False, method="first") <= accepted.sum()
    for name, score, chosen in [("model", "score", accepted), ("challenger", "rival", rival)]:
        ratio = demographic_parity_ratio(good, chosen, sensitive_features=held["group"])
        figures = ratio, roc_auc_score(good, held[score]), chosen.mean(), 1 - good[chosen].mean()
        assert list(
            rows.loc[name, ["impact_ratio", "roc_auc", "accepted_share", "bad_rate"]]
        ) == pytest.approx(figures)
    changes = rows["impact_ratio"] - rows.loc["model", "impact_ratio"]
    assert list(rows["impact_ratio_change"][1:]) == pytest.approx(list(changes[1:]))
    same_rate = np.isclose(rows["accepted_share"], accepted.mean())
    assert list(rows.index[~same_rate]) == ["stricter cut-off", "looser cut-off"]


def test_audited_rows_in_the_reference_are_not_fitted_on(frame, searches, tmp_path):
    past = pd.concat([frame.head(500), PLANTED.frames(1)[0]])
    past.to_csv(tmp_path / "past.csv", index=False)
    report = searched(frame, data={"reference": tmp_path / "past.csv"})
    assert report.results["fairness"].options["search"]["on_reference"]
    assert list(searches[0][0].split.sample.positions) == list(range(500, 3500))


def test_rows_that_tie_at_the_cut_off_share_the_places_that_are_left():
    merit, weight = np.array([1.0, 2, 2, 3, 2]), np.array([1.0, 1, 2, 1, 1])
    assert list(acceptance(merit, weight, 0.5)) == [0, 0.5, 0.5, 1, 0.5]


def test_the_interval_of_a_gain_holds_the_truth():
    rng, held = np.random.default_rng(0), 0
    before, after = np.array([0.3, 0.5, 0.6]), np.array([0.4, 0.45, 0.55])
    pairs = [(low, high) for low in range(3) for high in range(3) if low != high]

    def rates(accepted):
        influence = np.kron(np.eye(3), np.ones((200, 1))) * (accepted - accepted.mean(axis=0)).T.reshape(
            -1, 1
        )
        return Rates(accepted.mean(axis=0), influence / 200, np.full(3, 200.0))

    for luck in rng.random((400, 200, 3)):
        gain = _change(rates(1.0 * (luck < before)), rates(1.0 * (luck < after)), pairs, 0.025, 3)
        held += gain.lower <= 0.4 / 0.55 - 0.5 <= gain.upper
    assert held >= 375


def test_no_candidate_takes_a_protected_or_leaking_input(frame, searches):
    frame = frame.assign(married=frame.index % 2, late=frame["repaid"], rival=expit(frame["income"]))
    features = [*INPUTS, "group", "married", "late"]
    report = searched(frame, data={"features": features}, challenger={"column": "rival"})
    assert searches[0][0].names == sorted(INPUTS)
    assert set(table(report)["kind"]) == {"model", "benchmark", "refit"}
    facts = report.results["fairness"].options["search"]
    assert facts["challenger_protected"] == ["group"] and facts["leaking"] == ["late"]


def test_a_sensitive_name_that_the_model_takes_rules_out_no_existing_model(frame, searches):
    frame = frame.assign(married=frame.index % 2, rival=expit(frame["income"]))
    report = searched(frame, data={"features": [*INPUTS, "married"]}, challenger={"column": "rival"})
    assert searches[0][0].names == sorted(INPUTS)
    assert {"challenger", "cutoff"} <= set(table(report)["kind"])


def test_the_search_is_made_once_whatever_is_open_or_blank(frame, searches):
    frame = frame.assign(repaid=frame["repaid"].mask(frame.index < 5))
    report = searched(frame, model={"favourable": None}, methods={"diagnosis": {}})
    assert len(searches) == 1 and table(report)["chosen"]["benchmark without area"]


def test_a_budget_cuts_the_search_alone_and_then_clears_nobody(monkeypatch):
    frame = Lender(6000, "hand", signal=0.6, behind=0.6).frames(0)[0]
    whole = searched(frame)
    monkeypatch.setattr("reportgen.methods.fairness.alternatives.split.USUAL_FITS", 10_000)
    cut = searched(frame, compute={"budget": "60s"})
    assert cut.provenance["reductions"]["fairness"]["used"] == {"reference_rows": 2000}
    assert cut.results["fairness"].options["search"]["fitted_rows"] <= 2000
    assert cut.tables["fairness.groups"].equals(whole.tables["fairness.groups"])
    assert (outcomes(whole), outcomes(cut)) == (["pass", "pass"], ["inconclusive", "pass"])


@pytest.mark.parametrize(
    ("change", "sections", "reason"),
    [
        (
            lambda rows: rows,
            {"fairness": {"alternatives": False}},
            "does not set methods.fairness.alternatives",
        ),
        (
            lambda rows: rows,
            {"data": {"target": None}, "model": {"task": "binary", "classes": [0, 1]}},
            "no actual outcomes",
        ),
        (
            lambda rows: rows.assign(repaid=rows["repaid"].mask(rows["score"] < 0.6)),
            {},
            "of the refused rows",
        ),
        (lambda rows: rows.head(40), {}, "too few rows have each outcome"),
        (lambda rows: rows, {"model": {"threshold": 1e-9}}, "gives everybody the favourable decision"),
        (
            lambda rows: rows.assign(score=1 * (rows["score"] > 0.6)),
            {"model": {"threshold": None}},
            "only its decisions",
        ),
        (
            lambda rows: rows.assign(group=np.where(rows.index < 3, "few", "many")),
            {},
            "no attribute has an impact ratio",
        ),
        (
            lambda rows: rows.assign(repaid=rows["income"]),
            {"model": {"task": "regression", "favourable": "high", "threshold": None}},
            "regression",
        ),
        (lambda rows: rows, {"data": {"features": ["area"]}}, "no input could be dropped"),
    ],
)
def test_a_search_that_cannot_be_made_or_judged_says_why_and_passes_no_rule(frame, change, sections, reason):
    report = searched(change(frame), **sections)
    (verdict,) = (verdict for verdict in report.verdicts if verdict.id == "none")
    assert verdict.outcome in ("not_run", "inconclusive") and reason in verdict.message
    assert len(report.tables["fairness.groups"])


def test_the_page_names_the_input_and_any_group_that_loses(frame, tmp_path):
    # The older applicants live in the better areas, which hid their lower incomes from the model's decisions.
    rng = np.random.default_rng(0)
    frame["cohort"] = np.where(
        0.8 * frame["area"] - frame["income"] + rng.normal(size=3000) > 0, "old", "young"
    )
    text = page(tmp_path, frame, {"groups": ["group", "cohort"], "intersections": False})
    assert "a fairer candidate was found at no measurable cost: the benchmark without area raises" in text
    assert "but it lowers the impact ratio of “old” (cohort)." in text
    assert "it cannot show that no other alternative exists" in text


def test_naming_the_group_that_is_behind_does_not_pass_the_search(frame):
    report = searched(frame, {"compare_with": {"group": "second"}})
    assert outcomes(report)[0] == "inconclusive"


def test_a_copy_of_the_attribute_is_no_input_of_any_candidate(frame, searches):
    frame = frame.assign(segment=1 * (frame["group"] == "second"))
    report = searched(frame, data={"features": [*INPUTS, "segment"]})
    assert searches[0][0].names == sorted(INPUTS) and "cutoff" not in set(table(report)["kind"])


@pytest.mark.parametrize("bonus", [0, 0.3])
def test_a_recorded_challenger_with_a_bonus_for_one_group_is_left_out(frame, bonus):
    rival = expit(frame["income"] - 0.8 * frame["debt"] + bonus * (frame["group"] == "second"))
    report = searched(frame.assign(rival=rival), challenger={"column": "rival"})
    assert ("challenger" in table(report).index) == (bonus == 0)


def test_a_proxy_is_not_blamed_for_a_penalty_on_the_group_itself(frame):
    score = expit(1 + frame["income"] - 0.8 * frame["debt"] - (frame["group"] == "second"))
    report = searched(frame.assign(score=score))
    carriers = report.tables["fairness.carriers"]
    assert pd.isna(carriers["feature"][0]) and carriers["share"][0] > 0.8
    assert "benchmark without area" not in table(report).index
