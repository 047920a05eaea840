"""Every attempt is recorded, and no earlier night's result is taken for tonight's."""

import shutil
import signal
from datetime import date
from pathlib import Path
from unittest.mock import Mock
from xml.etree import ElementTree

import pytest

import reportgen
from reportgen.archive import runs, writing
from reportgen.archive.attempts import outage, read_attempts
from reportgen.archive.verification import verify
from reportgen.errors import ArchiveError, ConfigError, DataError, Interrupted, TimedOut
from reportgen.progress import Progress
from tests.archive import faults
from tests.archive.nights import Project, approve, cli, flip, snapshot, table


def fail(project, day=None):
    with pytest.raises(DataError):
        project.run("data.path=gone.csv", day=day)


def junit_errors(root):
    return [error.get("message") for error in ElementTree.parse(root / "latest/junit.xml").iter("error")]


def standing(project):
    stored = [
        (date.fromisoformat(reportgen.load(run).provenance["as_of"]), run.name) for run in project.runs()
    ]
    return outage(read_attempts(project.root), stored, date.today())


class During(Progress):
    def __init__(self, action):
        super().__init__()
        self.action = action

    def started(self, name):
        self.action()


def test_a_failed_night_is_in_the_record_and_the_last_run_still_opens(project, tmp_path, undrawn):
    last = project.run(day=1).folder
    assert not (project.root / "attempts").exists()
    files, latest = snapshot(last), project.root / "latest"
    fail(project, 2)

    (attempt,) = read_attempts(project.root)
    assert (attempt.series, attempt.as_of, attempt.after_run) == ("Nightly", date(2024, 1, 2), 1)
    assert (attempt.state, attempt.exit_status) == ("bad_input", 2)
    (error,) = junit_errors(project.root)
    page = (project.root / "index.html").read_text(encoding="utf-8")
    for text in (error, (latest / "summary.md").read_text(), page, cli("history", project.root).output):
        assert "gone.csv" in text
    assert page.index("Did not run") < page.index("Not judged")

    assert (latest / "results.json").read_bytes() == files[Path("results.json")]
    assert reportgen.load(latest).folder == reportgen.load(latest / "results.json").folder == last
    assert approve(latest).exit_code == cli("verify", latest).exit_code == 0
    assert cli("render", latest, "--out", latest, "--format", "html").exit_code == 2
    assert verify(project.root).differences == []
    assert snapshot(last) == files

    assert project.run(day=2).folder == latest.resolve()
    assert [path.name for path in (project.root / "attempts").iterdir()] == [f"{attempt.id}.json"]
    assert standing(project) is None
    flip(project.root / "attempts" / f"{attempt.id}.json")
    assert verify(project.root).differences == [f"attempts/{attempt.id}.json was changed, or cannot be read"]
    assert read_attempts(project.root) == []


def test_a_run_in_progress_is_not_a_failure_and_has_no_result(project):
    project.run()
    seen = []

    def look():
        seen.append(([one.state for one in read_attempts(project.root)], len(junit_errors(project.root))))

    reportgen.run(project.config, progress=During(look))
    assert seen[0] == (["running"], 1)
    assert junit_errors(project.root) == []


@pytest.mark.parametrize(
    ("error", "state", "status", "words"),
    [
        (KeyError("Ms Private"), "crashed", 3, "KeyError"),
        (TimedOut("The run reached compute.timeout."), "timed_out", 3, "compute.timeout"),
        (Interrupted(signal.SIGTERM), "stopped", 143, "SIGTERM"),
    ],
)
def test_each_ending_has_its_state(project, monkeypatch, error, state, status, words):
    def stop(*_, **__):
        raise error

    monkeypatch.setattr("reportgen.audit.evaluation.evaluate", stop)
    assert cli("run", project.config).exit_code == status
    (attempt,) = read_attempts(project.root)
    assert (attempt.state, attempt.exit_status) == (state, status)
    assert words in attempt.cause
    assert not any(b"Ms Private" in content for content in snapshot(project.root).values())
    # There are only attempts.
    assert words in cli("history", project.root).output
    assert words in (project.root / "index.html").read_text(encoding="utf-8")
    assert verify(project.root).differences == []


def test_the_parent_records_the_death_of_its_child(project):
    faults.status_of(faults.start(faults.run_until_stage, project.config, "inputs", signal.SIGKILL))
    (attempt,) = read_attempts(project.root)
    assert (attempt.state, attempt.exit_status) == ("died", 3)
    assert "out of memory" in junit_errors(project.root)[0]


def test_the_cause_names_the_column_or_key_and_no_cell_or_secret(project, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "hunter2")
    table().drop(columns="b").to_csv(project.folder / "narrow.csv", index=False)
    table().astype(str).assign(a=["Ms Private", *table().a[1:]]).to_csv(
        project.folder / "bad.csv", index=False
    )
    expected = {
        "data.path=narrow.csv": "“b”",
        "data.target=why": '"why" is not a column',
        "data.path=bad.csv": 'column "a"',
        "sed=1": "sed",
        "data.path=${API_TOKEN}.csv": "***.csv",
        "seed=${API_TOKEN}": "seed",
    }
    for override, words in expected.items():
        assert cli("run", project.config, "--set", override).exit_code == 2
        assert words in read_attempts(project.root)[-1].cause
    stored = b"".join(snapshot(project.root).values())
    assert b"hunter2" not in stored
    assert b"Ms Private" not in stored


