from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression

from reportgen.errors import ConfigError
from tests.support import audit, finding

SLOPES = {"a": 2.0, "b": -1.0, "c": 0.5, "d": 0.0}


def normal_frame(rows, names, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, len(names))), columns=list(names))


def numbered(count):
    return [f"x{index}" for index in range(count)]


def shapley(model, frame, config=None, **options):
    return audit(model, frame, {"shapley": options}, **(config or {}))


def wide(report, column="contribution", output=None):
    table = report.tables["shapley.values"]
    table = table if output is None else table[table["output"] == output]
    return table.pivot(index="row", columns="feature", values=column)


def linear(frame):
    return frame[list(SLOPES)].to_numpy() @ list(SLOPES.values())


def by_all_orders(model, frame, row, weight):
    gains = dict.fromkeys(frame, 0.0)
    orders = list(permutations(frame))
    for order in orders:
        mixed = frame.copy()
        for name in order:
            before = np.average(model(mixed), weights=weight)
            mixed[name] = frame.loc[row, name]
            gains[name] += (np.average(model(mixed), weights=weight) - before) / len(orders)
    return gains


def test_values_equal_the_mean_over_all_orders_with_weights_levels_and_blanks():
    rng = np.random.default_rng(1)
    frame = normal_frame(12, "abd").assign(c=rng.choice(list("xy"), 12))
    frame.loc[0, "a"] = np.nan
    weight = rng.uniform(0.2, 3, 12)

    def model(x):
        return np.sin(x.a.fillna(2) * x.b) * np.where(x.c == "x", 1, -2) + x.b**2

    report = shapley(model, frame.assign(w=weight), {"data": {"weight": "w"}})
    assert report.results["shapley"].options["way"] == "enumeration"
    assert report.metrics["shapley.base_value"].value == pytest.approx(
        np.average(model(frame), weights=weight)
    )
    for row in (0, 5):
        assert wide(report).loc[row].to_dict() == pytest.approx(by_all_orders(model, frame, row, weight))
    assert (wide(report)["d"] == 0).all()
    assert report.metrics["shapley.sampling_error"].value == 0


def test_a_linear_model_has_its_closed_form_and_summary():
    frame = normal_frame(40, SLOPES)
    report = shapley(linear, frame)
    expected = (frame - frame.mean()) * pd.Series(SLOPES)
    np.testing.assert_allclose(wide(report), expected, atol=1e-12)
    sizes = expected.abs().mean()
    assert report.tables["shapley.features"].set_index("feature")["mean_abs"].to_dict() == pytest.approx(
        dict(sizes)
    )
    assert report.metrics["shapley.share.a"].value == pytest.approx(sizes["a"] / sizes.sum())


def test_tree_values_equal_those_of_shap():
    import shap

    frame = normal_frame(60, numbered(14)).astype("float32").astype(float)
    forest = RandomForestRegressor(8, max_depth=5, random_state=0).fit(frame, frame.x0 * frame.x1 + frame.x2)
    report = shapley(forest, frame)
    expected = shap.TreeExplainer(forest, frame, feature_perturbation="interventional").shap_values(frame)
    assert report.results["shapley"].options["way"] == "trees"
    np.testing.assert_allclose(wide(report)[frame.columns], expected, atol=1e-6)


def test_log_odds_of_a_logistic_model_are_linear():
    frame = normal_frame(50, "abc")
    model = LogisticRegression().fit(frame, frame.a + frame.b > 0)
    report = shapley(model, frame, {"model": {"scale": "log_odds"}})
    np.testing.assert_allclose(wide(report), (frame - frame.mean()) * model.coef_[0], atol=1e-9)


def test_each_class_adds_up_to_its_own_probability():
    frame = normal_frame(30, "abc")
    model = LogisticRegression().fit(frame, np.digitize(frame.a + frame.b, [-0.5, 0.5]))
    report = shapley(model, frame)
    for index, probabilities in enumerate(model.predict_proba(frame).T):
        base = report.metrics[f"shapley.base_value.{index}"].value
        np.testing.assert_allclose(wide(report, output=str(index)).sum(axis=1) + base, probabilities)
    decisions = report.tables["shapley.decisions"]
    assert decisions["output"].tolist() == model.predict(frame.loc[decisions["row"]]).astype(str).tolist()


