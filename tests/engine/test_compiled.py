"""Where the compiled kernels are cached."""

import runpy

import numba
import pytest

SOURCE = """
from reportgen.engine.compiled.walks import kernel

@kernel
def double(number):
    return 2 * number
"""


@pytest.mark.parametrize(("home", "is_cached"), [("home", True), ("__pycache__/home", False)])
def test_a_read_only_install_caches_in_the_home_folder_or_not_at_all(tmp_path, monkeypatch, home, is_cached):
    (tmp_path / "kernels.py").write_text(SOURCE)
    # A file where a folder should be stops even the superuser.
    (tmp_path / "__pycache__").touch()
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("HOME", str(tmp_path / home))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    assert runpy.run_path(tmp_path / "kernels.py")["double"](21) == 42
    assert any(tmp_path.rglob("*.nbi")) == is_cached
