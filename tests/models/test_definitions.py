"""A pickle whose classes were defined in the script that trained it."""

import subprocess
import sys

import cloudpickle
import numpy as np

from tests.models.helpers import loans, opened, predictions, refusal

SCRIPT = """
from __future__ import annotations
import pickle
from dataclasses import dataclass
from pathlib import Path

BONUS = {"west": 1}
BONUS["NA"] = 2
BONUS.update({"007": 3})
frame = Path("secret.txt").read_text()

def bonus(region):
    return BONUS[region]

if __name__ == "__main__":
    @dataclass
    class Scorecard:
        slope: float

        def predict(self, frame: Undefined):
            return self.slope * frame.age + frame.region.map(bonus).astype(float)

    Path("model.pkl").write_bytes(pickle.dumps(Scorecard(float(frame))))
"""


def test_the_definitions_are_run_and_the_training_is_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.py").write_text(SCRIPT)
    (tmp_path / "secret.txt").write_text("0.5")
    subprocess.run([sys.executable, "train.py"], check=True)
    (tmp_path / "secret.txt").unlink()
    table, path, main = loans()[["age", "region"]], tmp_path / "model.pkl", sys.modules["__main__"]
    assert "model.definitions" in refusal(opened, path, table, None)

    inputs = opened(path, table, None, definitions=tmp_path / "train.py")
    expected = table.age / 2 + table.region.map({"west": 1, "NA": 2, "007": 3})
    np.testing.assert_allclose(predictions(inputs), expected)
    np.testing.assert_allclose(
        cloudpickle.loads(cloudpickle.dumps(inputs.model)).predict(table)[:, 0], expected
    )
    assert sys.modules["__main__"] is main
    # What the class does is in the script, so the pin covers that too.
    (tmp_path / "train.py").write_text(SCRIPT.replace('"west": 1', '"west": 9'))
    pin = inputs.model.description["sha256"]
    assert "was not loaded" in refusal(
        opened, path, table, None, definitions=tmp_path / "train.py", sha256=pin
    )
