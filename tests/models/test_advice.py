"""When a model fails, the message gives its own error, and only advice that can be followed."""

import pickle
from itertools import count

import pytest
import sklearn
from sklearn.ensemble import RandomForestRegressor

import reportgen
from reportgen.errors import ModelError
from tests.models.helpers import NUMBERS, loans

TABLE = loans(1000)[[*NUMBERS, "amount"]]


def failure(folder, model=None, **source):
    config = {
        "model": source,
        "data": {"target": "amount"},
        "methods": {"performance": {}},
        "compute": {"jobs": 1},
        "output": {"formats": [], "dir": folder},
    }
    with pytest.raises(ModelError) as raised:
        reportgen.run(config, model=model, data=TABLE)
    return raised.value


def service(is_down):
    calls = count()

    def predict(frame):
        if is_down(next(calls), frame):
            raise ConnectionError("HTTP 503: Service Unavailable")
        return frame["age"] + frame["yearly income"]

    return predict


@pytest.mark.parametrize("failures", [1, 2, 5, 23])
def test_a_temporary_failure_in_the_trial_blames_no_setting_and_no_value(failures, tmp_path):
    message = str(failure(tmp_path, service(lambda call, frame: call < failures)))
    assert "HTTP 503" in message and "temporary" in message
    assert "batch_rows" not in message and "column" not in message


def test_one_failure_on_a_large_batch_gives_only_its_own_error(tmp_path):
    large = count()
    error = failure(tmp_path, service(lambda call, frame: len(frame) > 400 and next(large) == 0))
    assert str(error).endswith("rows (ConnectionError: HTTP 503: Service Unavailable).")


def test_a_service_that_stays_down_is_not_told_to_take_fewer_rows(tmp_path):
    error = failure(tmp_path, service(lambda call, frame: True))
    assert "HTTP 503" in str(error) and "batch_rows" not in str(error)
    assert "ConnectionError" in error.without_values and "503" not in error.without_values


@pytest.mark.parametrize("most", [50, 400])
def test_a_limit_on_the_rows_is_told_as_one(most, tmp_path):
    assert "set model.batch_rows" in str(failure(tmp_path, service(lambda call, frame: len(frame) > most)))


def test_a_refused_value_is_left_out_of_the_message_that_may_be_sent(tmp_path):
    oldest = TABLE["age"].max()
    error = failure(tmp_path, service(lambda call, frame: (frame["age"] == oldest).any()))
    assert f'"{oldest:.0f}" in the column "age"' in str(error)
    assert 'the column "age"' in error.without_values and f"{oldest:.0f}" not in error.without_values


def forest_saved_by(version, folder, monkeypatch, module=b"sklearn.ensemble._gone__"):
    """A forest's file that claims this version, and needs a module that is not installed."""
    model = RandomForestRegressor(2).fit(TABLE[NUMBERS], TABLE["amount"])
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", version)
        content = pickle.dumps(model)
    (folder / "model.pkl").write_bytes(content.replace(b"sklearn.ensemble._forest", module))
    return folder / "model.pkl"


def test_a_version_that_cannot_be_installed_is_not_advised(tmp_path, monkeypatch):
    message = str(failure(tmp_path, path=forest_saved_by("1.2.2", tmp_path, monkeypatch)))
    assert "pip install" not in message
    assert "skl2onnx" in message and "model.column" in message


def test_a_version_that_can_be_installed_is_advised(tmp_path, monkeypatch):
    message = str(failure(tmp_path, path=forest_saved_by("1.6.1", tmp_path, monkeypatch)))
    assert "pip install scikit-learn==1.6.1" in message


def test_a_missing_module_of_the_users_own_is_not_put_down_to_the_version(tmp_path, monkeypatch):
    path = forest_saved_by("1.6.1", tmp_path, monkeypatch, b"our_own_code.models.tree")
    assert "needs the module our_own_code" in str(failure(tmp_path, path=path))