def test_sampling_is_exact_where_features_interact_only_in_pairs():
    frame = normal_frame(8, numbered(13))
    weight = np.arange(1.0, 9)
    report = shapley(
        lambda x: x.x0 * x.x1 + x.x2, frame.assign(w=weight), {"data": {"weight": "w"}}, orderings=8
    )
    expected = by_all_orders(lambda x: x.x0 * x.x1 + x.x2, frame[numbered(3)], 3, weight)
    assert report.results["shapley"].options["way"] == "sampling"
    assert wide(report).loc[3].to_dict() == pytest.approx(dict.fromkeys(frame, 0) | expected, abs=1e-12)


def test_sampled_values_add_up_and_their_intervals_cover_the_exact_ones():
    frame = normal_frame(12, numbered(13))

    def model(x):
        return np.tanh(x[numbered(6)].to_numpy().sum(axis=1))

    exact = wide(shapley(model, frame[numbered(6)]))
    covered = []
    for seed in range(4):
        report = shapley(model, frame, {"seed": seed})
        lower, upper = (wide(report, f"contribution_{end}")[exact.columns] for end in ("lower", "upper"))
        covered.append(((lower <= exact) & (exact <= upper)).to_numpy().mean())
        np.testing.assert_allclose(wide(report).sum(axis=1), model(frame) - model(frame).mean(), atol=1e-12)
    assert 0.90 <= np.mean(covered) <= 0.99


def test_too_few_orderings_are_a_finding():
    frame = normal_frame(25, numbered(13))
    report = shapley(lambda x: np.sin(x.to_numpy().sum(axis=1)), frame, orderings=4)
    assert finding(report, "imprecise_contributions").severity == "note"


@pytest.mark.simulation
def test_summary_intervals_cover_the_true_mean_size_and_share():
    covered = []
    for seed in range(100):
        frame = normal_frame(80, "ab", seed).assign(group="rest")
        frame.loc[0] = [0, 0, "origin"]
        config = {"data": {"features": ["a", "b"]}}
        metrics = shapley(
            lambda x: 3 * x.a + x.b, frame, config, reference_group={"where": {"group": "origin"}}
        ).metrics
        for name, truth in {"mean_abs.a": 3 * np.sqrt(2 / np.pi), "share.a": 0.75}.items():
            covered.append(metrics[f"shapley.{name}"].lower <= truth <= metrics[f"shapley.{name}"].upper)
    assert 0.90 <= np.mean(covered) <= 0.99


def test_too_many_inputs_keep_those_that_matter_apart(monkeypatch):
    monkeypatch.setattr("reportgen.methods.shapley.compute.MOST_PLAYERS", 15)
    frame = normal_frame(6, numbered(30))
    slopes = np.linspace(0.001, 0.002, 30)
    slopes[25] = 5
    report = shapley(lambda x: x.to_numpy() @ slopes, frame, orderings=4)
    expected, found = (frame - frame.mean()) * slopes, wide(report)
    assert found.shape[1] == 15
    np.testing.assert_allclose(found["x25"], expected["x25"])
    pooled = expected.drop(columns=found.columns, errors="ignore").sum(axis=1)
    np.testing.assert_allclose(found["(other inputs)"], pooled, atol=1e-12)


def test_a_regression_s_cases_are_the_middle_the_extremes_and_the_worst_errors():
    frame = normal_frame(41, SLOPES)
    predicted = pd.Series(linear(frame))
    frame["y"] = predicted
    frame.loc[[7, 9, 11], "y"] += [-9, 4, np.nan]
    decisions = shapley(linear, frame, {"data": {"target": "y"}}, rows=5).tables["shapley.decisions"]
    assert list(zip(decisions["case"], decisions["row"], strict=True)) == [
        ("typical", predicted.sort_values().index[20]),
        ("highest", predicted.idxmax()),
        ("lowest", predicted.idxmin()),
        ("worst_error", 7),
        ("worst_error", 9),
    ]
    np.testing.assert_allclose(decisions["prediction"], predicted[decisions["row"]])


@pytest.fixture
def lending():
    frame = normal_frame(80, "abcdef")
    outcome = np.where(frame.sum(axis=1) + np.random.default_rng(1).normal(0, 2, 80) > 0, "good", "bad")
    model = LogisticRegression().fit(frame, outcome)
    return model, frame.assign(y=outcome, name=[f"P-{index:03}" for index in range(80)])


