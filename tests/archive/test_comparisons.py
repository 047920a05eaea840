"""A rule on changes passes only on what was compared, and an upgrade is itself no change."""

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import reportgen
from reportgen.archive import store
from reportgen.archive.migration.comparable import make_comparable
from reportgen.review.comparison import Earlier, compare
from tests.archive.nights import approve, flip, table
from tests.support import finding

SAME_MODEL = {"id": "same", "metric": "changes.baseline.model_changed", "max": 0}
SCORING = """import pathlib, joblib
MODEL = joblib.load(pathlib.Path(__file__).with_name("model.joblib"))
def predict(rows):
    return MODEL.predict(rows[["a", "b"]])
"""
HOUSE = """from reportgen.plugin import check

@check("house_limit", "The house limit is broken")
def house_limit(report):
    return None
"""


def outcomes(report):
    return [verdict.outcome for verdict in report.verdicts]


def as_first_release(report):
    del report.provenance["probe"]
    report.stored_version = 1
    return report


def against_baseline(before, now):
    return compare(now, {"baseline": Earlier(before, notes=make_comparable(before, now))})


def behind_a_callable(project, **changes):
    (project.folder / "scoring.py").write_text(SCORING)
    model = {"path": None, "callable": "scoring.py:predict", **changes}
    project.configure(model=model, policy=[SAME_MODEL])


def test_weights_swapped_behind_a_callable_differ_from_a_baseline_of_the_first_release(project, monkeypatch):
    behind_a_callable(project)
    approve(baseline := project.run().folder)
    load = store.load
    monkeypatch.setattr(
        store, "load", lambda run: as_first_release(load(run)) if run == baseline else load(run)
    )
    seen = outcomes(project.run())
    project.train(-3, 1)
    seen += outcomes(project.run()) + outcomes(project.run())
    project.train(3, 1)
    assert seen + outcomes(project.run()) == ["pass", "fail", "fail", "pass"]


def test_listing_the_files_of_the_same_model_replaces_nothing(project):
    behind_a_callable(project)
    approve(project.run().folder)
    behind_a_callable(project, files=["model.joblib"])
    assert outcomes(project.run()) == ["pass"]
    project.train(-3, 1)
    assert outcomes(project.run()) == ["fail"]


def test_a_damaged_baseline_lets_no_model_pass(project):
    project.configure(policy=[SAME_MODEL, {"id": "kept", "no_finding": "model_replaced"}])
    approve(baseline := project.run().folder)
    project.train(-3, 1)
    assert outcomes(project.run()) == ["fail", "fail"]
    flip(baseline / "results.json")
    report = project.run()
    assert (outcomes(report), report.exit_status) == (["not_run", "not_run"], 1)
    assert all("damaged" in verdict.message for verdict in report.verdicts)


def test_nothing_is_said_to_have_held_across_a_night_without_outcomes(project):
    rules = {
        "worse_metrics": {"max": 0},
        "moved_importances": {"max": 0},
        "difference.performance.r2": {"min": -1},
    }
    project.configure(
        data={"timestamp": "at", "outcome_window": "5d", "features": ["a", "b"]},
        methods={"performance": {}, "importance": {}, "fairness": {"groups": ["g"], "favourable": "high"}},
        policy=[{"id": name, "metric": f"changes.previous.{name}", **of} for name, of in rules.items()],
    )
    seen = []
    for day, at in ((10, 1), (11, 11), (12, 2), (13, 3)):
        rows = table().assign(at=f"2024-01-{at:02}", g=["f", "m"] * 60)
        rows.to_csv(project.folder / "data.csv", index=False)
        seen.append(set(outcomes(project.run(day=day))))
    assert seen == [{"inconclusive"}] * 3 + [{"pass"}]


def test_a_rule_that_turns_inconclusive_fails_no_other(project):
    near = {"id": "near", "metric": "performance.rmse", "max": 1.25}
    project.configure(methods={"performance": {}}, policy=[near, {"id": "quiet", "no_finding": "caution"}])
    assert outcomes(project.run())[0] == "pass"
    table().assign(y=lambda rows: rows.y + 0.2 * (rows.y - 3 * rows.a - rows.b)).to_csv(
        project.folder / "data.csv", index=False
    )
    report = project.run()
    assert outcomes(report)[0] == "inconclusive" and finding(report, "verdict_changed").severity == "caution"
    assert report.exit_status == 0


