"""The benchmarks are fair to the model, and come near the true model where they can."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from scipy.stats import norm
from sklearn.metrics import log_loss, roc_auc_score
from threadpoolctl import threadpool_limits

from reportgen.audit.context import Audit
from reportgen.config.loading import load_config
from reportgen.errors import NotApplicable
from reportgen.methods.benchmark import Options
from reportgen.methods.benchmark.compute import compute
from reportgen.methods.benchmark.fitting import Benchmarks, fitted_benchmarks
from reportgen.stats.benchmarks import encoding, samples
from reportgen.stats.losses import Loss
from reportgen.stats.scores import scored_rows
from tests.methods.direct import column_model, dataset

KINDS = ("normal", "quantile", "counts", "amounts", "sizes", "binary", "multiclass")


def rows_of(kind, seed, size=2000):
    """The true score is linear in `a`, `b` and `level`, plus an `offset`. `noise` has no effect."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(size, 4)), columns=["a", "b", "noise", "offset"])
    frame["level"], frame["exposure"] = rng.choice(list("uvw"), size), rng.uniform(0.1, 2, size)
    expected = predictions(kind, score(frame))
    if kind in ("normal", "quantile"):
        frame["y"] = score(frame) + rng.normal(size=size)
    elif kind in ("counts", "amounts"):
        counts = rng.poisson(expected * frame["exposure"])
        frame["y"] = counts if kind == "counts" else rng.gamma(4 * counts + 1e-9, 0.25) * (counts > 0)
    elif kind == "sizes":
        frame["y"] = expected * rng.gamma(4, 0.25, size)
    elif kind == "binary":
        frame["y"] = 1 * (rng.random(size) < expected)
    else:
        frame["y"] = (rng.random(size)[:, None] > expected.cumsum(axis=1)).sum(axis=1)
    return frame


def score(rows):
    return np.asarray(0.8 * rows["a"] - 0.4 * rows["b"] + 0.5 * (rows["level"] == "u") + 0.5 * rows["offset"])


def predictions(kind, scores):
    if kind == "multiclass":
        return softmax(np.c_[-scores, scores, 0 * scores], axis=1)
    if kind in ("normal", "quantile"):
        return scores + (kind == "quantile") * norm.ppf(0.9)
    return expit(scores) if kind == "binary" else np.exp(scores - 1)


def audit_of(kind, frame, reference, scores=score, *, config=None, **model_fields):
    task = kind if kind in ("binary", "multiclass") else "regression"
    model = replace(
        column_model("0", "1", "2", task=task),
        function=lambda rows: predictions(kind, scores(rows)),
        quantile=0.9 if kind == "quantile" else None,
        link="log" if kind in ("counts", "amounts", "sizes") else None,
    )
    model = replace(model, **model_fields)
    config = {"data": {}} | (config or {})
    config["data"] = {"exposure": "exposure", **config["data"]}

    def rows(table):
        data = dataset(table)
        exposure = table["exposure"].to_numpy() if kind in ("counts", "amounts") else None
        cluster = pd.factorize(table["person"])[0] if "cluster" in config["data"] else None
        return replace(data, exposure=exposure, cluster=cluster)

    return Audit(
        load_config(config), model, SimpleNamespace(predict=model.predict), rows(frame), rows(reference)
    )


def compared(kind, frame, reference, scores=score, **settings):
    return compute(audit_of(kind, frame, reference, scores, **settings), Options())


