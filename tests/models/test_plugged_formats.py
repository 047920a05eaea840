"""A model format that a plug-in adds."""

import numpy as np
import pytest

from reportgen.audit.inputs import open_inputs
from reportgen.config.loading import load_config
from reportgen.models.formats import Format, format_of
from tests.models.helpers import loans, predictions, refusal

TABLE = loans()
PLUGIN = """
import json
from reportgen.plugin import Expectations, ExpectedColumn, Format, Predictor

def read(path, source):
    points = json.loads(path.read_text())
    inputs = Expectations(tuple(ExpectedColumn(name, "number") for name in points))
    return Predictor(lambda frame: frame @ list(points.values()), "Scorecard", expectations=inputs)

CARD = Format("card", "Scorecard file", read, (".card.json",))
"""


def opened(folder, name, content='{"age": 3}', **model):
    (folder / "cards.py").write_text(PLUGIN)
    (folder / name).write_text(content)
    config = {"plugins": [folder / "cards.py"], "model": {"path": folder / name, **model}}
    return open_inputs(load_config(config), data=TABLE)


@pytest.mark.parametrize(("name", "config"), [("a.card.json", {}), ("a.json", {"format": "card"})])
def test_it_is_found_by_its_suffix_or_its_name(name, config, tmp_path):
    inputs = opened(tmp_path, name, **config)
    np.testing.assert_allclose(predictions(inputs), 3 * TABLE.age)
    assert inputs.model.description["format"] == "Scorecard file"


def test_its_faults_and_a_misspelt_name_are_one_message(tmp_path):
    assert "cannot be loaded as Scorecard file" in refusal(opened, tmp_path, "a.card.json", "{")
    assert 'Did you mean "card"?' in refusal(opened, tmp_path, "a.json", format="cart")


def test_it_takes_over_no_built_in_format(tmp_path):
    path = tmp_path / "a.onnx"
    assert format_of(path, None, "model", [Format("mine", "Mine", print, (".onnx",))]).name == "onnx"
    assert "Two model formats" in refusal(format_of, path, None, "model", [Format("onnx", "Mine", print)])
