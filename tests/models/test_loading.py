"""Files that are pinned, damaged, untrusted or from other versions; and the user's own code."""

import hashlib
import json
import os
import pickle
import re
import subprocess
import sys

import cloudpickle
import numpy as np
import pytest
import sklearn
import skops.io
import xgboost
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from reportgen.audit.inputs import open_inputs
from reportgen.config.loading import load_config
from reportgen.models.formats import pickles
from tests.models.helpers import NUMBERS, dumped, every_format, loans, opened, predictions, refusal
from tests.support import audit, finding

TABLE = loans()
X = TABLE[NUMBERS]
RIDGE = Ridge().fit(X, TABLE.amount)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return every_format(tmp_path_factory.mktemp("formats"), X, TABLE.amount)


def from_code(folder, text, **model):
    (folder / "audit.yaml").write_text(json.dumps({"model": {"callable": text, **model}}))
    return open_inputs(load_config(folder / "audit.yaml"), data=X)


class _LeavesAMark:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_a_file_with_another_digest_is_not_loaded(tmp_path):
    path = dumped(_LeavesAMark(tmp_path / "ran"), tmp_path)
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    assert f"has the SHA-256 {digest}" in refusal(opened, path, TABLE, None, sha256="0" * 64)
    assert not (tmp_path / "ran").exists()
    refusal(opened, path, TABLE, None, sha256=digest.upper())
    assert (tmp_path / "ran").exists()


def test_code_with_another_digest_is_not_run(tmp_path):
    (tmp_path / "scoring.py").write_text("raise RuntimeError('it ran')")
    assert "so it was not loaded" in refusal(from_code, tmp_path, "scoring.py:predict", sha256="a" * 64)


def test_a_pin_is_not_ignored_for_an_object():
    config = load_config({"model": {"sha256": "a" * 64}})
    assert "pins a file" in refusal(open_inputs, config, model=RIDGE, data=X)


@pytest.mark.parametrize("name", ["m.joblib.gz", "m.pkl.xz", "M.PKL", "m.sav"])
def test_pickles_under_their_usual_names(name, tmp_path):
    np.testing.assert_allclose(
        predictions(opened(dumped(RIDGE, tmp_path, name), TABLE, None)), RIDGE.predict(X)
    )


def test_an_unknown_name_is_not_unpickled_until_the_format_is_given(tmp_path):
    path = dumped(RIDGE, tmp_path, "model.bin")
    assert "Set model.format" in refusal(opened, path, TABLE, None)
    np.testing.assert_allclose(predictions(opened(path, TABLE, None, format="joblib")), RIDGE.predict(X))


def test_a_missing_file_or_a_plain_folder(tmp_path):
    dumped(RIDGE, tmp_path)
    assert 'Did you mean "model.joblib"?' in refusal(opened, tmp_path / "modle.joblib", TABLE, None)
    (tmp_path / "folder").mkdir()
    assert "no MLmodel file" in refusal(opened, tmp_path / "folder", TABLE, None)


def test_a_damaged_or_mistaken_file_is_one_message(files, tmp_path, capfd):
    contents = {path.suffix: path.read_bytes() for path in files}
    for suffix, whole in contents.items():
        cuts = [0, 1, 20, *np.linspace(50, len(whole) - 30, 9).astype(int), len(whole) - 3]
        kin = [{".json", ".ubj"}, {".joblib", ".pkl"}]
        others = [other for name, other in contents.items() if name != suffix and {name, suffix} not in kin]
        strays = [b"a,b\n1,2\n", b"{}", b"<html></html>", b"version https://git-lfs.github.com/spec/v1\n"]
        for content in [whole[:cut] for cut in cuts] + others + strays:
            path = tmp_path / f"damaged{suffix}"
            path.write_bytes(content)
            message = refusal(opened, path, TABLE, None, data={"features": NUMBERS})
            assert path.name in message and "\n" not in message and len(message) < 700, message
    assert capfd.readouterr().err == ""


