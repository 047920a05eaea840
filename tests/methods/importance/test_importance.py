import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mean_poisson_deviance

import reportgen
from reportgen import ConfigError
from reportgen.methods.importance import view
from reportgen.methods.importance.conditional import donors_within
from tests.support import audit, finding


def linear(rows):
    return 3 * rows["a"] + rows["b"]


def linear_frame(rows, seed=0, noise=1):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["b", "unused", "a"])
    return frame.assign(y=linear(frame) + noise * rng.normal(size=rows))


def importance(model, frame, data=None, **options):
    return audit(model, frame, {"importance": options}, data={"target": "y", **(data or {})})


def test_a_linear_model_meets_the_closed_form():
    # Shuffling a feature with coefficient β adds 2·β²·Var(x) to the mean squared error.
    frame = linear_frame(4000, noise=0)
    report = importance(linear, frame, repeats=50, groups={"both": ["a", "b"]})
    table = report.tables["importance.features"].set_index("feature")
    assert table.index.tolist() == ["both", "a", "b", "unused"]
    expected = [2 * frame["y"].var(), 18 * frame["a"].var(), 2 * frame["b"].var(), 0]
    np.testing.assert_allclose(table["difference"], expected, rtol=0.01)
    assert table.loc["a", "share"] == pytest.approx(0.9, abs=0.01)
    assert table["ratio"].isna().all(), "a loss of zero has no ratio"


@pytest.mark.parametrize(("loss", "ratio"), [("mse", 19), ("rmse", 19**0.5), ("mae", 19**0.5)])
def test_ratios_meet_the_closed_form_and_an_ignored_feature_has_exactly_one(loss, ratio):
    report = importance(linear, linear_frame(8000), loss=loss)
    found = report.metrics["importance.ratio.a"]
    assert found.value == pytest.approx(ratio, rel=0.04)
    assert found.lower < found.value < found.upper
    unused = report.metrics["importance.ratio.unused"]
    assert (unused.value, unused.lower, unused.upper) == (1, 1, 1)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("loss", ["log_loss", "brier", "error_rate", "one_minus_auc"])
def test_classification_losses_agree_with_scikit_learn(loss, classes):
    frame = linear_frame(600)
    frame["y"] = pd.qcut(frame["y"], classes, labels=False)
    inputs = frame.drop(columns="y")
    model = LogisticRegression().fit(inputs, frame["y"])
    auc = "roc_auc" if classes == 2 else "roc_auc_ovr"
    name = {"log_loss": "neg_log_loss", "brier": "neg_brier_score", "error_rate": "accuracy"}.get(loss, auc)
    score = metrics.get_scorer(name)(model, inputs, frame["y"])
    expected = permutation_importance(model, inputs, frame["y"], scoring=name, n_repeats=20, random_state=0)
    report = importance(model, frame, loss=loss, repeats=20)
    assert report.metrics["importance.loss"].value == pytest.approx(-score if score < 0 else 1 - score)
    assert report.metrics["importance.difference.a"].value == pytest.approx(
        expected.importances_mean[2], rel=0.05
    )


def test_weights_count_as_repeated_rows():
    frame = linear_frame(2000, noise=0)
    frame["w"] = np.where(frame["a"] > 1, 20, 1)
    report = importance(linear, frame, {"weight": "w"}, repeats=50)
    repeated = frame["a"].repeat(frame["w"])
    assert report.metrics["importance.difference.a"].value == pytest.approx(18 * repeated.var(), rel=0.03)


def test_blank_targets_are_left_out_and_counted():
    frame = linear_frame(300)
    blanked = pd.concat([frame, linear_frame(50, seed=1).assign(y=np.nan)])
    report = importance(linear, blanked)
    assert report.metrics["importance.loss"].value == pytest.approx(
        ((frame["y"] - linear(frame)) ** 2).mean()
    )
    assert report.metrics["data.unlabelled_rows"].value == 50


def test_without_a_target_it_does_not_apply():
    report = audit(linear, linear_frame(50).drop(columns="y"), {"importance": {}})
    assert report.results["importance"].status == "not_applicable"


def test_a_loss_that_the_model_lacks_is_a_config_error():
    with pytest.raises(ConfigError, match=r"This model has no log loss. Choose mse, rmse or mae."):
        importance(linear, linear_frame(50), loss="log_loss")


def test_correlated_features_are_shuffled_together_too():
    # Each of two equal features adds 2·Var alone; together they add 2·Var(2x) = 8·Var.
    frame = linear_frame(3000).assign(b=lambda rows: rows["a"], y=lambda rows: 2 * rows["a"])
    report = importance(lambda rows: rows["a"] + rows["b"], frame)
    related = report.tables["importance.twins"]
    assert related["feature"].tolist() == ["a", "b"]
    np.testing.assert_allclose(related[["alone", "together"]] / frame["a"].var(), [[2, 8], [2, 8]], rtol=0.03)
    assert set(finding(report, "importance_split").subjects) == {"a", "b"}


@pytest.mark.simulation
def test_intervals_cover_the_truth():
    truths = {"difference.a": 18, "ratio.a": 19, "difference.b": 2, "share.a": 0.9, "loss": 1}
    covered = []
    for seed in range(150):
        found = importance(linear, linear_frame(400, seed), repeats=3).results["importance"].metrics
        covered.append(
            {name: found[name].lower <= truth <= found[name].upper for name, truth in truths.items()}
        )
    rates = pd.DataFrame(covered).mean()
    assert rates.between(0.90, 0.99).all(), rates


