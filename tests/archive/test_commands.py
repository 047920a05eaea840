"""The commands around the record: several configs, dates, compare, history, and where they may write."""

import json
import os
import re
import shutil
import time
from datetime import date

import pandas as pd
import pytest
from pypdf import PdfReader

import reportgen
from reportgen.archive.verification import verify
from tests.archive.nights import Project, approve, cli, copy, flip, snapshot, table

TOO_FEW_ROWS = [{"id": "enough", "metric": "data.rows", "min": 500}]


@pytest.mark.parametrize(
    ("kinds", "status"),
    [
        (["fails", "passes"], 1),
        (["unusable", "fails", "passes"], 2),
        (["passes", "crashes", "unusable", "fails"], 3),
    ],
)
def test_several_configs_all_run_and_the_worst_status_counts(tmp_path, monkeypatch, kinds, status):
    monkeypatch.setattr("reportgen.methods.performance.compute.compute", lambda *_: 1 / 0)
    changes = {
        "fails": {"policy": TOO_FEW_ROWS},
        "unusable": {"titel": "x"},
        "crashes": {"methods": {"performance": {}}},
    }
    projects = [Project(tmp_path / kind) for kind in kinds]
    for kind, project in zip(kinds, projects, strict=True):
        project.configure(**changes.get(kind, {}))
    result = cli("run", *(project.config for project in projects))
    assert result.exit_code == status
    assert [len(project.runs()) for project in projects] == [int(kind != "unusable") for kind in kinds]
    assert re.findall("^== (.*)", result.stderr, re.MULTILINE) == [
        str(project.config) for project in projects
    ]


def test_a_backfill_reads_that_days_file_and_is_dated_so(project):
    project.configure(data={"path": "scored-${as_of-1d:%Y%m%d}.csv", "max_age": "26h"})
    table(rows=77).to_csv(project.folder / "scored-20240229.csv", index=False)
    assert cli("run", project.config, "--as-of", "2024-03-01").exit_code == 0
    report = reportgen.load(project.root / "latest")
    assert (report.provenance["as_of"], report.metrics["data.rows"].value) == ("2024-03-01", 77)
    # The record still says when the run was really made.
    assert date.fromisoformat(report.provenance["created"][:10]) > date(2024, 3, 1)
    absent = cli("run", project.config, "--as-of", "2024-03-02")
    assert (absent.exit_code, "scored-20240301.csv" in absent.stderr) == (2, True)
    assert cli("run", project.config, "--as-of", "2024-02-30").exit_code == 2


def test_yesterdays_file_does_not_pass_as_todays(project):
    project.configure(data={"max_age": "26h"})
    assert cli("run", project.config).exit_code == 0
    os.utime(project.folder / "data.csv", (time.time() - 27 * 3600,) * 2)
    result = cli("run", project.config)
    assert (result.exit_code, "is too old" in result.stderr, len(project.runs())) == (2, True, 1)


def test_compare_makes_a_report_of_its_own_from_stored_numbers(project, tmp_path):
    table().assign(kind=["p", "q", None] * 40).to_csv(project.folder / "data.csv", index=False)
    project.configure(model={"path": None, "callable": "score.py:predict"})
    runs = []
    for sign in (1, -1):
        (project.folder / "score.py").write_text(
            f"def predict(rows):\n    return 3 * rows.a + {sign} * (rows.b + 2 * (rows.kind == 'p'))\n"
        )
        runs.append(project.run("methods=[performance, pdp, importance]", "methods.pdp.pairs=[]").folder)
    (project.folder / "score.py").unlink()
    files = snapshot(project.root)
    result = cli("compare", *runs, "--out", tmp_path / "out")
    assert result.exit_code == 0, result.output
    title = "The effects of 2 features have reversed"
    assert re.match(f"{title}. .* the effects of (b and kind|kind and b) have", result.stdout)
    assert snapshot(project.root) == files

    stored = json.loads((tmp_path / "out" / "comparison.json").read_text(encoding="utf-8"))
    assert stored["changes"]["metrics"]["other.reversed_effects"]["value"] == 2
    html = (tmp_path / "out" / "comparison.html").read_text(encoding="utf-8")
    assert html.count("<img ") == 2
    assert re.findall(r"<b>Table (\d)", html) == ["1", "2", "3"]
    first_page = PdfReader(tmp_path / "out" / "comparison.pdf").pages[0].extract_text()
    assert all(text in first_page for text in (title, runs[0].name, runs[1].name))