def test_a_config_that_is_no_longer_yaml_is_a_failed_night_of_its_series(project):
    project.configure(output={"dir": "elsewhere", "series": "credit"})
    project.run(day=1)
    project.config.write_text("seed: [\n" + project.config.read_text())
    assert cli("run", project.config).exit_code == 2
    assert [one.series for one in read_attempts(project.folder / "elsewhere")] == ["credit"]
    assert junit_errors(project.folder / "elsewhere")


def test_what_is_no_config_creates_nothing(project):
    for name in ("absent.yaml", "data.csv", "model.joblib"):
        assert cli("run", project.folder / name).exit_code == 2
    assert not project.root.exists()


def test_a_dict_is_recorded_too(tmp_path):
    with pytest.raises(ConfigError):
        reportgen.run({"title": "Mine", "modle": {}}, out=tmp_path)
    assert [(one.series, one.state) for one in read_attempts(tmp_path)] == [("Mine", "bad_input")]


@pytest.mark.parametrize("mine", ["attempts", "attempts/notes.json", "latest/junit.xml"])
def test_the_users_own_files_are_left_alone(project, mine):
    (project.root / mine).parent.mkdir(parents=True)
    (project.root / mine).write_text("mine")
    project.run()
    fail(project)
    assert mine.startswith("latest") or junit_errors(project.root)
    project.run()
    assert (project.root / mine).read_text() == "mine"


@pytest.mark.parametrize("links", ["kept", "followed", "unsupported"])
def test_a_copy_of_the_record_and_a_system_without_links(project, tmp_path, monkeypatch, links):
    if links == "unsupported":
        monkeypatch.setattr(Path, "symlink_to", Mock(side_effect=OSError))
    last = project.run().folder
    fail(project)
    copied = shutil.copytree(project.root, tmp_path / "copy", links == "kept", shutil.ignore_patterns(".*"))
    assert junit_errors(copied)
    assert (copied / "latest/results.json").is_file()
    assert reportgen.load(copied / "latest").folder == copied / last.name
    assert verify(copied).differences == verify(copied / "latest").differences == []
    following = reportgen.run(project.config, out=copied).folder
    assert snapshot(copied / "latest") == snapshot(following)
    assert len(list((copied / "attempts").iterdir())) == 1


def test_an_error_just_after_storing_is_no_failed_night(project, monkeypatch):
    def commit(*arguments, real=runs.commit):
        real(*arguments)
        raise Interrupted(signal.SIGTERM)

    monkeypatch.setattr(runs, "commit", commit)
    assert cli("run", project.config).exit_code == 143
    assert (len(project.runs()), read_attempts(project.root)) == (1, [])


def test_a_run_does_not_wait_for_ever(project, monkeypatch):
    project.run()
    monkeypatch.setattr(writing, "LOCK_SECONDS", 0)
    with writing.exclusive(project.root), pytest.raises(ArchiveError, match="Another reportgen"):
        project.run()
    assert "Another reportgen" in junit_errors(project.root)[0]


def test_the_attempt_is_on_disk_before_anyone_is_told(project, monkeypatch):
    seen = []
    monkeypatch.setattr(
        "reportgen.notify.notification.Notifier.end",
        lambda *_, **__: seen.extend(read_attempts(project.root)),
    )
    fail(project)
    assert [one.state for one in seen] == ["bad_input"]


def test_an_attempt_belongs_to_one_of_two_configs_of_one_title(tmp_path):
    one, other = Project(tmp_path / "uk"), Project(tmp_path / "de")
    other.train(1, 2)
    for project in (one, other):
        project.configure(output={"dir": "../shared"})
        project.run(day=1)
    fail(one, 2)
    first, second = cli("history", tmp_path / "shared").output.split("\n\n")[:2]
    assert ("gone.csv" in first, "gone.csv" in second) == (True, False)


def test_an_older_date_does_not_change_what_stands(project):
    project.run(day=3)
    fail(project, 1)
    assert standing(project) is None
    fail(project, 4)
    fail(project, 5)
    project.run(day=2)
    fail(project, 2)
    assert (standing(project).since.day, standing(project).attempt.as_of.day) == (4, 5)


def test_retention_bounds_the_attempts_and_invents_no_missed_night(project):
    project.configure(output={"keep_runs": 2, "expected_every": "1d"})
    for day in (1, 2, 3):
        project.run(day=day)
    for day in range(4, 10):
        fail(project, day)
    assert [one.as_of.day for one in read_attempts(project.root)] == [4, 8, 9]
    assert "missed" not in cli("history", project.root).output