def test_a_text_model_saved_again_on_windows_is_the_same(files, tmp_path):
    for path in (path for path in files if path.suffix in (".txt", ".json")):
        again = tmp_path / path.name
        text = path.read_text()
        text = json.dumps(json.loads(text), indent=1) if path.suffix == ".json" else text
        again.write_text(text, encoding="utf-8-sig", newline="\r\n")
        np.testing.assert_array_equal(*(predictions(opened(file, TABLE, None)) for file in (again, path)))


def test_a_missing_library_names_its_extra(files, monkeypatch):
    extras = {".json": "xgboost", ".txt": "lightgbm", ".cbm": "catboost", ".onnx": "onnx", ".skops": "skops"}
    for path in (path for path in files if path.suffix in extras):
        extra = extras[path.suffix]
        monkeypatch.setitem(sys.modules, "skops.io" if extra == "skops" else extra, None)
        assert f'pip install ".[{extra}]"' in refusal(opened, path, TABLE, None)


def test_a_pickle_that_needs_a_missing_library_names_its_extra(tmp_path, monkeypatch):
    (tmp_path / "model.pkl").write_bytes(b"ccatboost\nCatBoost\n.")
    monkeypatch.setitem(sys.modules, "catboost", None)
    monkeypatch.setattr(pickles, "running_version", lambda library: None)
    assert 'pip install ".[catboost]"' in refusal(opened, tmp_path / "model.pkl", TABLE, None)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"c__main__\nAddRatios\n.", "needs AddRatios, which __main__ does not have. It was defined in the"),
        (b"csklearn.compose\n_Gone\n.", "Install the version of that library which saved the model"),
        (b"cour_features\nAddRatios\n.", "needs the module our_features"),
    ],
)
def test_a_pickle_that_needs_absent_code_says_which(content, words, tmp_path):
    (tmp_path / "model.pkl").write_bytes(content)
    assert words in refusal(opened, tmp_path / "model.pkl", TABLE, None)


def test_skops_loads_only_what_is_on_the_allow_list(tmp_path):
    path = tmp_path / "model.skops"
    skops.io.dump(make_pipeline(FunctionTransformer(os.getcwd), RIDGE), path)
    assert "not trusted: posix.getcwd" in refusal(opened, path, TABLE, None)
    model = make_pipeline(FunctionTransformer(np.round), RandomForestRegressor(2)).fit(X, TABLE.amount)
    skops.io.dump(model, path)
    assert "not trusted: numpy.round. " in refusal(opened, path, TABLE, None)
    inputs = opened(path, TABLE, None, trusted_types=["numpy.round"])
    np.testing.assert_array_equal(predictions(inputs), model.predict(X))