def test_compare_says_when_nothing_differs_and_when_a_run_is_not_intact(project, tmp_path):
    first, second = project.run().folder, project.run().folder
    flip(first / "summary.md")
    result = cli("compare", first, second, "--out", tmp_path / "out")
    assert result.exit_code == 0
    assert result.stdout.startswith("Nothing that could be compared differs")
    assert "does not verify: 'summary.md was changed'" in result.stderr


@pytest.mark.parametrize("command", ["render", "compare", "run"])
def test_nothing_is_written_into_a_stored_run(project, tmp_path, command):
    damaged, run = project.run().folder, project.run().folder
    approve(run)
    (damaged / "manifest.json").unlink()
    (tmp_path / "link").symlink_to(run / "tables")
    renamed = copy(run, tmp_path / "sent to the auditor")
    (approval,) = (project.root / "approvals").iterdir()
    arguments = {"render": [run], "compare": [run, run], "run": [project.config]}[command]
    before = sorted(tmp_path.rglob("*"))
    within = [run, run / "tables", run / "new" / "deeper", project.root / "latest" / "new", tmp_path / "link"]
    for out in (*within, renamed / "new", damaged, approval):
        result = cli(command, *arguments, "--out", out)
        assert (result.exit_code, "is in a stored run, which must not change" in result.stderr) == (2, True)
    assert sorted(tmp_path.rglob("*")) == before


def test_a_manifest_of_the_users_own_does_not_make_a_stored_run(project):
    (project.folder / "manifest.json").write_text('{"name": "web app"}')
    (project.folder / "results.json").write_text("{}")
    assert verify(project.run().folder).differences == []


def test_the_history_prints_what_the_page_shows(project):
    project.configure(
        data={"reference": "data.csv", "labels": {"a": "Age <years>"}},
        methods={"performance": {}, "importance": {"repeats": 2}, "drift": {}},
        policy=[{"id": "accurate", "metric": "performance.r2", "min": 0.5}],
    )
    project.run(day=1)
    project.train(-3, 1)
    project.run(day=2)
    rows = pd.read_csv(project.folder / "data.csv")
    errors = [f"{((rows.y - slope * rows.a - rows.b) ** 2).mean() ** 0.5:.2f}" for slope in (3, -3)]
    lines = cli("history", project.root).stdout.splitlines()[2:4]
    page = (project.root / "index.html").read_text(encoding="utf-8")
    listed = reversed(
        re.findall('<tr><td class="l whole">2024[^<]*</td><td class="l">.*?</tr>', page, re.DOTALL)
    )
    for line, row, verdict, error in zip(lines, listed, ("pass", "fail"), errors, strict=True):
        assert (line.split()[2], f"{float(line.split()[4]):.2f}") == (verdict, error)
        assert f'badge {verdict}"' in row
        assert f">{line.split()[4]}<" in row
    assert re.findall("<h3>(.*?)</h3>", page)[:3] == [
        "Performance",
        "Drift from the reference data (PSI)",
        "Share of importance",
    ]
    assert "Figure 2, Age &lt;years&gt;" in page


def test_the_history_lists_every_kind_of_wreck(project):
    emptied, replaced, cut, sound = (project.run().folder for _ in range(4))
    shutil.rmtree(emptied)
    emptied.mkdir()
    shutil.rmtree(replaced)
    replaced.write_text("a file")
    (cut / "results.json").write_text("{")
    stranger = copy(sound, project.root / "20200101T000000Z-0005")
    newest = project.run().folder
    output = cli("history", project.root).stdout
    damaged = {line.split()[0] for line in output.splitlines() if "  damaged" in line}
    assert damaged == {run.name for run in (emptied, replaced, cut, stranger)}
    assert sound.name in output
    assert newest.name in output
    assert "6 stored runs, of which 4 damaged" in (project.root / "index.html").read_text(encoding="utf-8")


def test_the_history_of_a_folder_without_runs_is_refused(tmp_path):
    result = cli("history", tmp_path)
    assert (result.exit_code, "holds no runs" in result.stderr) == (2, True)
