"""`reportgen verify`, and the approvals that it checks."""

import hashlib
import json
import os
import shutil
from datetime import UTC, datetime

import numpy as np
import pytest

from reportgen.archive.seals import BLANK, is_sealed, seal
from reportgen.archive.verification import verify
from reportgen.results import SCHEMA_VERSION
from tests.archive.nights import approve, cli, flip, reseal, snapshot, table


def test_a_seal_covers_every_byte_and_itself():
    content = seal(f'{{"name": "âge", "seal": "{BLANK}"\n}}\n')
    assert is_sealed(content)
    for position in range(len(content)):
        for bit in range(8):
            changed = bytearray(content)
            changed[position] ^= 1 << bit
            assert not is_sealed(bytes(changed))
    assert not any(is_sealed(content[:length]) for length in range(len(content)))


def test_one_changed_byte_in_any_stored_file_fails(project):
    project.configure(output={"keep_runs": 1})
    project.run()
    approve(project.run().folder)
    approve(project.run("output.formats=[html]").folder)
    files = [project.root / name for name, content in snapshot(project.root).items() if content]
    names = {path.name for path in files}
    assert {"index.html", "approval.json", "manifest.json", "report.html"} <= names
    assert any(path.parent.name == "removed" for path in files)
    rng = np.random.default_rng(0)
    for path in files:
        size = path.stat().st_size
        for position in (0, size - 1, max(size - 10, 0), rng.integers(size)):
            flip(path, position)
            assert verify(project.root).differences, (path, position)
            flip(path, position)
    assert verify(project.root).differences == []


def test_files_changed_missing_and_added_are_named(project):
    run = project.run().folder
    assert cli("verify", run).output == "Intact: 1 run and 0 approvals.\n"
    flip(run / "config.yaml")
    (run / "junit.xml").unlink()
    (run / "tables" / "x\x1b[2J.csv").write_text("mine")
    result = cli("verify", project.root / "latest")
    assert result.exit_code == 1
    assert result.output.splitlines() == [
        f"{run.name}: config.yaml was changed",
        f"{run.name}: junit.xml is missing",
        f"{run.name}: tables/x [2J.csv was added",
        "FAILED: 3 differences.",
    ]


def test_a_run_copied_alone_under_another_name_verifies(project, tmp_path):
    project.run()
    assert verify(shutil.copytree(project.run().folder, tmp_path / "for the auditor")).differences == []


@pytest.mark.parametrize("position", [0, 1, 2])
def test_a_deleted_run_breaks_the_chain(project, position):
    runs = [project.run().folder for _ in range(3)]
    shutil.rmtree(runs[position])
    (difference,) = verify(project.root).differences
    assert difference.endswith(f"{runs[position].name}, is missing")


def test_a_careful_edit_shows_in_the_next_link_and_in_the_approval(project):
    first, second = project.run().folder, project.run().folder
    approve(first)
    (first / "summary.md").write_text("All was well.")
    files = json.loads((first / "manifest.json").read_bytes())["files"]
    reseal(
        first / "manifest.json", files=files | {"summary.md": hashlib.sha256(b"All was well.").hexdigest()}
    )
    assert verify(project.root).differences == [
        f"{second.name}: the run before it, {first.name}, was changed",
        f"approvals/0001-{first.name}: the run that was approved is missing or was changed",
    ]


def test_a_run_put_into_the_chain_is_named(project):
    first, second = project.run().folder, project.run().folder
    planted = shutil.copytree(second, project.root / "20000101T000000Z-0000")
    reseal(planted / "manifest.json", run_id=planted.name, previous=None)
    assert verify(project.root).differences == [
        f"{first.name}: {planted.name} was put into the chain before it"
    ]


def test_restoring_a_damaged_manifest_mends_the_chain(project):
    manifest = project.run().folder / "manifest.json"
    flip(manifest)
    project.run()
    assert verify(project.root).differences
    flip(manifest)
    assert verify(project.root).differences == []


def test_stored_names_are_never_opened_and_links_never_followed(project, tmp_path):
    run = project.run().folder
    outside = shutil.move(run / "summary.md", tmp_path / "outside")
    (run / "summary.md").symlink_to(outside)
    (run / "junit.xml").unlink()
    os.mkfifo(run / "junit.xml")
    files = json.loads((run / "manifest.json").read_bytes())["files"]
    reseal(run / "manifest.json", files=files | {"../../../outside": files["summary.md"]})
    assert [difference.partition(": ")[2] for difference in verify(run).differences] == [
        "../../../outside is missing",
        "junit.xml was changed",
        "summary.md was changed",
    ]
    reseal(run / "manifest.json", run_id="../../elsewhere")
    assert approve(run).exit_code == 2


@pytest.mark.parametrize("command", ["verify", "approve", "compare"])
def test_a_newer_schema_version_is_refused_by_name(project, tmp_path, command):
    run = project.run().folder
    reseal(run / "manifest.json", schema_version=SCHEMA_VERSION + 1, summary="in some new form")
    more = {
        "verify": [],
        "approve": ["--name", "A", "--role", "B"],
        "compare": [run, "--out", tmp_path / "c"],
    }
    result = cli(command, run, *more[command])
    assert result.exit_code == 2
    assert (
        f"{SCHEMA_VERSION + 1}, and this reportgen reads up to schema_version {SCHEMA_VERSION}"
        in result.output
    )
    assert project.run().exit_status == 0


