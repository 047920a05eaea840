"""The record says which model was audited, and a later run can tell whether it had another."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.neighbors import KNeighborsRegressor

from reportgen.models.probe import ROWS_OF_SMALL_NUMBERS, probe
from reportgen.review.comparison.setup import compare_inputs
from reportgen.system.hashing import file_sha256
from tests.models.helpers import FEATURES, NUMBERS, audited, dumped, findings, in_memory, loans
from tests.support import audit

TABLE = loans(1000)[[*FEATURES, "amount"]]
SCORING = """
from pathlib import Path
from settings import SHIFT

SLOPE = float(Path(__file__).with_name("slope.txt").read_text())

def predict(frame):
    assert {check}
    return SLOPE * frame.age + frame["yearly income"] + (frame.region == "west") + SHIFT
"""


def night(folder, table=TABLE, slope=0.05, shift="0", check="True", **model):
    (folder / "scoring.py").write_text(SCORING.format(check=check))
    (folder / "settings.py").write_text(f"SHIFT = {shift}")
    (folder / "slope.txt").write_text(str(slope))
    model = {"callable": f"{folder}/scoring.py:predict", **model}
    data = {"target": "amount", "identifiers": {"region": False}}
    return audit(None, table, {}, model=model, data=data, output={"include_rows": False})


def changed(before, now):
    metric = compare_inputs(before, now).metrics.get("model_changed")
    return metric and metric.value


@pytest.mark.parametrize(
    ("tonight", "check"),
    [
        (TABLE, "True"),
        (loans(800, seed=1)[TABLE.columns], "frame.age.between(18, 70).all()"),
        (TABLE.assign(age=TABLE.age + 500), "True"),
    ],
)
@pytest.mark.parametrize("slope", [0.05, 0.051])
def test_other_weights_behind_the_same_code_are_another_model_and_other_data_is_not(
    tonight, check, slope, tmp_path
):
    before = night(tmp_path, check=check)
    assert changed(before, night(tmp_path, tonight, slope, check=check)) == (slope != 0.05)


def test_code_that_answered_no_row_on_both_nights_is_not_called_the_same(tmp_path):
    check, later = "frame.age.min() > 17", TABLE.assign(age=TABLE.age + 500)
    before = night(tmp_path, check=check)
    assert changed(before, night(tmp_path, later, check=check)) is None
    before = night(tmp_path, check=check, files=[tmp_path / "slope.txt"])
    assert changed(before, night(tmp_path, later, check=check, files=[tmp_path / "slope.txt"])) == 0


def test_listed_files_and_imported_modules_count_even_if_no_prediction_moves(tmp_path):
    files = [tmp_path / "slope.txt"]
    before = night(tmp_path, files=files)
    assert changed(before, night(tmp_path, slope="0.050", files=files)) == 1
    assert changed(before, night(tmp_path, shift="0.0", files=files)) == 1


def test_the_made_up_rows_keep_no_ones_values(tmp_path):
    table = TABLE.assign(region=[f"person-{i}" for i in range(len(TABLE))])
    stored = night(tmp_path, table).provenance["probe"]
    assert len(stored) > 100 and "person" not in json.dumps(stored)
    reciting = KNeighborsRegressor(1).fit(TABLE[NUMBERS], TABLE.amount)
    stored = list(probe(in_memory(reciting, TABLE).model, TABLE[NUMBERS]).values())
    assert len(stored) > 100 and not np.isclose(stored, TABLE.amount.to_numpy(), rtol=1e-7, atol=0).any()


@pytest.mark.parametrize("seed", range(3))
def test_two_samples_of_a_wide_table_share_made_up_rows_within_its_range(seed):
    rng, seen = np.random.default_rng(seed), []
    scales, centres = 10.0 ** rng.integers(-4, 7, 30), rng.choice([0, 2000], 30)

    def total(frame):
        seen.append(frame)
        return frame.sum(axis=1)

    tables = [pd.DataFrame(centres + scales * rng.normal(size=(3000, 30))).add_prefix("x") for _ in range(2)]
    then, now = (probe(in_memory(total, table).model, table) for table in tables)
    assert len(then.keys() & now.keys()) > ROWS_OF_SMALL_NUMBERS
    assert ((seen[-2] >= tables[1].min()) & (seen[-2] <= tables[1].max())).all(axis=None)


def test_a_challenger_has_its_hash_its_findings_and_its_changes(tmp_path):
    def against(scale):
        old = sm.GLM(TABLE.amount, TABLE[NUMBERS], offset=TABLE.age * scale).fit()
        path = dumped(old, tmp_path, "old.joblib")
        return audited(lambda frame: frame.age, TABLE, "amount", challenger={"path": path}), path

    first, path = against(1)
    assert first.provenance["challenger_sha256"] == file_sha256(path)
    assert findings(first)["offset_left_out"].message.startswith("The challenger was fitted with an offset")
    assert compare_inputs(first, against(2)[0]).tables["inputs"].set_index("input").changed["challenger"]