@pytest.mark.parametrize("kind", KINDS)
def test_the_benchmarks_come_near_the_true_model_and_do_not_beat_it(kind):
    result = compared(kind, rows_of(kind, 0), rows_of(kind, 1))
    assert result.metrics["gain"].lower <= 0
    assert abs(result.metrics["linear_gain"].value) < 0.02
    assert result.metrics["booster_gain"].value > -0.25
    assert result.options["model_is_linear"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_that_ignores_an_input_loses_what_the_true_model_would_gain(kind):
    def blind(rows):
        return score(rows.assign(a=0))

    frame = rows_of(kind, 2)
    audit = audit_of(kind, frame, rows_of(kind, 3), blind)
    result, loss = compute(audit, Options()), Loss.of(scored_rows(audit))
    own, true = (
        loss.weight @ loss.rows(loss.link(predictions(kind, scores(frame)).reshape(len(frame), -1)))
        for scores in (blind, score)
    )
    assert result.metrics["gain"].value == pytest.approx(1 - true / own, abs=0.015)
    assert result.metrics["gain"].lower > 0.03
    assert list(result.tables["lead"]["feature"]) == ["a"]


def test_the_table_agrees_with_scikit_learn_on_weighted_rows():
    frame = rows_of("binary", 0, 600).assign(w=lambda rows: rows["exposure"] ** 2)
    audit = audit_of("binary", frame, rows_of("binary", 1, 600))
    result = compute(audit, Options())
    given = fitted_benchmarks(audit, Options(), Loss.of(scored_rows(audit))).predict(
        audit.data, np.arange(600)
    )
    table = result.tables["models"].set_index("model")
    for name, shares in (given | {"model": audit.predictions()}).items():
        assert table.loc[name, "loss"] == pytest.approx(
            log_loss(frame["y"], shares, sample_weight=frame["w"])
        )
        assert table.loc[name, "score"] == pytest.approx(
            roc_auc_score(frame["y"], shares, sample_weight=frame["w"])
        )
    assert result.metrics["gain"].value == pytest.approx(
        1 - table["loss"].iloc[1:].min() / table.loc["model", "loss"]
    )
    # Choosing the better of two costs the lower limit something.
    assert result.metrics["gain"].lower < table["gain_lower"].max()


def test_the_interval_holds_the_gain_on_fresh_rows():
    audit = audit_of(
        "binary", rows_of("binary", 0, 30_000), rows_of("binary", 1), lambda rows: rows["a"].to_numpy()
    )
    truth = compute(audit, Options()).metrics["gain"].value
    parts = (audit.on_sample(audit.data.take(rows)) for rows in np.arange(30_000).reshape(30, -1))
    gains = [compute(part, Options()).metrics["gain"] for part in parts]
    # Of 30 intervals, more than four miss with a probability under 2%.
    assert sum(gain.lower < truth < gain.upper for gain in gains) >= 26


def test_the_fit_follows_the_weights():
    reference = rows_of("normal", 1)
    spoilt = rows_of("normal", 4).assign(y=lambda rows: -rows["y"], w=1e-4)
    result = compared("normal", rows_of("normal", 0), pd.concat([reference.assign(w=1.0), spoilt]))
    assert result.metrics["linear_gain"].value > -0.02


@pytest.mark.parametrize("kind", ["normal", "quantile", "counts", "sizes", "binary"])
def test_an_offset_is_added_to_the_benchmarks_and_is_no_free_input(kind):
    frame, reference = (rows_of(kind, seed).eval("offset = offset / 2") for seed in (0, 1))
    result = compared(
        kind, frame, reference, lambda rows: score(rows.eval("offset = 2 * offset")), offset="offset"
    )
    assert result.options["inputs"] == ["a", "b", "level", "noise"]
    assert abs(result.metrics["linear_gain"].value) < 0.02


def test_an_offset_is_on_the_log_odds_of_the_last_class_whichever_is_positive():
    frame, reference = (rows_of("binary", seed).eval("offset = offset / 2") for seed in (0, 1))
    settings = {"offset": "offset", "outputs": ("0",)}
    result = compared(
        "binary", frame, reference, lambda rows: score(rows.eval("offset = 2 * offset")), **settings
    )
    assert abs(result.metrics["linear_gain"].value) < 0.02


def test_only_the_models_own_inputs_are_used():
    frame = rows_of("normal", 0, 200).assign(case=np.arange(200), sex="f", clan="p", later=0.0)
    config = {"data": {"id": "case"}, "methods": {"fairness": {"groups": ["clan"]}}}
    unread = {"unused_columns": ["later", "sex"]}
    audit = audit_of("normal", frame, frame, config=config, description=unread)
    assert samples.permitted_inputs(audit) == ["a", "b", "level", "noise", "offset"]
    # Listed inputs stay even if the model ignores them, but for a protected one.
    config["data"]["features"] = ["a", "b", "level", "noise", "offset", "sex", "clan", "later"]
    audit = audit_of("normal", frame, frame, config=config, description=unread)
    assert samples.permitted_inputs(audit) == ["a", "b", "clan", "later", "level", "noise", "offset"]


def test_scores_are_calibrated_before_they_are_compared():
    frame, reference = rows_of("binary", 0), rows_of("binary", 1)
    points = {"gives_probabilities": False, "function": lambda rows: 600 + 40 * score(rows)}
    result = compared("binary", frame, reference, **points)
    assert result.options["calibrated"] and abs(result.metrics["gain"].value) < 0.01
    points["function"] = lambda rows: 600 + 40 * score(rows.assign(a=0))
    assert compared("binary", frame, reference, **points).metrics["gain"].lower > 0.03


def test_a_model_of_labels_meets_benchmarks_of_labels():
    labels = {"gives_probabilities": False, "gives_labels": True, "function": lambda rows: score(rows) > 0}
    gain = compared("binary", rows_of("binary", 0), rows_of("binary", 1), **labels).metrics["gain"]
    assert abs(gain.value) < 0.015


@pytest.mark.parametrize("shared", [200, 1500])
def test_rows_that_are_also_audited_give_the_booster_no_lead(shared):
    frame = rows_of("normal", 0, 1500)
    copies = pd.concat([frame.head(shared)] * 3)
    result = compared("normal", frame, pd.concat([copies, rows_of("normal", 1, 4500 - 3 * shared)]))
    assert result.options["shared_share"] == shared / 1500
    assert -0.4 < result.metrics["booster_gain"].value < 0


def people(seed, first):
    """Each of 150 people has ten rows, much the same inputs in all, and a level of their own."""
    own, rng = np.random.default_rng(first), np.random.default_rng(seed)
    person = np.repeat(np.arange(150), 10)
    frame = pd.DataFrame(own.normal(size=(150, 3))[person] + rng.normal(0, 1e-3, (1500, 3)), columns=[*"abc"])
    return frame.assign(
        person=person + first, y=frame["a"] + own.normal(size=150)[person] + rng.normal(0, 0.1, 1500)
    )


@pytest.mark.parametrize("role", ["id", "cluster"])
@pytest.mark.parametrize("first", [1000, 5000])
def test_the_booster_neither_recognises_people_nor_learns_them_by_heart(role, first):
    config = {"data": {role: "person"}}
    result = compared("normal", people(0, 1000), people(1, first), lambda rows: rows["a"], config=config)
    assert result.options["shared_share"] == (first == 1000)
    assert -0.35 < result.metrics["booster_gain"].value < 0.05


def test_row_numbers_and_coincidences_are_not_taken_for_shared_rows():
    frame, reference = (
        rows_of("binary", seed).round().drop(columns="noise").assign(case=np.arange(2000)) for seed in (0, 1)
    )
    result = compared("binary", frame, reference, config={"data": {"id": "case"}})
    assert (result.options["shared_share"], result.options["reference_rows_used"]) == (0, 2000)


def test_awkward_inputs_are_used_and_do_no_harm():
    def awkward(seed):
        frame, rng = rows_of("normal", seed), np.random.default_rng(seed)
        days, is_blank = rng.integers(0, 400, 2000), rng.random(2000) < 0.2
        frame["day"] = pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(days, "D")
        frame["written"] = (frame["day"] + pd.Timedelta(days=1)).dt.strftime("%Y-%m-%d").mask(is_blank)
        frame["noise"] = frame["noise"].mask(is_blank).mask(days < 3, np.inf).mask(days > 398, -1e300)
        frame["town"] = pd.Categorical([f"t{seed * 50 + code}" for code in rng.zipf(1.3, 2000) % 900])
        frame["flag"] = pd.Series(days % 2 == 0, dtype="boolean").mask(days % 7 == 0)
        return frame.assign(empty=np.nan, same=1, y=frame["y"] + (days - 200) / 100 + 2 * is_blank)

    result = compared("normal", awkward(0), awkward(1))
    # The model lacks the trend, of variance 4/3, and the blanks' effect, of mean square 0.8. The noise has 1.
    assert result.metrics["linear_gain"].value == pytest.approx(1 - 1 / (1 + 4 / 3 + 0.8), abs=0.03)
    assert result.metrics["booster_gain"].value > 0.55


def test_a_class_that_the_reference_lacks_is_unlikely_but_possible():
    frame, reference = rows_of("multiclass", 0, 500), rows_of("multiclass", 1, 500).query("y != 1")
    losses = compared("multiclass", frame, reference).tables["models"]["loss"]
    missed = (frame["y"] == 1).mean() * np.log(2 * len(reference))
    assert losses.iloc[1:].between(0.9 * missed, missed + 0.6).all()


@pytest.mark.parametrize("reference", [rows_of("binary", 1, 40), rows_of("binary", 1).assign(y=0)])
def test_a_reference_that_can_teach_nothing_is_not_fitted(reference):
    with pytest.raises(NotApplicable, match="too small"):
        compared("binary", rows_of("binary", 0), reference)


def test_the_benchmarks_of_a_small_reference_do_not_learn_its_noise():
    frame, reference = (
        rows_of("binary", seed, size).assign(y=np.arange(size) % 2) for seed, size in enumerate((2000, 80))
    )
    losses = compared("binary", frame, reference).tables["models"]["loss"]
    assert losses.max() > losses.iloc[1:].max() < np.log(2) * 1.05


def test_of_too_many_inputs_the_strongest_are_kept(monkeypatch):
    monkeypatch.setattr(encoding, "MOST_INPUTS", 4)
    result = compared("normal", rows_of("normal", 0), rows_of("normal", 1))
    assert (result.options["inputs"], result.options["inputs_left_out"]) == (["a", "b", "level", "offset"], 1)


def test_a_bounded_sample_keeps_rare_events_and_still_stands_for_all_rows():
    def rare(seed):
        frame = rows_of("binary", seed, 40_000)
        return frame.assign(
            y=1 * (np.random.default_rng(seed + 9).random(40_000) < expit(score(frame) - 5.5))
        )

    frame = rare(0)
    audit = audit_of("binary", frame, rare(1), lambda rows: score(rows) - 5.5)
    positions, stands_for = samples.draw(audit, audit.data, 2000)
    assert len(positions) <= 2000 and frame["y"][positions].sum() == frame["y"].sum()
    assert stands_for.sum() == pytest.approx(40_000)
    result = compute(audit, Options(rows=2000, reference_rows=2000))
    assert result.tables["models"]["loss"][0] == pytest.approx(
        log_loss(frame["y"], audit.predictions()), rel=0.02
    )
    assert result.metrics["gain"].value == pytest.approx(0, abs=0.01)
    assert result.metrics["booster_gain"].value > -0.08


def test_no_number_depends_on_the_threads():
    tables = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            tables.append(
                compared("binary", rows_of("binary", 0), rows_of("binary", 1, 6000)).tables["models"]
            )
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_a_remedy_or_a_completion_fits_nothing_and_predicts_no_row_again(monkeypatch):
    frame = rows_of("normal", 0, 300)
    audit = audit_of("normal", frame.assign(y=frame["y"].mask(frame.index < 20)), rows_of("normal", 1, 300))
    compute(audit, Options())
    asked, predict = [], Benchmarks._predict
    monkeypatch.setattr(Benchmarks, "__init__", None)
    monkeypatch.setattr(Benchmarks, "_predict", lambda *given: asked.append(len(given[2])) or predict(*given))
    compute(audit.with_predictions(audit.predictions() + 1), Options())
    compute(audit.with_data(replace(audit.data, target=frame["y"].to_numpy())), Options())
    assert asked == [20]
