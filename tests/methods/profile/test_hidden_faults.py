"""Stuck inputs, copied rows, small codes, outliers and a leak in a few rows, through a whole run."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression

import reportgen
from reportgen.methods.profile.suspects import find_suspects
from tests.methods.tasks import cases, reading_every_column
from tests.support import finding


@pytest.fixture
def run(tmp_path):
    def run(frame, function=None, data=None, output=None, **config):
        settings = {
            "data": {"target": "y", **(data or {})},
            "methods": ["performance"],
            "compute": {"jobs": 1},
            "output": {"dir": str(tmp_path), "formats": [], **(output or {})},
        }
        return reportgen.run(settings | config, model=function, data=frame)

    return run


def test_without_a_reference_a_stuck_input_is_a_caution(run):
    frame = cases("regression", 0, 200).drop(columns="kind")
    model = LinearRegression().fit(frame[["a", "b"]], frame["y"])
    report = run(
        frame.assign(b=0.0), model, methods={"others": True}, policy=[{"id": "calm", "no_finding": "serious"}]
    )
    found = finding(report, "constant_features")
    assert (found.severity, list(found.subjects)) == ("caution", ["b"])
    assert (report.verdict, "drift was not checked" in report.verdicts[0].message) == ("inconclusive", True)


def test_a_constant_with_an_ordinary_cause_is_a_note(run):
    frame = cases("regression", 0, 200)[["a", "y"]].assign(
        const=1.0, month=7, region_x=0, region_y=np.arange(200) % 2, spare=3.0
    )
    report = run(frame, lambda rows: rows.to_numpy(dtype=float) @ [1, 3, 1, 1, 0, 0])
    assert finding(report, "constant_features").severity == "note"


def scored(rows=1000, seed=0):
    rng = np.random.default_rng(seed)
    score = rng.normal(-1.5, 1, rows)
    return pd.DataFrame({"p": expit(score), "y": 1 * (rng.random(rows) < expit(score + 0.5))})


@pytest.mark.parametrize("copied", [60, 600])
@pytest.mark.parametrize("roles", [{}, {"id": "n"}, {"cluster": "n"}], ids=["plain", "new ids", "clusters"])
def test_copies_of_good_rows_are_a_caution(run, copied, roles):
    frame = scored().assign(x=np.random.default_rng(1).normal(size=1000), n=np.arange(1000))
    frame = pd.concat([frame, frame[frame["y"] == 0].head(copied)], ignore_index=True)
    frame = frame.assign(n=frame.index) if "id" in roles else frame if roles else frame.drop(columns="n")
    found = finding(run(frame, data=roles, model={"column": "p"}), "duplicate_rows")
    assert found.severity == "caution" and found.message.startswith(f"{copied} of {len(frame):,} rows")


def test_copies_are_seen_in_a_file_of_scores_and_outcomes_alone(run):
    frame = scored()
    frame = pd.concat([frame, frame[frame["y"] == 0].head(100)])
    assert finding(run(frame, model={"column": "p"}), "duplicate_rows").severity == "caution"


def test_a_customers_rows_with_equal_inputs_are_no_copies(run):
    frame = scored(400).assign(n=np.arange(400), x=np.random.default_rng(1).normal(size=400))
    frame = frame.loc[frame.index.repeat(3)].reset_index(drop=True)
    frame["y"] = 1 * (np.random.default_rng(2).random(1200) < frame["p"])
    assert (
        finding(run(frame, data={"cluster": "n"}, model={"column": "p"}), "duplicate_rows").severity == "note"
    )
    # A fifth of the customers have several rows, and nothing says which.
    some = frame[(frame["n"] < 80) | (frame.index % 3 == 0)].head(-20).drop(columns="n")
    some = pd.concat([some, scored(600, 5).assign(x=np.random.default_rng(3).normal(size=600))])
    assert finding(run(some, model={"column": "p"}), "duplicate_rows").severity == "note"


@pytest.mark.parametrize("decimals", [2, 3, 4])
def test_rounded_scores_that_tie_are_no_copies(run, decimals):
    assert finding(run(scored(3000).round(decimals), model={"column": "p"}), "duplicate_rows") is None


def test_a_few_good_rows_repeated_with_their_ids_are_a_caution(run):
    frame = scored().assign(n=np.arange(1000))
    frame = pd.concat([frame, frame[frame["y"] == 0].nsmallest(15, "p")])
    found = finding(run(frame, data={"id": "n"}, model={"column": "p"}), "duplicate_rows")
    assert (found.severity, found.message[:16]) == ("caution", "15 of 1,015 rows")


def test_small_negative_codes_and_a_few_huge_incomes_are_suspect(run):
    rng = np.random.default_rng(0)
    frame = cases("regression", 0, 1000).assign(
        months=rng.integers(0, 80, 1000), income=rng.lognormal(10.5, 0.6, 1000)
    )
    frame.loc[:89, "months"] = np.tile([-7, -8, -9], 30)
    frame.loc[:2, "income"] = frame["income"].max() * np.array([20, 21, 23])
    model = reading_every_column(lambda rows: 10 + rows["a"])
    report = run(frame, model)
    assert finding(report, "suspect_values").severity == "caution"
    table = report.tables["data.suspects"]
    assert table["value"][:3].tolist() == [-9, -8, -7]
    assert table[["column", "count"]].to_numpy().tolist() == [*[["months", 30]] * 3, ["income", 3]]
    private = run(frame.drop(columns="months"), model, output={"include_rows": False})
    assert "for 3 rows" in finding(private, "suspect_values").message
    assert private.tables["data.suspects"]["value"].isna().all()


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal(12, 6, 300).round(),
        lambda rng: rng.integers(-2, 9, 300),
        lambda rng: 3 * rng.integers(-2, 20, 300),
        lambda rng: rng.gamma(4, 4, 300).round() - 6,
        lambda rng: rng.pareto(0.7, 300),
    ],
)
def test_honest_negatives_and_tails_are_not(draw):
    rng = np.random.default_rng(0)
    assert [row for _ in range(50) for row in find_suspects("x", 1.0 * draw(rng))] == []


def test_a_number_present_in_a_few_rows_of_the_usual_outcome_is_a_leak(run):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=1309), "y": rng.permutation(1309) >= 809}).astype({"y": int})
    frame["body"] = pd.Series(rng.integers(1, 329, 121), frame.index[frame["y"] == 0][:121])
    frame["gappy"] = frame["a"].where(rng.random(1309) < 0.1)
    model = reading_every_column(lambda rows: expit(rows["a"]))
    found = finding(run(frame, model, model={"task": "binary"}), "target_leak")
    assert list(found.subjects) == ["body"] and "has a value (121 rows)" in found.message
