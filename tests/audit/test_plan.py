"""The plan of a run, and the rows that a budget cuts."""

import logging
import re
import threading
import time

import numpy as np
import pandas as pd
import pytest
import yaml

import reportgen
from reportgen import progress
from reportgen.audit.causes import TRIAL_ROWS
from reportgen.commands.replay import replay
from reportgen.commands.validate import validate
from reportgen.engine.estimate import Speed
from reportgen.methods.benchmark.fitting import Benchmarks
from reportgen.progress import Progress

# The clock moves only as the model predicts: by a millisecond for each row.
MODEL = """
import time

def predict(rows):
    time.spend(len(rows))
    return rows.a * rows.b + rows.c * rows.d + rows.e
"""


class Clock:
    def __init__(self, monkeypatch):
        self.rows = 0
        monkeypatch.setattr(time, "spend", self.spend, raising=False)
        for module in ("audit.plan", "audit.evaluation", "engine.estimate"):
            monkeypatch.setattr(f"reportgen.{module}.time", self)

    def spend(self, rows):
        self.rows += rows

    def monotonic(self):
        return self.rows / 1000

    perf_counter = monotonic


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture
def config(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1000, 6)), columns=[*"abcde", "y"]).round(2)
    table.to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "model.py").write_text(MODEL)
    return {
        "model": {"callable": f"{tmp_path / 'model.py'}:predict", "task": "regression"},
        "data": {"path": str(tmp_path / "rows.csv"), "target": "y"},
        "compute": {"jobs": 1},
        "output": {"dir": str(tmp_path / "runs"), "formats": []},
    }


def test_validate_states_the_count_and_the_time_that_a_run_then_takes(config, clock, caplog):
    config["methods"] = {"pdp": {"grid": 20, "pairs": []}, "ice": {"grid": 20}, "ale": {"pairs": []}}
    (line,) = (line for line in validate(config) if line.startswith("Plan:"))
    # The rows as they are, and for each of five features at 20 points and at the two edges of their bin.
    assert line == "Plan:      about 110,000 predictions, in about 2 min"
    assert clock.rows < 2500
    with caplog.at_level(logging.INFO, "reportgen"):
        reportgen.run(config)
    assert "Plan: about 110,000 predictions, in about 2 min." in caplog.messages
    assert clock.rows == pytest.approx(111_000, rel=0.05)


def test_the_count_for_many_rows_is_extrapolated_from_few(config, clock, monkeypatch):
    monkeypatch.setattr("reportgen.audit.plan.DRY_RUN_ROWS", 100)
    config["methods"] = {"pdp": {"grid": 20, "pairs": [], "rows": 500}, "ale": {"pairs": [], "rows": "all"}}
    # 1,000 + 5 × 20 × 500 + 5 × 2 × 1,000, less the few values that a row has already or meets twice.
    (line,) = (line for line in validate(config) if line.startswith("Plan:"))
    assert int(line.split()[2].replace(",", "")) == pytest.approx(61_000, rel=0.1)


def test_a_budget_is_met_by_cutting_only_default_counts_and_a_replay_agrees(config, clock):
    config["methods"] = {"others": True, "importance": {"rows": 150}}
    config["compute"]["budget"] = "2min"
    report = reportgen.run(config)
    assert clock.monotonic() == pytest.approx(120, rel=0.2)
    used = {name: result.options.get("rows_used") for name, result in report.results.items()}
    assert used["importance"] == 150 and "surrogate" not in report.provenance["reductions"]
    assert used["pdp"] == used["ice"] == report.provenance["reductions"]["pdp"]["used"]["rows"] < 500
    assert f"from 1,000 to {used['pdp']} (pdp.rows)" in report.results["pdp"].notes[0]
    # The config is the user's, so that the next night does not take it for changed.
    assert yaml.safe_load(report.config_yaml())["methods"]["pdp"]["rows"] == 5000
    assert replay(report, ["compute.jobs=1"], Progress()) == []


def test_a_budget_changes_no_reason_for_a_refusal(config, clock, tmp_path):
    (tmp_path / "model.py").write_text(MODEL.replace("rows.c * rows.d + rows.e", "0.5"))
    pd.DataFrame(np.random.default_rng(0).uniform(-0.7, 0.7, (150, 2)), columns=["a", "b"]).to_csv(
        tmp_path / "rows.csv", index=False
    )
    config["model"] |= {"task": "binary", "classes": ["no", "yes"], "favourable": "yes"}
    del config["data"]["target"]
    config["methods"] = {"pdp": {"pairs": []}, "shapley": {"explain": "adverse"}}
    free, tight = (reportgen.run(config | {"compute": {"jobs": 1} | of}) for of in ({}, {"budget": "2s"}))
    assert list(tight.provenance["reductions"]) == ["pdp"]
    assert len(free.tables["shapley.reasons"]) > 20
    pd.testing.assert_frame_equal(free.tables["shapley.reasons"], tight.tables["shapley.reasons"])


