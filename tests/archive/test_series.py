"""Which runs a config takes for its own: when projects share a record, move, or change their title."""

import shutil
from datetime import date

import joblib
import pytest
import yaml

import reportgen
from reportgen.archive.verification import verify
from tests.archive.nights import Project, approve, as_version_2, cli, compared_with, review, still_open, table
from tests.support import finding

pytestmark = pytest.mark.usefixtures("undrawn")

TIMELY = [{"id": "timely", "no_finding": "issue_overdue"}]
CONDITION = {"text": "Retrain", "owner": "Risk", "due": "2024-01-03"}


def countries(tmp_path, root="../reports", **config):
    """Two projects with one config text, and each its own model and data."""
    projects = Project(tmp_path / "uk"), Project(tmp_path / "de")
    for number, project in enumerate(projects):
        project.train(3, 1 + number)
        table(seed=number).to_csv(project.folder / "data.csv", index=False)
        project.configure(**config | {"output": {"dir": str(root)} | config.get("output", {})})
        project.root = tmp_path / "reports"
    return projects


def names(folders):
    return [folder.name for folder in folders]


def run(config, day, *overrides):
    return reportgen.run(config, as_of=date(2024, 1, day), overrides=overrides)


@pytest.mark.parametrize(("title", "is_older"), [("Nightly", False), (None, False), ("Nightly", True)])
def test_configs_of_one_name_neither_compare_nor_remove_each_others_runs(tmp_path, title, is_older):
    uk, de = countries(tmp_path, title=title)
    theirs, ours = uk.run(day=1).folder, de.run(day=1).folder
    if is_older:
        as_version_2(theirs), as_version_2(ours)
    report = de.run("output.keep_runs=1", day=2)
    assert (compared_with(report), finding(report, "model_replaced")) == ({"previous": ours.name}, None)
    assert names(de.runs()) == names([theirs, report.folder])
    assert compared_with(uk.run(day=3)) == {"previous": theirs.name}
    name = title or "audit"
    listed = cli("history", uk.root).stdout.splitlines()
    assert [line for line in listed if line.startswith(name)] == [f"{name} (from run {n})" for n in (1, 3)]


def test_another_configs_issues_are_not_taken_over_even_once_it_is_gone(tmp_path):
    uk, de = countries(tmp_path, policy=TIMELY)
    theirs = uk.run(day=1).folder
    review(theirs, decision="conditions", conditions=[CONDITION])
    first = de.run("output.keep_runs=1", day=5)
    assert (compared_with(first), still_open(first), first.exit_status) == ({}, [], 0)
    found = finding(first, "series_unclear")
    assert (found.severity, str(uk.config) in found.message) == ("caution", True)

    assert uk.run(day=6).exit_status == 1
    shutil.rmtree(uk.folder)
    second = de.run("output.keep_runs=1", day=7)
    assert (compared_with(second), still_open(second)) == ({"previous": first.folder.name}, [])
    assert (finding(second, "series_unclear"), len(de.runs())) == (None, 3)
    assert cli("review", second.folder, "--out", tmp_path / "de.yaml").exit_code == 0
    assert yaml.safe_load((tmp_path / "de.yaml").read_bytes())["conditions"] is None


def test_a_copied_config_that_states_the_same_series_removes_nothing(tmp_path):
    uk, de = countries(tmp_path, output={"series": "made-by-init", "keep_runs": 1})
    theirs, report = uk.run(day=1).folder, de.run(day=2)
    assert (theirs.exists(), finding(report, "series_unclear").severity) == (True, "caution")


def test_one_config_that_is_given_each_countrys_files_has_a_series_for_each(tmp_path, monkeypatch):
    uk, _ = countries(tmp_path)
    uk.configure(
        model={"path": "../${COUNTRY}/model.joblib"},
        data={"path": "../${COUNTRY}/data.csv"},
        output={"dir": "../reports", "keep_runs": 1},
    )
    reports = []
    for day, country in enumerate(("uk", "de", "uk"), start=1):
        monkeypatch.setenv("COUNTRY", country)
        reports.append(uk.run(day=day))
    assert [compared_with(report) for report in reports] == [{}, {}, {"previous": reports[0].folder.name}]
    assert names(uk.runs()) == names(report.folder for report in reports[1:])


