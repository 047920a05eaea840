import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

from tests.support import audit, finding


def normal_frame(rows, names, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, len(names))), columns=list(names))


def interaction(model, frame, config=None, **options):
    return audit(model, frame, {"interaction": options}, **(config or {}))


def chosen_pairs(model, frame):
    table = interaction(model, frame, rows=60).tables["interaction.pairs"]
    return list(zip(table["feature_1"], table["feature_2"], strict=True))


def naive_dependence(model, frame, names, weight):
    curve = np.array(
        [
            np.average(model(frame.assign(**row[list(names)].to_dict())), weights=weight)
            for _, row in frame.iterrows()
        ]
    )
    return curve - np.average(curve, weights=weight)


def mixed_model(frame):
    slope = frame["c"].map({"x": 1.0, "y": -2.0, "z": 0.5}).astype(float)
    return np.sin(frame["a"].fillna(3) * frame["b"]) + slope * frame["b"] + frame["a"].fillna(0) ** 2


@pytest.mark.parametrize("seed", range(3))
def test_h2_equals_the_definition_with_weights_levels_ties_and_blanks(seed):
    rng = np.random.default_rng(seed)
    frame = normal_frame(24, "ab", seed).round(1).assign(c=rng.choice(list("xyz"), 24))
    frame.loc[:2, "a"] = np.nan
    weight = rng.uniform(0.2, 3, 24)
    report = interaction(
        mixed_model, frame.assign(w=weight), {"data": {"weight": "w"}}, pairs=[["a", "b"], ["c", "b"]]
    )

    def dependence(names):
        return naive_dependence(mixed_model, frame, names, weight)

    def check(h2, strength, whole, parts):
        joint = np.average((whole - parts) ** 2, weights=weight)
        assert report.metrics[h2].value == pytest.approx(joint / np.average(whole**2, weights=weight))
        assert report.metrics[strength].value == pytest.approx(np.sqrt(joint))

    for name in "abc":
        parts = dependence(name) + dependence("abc".replace(name, ""))
        check(f"interaction.h2.{name}", f"interaction.strength.{name}", dependence("abc"), parts)
    for first, second in ("ab", "cb"):
        pair, parts = f"{first} × {second}", dependence(first) + dependence(second)
        check(
            f"interaction.pair_h2.{pair}",
            f"interaction.pair_strength.{pair}",
            dependence(first + second),
            parts,
        )


def test_h2_has_its_closed_form_on_a_full_factorial():
    frame = pd.MultiIndex.from_product([[-1.0, 1.0]] * 3, names=list("abc")).to_frame(index=False)
    report = interaction(lambda x: x.a + 2 * x.a * x.b + 3 * x.c, frame, pairs=[["a", "b"]])
    h2 = report.tables["interaction.features"].set_index("feature")["h2"]
    assert h2.to_dict() == pytest.approx({"a": 4 / 14, "b": 4 / 14, "c": 0})
    assert report.tables["interaction.pairs"].loc[0, ["h2", "strength"]].tolist() == pytest.approx([4 / 5, 2])


def test_an_additive_model_has_no_interaction_even_between_ignored_features():
    frame = normal_frame(50, "abcd")
    report = interaction(lambda x: 1e6 + np.exp(x.a) + x.b**2, frame, pairs=[["a", "b"], ["c", "d"]])
    assert {metric.upper for metric in report.results["interaction"].metrics.values()} == {0}
    assert finding(report, "strong_interactions") is None
    assert chosen_pairs(lambda x: 1e6 + np.exp(x.a) + x.b**2, frame) == []
    assert chosen_pairs(lambda x: np.full(len(x), 0.3), frame) == []


def test_whole_number_weights_equal_repeated_rows():
    frame = normal_frame(20, "abc").assign(w=np.arange(20) % 3 + 1)

    def model(x):
        return x.a * x.b + np.abs(x.b - x.c)

    weighted = interaction(model, frame, {"data": {"weight": "w"}}, pairs=[["b", "c"]])
    repeated = interaction(model, frame.loc[frame.index.repeat(frame.w), list("abc")], pairs=[["b", "c"]])
    for name, metric in repeated.results["interaction"].metrics.items():
        assert weighted.results["interaction"].metrics[name].value == pytest.approx(metric.value)


def test_each_class_gets_its_own_h2():
    frame = normal_frame(30, "abc")
    forest = RandomForestClassifier(5, random_state=0).fit(frame, np.digitize(frame.a * frame.b, [-0.3, 0.3]))
    table = (
        interaction(forest, frame, pairs=[]).tables["interaction.features"].set_index(["feature", "output"])
    )
    for index in range(3):
        whole, own, rest = (
            naive_dependence(lambda x, at=index: forest.predict_proba(x)[:, at], frame, names, np.ones(30))
            for names in ("abc", "a", "bc")
        )
        expected = np.mean((whole - own - rest) ** 2) / np.mean(whole**2)
        assert table.loc[("a", str(index)), "h2"] == pytest.approx(expected)


@pytest.mark.simulation
def test_intervals_cover_the_true_h2_and_strength():
    truths = {"h2.a": 1 / 3, "strength.a": 1, "pair_h2.a × b": 1 / 2, "pair_strength.a × b": 1}
    covered = []
    for seed in range(100):
        frame = pd.DataFrame(
            np.random.default_rng(seed).uniform(-1, 1, (100, 3)) * 3**0.5, columns=list("abc")
        )
        report = interaction(lambda x: x.a + x.a * x.b + x.c, frame, features=["a"], pairs=[["a", "b"]])
        metrics = report.results["interaction"].metrics
        covered += [metrics[name].lower <= truth <= metrics[name].upper for name, truth in truths.items()]
    assert 0.90 <= np.mean(covered) <= 0.99


def test_auto_pairs_are_not_fooled_by_two_features_that_hardly_matter():
    frame = normal_frame(400, "abcdefg")

    def model(x):
        return 5 * x.a + 5 * x.b + x.a * x.b + 3 * x.c * x.g + 1e-3 * x.d * x.e + x.f

    assert chosen_pairs(model, frame) == [("c", "g"), ("a", "b")]


def test_auto_pairs_find_a_rare_interaction_among_hundreds_of_features():
    frame = normal_frame(700, [f"x{index}" for index in range(200)])
    frame["x150"] = (frame["x150"] > 1.3).astype(float)
    predicted = []

    def model(x):
        predicted.append(len(x))
        return x.to_numpy().sum(axis=1) + 8 * x.x150 * x.x7

    report = interaction(model, frame, features=["x7"], rows=30)
    assert report.tables["interaction.pairs"][["feature_1", "feature_2"]].to_numpy().tolist() == [
        ["x7", "x150"]
    ]
    assert sum(predicted) < 400_000


def test_a_strong_interaction_is_a_finding():
    report = interaction(lambda x: x.a * x.b + 0.3 * x.c, normal_frame(150, "abc"))
    assert set(finding(report, "strong_interactions").subjects) == {"a", "b"}


@pytest.mark.parametrize("frame", [normal_frame(20, "a"), normal_frame(2, "ab")])
def test_it_does_not_apply_to_one_feature_or_two_rows(frame):
    assert interaction(lambda x: x.a**2, frame).results["interaction"].status == "not_applicable"