def saved_by_older_sklearn(model, folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", "1.2.2")
        return dumped(model, folder)


def test_another_scikit_learn_is_a_finding(tmp_path, monkeypatch):
    report = audit(None, TABLE, {}, model={"path": saved_by_older_sklearn(RIDGE, tmp_path, monkeypatch)})
    message = finding(report, "library_version_differs").message
    assert f"scikit-learn 1.2.2 but ran with {sklearn.__version__}" in message


def test_this_version_is_no_finding(files):
    for path in files:
        report = audit(None, TABLE, {}, model={"path": path}, data={"features": NUMBERS})
        assert [found.code for found in report.findings if found.section == "model"] == []


def test_another_scikit_learn_that_cannot_predict_is_named(tmp_path, monkeypatch):
    model = RandomForestRegressor(2).fit(X, TABLE.amount)
    del model.n_outputs_
    path = saved_by_older_sklearn(model, tmp_path, monkeypatch)
    assert "saved with scikit-learn 1.2.2" in refusal(opened, path, TABLE, None)
    path.write_bytes(path.read_bytes().replace(b"sklearn.ensemble._forest", b"sklearn.ensemble._gone__"))
    assert "saved with scikit-learn 1.2.2" in refusal(opened, path, TABLE, None)


def test_a_model_from_before_one_of_its_settings_existed_still_runs(tmp_path):
    model = Ridge(alpha=2).fit(X, TABLE.amount)
    del model.positive
    inputs = opened(dumped(model, tmp_path), TABLE, None)
    assert inputs.model.description["parameters"] == {"alpha": "2"}
    np.testing.assert_allclose(predictions(inputs), model.predict(X))


def test_another_xgboost_is_a_finding(files, tmp_path):
    content = json.loads(next(path for path in files if path.suffix == ".json").read_text())
    (tmp_path / "old.json").write_text(json.dumps(content | {"version": [2, 1, 4]}))
    report = audit(None, TABLE, {}, model={"path": tmp_path / "old.json"})
    assert "xgboost 2.1.4" in finding(report, "library_version_differs").message


def test_a_pickled_xgboost_model_tells_its_version_at_every_load(tmp_path):
    path = dumped(xgboost.XGBRegressor(n_estimators=2, n_jobs=1).fit(X, TABLE.amount), tmp_path)
    path.write_bytes(re.sub(rb"(?s)(version\[#L\0{7}\x03)i.i.i.", b"\\1i\2i\1i\4", path.read_bytes()))
    for _ in range(2):
        report = audit(None, TABLE, {}, model={"path": path})
        assert "xgboost 2.1.4" in finding(report, "library_version_differs").message


def write_code(folder, factor):
    (folder / "pack").mkdir(parents=True)
    (folder / "rates.py").write_text(f"def scaled(column):\n    return column * {factor}\n")
    (folder / "random.py").write_text(
        "import rates\ndef predict(frame):\n    return rates.scaled(frame.age)\n"
    )
    (folder / "pack" / "__init__.py").write_text("")
    (folder / "pack" / "rates.py").write_text(f"FACTOR = {factor}\n")
    (folder / "pack" / "card.py").write_text(
        "import dataclasses\nfrom .rates import FACTOR\n"
        "@dataclasses.dataclass\nclass Card:\n    factor: 'int'\n"
        "    def predict(self, frame):\n        return frame.age * self.factor\nmodel = Card(FACTOR)\n"
    )


@pytest.mark.parametrize("text", ["random.py:predict", "pack.card:model", "pack/card.py:model.predict"])
def test_code_beside_the_config_is_read_afresh_and_leaves_nothing_behind(text, tmp_path):
    for factor in (2, 3):
        write_code(tmp_path / str(factor), factor)
        assert list(predictions(from_code(tmp_path / str(factor), text))) == list(X.age * factor)
    assert not list(tmp_path.rglob("__pycache__"))


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("def predikt(frame): ...", 'scoring.py defines no "predict". Did you mean "predikt"?'),
        ("def predict(frame:", "SyntaxError"),
        ("import sys; sys.exit(0)", "SystemExit"),
        ("import absent_library", "No module named 'absent_library'"),
        ("predict = 3", "type int"),
    ],
)
def test_code_that_does_not_load_is_one_message(code, words, tmp_path):
    (tmp_path / "scoring.py").write_text(code)
    assert words in refusal(from_code, tmp_path, "scoring.py:predict")


def test_every_model_predicts_in_a_process_that_lacks_the_users_files(files, tmp_path):
    home = tmp_path / "home"
    write_code(home, 2)
    (home / "own.pkl").write_bytes(b"cpack.card\nmodel\n.")
    inputs = [opened(path, TABLE, None, data={"features": NUMBERS}) for path in [*files, home / "own.pkl"]]
    inputs += [from_code(home, text) for text in ("random.py:predict", "pack.card:model")]
    (tmp_path / "sent").write_bytes(cloudpickle.dumps([(one.model, one.data.frame) for one in inputs]))
    home.rename(tmp_path / "gone")
    worker = (
        "import pickle, sys; pairs = pickle.load(open('sent', 'rb'));"
        "pickle.dump([model.predict(frame)[:, 0] for model, frame in pairs], sys.stdout.buffer)"
    )
    answers = subprocess.run([sys.executable, "-c", worker], cwd=tmp_path, stdout=subprocess.PIPE, check=True)
    np.testing.assert_array_equal(pickle.loads(answers.stdout), [predictions(one) for one in inputs])
