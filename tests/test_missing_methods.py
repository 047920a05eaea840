"""With any one method's folder deleted, a default run succeeds and says what it did not measure."""

import html
import json
import os
import re
import shutil
import subprocess
import sys

import pytest

import reportgen
from reportgen.contract.declaration import Method
from reportgen.contract.registry import Registry, built_in
from reportgen.methods import STANDARD
from tests.review.test_every_check import sound_rows
from tests.support import ROOT

# For each folder, the titles of its methods.
FOLDERS = {
    source.__name__.rpartition(".")[2]: [method.title for method in Registry((source,)).declared(Method)]
    for source in built_in().sources
    if hasattr(source, "__path__")
}
CONFIG = """
model: {callable: 'model.py:predict'}
data: {path: rows.csv, target: y, reference: reference.csv}
policy:
  - {id: sound, no_finding: serious}
  - {id: rises, monotonic: a, direction: increasing, warning_only: true}
  - {id: spread, max_importance_share: 0.99, warning_only: true}
report: {frameworks: [eu_ai_act, nist_ai_rmf], panels: 1}
output: {formats: [html]}
compute: {jobs: 1}
"""
# Each case is a fork of one process that has imported the libraries, but not reportgen.
# The second night is compared with the first, and draws the history's charts.
TWO_NIGHTS_EACH = """
import gc, multiprocessing, os, pathlib, sys
gc.disable()
import jinja2, matplotlib.backends.backend_agg, matplotlib.figure, pandas, pydantic, scipy.stats, typer
import sklearn.ensemble, sklearn.linear_model

def two_nights(project):
    os.chdir(project)
    for stream, name in ((1, "stdout"), (2, "stderr")):
        os.dup2(os.open(name, os.O_WRONLY | os.O_CREAT), stream)
    import reportgen, reportgen.cli
    assert not reportgen.run("audit.yaml", overrides=["output.formats=[]"]).crashed
    sys.argv = ["reportgen", "run", "audit.yaml"]
    reportgen.cli.main()

for project in map(pathlib.Path, sys.argv[1:]):
    present = pathlib.Path("reportgen", "methods", project.name)
    removed = present.rename("removed")
    child = multiprocessing.get_context("fork").Process(target=two_nights, args=[project])
    child.start()
    child.join()
    (project / "status").write_text(str(child.exitcode))
    removed.rename(present)
"""


def test_the_standard_methods_are_the_built_in_ones():
    assert {name: method.title for name, method in built_in().evidence.items()} == STANDARD
    assert not built_in().not_installed


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    """For each folder, a project that was run without it. One copy of the source serves them all."""
    source, root = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("projects")
    for part in ("reportgen", "templates"):
        shutil.copytree(ROOT / part, source / part)
    for project in (root / folder for folder in FOLDERS):
        project.mkdir()
        for seed, name in enumerate(("rows.csv", "reference.csv")):
            sound_rows("regression", seed, 150)[["a", "b", "y"]].to_csv(project / name, index=False)
        (project / "model.py").write_text("def predict(rows):\n    return 10 + rows.a - rows.b / 2\n")
        (project / "audit.yaml").write_text(CONFIG)
    command = [sys.executable, "-c", TWO_NIGHTS_EACH, *root.iterdir()]
    subprocess.run(command, cwd=source, env=os.environ | {"PYTHONPATH": str(source)}, check=True)
    return root


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_run_says_what_a_missing_folder_would_have_measured(folder, projects):
    project = projects / folder
    status, printed, errors = ((project / name).read_text("utf-8") for name in ("status", "stdout", "stderr"))
    assert status == "0", errors
    names = [name for name, title in STANDARD.items() if title in FOLDERS[folder]]
    assert f"Not installed: {', '.join(names)}." in printed
    assert not re.search(rf"Did not apply:.*\b{names[0]}\b", printed)
    history = (project / "reports" / "index.html").read_text(encoding="utf-8")
    assert "2 stored runs" in history and "<img" in history

    report = reportgen.load(project / "reports" / "latest")
    page = html.unescape(report.html_path.read_text(encoding="utf-8"))
    unmeasured = re.search(r'<section[^>]* id="limits".*?</section>', page, re.DOTALL)[0]
    assert "not installed" in unmeasured
    assert [title for title in FOLDERS[folder] if title not in unmeasured] == []
    assert {verdict.id: verdict.outcome for verdict in report.verdicts} == {
        "sound": "inconclusive",
        "rises": "not_run" if folder == "effects" else "pass",
        "spread": "not_run" if folder == "importance" else "pass",
    }


def test_a_rule_that_could_name_a_metric_of_a_missing_folder_is_refused(tmp_path):
    shutil.copytree(ROOT / "reportgen", tmp_path / "reportgen")
    shutil.rmtree(tmp_path / "reportgen" / "methods" / "shapley")
    # Importance has shares too, on which alone the rules with a wildcard could pass.
    refused = ["shapley.share.a", "*.share.*", "s*", "changes.previous.difference.*"]
    patterns = [*refused, "importance.share.*", "changes.previous.difference.performance.*"]
    rules = [{"id": pattern, "metric": pattern, "max": 1} for pattern in patterns]
    (tmp_path / "audit.yaml").write_text(json.dumps({"policy": rules}))
    command = [sys.executable, "-m", "reportgen", "run", "audit.yaml"]
    environment = os.environ | {"PYTHONPATH": ""}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 2
    assert re.findall(r'"(.*)" could name a metric of the method shapley', done.stderr) == refused