@pytest.mark.parametrize("is_older", [False, True])
def test_a_project_that_moves_with_its_record_goes_on(project, tmp_path, is_older):
    project.configure(output={"keep_runs": 1})
    first = project.run(day=1).folder
    if is_older:
        as_version_2(first)
    shutil.copytree(project.folder, moved := tmp_path / "moved", symlinks=True)
    report = run(moved / "audit.yaml", 2)
    assert (compared_with(report), finding(report, "series_unclear")) == ({"previous": first.name}, None)
    assert ((moved / "reports" / first.name).exists(), first.exists()) == (False, True)


@pytest.mark.parametrize("checkout", [shutil.move, shutil.copytree])
@pytest.mark.parametrize("series", [None, "stated"])
def test_a_fresh_checkout_keeps_its_issues_and_removes_runs_only_of_a_stated_series(
    project, tmp_path, checkout, series
):
    project.root = tmp_path / "shared" / "reports"
    project.configure(policy=TIMELY, output={"dir": str(project.root), "series": series})
    approved, previous = project.run(day=1).folder, project.run(day=2).folder
    review(approved, decision="conditions", conditions=[CONDITION])
    checkout(project.folder, tmp_path / "build")
    report = run(tmp_path / "build" / "audit.yaml", 5, "output.keep_runs=1")
    assert compared_with(report) == {"previous": previous.name, "baseline": approved.name}
    later = run(tmp_path / "build" / "audit.yaml", 6, "output.keep_runs=1")
    assert (report.exit_status, later.exit_status, previous.exists()) == (1, 1, series is None)
    assert (finding(report, "series_unclear") is None) == (series is not None)
    assert verify(project.root).differences == []


def test_two_projects_that_both_moved_each_find_their_own_series(tmp_path):
    uk, de = countries(tmp_path / "old", root=tmp_path / "reports")
    firsts = [project.run(day=1).folder.name for project in (uk, de)]
    uk.train(3, 5)
    shutil.move(tmp_path / "old", tmp_path / "new")
    for country, first in zip(("uk", "de"), firsts, strict=True):
        assert compared_with(run(tmp_path / "new" / country / "audit.yaml", 2)) == {"previous": first}


def test_dicts_are_told_apart_by_their_inputs_and_objects_prove_nothing(tmp_path):
    uk, de = countries(tmp_path)
    output = {"dir": uk.root, "formats": [], "keep_runs": 1}

    def config(project):
        data = {"path": project.folder / "data.csv", "target": "y"}
        return {
            "model": {"path": project.folder / "model.joblib"},
            "data": data,
            "methods": {},
            "output": output,
        }

    first, theirs, second = run(config(uk), 1), run(config(de), 2), run(config(uk), 3)
    assert (compared_with(theirs), compared_with(second)) == ({}, {"previous": first.folder.name})
    assert names(uk.runs()) == names([theirs.folder, second.folder])

    bare = {"title": "Notebook", "data": {"target": "y"}, "methods": {}, "output": output}
    one, other = (
        reportgen.run(bare, model=joblib.load(project.folder / "model.joblib"), data=table())
        for project in (uk, de)
    )
    assert (one.folder.exists(), finding(other, "series_unclear").severity) == (True, "note")


def test_a_reworded_title_drops_nothing(project):
    project.configure(policy=TIMELY)
    first = project.run(day=1).folder
    review(first, decision="conditions", conditions=[CONDITION])
    previous = project.run(day=4).folder
    project.configure(policy=TIMELY, title="Nightly audit", output={"keep_runs": 1})
    report = project.run(day=5)
    assert (report.exit_status, still_open(report)) == (1, [("condition", "Retrain", True)])
    assert "earlier series, “Nightly”. That series has 1 open" in finding(report, "series_unclear").message
    project.train(3, 2)
    later = project.run(day=6)
    assert (later.exit_status, compared_with(later)["baseline"], previous.exists()) == (1, first.name, True)


@pytest.mark.parametrize("edit", [{"output": {"series": "afresh"}}, {"title": "Retrained"}])
def test_a_new_series_names_what_the_earlier_one_left_open_until_it_is_closed(project, edit):
    project.configure(policy=TIMELY)
    first = project.run(day=1).folder
    review(first, decision="conditions", conditions=[CONDITION])
    project.configure(policy=TIMELY, **edit)
    project.train(3, 2)
    for day in (5, 6):
        report = project.run(day=day)
        found = finding(report, "series_unclear")
        assert (found.severity, report.verdict) == ("caution", "inconclusive")
        assert "“Nightly”" in found.message and "1 open issue or condition, which is overdue" in found.message
    review(first, decision="approve", conditions=[CONDITION | {"status": "closed"}])
    approve(report.folder)
    assert finding(project.run(day=7), "series_unclear") is None
