"""`compute.timeout` ends a run whose model hangs."""

import os
import pickle
import threading

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.audit import timeout
from reportgen.config.loading import load_config
from reportgen.errors import ExitStatus, TimedOut
from reportgen.system import supervisor
from tests.support import ROOT

ROWS = pd.DataFrame({"x": np.arange(60.0), "z": np.arange(60.0), "y": np.arange(60.0) + 1})

PLUG_IN = """
from reportgen.contract.declaration import Method, MethodOptions
from reportgen.results import Metric, Result

class Options(MethodOptions):
    answer: int = 1

def compute(audit, options):
    return Result({"answer": Metric(options.answer)})

METHOD = Method("house", "House", compute, Options, needs_model=False)
"""


@pytest.fixture
def expires_at(monkeypatch):
    """Have the time run out when a file appears, however slow the machine is."""

    def watch(marker):
        received = supervisor._received

        class Messages:
            def __init__(self, real):
                self.real, self.recv = real, real.recv

            def poll(self, seconds):
                while not (is_hung := marker.exists()) and not self.real.poll(0.05):
                    pass
                return not is_hung or self.real.poll(0)

        monkeypatch.setattr(supervisor, "_received", lambda pipe, *rest: received(Messages(pipe), *rest))

    return watch


def config(tmp_path, methods, limit="1h", formats=()):
    return {
        "model": {"task": "regression"},
        "data": {"target": "y"},
        "methods": methods,
        "compute": {"jobs": 1, "timeout": limit},
        "output": {"dir": str(tmp_path / "runs"), "formats": list(formats)},
    }


@pytest.mark.skipif(os.name != "posix", reason="It calls the C library.")
def test_native_code_that_holds_the_interpreter_is_killed_and_the_rest_is_stored(tmp_path, expires_at):
    marker = tmp_path / "pid"

    def model(rows):
        if len(rows) > 200:
            import ctypes

            marker.with_suffix(".new").write_text(str(os.getpid()))
            marker.with_suffix(".new").rename(marker)
            ctypes.PyDLL(None).sleep(600)
        return rows.x

    expires_at(marker)
    (tmp_path / "house.py").write_text(PLUG_IN)
    methods = {"pdp": {}, "ale": {}, "performance": {}, "house": {"answer": 42}}
    settings = config(tmp_path, methods, formats=["html"]) | {"plugins": [str(tmp_path / "house.py")]}
    stored = reportgen.load(reportgen.run(settings, model=model, data=ROWS).folder)
    assert (stored.exit_status, stored.crashed) == (ExitStatus.CRASHED, ["pdp", "ale"])
    assert (stored.metrics["performance.mae"].value, stored.metrics["house.answer"].value) == (1, 42)
    assert "The run reached compute.timeout (1h) at the stage" in stored.html_path.read_text()
    with pytest.raises(ProcessLookupError):
        os.kill(int(marker.read_text()), 0)


def test_a_run_that_is_stopped_in_a_remedy_is_incomplete_and_keeps_its_findings(tmp_path, expires_at):
    marker = tmp_path / "trying"
    (tmp_path / "slow.py").write_text(
        "import pathlib, time\n"
        "from reportgen import plugin\n"
        f"def hang(audit, report): pathlib.Path({str(marker)!r}).touch(); time.sleep(600)\n"
        "SLOW = plugin.Method('slow', 'Slow', lambda audit, options: plugin.Result(), remedies=hang)\n"
        "FAULT = plugin.check('fault', 'A fault')(lambda report: plugin.Observation('caution', 'Seen.'))\n"
    )
    expires_at(marker)
    settings = config(tmp_path, {"slow": {}}) | {"plugins": [str(tmp_path / "slow.py")]}
    report = reportgen.run(settings, model=lambda rows: rows.x, data=ROWS)
    assert (report.exit_status, report.crashed) == (ExitStatus.CRASHED, ["causes"])
    assert {"fault", "method_crashed"} <= {finding.code for finding in report.findings}


def test_a_hang_on_the_first_whole_prediction_is_stored_too(tmp_path, expires_at):
    # An event cannot be copied, so this model stays in a thread.
    released, marker = threading.Event(), tmp_path / "hung"
    rows = pd.concat([ROWS] * 50, ignore_index=True).assign(x=np.arange(3000.0))

    def model(given):
        if len(given) > 1000:
            marker.touch()
            released.wait()
        return given.x

    expires_at(marker)
    settings = config(tmp_path, {"performance": {}}, formats=["html"])
    rules = [
        {"metric": "performance.mae", "max": 5},
        {"unused": "z"},
        {"monotonic": "x", "direction": "increasing"},
        {"max_importance_share": 0.9},
        {"no_finding": "target_leak"},
    ]
    settings["policy"] = [{"id": next(iter(rule)), **rule} for rule in rules]
    before = set(threading.enumerate())
    try:
        report = reportgen.run(settings, model=model, data=rows)
    finally:
        released.set()
        for abandoned in set(threading.enumerate()) - before:
            abandoned.join(30)
    assert (report.exit_status, report.crashed[:2]) == (ExitStatus.CRASHED, ["data", "performance"])
    assert [verdict.outcome for verdict in report.verdicts] == ["not_run"] * len(rules)
    assert report.html_path.exists()


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda path: path.stem)
def test_the_child_gets_the_same_config(path):
    original = load_config(path)
    copy = pickle.loads(pickle.dumps(timeout._PortableConfig(original))).config
    assert (copy.resolved(), copy.chosen_methods) == (original.resolved(), original.chosen_methods)
    for name, options in original.chosen_methods.items():
        assert copy.chosen_methods[name].model_fields_set == options.model_fields_set


def test_a_hang_in_the_trial_is_an_error_with_nothing_to_store(tmp_path):
    with pytest.raises(TimedOut, match=r"compute\.timeout \(0\.5s\)"):
        reportgen.run(config(tmp_path, {}, "0.5s"), model=lambda rows: threading.Event().wait(), data=ROWS)
    assert not list((tmp_path / "runs").glob("*/results.json"))
