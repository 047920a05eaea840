"""The split of a change in loss, against closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.special import entr, expit
from scipy.stats import norm

from reportgen.methods.drift.decomposition import Mix, Side, split
from reportgen.methods.drift.harm import correctable_share
from reportgen.stats.losses import Loss
from reportgen.stats.scores import Scored
from tests.methods.direct import column_model, compute, dataset

REGRESSION, BINARY = column_model("p", task="regression"), column_model("p")


def amounts(rng, rows=1000, shift=0.0, bias=0.0):
    """The error has a mean of `bias` and a variance of 1 + x², so the loss is 2 + shift² + bias²."""
    x = rng.normal(shift, size=rows)
    frame = pd.DataFrame({"x": x, "z": rng.normal(size=rows), "p": 2 * x})
    return frame.assign(y=2 * x + bias + np.sqrt(1 + x**2) * rng.normal(size=rows))


def events(rng, rows=1000, shift=0.0, bias=0.0):
    x = rng.normal(shift, size=rows)
    return pd.DataFrame({"x": x, "p": expit(x - 2), "y": 1 * (rng.random(rows) < expit(x - 2 + bias))})


def log_loss(shift=0.0, bias=0.0):
    def at(x):
        true = expit(x - 2 + bias)
        return norm.pdf(x, shift) * (np.logaddexp(0, x - 2) - true * (x - 2))

    return quad(at, -9, 9)[0]


def side(model, frame):
    data = dataset(frame)
    if "unit" in frame:
        data = type(data)(**{**vars(data), "cluster": frame["unit"].to_numpy()})
    scored = Scored.of(model, data, frame[["p"]].to_numpy())
    return Side(data, scored, Loss.of(scored))


def parts(model, *frames):
    before, now = (side(model, frame) for frame in frames)
    link = np.vstack([before.link, now.link])
    mix = Mix((before.data, now.data), [now.data.features["x"]], link, np.random.default_rng(0))
    return split(before, now, mix)


@pytest.mark.parametrize(("shift", "bias"), [(0.8, 0), (0, 0.7), (0.6, 0.7)])
@pytest.mark.parametrize("model", [REGRESSION, BINARY], ids=["regression", "binary"])
def test_the_parts_are_unbiased_and_their_intervals_cover(model, shift, bias):
    draw, truth = amounts, (shift**2, bias**2)
    if model is BINARY:
        draw, truth = events, (log_loss(shift) - log_loss(), log_loss(shift, bias) - log_loss(shift))
    rngs = map(np.random.default_rng, range(40))
    found = [parts(model, draw(rng), draw(rng, shift=shift, bias=bias)) for rng in rngs]
    for metrics, true in zip(zip(*found, strict=True), truth, strict=True):
        values = np.array([metric.value for metric in metrics])
        assert sum(metric.lower <= true <= metric.upper for metric in metrics) >= 34
        assert abs(values.mean() - true) < 0.6 * values.std()
        assert np.mean([metric.upper - metric.lower for metric in metrics]) < 7 * values.std()


def test_the_parts_add_up_to_the_weighted_change_in_loss():
    rng = np.random.default_rng(0)
    before, after = (events(rng, shift=shift).assign(w=rng.uniform(0.2, 3, 1000)) for shift in (0, 0.7))
    row = compute("drift", BINARY, after, reference=before).tables["performance"].iloc[0]
    was, now = (
        np.average(-np.log(np.where(rows["y"], rows["p"], 1 - rows["p"])), weights=rows["w"])
        for rows in (before, after)
    )
    assert [row["total"], row["mix"] + row["relation"]] == pytest.approx([now - was] * 2)


def test_weights_that_make_another_mix_are_seen_as_one():
    rng = np.random.default_rng(0)
    before, after = events(rng, 8000), events(rng, 8000)
    mix, relation = parts(BINARY, before, after.assign(w=np.exp(0.6 * after["x"])))
    expected = quad(lambda x: norm.pdf(x, 0.6) * (entr(expit(x - 2)) + entr(expit(2 - x))), -9, 9)[0]
    assert 0 < mix.lower < expected - log_loss() < mix.upper
    assert relation.lower < 0 < relation.upper


def test_copying_each_cluster_leaves_the_intervals_as_wide():
    rng = np.random.default_rng(0)
    sides = [events(rng, shift=shift).assign(unit=np.arange(1000)) for shift in (0, 0.5)]
    once, copied = (
        parts(BINARY, *(rows.loc[rows.index.repeat(times)] for rows in sides)) for times in (1, 6)
    )
    for first, second in zip(once, copied, strict=True):
        assert second.upper - second.lower == pytest.approx(first.upper - first.lower, rel=0.25)


def test_samples_that_hardly_overlap_get_no_split():
    rng = np.random.default_rng(0)
    row = compute("drift", REGRESSION, amounts(rng, shift=3), reference=amounts(rng)).tables["performance"]
    assert row[["mix", "relation"]].isna().all(axis=None)
    assert row["total_lower"][0] < 9 < row["total_upper"][0]


def test_a_model_without_probabilities_is_judged_by_its_error_rate():
    rng = np.random.default_rng(0)
    before, after = (rows.assign(p=rows["x"] - 2) for rows in (events(rng), events(rng, shift=0.7)))
    model = column_model("p", probabilities=False)
    row = compute("drift", model, after, reference=before).tables["performance"].iloc[0]
    was, now = (np.mean(model.decide(rows[["p"]].to_numpy()) != rows["y"]) for rows in (before, after))
    assert (row["loss"], row["mix"] + row["relation"]) == ("error rate", pytest.approx(now - was))


def test_the_correctable_share_of_a_biased_regression_is_its_squared_bias():
    def share(seed):
        rows = side(REGRESSION, amounts(np.random.default_rng(seed), bias=0.5))
        return correctable_share(rows, [rows.data.features["x"]])

    shares, truth = list(map(share, range(40))), 0.25 / 2.25
    assert sum(each.lower <= truth <= each.upper for each in shares) >= 34
    assert np.mean([each.value for each in shares]) == pytest.approx(truth, abs=0.01)
