"""The cache of compiled kernels."""

import subprocess
import sys

import numpy as np
import pytest

from reportgen.engine.compiled import native

WALK = """
import sys
import numpy as np
from reportgen.engine.compiled import native

raw, picks = np.empty((1, 3, 1)), np.array([[0, 1, 2]], dtype=np.int32)
candidates = np.array([[-5.0], [1.0], [2.0]])
native.call("perceptron.rectify_and_sum", np.ones((1, 1)), candidates, picks, np.ones((1, 1)), raw)
print(raw.ravel().tolist(), "numba" in sys.modules)
"""


@pytest.fixture
def walk(monkeypatch):
    """Runs a small kernel as a new process would, and gives the number of compilations so far."""
    compiled, compile_kernel = [], native._compile
    monkeypatch.setattr(native, "_compile", lambda *all: compiled.append(1) or compile_kernel(*all))

    def run():
        monkeypatch.setattr(native, "_loaded", {})
        names = {}
        exec(WALK, names)
        assert names["raw"].ravel().tolist() == [0, 2, 3]
        return len(compiled)

    return run


def test_a_later_run_does_not_import_numba(walk, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert walk() == 1
    later = subprocess.run([sys.executable, "-c", WALK], capture_output=True, text=True, check=True)
    assert later.stdout == "[0.0, 2.0, 3.0] False\n"


def test_a_damaged_file_is_compiled_again(walk, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    walk()
    (stored,) = tmp_path.glob("reportgen/*")
    stored.write_bytes(stored.read_bytes()[:-9])
    assert [walk(), walk()] == [2, 2]


@pytest.mark.parametrize(("home", "compilations"), [("home", [1, 1]), ("blocked/home", [1, 2])])
def test_a_read_only_install(walk, tmp_path, monkeypatch, home, compilations):
    # A file where a folder should be stops even the superuser.
    (tmp_path / "blocked").touch()
    monkeypatch.setattr(native, "INSTALLED_CACHE", tmp_path / "blocked" / "__pycache__")
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / home))
    assert [walk(), walk()] == compilations


def test_an_array_with_gaps_is_refused():
    with pytest.raises(ValueError, match="C-ordered"):
        native.call("perceptron.rectify_and_sum", np.zeros(4)[::2])
