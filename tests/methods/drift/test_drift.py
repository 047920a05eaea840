import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency, ks_2samp
from sklearn.ensemble import RandomForestClassifier

from reportgen.contract.registry import built_in
from reportgen.methods.drift.statistics import holm
from tests.methods.direct import alarms, column_model, compute, people
from tests.support import audit, finding

BINARY = column_model("p")


def drift(before, after, **options):
    def frame(values):
        return pd.DataFrame({"f": values, "p": 0.5}) if not isinstance(values, pd.DataFrame) else values

    return compute("drift", BINARY, frame(after), reference=frame(before), **options)


def row_of(result, feature="f"):
    return result.tables["features"].set_index("feature").loc[feature]


def repeated(**counts):
    return [level for level, times in counts.items() for _ in range(times)]


def test_a_numbers_test_equals_scipys():
    rng = np.random.default_rng(0)
    before, after = rng.normal(size=700).round(1), rng.normal(0.15, size=400).round(1)
    expected = ks_2samp(before, after, method="asymp")
    row = row_of(drift(np.r_[before, [np.nan] * 50], after))
    assert (row["statistic"], row["p_value"]) == pytest.approx((expected.statistic, expected.pvalue))
    assert (row["reference_mean"], row["current_mean"]) == pytest.approx((before.mean(), after.mean()))


def test_a_categorys_test_equals_scipys_and_its_psi_the_formula():
    result = drift(repeated(a=500, b=300, c=200), repeated(a=160, b=140, c=100))
    expected = chi2_contingency([[500, 300, 200], [160, 140, 100]])
    row = row_of(result)
    assert (row["statistic"], row["p_value"]) == pytest.approx((expected.statistic, expected.pvalue))
    by_hand = -0.1 * np.log(0.4 / 0.5) + 0.05 * np.log(0.35 / 0.3) + 0.05 * np.log(0.25 / 0.2)
    assert result.metrics["psi.f"].value == pytest.approx(by_hand)
    assert all(built_in().find_metric(f"drift.{name}") for name in result.metrics)


def test_a_numbers_psi_uses_the_references_deciles():
    before, after = np.arange(1000.0), np.r_[np.arange(1000.0), np.arange(900.0, 1000)]
    shares = np.r_[[100] * 9, 200] / 1100
    expected = ((shares - 0.1) * np.log(shares / 0.1)).sum()
    assert drift(before, after).metrics["psi.f"].value == pytest.approx(expected)


def test_whole_weights_give_the_figures_of_repeated_rows():
    rng = np.random.default_rng(1)
    before, after = (people(rng, 600).assign(f=rng.integers(0, 6, 600)) for _ in range(2))
    weighted = after.assign(w=1 + after["f"] // 2)
    copied = after.loc[after.index.repeat(weighted["w"])]
    figures = ["psi", "statistic", "current_mean"]
    assert row_of(drift(before, weighted))[figures].tolist() == pytest.approx(
        row_of(drift(before, copied))[figures].tolist()
    )


def test_holms_correction_meets_a_worked_example():
    adjusted = holm(np.array([0.01, 0.04, np.nan, 0.03, 0.005]))
    assert adjusted == pytest.approx([0.03, 0.06, np.nan, 0.06, 0.02], nan_ok=True)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (np.zeros(500), np.r_[np.zeros(250), np.arange(1.0, 251)]),
        (np.r_[np.zeros(920), np.arange(1.0, 81)], np.r_[np.zeros(700), np.arange(300.0) + 1]),
        (np.tile([0, 1], 250), np.tile([0, 2], 250)),
        (np.linspace(-1, 1, 500), np.linspace(-1, 1, 500) * 3),
        (1 + np.arange(500) * 1e-8, 1 + np.arange(200, 700) * 1e-8),
        (np.arange(500.0), np.full(500, np.nan)),
        (np.full(500, np.nan), np.arange(500.0)),
        (np.arange(500.0), np.r_[np.arange(250.0), [np.inf] * 250]),
        (repeated(a=250, b=250), repeated(a=250, B=250)),
    ],
    ids=["constant", "zeros", "recoded", "wider", "tiny", "emptied", "filled", "infinite", "renamed"],
)
def test_awkward_shifts_are_caught(before, after):
    result = drift(before, after)
    assert result.metrics["psi.f"].lower > 0.1
    assert "feature_drift" in alarms("drift", BINARY, result)
    assert result.tables["distributions"].query("feature == 'f'")["band"].is_unique


def test_equal_data_has_no_drift_whatever_its_types():
    codes = np.arange(300) % 3
    before = pd.DataFrame({"p": 0.5, "f": pd.Categorical(codes), "g": codes, "flag": codes == 0})
    after = pd.DataFrame({"p": 0.5, "f": codes.astype(float), "g": pd.array(codes), "flag": codes == 0})
    result = drift(before, after.astype({"f": "category"}))
    assert {metric.value for name, metric in result.metrics.items() if name != "joint_auc"} == {0}


def test_new_levels_and_missing_shares_are_counted():
    result = drift(repeated(a=490, b=500) + [None] * 10, repeated(a=200, b=190, c=50) + [None] * 60)
    assert result.metrics["new_levels.f"].value == pytest.approx(0.1)
    assert result.metrics["missing_change.f"].value == pytest.approx(0.12 - 0.01)
    assert result.tables["new_levels"][["level", "count"]].to_numpy().tolist() == [["c", 50]]
    assert {"new_levels", "missing_drift"} <= alarms("drift", BINARY, result)


def test_a_long_tail_of_levels_raises_no_alarm_and_keeps_the_tables_small():
    levels = np.random.default_rng(2).zipf(1.2, 40_000).astype(str)
    result = drift(levels[:20_000], levels[20_000:])
    assert result.metrics["new_levels.f"].value > 0.1
    assert alarms("drift", BINARY, result) == set()
    shares = result.tables["distributions"].query("feature == 'f'")
    assert len(shares) <= 51
    assert shares["current"].sum() == pytest.approx(1)


def test_shifts_in_the_predictions_and_the_target_are_told_apart():
    rng = np.random.default_rng(3)
    before, after = people(rng, 1000), people(rng, 1000, base=0.5)
    assert alarms("drift", BINARY, drift(before, before.assign(y=after["y"]))) == {"target_drift"}
    moved = drift(before, after.drop(columns="y"), features=["x"])
    assert alarms("drift", BINARY, moved) == {"prediction_drift"}


def test_a_forest_that_knows_its_training_rows_is_not_taken_for_drift(tmp_path):
    rng = np.random.default_rng(4)
    train, test = (people(rng, 800, slope=0.7).drop(columns="p").assign(z=rng.random(800)) for _ in range(2))
    train.to_csv(tmp_path / "train.csv", index=False)
    model = RandomForestClassifier(30, random_state=0).fit(train[["x", "z"]], train["y"])
    report = audit(model, test, {"drift": {}}, data={"target": "y", "reference": str(tmp_path / "train.csv")})
    assert report.metrics["drift.prediction_psi"].lower > 0.25
    assert finding(report, "prediction_drift").severity == "note"
    assert audit(model, test, {"drift": {}}).results["drift"].status == "not_applicable"
