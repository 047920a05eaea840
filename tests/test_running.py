"""The run itself: the command line, its exit statuses, the Python API, and what happens when a part fails."""

import json
import os
import pty
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import reportgen
from reportgen.cli import app
from reportgen.render import pdf
from tests.render.inspection import pdf_pages

CONFIG = """
model: {callable: "scoring.py:predict"}
data: {path: rows.csv, target: y}
methods: {performance: {}, importance: {repeats: 2}}
output: {formats: []}
"""


@pytest.fixture
def config(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=["a", "b", "noise"])
    frame.assign(y=2 * frame["a"] + frame.pop("noise")).drop(columns="noise", errors="ignore").to_csv(
        tmp_path / "rows.csv", index=False
    )
    (tmp_path / "scoring.py").write_text(
        "def predict(rows):\n    return 2 * rows['a'] + rows['b'] ** 2 / 10\n"
    )
    (tmp_path / "audit.yaml").write_text(CONFIG)
    return tmp_path / "audit.yaml"


def run(config, *settings):
    return CliRunner().invoke(app, ["run", str(config), *(f"--set={setting}" for setting in settings)])


def latest(config):
    return reportgen.load(config.parent / "reports" / "latest")


def rule(minimum):
    return f"policy=[{{id: fits, metric: performance.r2, min: {minimum}}}]"


def crash(*arguments):
    raise ZeroDivisionError("planted")


def test_a_run_s_folder_holds_strict_json_and_a_csv_for_each_table(config):
    assert run(config).exit_code == 0
    report = latest(config)
    stored = json.loads((report.folder / "results.json").read_text(), parse_constant=pytest.fail)
    assert stored["schema_version"] == 8
    assert {
        "run_id",
        "created",
        "model_sha256",
        "data_sha256",
        "config_sha256",
        "seed",
        "versions",
        "seconds",
    } <= set(stored["provenance"])
    keys = {"status", "options", "metrics", "tables", "notes", "assumed", "omissions"}
    assert set(stored["results"]["importance"]) == keys
    assert {path.stem for path in (report.folder / "tables").iterdir()} == set(report.tables)


@pytest.mark.parametrize(("minimum", "status"), [(0.5, 0), (0.99, 1)])
def test_the_policy_decides_the_exit_status(config, minimum, status):
    assert run(config, rule(minimum)).exit_code == status
    assert latest(config).verdicts[0].outcome == ("fail" if status else "pass")


def test_a_limit_written_as_a_percentage_fails_with_a_hint(config):
    result = run(config, rule(85))
    assert result.exit_code == 1
    assert "For 85%, write 0.85." in result.stderr
    assert latest(config).verdicts[0].message.endswith("For 85%, write 0.85.")


def test_unusable_input_is_one_message_and_stores_no_run(config):
    result = run(config, "data.target=why")
    assert result.exit_code == 2
    assert "why" in result.stderr
    assert "Traceback" not in result.stderr
    assert not (config.parent / "reports" / "latest" / "results.json").exists()


def test_a_crashed_method_outranks_a_failed_rule_and_is_on_page_one(config, monkeypatch):
    monkeypatch.setattr("reportgen.methods.importance.compute.compute", crash)
    assert run(config, rule(0.99), "output.formats=[pdf]").exit_code == 3
    report = latest(config)
    assert (report.results["performance"].status, report.results["importance"].status) == ("ok", "error")
    pages = pdf_pages(report.pdf_path)
    assert all(words in pages[0] for words in ("Incomplete", "Fail", "Permutation importance stopped"))
    assert "ZeroDivisionError: planted" in " ".join(pages)


def test_a_section_that_crashes_is_owned_up_to(config, monkeypatch):
    monkeypatch.setattr("reportgen.methods.importance.view.build", crash)
    assert run(config, "output.formats=[html]").exit_code == 3
    assert "A section is missing" in latest(config).html_path.read_text(encoding="utf-8")