def test_what_is_no_run_is_refused(tmp_path):
    for command in ("verify", "history"):
        for path in (tmp_path, tmp_path / "absent"):
            assert cli(command, path).exit_code == 2


def test_an_approval_is_bound_to_the_manifest_and_leaves_the_run_alone(project):
    run = project.run().folder
    files, start = snapshot(run), datetime.now(UTC).replace(microsecond=0)
    assert approve(project.root / "latest", "--comment", "Until <June>").exit_code == 0
    assert snapshot(run) == files
    stored = json.loads((project.root / "approvals" / f"0001-{run.name}" / "approval.json").read_bytes())
    assert stored["manifest_sha256"] == hashlib.sha256((run / "manifest.json").read_bytes()).hexdigest()
    assert (stored["name"], stored["role"], stored["comment"]) == ("A. Reviewer", "Validator", "Until <June>")
    assert start <= datetime.fromisoformat(stored["created"]) <= datetime.now(UTC)
    assert "was approved by A. Reviewer (Validator)" in cli("verify", run).output
    assert "Approved by A. Reviewer" in (project.root / "index.html").read_text(encoding="utf-8")


def test_a_damaged_run_and_a_blank_name_are_not_approved(project):
    run = project.run().folder
    assert cli("approve", run, "--name", " ", "--role", "B").exit_code == 2
    flip(run / "summary.md")
    assert "cannot be approved, because summary.md was changed" in approve(run).output
    assert not (project.root / "approvals").exists()


@pytest.mark.parametrize("followed_by", ["run", "approval"])
def test_a_deleted_approval_is_missed(project, followed_by):
    run = project.run().folder
    approve(run)
    project.run() if followed_by == "run" else approve(run)
    shutil.rmtree(project.root / "approvals" / f"0001-{run.name}")
    (difference,) = verify(project.root).differences
    assert difference.endswith(f"the approval before it, 0001-{run.name}, is missing")


SCORING = """
import os
from pathlib import Path

Path(__file__).with_name("loaded").touch()

def predict(rows):
    return float(os.environ.get("SLOPE", 3)) * rows["a"] + rows["b"]
"""


@pytest.fixture
def scored(project):
    (project.folder / "scoring.py").write_text(SCORING)
    model = {"path": None, "callable": "scoring.py:predict"}
    project.configure(model=model, methods={"performance": {}}, data={"max_age": "1h"})
    run = project.run().folder
    (project.folder / "loaded").unlink()
    return run


def test_only_a_replay_loads_what_the_config_names(project, scored, tmp_path, monkeypatch):
    monkeypatch.setattr("reportgen.render.documents.pdf_bytes", lambda *_: None)
    for arguments in (
        ["verify", scored],
        ["history", project.root],
        ["compare", scored, scored, "--out", tmp_path / "compared"],
        ["render", scored, "--out", tmp_path / "rendered"],
        ["approve", scored, "--name", "A", "--role", "B"],
    ):
        assert cli(*arguments).exit_code == 0, arguments
    assert not (project.folder / "loaded").exists()
    os.utime(project.folder / "data.csv", (0, 0))
    files = snapshot(project.root)
    result = cli("verify", scored, "--replay")
    assert (result.exit_code, "give the stored numbers" in result.output) == (0, True)
    assert (project.folder / "loaded").exists()
    assert snapshot(project.root) == files


def test_a_replay_names_the_numbers_that_differ(scored, monkeypatch):
    monkeypatch.setenv("SLOPE", "3.00001")
    result = cli("verify", scored, "--replay")
    assert result.exit_code == 1
    assert "the value of performance.rmse was" in result.output
    assert "the table performance." in result.output


def test_a_replay_says_so_where_another_release_made_the_run(scored, monkeypatch):
    monkeypatch.setenv("SLOPE", "3.00001")
    assert "another release" not in cli("verify", scored, "--replay").output
    reseal(scored / "manifest.json", schema_version=1)
    assert "another release of reportgen made this run" in cli("verify", scored, "--replay").output


def test_a_replay_loads_neither_a_changed_model_nor_a_changed_run(project, scored):
    flip(scored / "summary.md")
    assert cli("verify", scored, "--replay").exit_code == 1
    flip(scored / "summary.md")
    (project.folder / "scoring.py").write_text(SCORING + "\n")
    result = cli("verify", scored, "--replay")
    assert (result.exit_code, "the model's file has changed since" in result.output) == (1, True)
    assert "stored files are intact" in result.output and "--set model.callable=" in result.output
    assert not (project.folder / "loaded").exists()


def test_a_replay_names_changed_data_and_can_be_told_where_the_old_lies(project, scored):
    moved = (project.folder / "data.csv").rename(project.folder / "old.csv")
    table(seed=1).to_csv(project.folder / "data.csv", index=False)
    result = cli("verify", scored, "--replay")
    assert (result.exit_code, "the data was changed" in result.output) == (1, True)
    assert cli("verify", scored, "--replay", "--set", f"data.path={moved}").exit_code == 0
