"""The tutorial, followed step by step in an empty folder."""

import re
import runpy
import shlex
from pathlib import Path

from typer.testing import CliRunner

import reportgen
from reportgen.cli import app
from tests.support import ROOT, finding


def test_the_tutorial_does_what_it_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, runs = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8"), []
    for name, block in re.findall(r"(?:`([\w.]+)`:\n\n)?```\w+\n(.*?)```", text, re.DOTALL):
        if name:
            Path(name).write_text(block)
            continue
        for program, *arguments in map(shlex.split, block.splitlines()):
            if program == "python":
                runpy.run_path(arguments[0])
                continue
            # The examples' tests set PDFs, which take most of a run's time.
            quicker = ["--set", "output.formats=[html]", "--set", "compute.jobs=1"] * (arguments[0] == "run")
            result = CliRunner().invoke(app, arguments + quicker)
            assert result.exit_code in ((0, 1) if quicker and not runs else (0,)), (arguments, result.output)
            runs += [reportgen.load("reports/latest")] if quicker else []
    forest, ridge = runs
    assert finding(forest, "overfit").severity != "note"
    assert (finding(ridge, "overfit"), ridge.verdict) == (None, "pass")
    (reviewed,) = Path("reports/approvals").glob("*/report-reviewed.html")
    assert "Fit for planning" in reviewed.read_text(encoding="utf-8")