def test_an_edited_plug_in_is_a_change(project):
    (house := project.folder / "house.py").write_text("LIMIT = 0.9\n" + HOUSE)
    project.configure(plugins=["house.py"])
    project.run()
    assert finding(project.run(), "config_changed") is None
    house.write_text("LIMIT = 0.1\n" + HOUSE)
    found = finding(project.run(), "config_changed")
    assert found.severity == "caution" and "house.py" in found.message


def test_a_column_that_the_model_drops_was_not_removed_by_the_upgrade(project):
    rows = table().assign(id=np.arange(120))
    steps = make_column_transformer(("passthrough", ["a", "b"])), LinearRegression()
    joblib.dump(make_pipeline(*steps).fit(rows[["a", "b", "id"]], rows.y), project.folder / "model.joblib")
    rows.to_csv(project.folder / "data.csv", index=False)
    now = project.run()
    before = reportgen.load(now.folder)
    listed = pd.DataFrame({"feature": ["a", "b", "id", "c"], "kind": "numeric", "distinct": 120})
    as_first_release(before).data.tables["features"] = listed
    assert against_baseline(before, now).tables["features"]["feature"].tolist() == ["c"]


@pytest.mark.parametrize("is_upgrade", [True, False])
def test_codes_that_were_once_ranges_are_no_worse_for_it(project, is_upgrade):
    rows = table(rows=1400).assign(g=np.arange(1400) % 14 + 1)
    rows.assign(a=rows.a - 3 * (rows.g == 7)).to_csv(project.folder / "data.csv", index=False)
    fairness = {"groups": ["g"], "favourable": "high"}
    project.configure(methods={"fairness": fairness | {"bands": {"g": [2, 14]}}})
    before = reportgen.load(project.run().folder)
    project.configure(methods={"fairness": fairness})
    changes = against_baseline(as_first_release(before) if is_upgrade else before, project.run())
    assert ("baseline.difference.fairness.impact_ratio.g" in changes.metrics) != is_upgrade


@pytest.mark.parametrize("version", [2, 3])
def test_a_quantile_that_was_not_recorded_is_taken_to_be_the_same(project, version):
    (project.folder / "scoring.py").write_text(SCORING)
    project.configure(
        methods={"performance": {}}, model={"path": None, "callable": "scoring.py:predict", "quantile": 0.5}
    )
    now = project.run()
    before = reportgen.load(now.folder)
    before.model["quantile"], before.stored_version = None, version
    compared = "baseline.difference.performance.pinball_loss" in against_baseline(before, now).metrics
    assert compared == (version == 2)


TRACKED = """from reportgen.plugin import Method, Metric, MetricInfo, Result, Tracking

def compute(audit, options):
    size = abs(audit.predictions()).mean()
    return Result({"size": Metric(size, size - 0.01, size + 0.01)})

METRICS = {"size": MetricInfo("Size", "The mean size of a prediction.", "lower")}
METHOD = Method("house", "House", compute, metrics=METRICS, tracking=Tracking(scores=SCORES))
"""


@pytest.mark.parametrize("scores", [("size",), ()])
def test_a_plug_ins_metric_worsens_only_if_it_is_declared_a_score(project, scores):
    (project.folder / "house.py").write_text(f"SCORES = {scores}\n{TRACKED}")
    project.configure(plugins=["house.py"], methods={"house": {}})
    project.run()
    project.train(6, 2)
    assert (finding(project.run(), "metrics_worsened") is not None) == bool(scores)


@pytest.mark.parametrize(("is_new", "changed"), [(True, 0), (False, 1)])
def test_a_rule_that_waits_for_a_method_has_changed_unless_an_upgrade_brought_that_method(
    project, is_new, changed
):
    table(rows=2000).to_csv(project.folder / "data.csv", index=False)
    searches = {name: {} for name in ("performance", "backtest", "segments", "diagnosis")}
    project.configure(
        methods=searches | {"robustness": {}}, policy=[{"id": "sound", "no_finding": "serious"}]
    )
    before = project.run()
    project.configure(methods=searches, policy=[{"id": "sound", "no_finding": "serious"}])
    now = project.run()
    assert outcomes(before) + outcomes(now) == ["pass", "inconclusive"]
    if is_new:
        before.provenance["methods"].remove("robustness")
    changes = against_baseline(before, now)
    assert changes.metrics["baseline.changed_verdicts"].value == changed
    assert ("gaps" in changes.tables) == is_new