@pytest.mark.parametrize("positive", ["good", "bad"])
def test_reasons_push_toward_the_decision_against_the_approved_rows(lending, positive):
    model, frame = lending
    inputs = frame[list("abcdef")]
    approved = model.predict(inputs) == "good"
    config = {
        "model": {"scale": "log_odds", "positive_class": positive},
        "data": {"target": "y", "id": "name"},
    }
    report = shapley(model, frame, config, rows=5, reference_group={"predicted": "good"})
    toward_good = (inputs - inputs[approved].mean()) * model.coef_[0]
    values = report.tables["shapley.decision_values"].dropna(subset="reason").sort_values("reason")
    decisions = report.tables["shapley.decisions"]
    assert set(decisions["decision"]) == {"good", "bad"}
    for row in decisions["row"]:
        push = toward_good.loc[row] * (1 if approved[row] else -1)
        assert values.loc[values["row"] == row, "feature"].tolist() == list(push[push > 0].nlargest(4).index)
    assert report.results["shapley"].options["reference_group_rows"] == approved.sum()


def test_a_classifier_s_cases_go_by_its_threshold(lending):
    model, frame = lending
    good = pd.Series(model.predict_proba(frame[list("abcdef")])[:, 1])
    config = {"model": {"threshold": 0.7}, "data": {"target": "y", "id": "name"}}
    rows = shapley(model, frame, config, rows=5).tables["shapley.decisions"].groupby("case")["row"].agg(list)
    assert rows["borderline"] == [(good - 0.7).abs().idxmin()]
    assert rows["worst_error"] == [good[frame.y == "good"].idxmin(), good[frame.y == "bad"].idxmax()]
    assert sorted(good[rows["typical"]] >= 0.7) == [False, True]


def test_named_decisions_are_explained_and_a_missing_one_is_a_finding(lending):
    report = shapley(*lending, {"data": {"id": "name"}}, rows=5, ids=["P-042", "P-999"])
    named = report.tables["shapley.decisions"].query("case == 'named'")
    assert named[["row", "id"]].to_numpy().tolist() == [[42, "P-042"]]
    assert finding(report, "decision_not_found").message == "No row in the data has the id “P-999”."
    assert report.tables["shapley.values"]["row"].nunique() == 5


def test_the_reference_group_can_be_chosen_by_value_or_from_the_reference_data(tmp_path):
    frame = normal_frame(30, SLOPES).assign(new=np.arange(30) < 10)
    (frame.assign(a=frame.a + 5)).to_csv(tmp_path / "old.csv", index=False)
    config = {"data": {"features": list(SLOPES), "reference": tmp_path / "old.csv"}}
    for source, shift in (("audited", 0), ("reference", 10)):
        report = shapley(linear, frame, config, reference_group={"data": source, "where": {"new": "true"}})
        assert report.metrics["shapley.base_value"].value == pytest.approx(linear(frame[:10]).mean() + shift)
        assert finding(report, "small_reference_group")


def test_an_empty_reference_group_does_not_apply(lending):
    report = shapley(*lending, {"model": {"threshold": 0.99999}}, reference_group={"predicted": "good"})
    assert report.results["shapley"].notes == ["No row belongs to the reference group."]


def test_no_individual_is_left_without_include_rows(lending):
    config = {"data": {"target": "y", "id": "name"}, "output": {"include_rows": False}}
    report = shapley(*lending, config, rows=20)
    assert list(report.results["shapley"].tables) == ["features"]
    assert "P-0" not in report.to_json()


@pytest.mark.parametrize(
    ("options", "config", "message"),
    [
        ({"ids": ["P-001"]}, {}, "Name the column that holds these ids in data.id"),
        (
            {"ids": ["P-001"]},
            {"data": {"id": "name"}, "output": {"include_rows": False}},
            "names individuals",
        ),
        ({"reference_group": {"predicted": "god"}}, {}, 'no class "god". Its classes are: bad, good'),
        (
            {"reference_group": {"where": {"y": "god"}}},
            {},
            'No row has the value "god" here. Did you mean "good"',
        ),
        ({"reference_group": {"data": "reference"}}, {}, "There is no reference data"),
    ],
)
def test_options_that_cannot_be_met_are_config_errors(lending, options, config, message):
    with pytest.raises(ConfigError, match=message):
        shapley(*lending, config, **options)
