"""Every call to a model is bounded, and every way in which it fails is one kind of error."""

import re
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import reportgen
from reportgen.models.calls import Guarded
from tests.models.helpers import audited, dumped, in_memory, loans, opened, refusal

TABLE = loans(1500)[["yearly income", "age", "amount"]]


def fussy(frame, most=1000):
    if len(frame) > most:
        raise RuntimeError("payload too large")
    return 2 * frame["yearly income"]


def stored(folder, model):
    config = {"data": {"target": "amount"}, "methods": {"performance": {}, "pdp": {}}, "compute": {"jobs": 1}}
    return reportgen.run(config | {"output": {"dir": folder, "formats": []}}, model=model, data=TABLE)


class ExitsOnLoad:
    def __reduce__(self):
        return sys.exit, (0,)


def test_an_exit_at_import_at_load_or_in_the_trial_is_an_error(tmp_path):
    (tmp_path / "scoring.py").write_text("import sys\nsys.exit()\n")
    config = {"model": {"callable": f"{tmp_path}/scoring.py:predict"}, "output": {"dir": tmp_path}}
    assert "it called sys.exit()" in refusal(reportgen.run, config, data=TABLE)
    assert "it called sys.exit(0)" in refusal(opened, dumped(ExitsOnLoad(), tmp_path), TABLE, "amount")
    assert "it called sys.exit(3)" in refusal(in_memory, lambda frame: sys.exit(3), TABLE, "amount")


def test_an_exit_during_a_method_crashes_that_method_alone(tmp_path):
    def exits(frame):
        return sys.exit() if len(frame) > len(TABLE) else 2 * frame["yearly income"]

    report = stored(tmp_path, exits)
    assert (report.crashed, report.exit_status) == (["pdp"], 3)
    assert "sys.exit()" in report.results["pdp"].notes[0]


def test_a_batch_that_is_refused_is_named_with_the_key_that_bounds_it(tmp_path):
    message = refusal(audited, fussy, loans(6000)[TABLE.columns], "amount")
    assert re.search(r"a batch of \d,\d+ rows .*payload too large.* set model.batch_rows", message)
    assert "model.batch_rows" in refusal(in_memory, lambda frame: fussy(frame, 50), TABLE, "amount")


def test_no_call_to_the_model_or_the_challenger_has_more_rows_than_stated(tmp_path):
    (tmp_path / "old.py").write_text(
        "def predict(frame):\n    assert len(frame) <= 7\n    return frame.age\n"
    )
    sizes = []

    def counted(frame):
        sizes.append(len(frame))
        return fussy(frame)

    report = audited(
        counted,
        TABLE,
        "amount",
        methods=["performance", "ale"],
        model={"batch_rows": 90},
        challenger={"callable": f"{tmp_path}/old.py:predict", "batch_rows": 7},
    )
    assert (max(sizes), report.crashed) == (90, [])
    for name, predicted in (("mae", 2 * TABLE["yearly income"]), ("challenger.mae", TABLE.age)):
        assert report.metrics[f"performance.{name}"].value == pytest.approx(
            (predicted - TABLE.amount).abs().mean()
        )


@pytest.mark.parametrize("most", [1, 2, 3, 7])
def test_batches_are_joined_in_order_whatever_shape_they_come_in(most):
    frame, buffer = pd.DataFrame({"a": np.arange(7.0), "b": -np.arange(7.0)}), np.empty(7)

    def reusing(rows):
        buffer[: len(rows)] = rows.a
        return buffer[: len(rows)]

    assert np.ravel(Guarded(reusing, batch_rows=most)(frame)).tolist() == frame.a.tolist()
    assert Guarded(lambda rows: rows, batch_rows=most)(frame).equals(frame)
    assert (Guarded(lambda rows: rows.to_numpy().squeeze(), batch_rows=most)(frame) == frame).all(axis=None)


def test_an_exit_in_a_pipelines_own_step_is_an_error_whatever_the_shortcut(tmp_path):
    def exits(rows):
        return sys.exit() if len(rows) > 5000 else rows

    model = make_pipeline(StandardScaler(), FunctionTransformer(exits), Ridge()).fit(
        TABLE.iloc[:, :2], TABLE.amount
    )
    report = stored(tmp_path, model)
    assert (report.crashed, report.exit_status) == (["pdp"], 3)


def test_answers_that_come_back_sorted_are_matched_by_their_index():
    inputs = in_memory(lambda frame: (2.0 * frame.age).sort_values(), TABLE, "amount")
    assert inputs.model.predict(inputs.data.frame)[:, 0].tolist() == (2.0 * TABLE.age).tolist()
