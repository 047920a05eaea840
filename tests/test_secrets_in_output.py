"""The command prints no secret of its config, whoever quotes it."""

import subprocess
import sys

import pytest

from tests.archive.nights import Project

LOUD = """\
import logging, os, sys
def predict(rows):
    words = f"said {os.environ['API_TOKEN']} {os.environ['HOOK']}"
    print(words)
    print(words, file=sys.stderr)
    logging.getLogger("theirs").error(words)
    raise RuntimeError(words)
"""


@pytest.mark.parametrize("is_plugin", [False, True])
def test_a_model_or_a_plug_in_that_quotes_secrets(tmp_path, monkeypatch, is_plugin):
    monkeypatch.setenv("API_TOKEN", "s3cr3t-token")
    monkeypatch.setenv("HOOK", "http://127.0.0.1/s3cr3t-hook")
    project = Project(tmp_path)
    (tmp_path / "loud.py").write_text(LOUD + "predict(None)" * is_plugin)
    project.configure(
        model={"path": None, "callable": "loud:predict", "task": "regression", "purpose": "${API_TOKEN}"},
        notify={"webhook": "${HOOK}", "when": []},
        plugins=["loud.py"] * is_plugin,
    )
    command = [sys.executable, "-m", "reportgen", "run", project.config]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "said *** ***" in done.stdout
    assert "RuntimeError: said *** ***" in done.stderr
    assert "s3cr3t" not in done.stdout + done.stderr
