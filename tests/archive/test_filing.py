"""Kept inputs, packed runs, and the dry run of retention."""

import hashlib
import shutil
import zipfile

import pytest

from reportgen.archive import kept_inputs
from reportgen.archive.verification import verify
from reportgen.commands.replay import _has_rows
from tests.archive.nights import approve, cli, flip, snapshot, table


def kept(project):
    return {path.name for path in (project.root / "kept-inputs").iterdir()}


def hashes(project, *names):
    return {hashlib.sha256((project.folder / name).read_bytes()).hexdigest() for name in names}


def test_inputs_are_kept_once_for_each_hash_and_go_with_their_last_run(project):
    project.configure(output={"keep_inputs": True, "keep_runs": 2}, data={"reference": "data.csv"})
    project.run()
    first = hashes(project, "model.joblib", "data.csv")
    table(seed=1).to_csv(project.folder / "data.csv", index=False)
    project.run()
    second = hashes(project, "model.joblib", "data.csv")
    assert (kept(project), len(first | second)) == (first | second, 3)
    project.run()
    assert (kept(project), verify(project.root).differences) == (second, [])

    (model,) = hashes(project, "model.joblib")
    flip(project.root / "kept-inputs" / model)
    for place in (project.root, project.root / "latest"):
        (difference,) = verify(place).differences
        assert difference.endswith("model.joblib was changed")
    # The next night mends it.
    project.run()
    assert verify(project.root).differences == []


def test_rows_that_are_to_be_stored_nowhere_are_not_kept(project):
    project.configure(output={"keep_inputs": True, "include_rows": False})
    assert "keep_inputs: [model]" in cli("run", project.config).stderr
    project.run("output.keep_inputs=[model]")
    assert kept(project) == hashes(project, "model.joblib")


def test_an_input_that_changes_during_the_run_is_not_passed_off_as_its_own(project, monkeypatch):
    def overwrite(_):
        table(seed=1).to_csv(project.folder / "data.csv", index=False)

    monkeypatch.setattr("reportgen.commands.recording.PendingRun.review", overwrite)
    result = cli("run", project.config, "--set", "output.keep_inputs=true")
    assert (result.exit_code, "data.csv changed during the run" in result.stderr) == (2, True)
    assert (len(project.runs()), verify(project.root / "latest").inputs) == (1, 0)


@pytest.mark.parametrize("model", ["file", "callable"])
def test_a_packed_run_replays_when_all_else_is_gone(project, tmp_path, model):
    project.configure(output={"keep_inputs": True}, methods={"performance": {}})
    if model == "callable":
        (project.folder / "slope.txt").write_text("3")
        (project.folder / "score.py").write_text(
            "from pathlib import Path\n"
            "def predict(rows):\n    return rows.a * int(Path(__file__).with_name('slope.txt').read_text())\n"
        )
        source = {"path": None, "callable": "score.py:predict", "files": ["../project/slope.txt"]}
        project.configure(output={"keep_inputs": True}, methods={"performance": {}}, model=source)
    project.run()
    approve(project.run().folder)
    packed, bare = tmp_path / "filed" / "run.zip", tmp_path / "bare.zip"
    said = cli("pack", project.root / "latest", "--out", packed).stdout
    assert hashlib.sha256(packed.read_bytes()).hexdigest() in said
    cli("pack", project.root / "latest", "--out", bare, "--without-inputs")
    shutil.rmtree(project.folder)

    result = cli("verify", packed, "--replay")
    assert (result.exit_code, "Intact: 1 run and 1 approval." in result.stdout) == (0, True), result.output
    assert (cli("verify", bare).exit_code, cli("verify", bare, "--replay").exit_code) == (0, 1)
    shutil.unpack_archive(packed, tmp_path / "by hand")
    assert cli("verify", tmp_path / "by hand").exit_code == 0


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_any_change_to_a_packed_run_shows(project, tmp_path):
    run, packed, changed = project.run().folder, tmp_path / "run.zip", tmp_path / "changed.zip"
    approve(run)
    cli("pack", run, "--out", packed)
    with zipfile.ZipFile(packed) as archive:
        members = [(name, archive.read(name)) for name in archive.namelist()]
    assert {f"{run.name}/{name.as_posix()}" for name in snapshot(run)} < dict(members).keys()

    def status(members):
        with zipfile.ZipFile(changed, "w") as archive:
            for member in members:
                archive.writestr(*member)
        return cli("verify", changed).exit_code

    assert status(members) == 0
    for at, (name, content) in enumerate(members):
        others = members[:at] + members[at + 1 :]
        assert (status(others), status([*others, (name, content + b" ")])) == (1, 1), name
    assert [status([(name, b"x"), *members]) for name in ("more.txt", "../more.txt", members[1][0])] == [
        1,
        1,
        1,
    ]
    changed.write_bytes(packed.read_bytes()[:-200])
    assert cli("verify", changed).exit_code == 1


def test_a_damaged_run_is_not_packed_and_no_file_is_replaced(project, tmp_path):
    run = project.run().folder
    assert "exists already" in cli("pack", run, "--out", project.config).stderr
    assert "in a stored run" in cli("pack", run, "--out", run / "run.zip").stderr
    flip(run / "summary.md")
    assert "summary.md was changed" in cli("pack", run, "--out", tmp_path / "run.zip").stderr
    assert not (tmp_path / "run.zip").exists()


def test_a_stored_path_cannot_lead_out_of_the_replays_folder(tmp_path):
    (tmp_path / "kept-inputs").mkdir()
    (tmp_path / "kept-inputs" / "0").write_text("x")
    (folder := tmp_path / "a" / "b").mkdir(parents=True)
    kept_inputs.restore({"/x/../../../one": "0", "../two": "0"}, tmp_path, folder)
    assert {name.as_posix() for name in snapshot(tmp_path / "a")} == {"b/one", "b/two"}


def test_the_dry_run_names_what_the_next_run_removes(project):
    runs = [project.run().folder for _ in range(3)]
    approve(runs[0])
    files = snapshot(project.root)
    lines = cli("retention", project.config, "--set", "output.keep_runs=2").stdout.splitlines()
    assert ([line.split()[0] for line in lines[:-1]], snapshot(project.root)) == ([runs[1].name], files)
    project.run("output.keep_runs=2")
    assert [run for run in runs if not run.exists()] == [runs[1]]


@pytest.mark.parametrize(
    ("rows", "same"), [([1, 3], True), ([1 + 1e-12], True), ([3, 1], True), ([1, 4], False)]
)
def test_an_earlier_releases_table_may_have_gained_rows_and_nothing_else(rows, same):
    assert _has_rows({"n": [1, 2, 3], "new": [0, 0, 0]}, {"n": rows}) == same
