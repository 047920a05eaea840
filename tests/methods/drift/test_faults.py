"""Drift that bands of one column would miss or invent."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.methods.direct import alarms, column_model, compute, outcome, people
from tests.methods.tasks import TASKS, cases, reviewed
from tests.support import audit, finding

BINARY = column_model("p")
DRIFT = {"drift": {}}


def drift(before, after):
    return compute(
        "drift", BINARY, pd.DataFrame(after).assign(p=0.5), reference=pd.DataFrame(before).assign(p=0.5)
    )


def branches(rng, rows, first_half):
    return {"f": (rng.integers(0, 150, rows) + 150 * (rng.random(rows) > first_half)).astype(str)}


@pytest.mark.parametrize("reference_rows", [750, 10_000])
def test_a_shift_among_300_rare_branches_is_measured(reference_rows):
    rng, truth = np.random.default_rng(0), 2 * (0.8 - 0.2) * np.log(0.8 / 0.2)
    result = drift(branches(rng, reference_rows, 0.8), branches(rng, 750, 0.2))
    psi = result.metrics["psi.f"]
    assert 1 < psi.lower < truth < psi.upper
    assert psi.value == pytest.approx(truth, rel=0.25)
    assert "feature_drift" in alarms("drift", BINARY, result)
    assert drift(branches(rng, reference_rows, 0.8), branches(rng, 750, 0.8)).metrics["psi.f"].upper < 0.4


def test_levels_that_each_occur_once_cannot_be_compared():
    result = drift({"f": [f"a{n}" for n in range(300)]}, {"f": [f"b{n}" for n in range(300)]})
    assert result.metrics["psi.f"].value is None
    status, reason = outcome("drift", BINARY, result, "feature_drift")
    assert status == "inconclusive" and "100% of the values are categories that occur only once" in reason


def test_later_dates_are_a_shift_and_a_random_half_of_them_is_not():
    days = pd.date_range("2020-01-01", periods=1200)
    assert drift({"f": days[:600]}, {"f": days[600:]}).metrics["psi.f"].lower > 1
    assert drift({"f": days[::2]}, {"f": days[1::2]}).metrics["psi.f"].upper < 0.1


def test_a_move_within_the_top_band_is_not_hidden():
    usual = np.r_[np.arange(20.0), [100] * 980]
    assert drift({"f": usual}, {"f": np.where(usual == 100, 500, usual)}).metrics["psi.f"].lower > 1


@pytest.mark.parametrize("narrow", ["reference", "data"])
def test_the_same_rows_as_float32_parquet_and_as_csv_have_no_drift(narrow, tmp_path):
    frame = pd.DataFrame({"rate": np.tile([1.1, 2.3, 3.7, 4.9], 250), "fee": np.arange(1000) % 25 / 10})
    frame.astype("float32").to_parquet(tmp_path / "rows.parquet")
    frame.to_csv(tmp_path / "rows.csv", index=False)
    path, reference = (
        tmp_path / f"rows.{end}" for end in ("parquet", "csv")[:: 1 if narrow == "data" else -1]
    )
    report = audit(
        lambda rows: 3 * rows["rate"] - 1, None, DRIFT, data={"path": path, "reference": reference}
    )
    assert [report.metrics[f"drift.{name}"].value for name in ("psi.rate", "psi.fee", "prediction_psi")] == [
        0
    ] * 3
    assert [found.code for found in report.findings if found.section == "drift"] == []


def test_a_stuck_feed_and_swapped_columns_are_called_so():
    def side(seed):
        rng = np.random.default_rng(seed)
        flag = 1 * (rng.random(3000) < 0.012)
        return pd.DataFrame({"a": rng.normal(size=3000), "b": rng.normal(1.5, size=3000), "flag": flag})

    result = drift(side(0), side(1).rename(columns={"a": "b", "b": "a"}).assign(flag=0))
    subjects = outcome("drift", BINARY, result, "feature_drift")[1].subjects
    assert (
        "swapped with b" in subjects["a"]
        and "swapped with a" in subjects["b"]
        and "stuck" in subjects["flag"]
    )


def test_a_rare_outcome_that_triples_is_drift_though_its_psi_is_small():
    before, after = (pd.DataFrame({"y": 1 * (np.arange(4000) < events)}) for events in (40, 120))
    result = drift(before, after)
    assert result.metrics["target_psi"].value < 0.03
    message = outcome("drift", BINARY, result, "target_drift")[1].message
    assert "from 1.0% in the reference data to 3.0%, 3.00 times" in message


def test_shorter_exposures_at_the_same_rate_are_no_drift():
    def side(seed, years, rate=2):
        return cases("regression", seed).assign(
            years=years, y=np.random.default_rng(seed).poisson(rate * years, 600)
        )

    def found(after):
        return finding(
            reviewed("regression", after, DRIFT, side(0, 1), data={"exposure": "years"}), "target_drift"
        )

    assert found(side(1, 0.4)) is None
    assert list(found(side(1, 0.5, rate=4)).subjects) == ["y"]


@pytest.mark.parametrize("task", TASKS)
def test_a_bad_join_is_joint_drift_of_its_columns(task):
    after = cases(task, 2)
    report = reviewed(task, after.assign(b=after["b"].to_numpy()[::-1]), DRIFT, cases(task, 1))
    assert set(finding(report, "joint_drift").subjects) == {"a", "b"}
    assert finding(report, "feature_drift") is None


def test_a_change_that_no_pair_shows_is_found_by_the_classifier():
    rng = np.random.default_rng(0)
    before, after = (pd.DataFrame(rng.integers(0, 2, (1500, 5)), columns=list("abcde")) for _ in range(2))
    result = drift(before.assign(c=before["a"] ^ before["b"]), after)
    assert set(outcome("drift", BINARY, result, "joint_drift")[1].subjects) == set("abc")
    # Half of the audited rows break the rule, and the rest look like the reference.
    assert result.metrics["joint_auc"].value == pytest.approx(0.75, abs=0.04)


def test_copied_rows_are_not_taken_for_joint_drift():
    before, after = (people(np.random.default_rng(seed), 300).assign(z=np.arange(300) % 7) for seed in (0, 1))
    copied = (side.loc[side.index.repeat(10)] for side in (before, after))
    assert "joint_drift" not in alarms("drift", BINARY, drift(*copied))


def test_copying_each_cluster_leaves_the_intervals_as_wide():
    before, after = (cases("binary", seed, 400).assign(n=np.arange(400) + 400 * seed) for seed in (1, 2))
    after["a"] += 0.5
    once, copied = (
        reviewed(
            "binary",
            after.loc[after.index.repeat(times)],
            DRIFT,
            before.loc[before.index.repeat(times)],
            data={"cluster": "n"},
        )
        for times in (1, 12)
    )
    for name in ("psi.a", "psi.kind", "prediction_psi", "target_psi", "missing_change.a"):
        first, second = (report.metrics[f"drift.{name}"] for report in (once, copied))
        assert second.upper - second.lower == pytest.approx(first.upper - first.lower, rel=0.15)


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(
    rows=st.tuples(st.integers(1, 400), st.integers(1, 400)),
    distinct=st.tuples(*[st.sampled_from([1, 2, 8, 40, 300, 10**6])] * 2),
    kind=st.sampled_from(["higher", "lower", "text", "dates"]),
    heaped=st.booleans(),
)
def test_no_drift_rule_passes_where_the_samples_share_nothing(rows, distinct, kind, heaped):
    rng = np.random.default_rng(rows)
    before, after = (rng.integers(0, most, size) for size, most in zip(rows, distinct, strict=True))
    before = np.where(rng.random(len(before)) < 0.9 * heaped, before.max(), before)
    convert = {
        "higher": lambda values: values / 10,
        "lower": lambda values: -values,
        "text": lambda values: values.astype(str),
        "dates": lambda values: pd.to_datetime(values // (1 + max(distinct) // 10**4), unit="D"),
    }[kind]
    result = drift({"f": convert(before)}, {"f": convert(after + 2 * max(distinct))})
    psi = result.metrics["psi.f"]
    assert psi.value is None or psi.upper > 0.25
    for code in ("feature_drift", "joint_drift"):
        assert outcome("drift", BINARY, result, code)[0] != "not_found"


def test_a_correlation_that_halves_is_seen_in_500_rows():
    rng = np.random.default_rng(0)

    def sample(correlation):
        first, second, third = rng.normal(size=(3, 500))
        return {
            "a": np.exp(first),
            "b": correlation * first + np.sqrt(1 - correlation**2) * second,
            "c": third,
        }

    pair = drift(sample(0.62), sample(0.3)).tables["pairs"].iloc[0]
    assert (pair["feature_1"], pair["feature_2"], pair["beyond_chance"]) == ("a", "b", True)
    # The two-way Kullback–Leibler divergence of the two normal distributions.
    assert pair["psi_lower"] < (0.62 / (1 - 0.62**2) - 0.3 / (1 - 0.3**2)) * 0.32 < pair["psi_upper"]
    assert not drift(sample(0.62), sample(0.62)).tables["pairs"]["beyond_chance"].any()