def test_a_budget_that_suffices_cuts_nothing(config, clock):
    config["methods"] = {"ale": {"pairs": []}}
    config["compute"]["budget"] = "1h"
    report = reportgen.run(config)
    assert (report.results["ale"].options["rows_used"], "reductions" in report.provenance) == (1000, False)


def test_a_budget_that_cannot_be_met_says_so(config, clock):
    config["methods"] = {"pdp": {"pairs": []}}
    config["compute"]["budget"] = "2s"
    assert any("over the budget, and no more rows can be cut" in line for line in validate(config))


@pytest.fixture
def fitted(config, tmp_path):
    """A config whose recorded predictions lack an input, with a reference to fit the benchmarks on."""
    for seed, (name, rows) in enumerate({"rows": 5000, "reference": 8000}.items()):
        table = pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 6)), columns=[*"abcde", "y"])
        table = table.eval("p = a * b + c * d").eval("y = y + p + 2 * e")
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    config["data"] |= {"reference": str(tmp_path / "reference.csv"), "features": [*"abcde"]}
    return config | {"methods": {"performance": {}, "diagnosis": {}, "benchmark": {}}}


def test_a_budget_cuts_the_fits_and_the_remedies_of_recorded_scores_and_a_replay_agrees(
    fitted, clock, monkeypatch
):
    fitted["model"] = {"column": "p", "task": "regression"}
    fitted["compute"]["budget"] = "1s"
    fits, fit = [], Benchmarks.__init__
    monkeypatch.setattr(Benchmarks, "__init__", lambda *given: fits.append(given[3]) or fit(*given))
    monkeypatch.setattr("reportgen.audit.plan.TRIAL_SECONDS", 1e-3)
    report = reportgen.run(fitted)
    cuts = report.provenance["reductions"]
    assert {name: cut["default"] for name, cut in cuts.items()} == {
        "diagnosis": {"rows": 5000},
        "benchmark": {"rows": 5000, "reference_rows": 8000},
        "causes": {"rows": 5000},
    }
    assert {rows for cut in cuts.values() for rows in cut["used"].values()} == {2000}
    assert cuts["causes"]["share"] * TRIAL_ROWS == pytest.approx(2000)
    # The remedies used the benchmarks that were already fitted.
    assert [options.reference_rows for options in fits] == [2000] and report.findings[0].remedy
    assert "from 8,000 to 2,000 (benchmark.reference_rows)" in report.results["benchmark"].notes[0]
    assert replay(report, ["compute.jobs=1"], Progress()) == []


def test_a_slow_model_does_not_cost_the_benchmarks_their_rows(fitted, clock):
    fitted["methods"]["pdp"] = {"pairs": []}
    fitted["compute"]["budget"] = "30s"
    report = reportgen.run(fitted)
    assert list(report.provenance["reductions"]) == ["pdp"]
    assert report.results["benchmark"].options["reference_rows_used"] == 8000


def test_the_plan_counts_the_benchmarks_time_without_fitting_them(fitted, clock, monkeypatch):
    fits = []
    monkeypatch.setattr(Benchmarks, "__init__", lambda *given: fits.append(given))
    monkeypatch.setattr("reportgen.methods.benchmark.fitting.seconds", lambda audit, options: 600)
    (line,) = (line for line in validate(fitted) if line.startswith("Plan:"))
    assert line.endswith("in about 10 min") and not fits


def test_benchmarks_that_a_budget_has_cut_do_not_clear_the_model(fitted, clock, monkeypatch):
    monkeypatch.setattr("reportgen.audit.plan.TRIAL_SECONDS", 1e-3)
    fitted["model"] = {"column": "y_hat", "task": "regression"}
    for path in (fitted["data"]["path"], fitted["data"]["reference"]):
        pd.read_csv(path).eval("y_hat = p + 2 * e").to_csv(path, index=False)
    fitted["compute"]["budget"] = "1s"
    statuses = {check.code: check.status for check in reportgen.run(fitted).checks}
    assert statuses["benchmark_better"] == "inconclusive"


def test_workers_cannot_share_one_call():
    assert Speed(per_call=1, per_row=0.5, workers=2).seconds([[10], [4, 4, 4, 4], []]) == 6 + 6


def test_a_slow_stage_is_logged_with_the_time_left(monkeypatch, caplog):
    monkeypatch.setattr(progress, "HEARTBEAT_SECONDS", 0.01)
    watched, heard = Progress(), threading.Event()
    watched.expect(600)
    monkeypatch.setattr(watched, "continued", lambda *at: Progress.continued(watched, *at) or heard.set())
    with caplog.at_level(logging.INFO, "reportgen"), watched.stage("pdp"):
        assert heard.wait(30)
    assert re.fullmatch(r"pdp: at work for \d+ s; about 10 min left", caplog.messages[0])