def test_without_a_target_the_report_says_what_was_not_measured(config):
    config.write_text(CONFIG.replace("target: y", "features: [a, b]"))
    assert run(config, "output.formats=[html]").exit_code == 0
    report = latest(config)
    assert report.results["performance"].status == "not_applicable"
    assert "Not measured: Performance." in report.html_path.read_text(encoding="utf-8")


def test_without_pango_the_html_is_written_and_the_message_says_what_to_install(
    config, tmp_path, monkeypatch
):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "weasyprint.py").write_text("raise OSError('cannot load library libpango-1.0-0')")
    monkeypatch.syspath_prepend(tmp_path / "broken")
    monkeypatch.delitem(sys.modules, "weasyprint", raising=False)
    result = run(config, "output.formats=[pdf]", "compute.jobs=1")
    assert result.exit_code == 0
    assert "apt install libpango" in result.stderr
    assert latest(config).html_path is not None
    assert latest(config).pdf_path is None


def test_a_page_cannot_pull_a_file_into_the_pdf(tmp_path):
    (tmp_path / "secret.css").write_text("body::after { content: 'secret' }")
    page = f'<link rel="stylesheet" href="{(tmp_path / "secret.css").as_uri()}"><p>Text</p>'
    with pytest.raises(RuntimeError, match="may not fetch"):
        pdf.pdf_bytes(page, pd.Timestamp("2026-01-01").to_pydatetime(), {})


def test_the_same_seed_gives_the_same_numbers_whatever_else_runs(config):
    def numbers(*settings):
        results = reportgen.run(config, overrides=settings).results
        return {name: result.to_dict() for name, result in results.items()}

    everything = numbers("methods=null", "compute.jobs=2")
    assert numbers("methods=null", "compute.jobs=1") == everything
    assert numbers("methods={importance: {}}")["importance"] == everything["importance"]
    assert numbers("methods={importance: {}}", "seed=1")["importance"] != everything["importance"]


def test_the_api_takes_objects_and_raises_rather_than_exits(config, tmp_path):
    frame = pd.read_csv(config.parent / "rows.csv")
    settings = {"data": {"target": "y"}, "methods": {"performance": {}}, "output": {"formats": ["html"]}}
    report = reportgen.run(settings, out=tmp_path / "api", model=lambda rows: 2 * rows["a"], data=frame)
    assert report.metrics["performance.mae"].value == pytest.approx(
        (frame["y"] - 2 * frame["a"]).abs().mean()
    )
    assert reportgen.load(report.folder).to_json() == report.to_json()
    assert report._repr_html_().startswith("<iframe")
    with pytest.raises(reportgen.ConfigError, match="titel"):
        reportgen.run(settings | {"titel": "x"}, out=tmp_path / "api", model=len, data=frame)


def test_a_terminal_gets_bars(config):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "reportgen", "run", config]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(theirs)
        shown = b""
        # Linux ends a terminal's output with an error, and not with an empty read.
        with pytest.raises((OSError, EOFError)):
            while chunk := os.read(ours, 65536):
                shown += chunk
            raise EOFError
    os.close(ours)
    assert "━" in shown.decode()
    assert b"done in" not in shown


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "reportgen", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {
        "numpy",
        "pandas",
        "scipy",
        "sklearn",
        "matplotlib",
        "numba",
        "weasyprint",
        "jinja2",
        "pydantic",
    }


def test_a_run_prints_what_did_not_apply_and_its_cautions_before_the_paths(config):
    run(config)
    lines = run(config, rule(0.1), "methods.drift={}", "methods.fairness={}").stdout.splitlines()
    raised = [found for found in latest(config).findings if found.severity != "note"]
    assert lines[1] == "Did not apply: fairness, drift."
    assert len(lines) == len(raised) + sum(bool(found.advice) for found in raised) + 3
    assert any(line.startswith("Caution: The audit's settings have changed.") for line in lines)
    assert lines[-1].startswith("Run:")