def test_the_ratio_of_roots_does_not_depend_on_the_loss_being_one():
    # A noise of variance 9, to which shuffling adds 18.
    report = importance(linear, linear_frame(4000, noise=3), loss="rmse")
    assert report.metrics["importance.ratio.a"].value == pytest.approx(3**0.5, rel=0.04)


def test_a_row_counts_as_giver_and_as_taker_in_the_interval():
    # The mean of 9·(a[i] − a[j])² over pairs has the variance 4·Var(9·a²) / n (Hoeffding 1948).
    frame = linear_frame(1000, noise=0)
    found = importance(linear, frame, repeats=50).metrics["importance.difference.a"]
    expected = 1.96 * 2 * (9 * (frame["a"] - frame["a"].mean()) ** 2).sem()
    assert found.upper - found.value == pytest.approx(expected, rel=0.05)


def test_the_reference_is_shuffled_on_its_own_rows(tmp_path):
    reference = linear_frame(1000, seed=1, noise=0) * 2
    reference.to_csv(tmp_path / "reference.csv", index=False)
    report = importance(linear, linear_frame(300), {"reference": str(tmp_path / "reference.csv")}, repeats=30)
    found = report.tables["importance.features"].set_index("feature").at["a", "reference_difference"]
    assert found == pytest.approx(18 * reference["a"].var(), rel=0.03)


def gaussians(rows, correlation):
    a, b, c = np.random.default_rng(0).normal(size=(3, rows))
    frame = pd.DataFrame({"a": a, "b": correlation * a + np.sqrt(1 - correlation**2) * b, "c": c})
    return frame.assign(y=2 * frame["a"] + frame["c"])


def conditional(frame, **options):
    def model(rows):
        return 2 * rows["a"] + rows["c"]

    return audit(model, frame, {"importance": {"features": ["a", "c"], **options}}, data={"target": "y"})


def test_conditional_importance_meets_its_closed_form_as_the_leaves_grow_fine():
    # Two draws of a given b differ by a variance of 2(1 − ρ²), and the slope is 2.
    exact, frame = 2**2 * 2 * (1 - 0.9**2), gaussians(10_000, 0.9)
    found = [
        conditional(frame, leaf_rows=rows, repeats=2).metrics["importance.conditional_difference.a"].value
        for rows in (2000, 600, 30)
    ]
    assert found[0] > found[1] > found[2] == pytest.approx(exact, rel=0.06)


def test_an_independent_feature_keeps_its_importance_and_a_copied_one_loses_it():
    report = conditional(gaussians(1000, 1))
    metrics = report.metrics
    assert metrics["importance.conditional_difference.c"] == metrics["importance.difference.c"]
    assert (
        metrics["importance.conditional_difference.a"].value < 0.03 * metrics["importance.difference.a"].value
    )
    assert [label for label, _ in view.build(report).replaceable] == ["a"]


@pytest.mark.parametrize("relation", ["sum", "sum of 15", "ratio"])
def test_a_feature_that_the_others_determine_adds_nearly_nothing(relation, tmp_path):
    rng = np.random.default_rng(0)
    count = 15 if relation == "sum of 15" else 3
    frame = pd.DataFrame(rng.uniform(1, 3, (2000, count))).add_prefix("p")
    frame["total"] = frame["p0"] * frame["p1"] / frame["p2"] if relation == "ratio" else frame.sum(axis=1)
    config = {
        "data": {"target": "y"},
        "methods": {"importance": {"features": ["total", "p0"]}},
        "output": {"formats": [], "dir": tmp_path},
    }

    def model(rows):
        return rows["total"] + rows["p0"]

    metrics = reportgen.run(config, model=model, data=frame.assign(y=model(frame))).metrics
    for name in ("total", "p0"):
        plain = metrics[f"importance.difference.{name}"].value
        assert metrics[f"importance.conditional_difference.{name}"].value < 0.03 * plain


def test_donors_within_a_leaf_are_a_permutation_that_leaves_no_row_its_own():
    rng = np.random.default_rng(0)
    leaf = rng.integers(0, 30, 300) * 2
    for picks in donors_within(leaf, np.full(300, 0.1), 3, rng).T:
        assert (leaf[picks] == leaf).all()
        assert sorted(picks) == list(range(300))
        assert (picks != np.arange(300)).all()


def test_only_features_beyond_the_margin_of_the_rest_are_drivers():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 8)), columns=list("abcdefgh"))

    def drivers(lead):
        def model(rows):
            return rows.sum(axis=1) + lead * rows["a"]

        report = audit(model, frame.assign(y=model(frame)), {"importance": {}}, data={"target": "y"})
        return [name for name, _ in view.drivers(report)]

    assert (drivers(0), drivers(3)) == ([], ["a"])


def test_with_an_exposure_the_loss_is_the_poisson_deviance_of_the_counts():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=300), "years": rng.uniform(0.1, 3, 300)})
    expected = np.exp(frame["a"]) * frame["years"]
    frame["y"] = rng.poisson(expected)
    report = audit(
        lambda rows: np.exp(rows["a"]), frame, {"importance": {}}, data={"target": "y", "exposure": "years"}
    )
    assert report.metrics["importance.loss"].value == pytest.approx(
        mean_poisson_deviance(frame["y"], expected)
    )
    assert report.tables["importance.features"]["feature"].tolist() == ["a"]
