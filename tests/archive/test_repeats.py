"""A run, a file or a rejected model that comes again."""

import pickle

import joblib
import pytest

from tests.archive.nights import approve, cli, compared_with, table
from tests.support import finding

pytestmark = pytest.mark.usefixtures("undrawn")

SAME_MODEL = {"id": "same", "metric": "changes.previous.model_changed", "max": 0}


@pytest.mark.parametrize("keep_runs", [None, 1])
def test_a_failed_run_fails_however_often_it_is_repeated(project, keep_runs):
    project.configure(policy=[SAME_MODEL], output={"keep_runs": keep_runs})
    sound = project.run(day=1).folder
    project.train(-3, 1)
    for seed in (0, 0, 0, 1):
        report = project.run(f"seed={seed}", day=2)
        assert (report.exit_status, compared_with(report)) == (1, {"previous": sound.name})
    assert (project.run(day=3).exit_status, len(project.runs())) == (0, keep_runs or 6)


@pytest.mark.parametrize("keep_runs", [None, 1])
def test_exporting_the_data_again_does_not_clear_a_failure(project, keep_runs):
    project.configure(policy=[SAME_MODEL], output={"keep_runs": keep_runs})
    sound = project.run(day=1).folder
    project.train(-3, 1)
    for rows in (table(), table()[::-1], table()[1:], table(1)):
        rows.to_csv(project.folder / "data.csv", index=False)
        report = project.run(day=2)
        assert (report.verdict, compared_with(report)) == ("fail", {"previous": sound.name})
    project.train(3, 2)
    assert compared_with(project.run(day=2)) == {"previous": report.folder.name}


def test_runs_of_one_date_that_did_not_fail_are_compared_with_each_other(project):
    project.configure(policy=[SAME_MODEL])
    project.run(day=1)
    earlier = project.run(day=2).folder
    table(1).to_csv(project.folder / "data.csv", index=False)
    assert compared_with(project.run(day=2)) == {"previous": earlier.name}


def test_a_first_run_that_failed_for_want_of_a_comparison_is_not_compared_with_itself(project):
    project.configure(policy=[SAME_MODEL | {"inconclusive": "fail"}])
    assert [project.run(day=day).verdict for day in (1, 1, 2)] == ["fail", "fail", "pass"]


def test_a_rejected_model_is_serious_until_it_is_replaced_or_approved(project):
    approve(project.run(day=1).folder)
    project.train(3, 2)
    rejected = project.run(day=2).folder
    approve(rejected, "--decision", "reject")
    found = finding(project.run(day=3), "model_rejected")
    assert (found.severity, rejected.name in found.message) == ("serious", True)

    project.train(3, 1.5)
    replaced = project.run(day=4)
    assert finding(replaced, "model_rejected") is None
    approve(replaced.folder)
    # Another model's approval does not clear it, and nor does saving it in another way.
    project.train(3, 2)
    path = project.folder / "model.joblib"
    path.write_bytes(pickle.dumps(joblib.load(path)))
    back = project.run(day=5)
    assert "same predictions" in finding(back, "model_rejected").message
    approve(back.folder)
    assert finding(project.run(day=6), "model_rejected") is None


def test_a_rejection_holds_in_a_backfill_and_under_a_new_name_for_the_series(project):
    project.configure(policy=[{"id": "accepted", "no_finding": "model_rejected"}])
    rejected = project.run(day=2).folder
    approve(rejected, "--decision", "reject")
    assert project.run(day=1).verdict == "fail"
    project.configure(policy=[{"id": "accepted", "no_finding": "model_rejected"}], output={"series": "uk"})
    for day in (3, 4):
        report = project.run(day=day)
        assert (report.verdict, rejected.name in report.verdicts[0].message) == ("fail", True)
        assert finding(report, "series_unclear") is None
    approve(report.folder)
    assert project.run(day=5).verdict == "pass"
    assert project.run("output.series=null", day=6).verdict == "fail"


def test_rejected_recorded_predictions_count_as_one_model_until_its_version_changes(project):
    project.configure(model={"path": None, "column": "a", "task": "regression", "version": "1"})
    approve(project.run(day=1).folder, "--decision", "reject")
    assert finding(project.run(day=2), "model_rejected").severity == "serious"
    assert finding(project.run("model.version=2", day=3), "model_rejected") is None


def feed(project, *frames, name="${as_of}.csv"):
    project.configure(data={"path": name})
    for day, frame in enumerate(frames, start=1):
        frame.to_csv(project.folder / name.replace("${as_of}", f"2024-01-0{day}"), index=False)
        found = project.run(day=day).findings
        yield {of.code: of.severity for of in found if of.section == "changes"}


def test_yesterdays_rows_under_todays_name_are_a_caution_in_any_order(project):
    stale = {"data_repeated": "caution"}
    assert list(feed(project, table(), table(), table()[::-1], table(1))) == [{}, stale, stale, {}]
    project.run(day=2)
    assert finding(project.run(day=2), "data_repeated").severity == "caution"


def test_a_file_that_stops_changing_is_a_caution_and_a_fixed_test_set_is_not(project):
    found = feed(project, table(), table(), table(1), table(1), name="data.csv")
    assert list(found) == [{}, {"data_repeated": "note"}, {}, {"data_repeated": "caution"}]


def test_a_stuck_feed_stays_a_caution_until_rows_arrive_that_no_earlier_run_had(project):
    project.configure(output={"keep_runs": 1})
    seen = []
    for day, rows in enumerate(
        (table(), table(1), table(1), table(1), table(2), table(1)[::-1], table(3)), 1
    ):
        rows.to_csv(project.folder / "data.csv", index=False)
        found = finding(project.run(day=day), "data_repeated")
        seen.append(found and (found.severity, "the run of 2024-01-02" in found.message))
    stale = ("caution", True)
    assert seen == [None, None, stale, stale, None, stale, None]


def test_a_fixed_test_set_stays_a_note_however_often_it_is_exported(project):
    # Other rows were tried on the day that the audit was set up.
    table(1).to_csv(project.folder / "data.csv", index=False)
    project.run(day=1)
    shuffled = (table().sample(frac=1, random_state=seed) for seed in range(4))
    assert list(feed(project, *shuffled, name="data.csv")) == [{}] + [{"data_repeated": "note"}] * 3


def test_rows_that_fall_away_are_a_caution(project):
    sizes = enumerate((2000, 1500, 2000, 120))
    assert list(feed(project, *(table(*size) for size in sizes))) == [{}, {}, {}, {"rows_fell": "caution"}]
    assert "fell from 2,000 to 120" in finding(project.run(day=4), "rows_fell").message


def test_two_models_on_the_same_rows_are_not_said_to_be_within_noise(project, tmp_path, monkeypatch):
    monkeypatch.setattr("reportgen.render.documents.pdf_bytes", lambda *_, **__: b"")
    rows = table(rows=1000)
    rows.to_csv(project.folder / "data.csv", index=False)
    steady = [{"id": "no-worse", "no_finding": "metrics_worsened"}]
    steady.append({"id": "count", "metric": "changes.previous.worse_metrics", "max": 0})
    project.configure(methods={"performance": {}}, policy=steady)
    first = project.run(day=1)
    project.train(3, 0.72)
    second = project.run(day=2)

    # The paired interval of the added squared error excludes 0.
    added = (rows.y - 3 * rows.a - 0.72 * rows.b) ** 2 - (rows.y - 3 * rows.a - rows.b) ** 2
    assert added.mean() > 3 * added.sem()
    assert [verdict.outcome for verdict in second.verdicts] == ["inconclusive"] * 2
    assert cli("compare", first.folder, second.folder, "--out", tmp_path / "out").exit_code == 0
    page = (tmp_path / "out" / "comparison.html").read_text(encoding="utf-8")
    assert "Needs a paired test" in page and "Not significant" not in page


def test_the_return_of_the_approved_model_says_why_a_reversal_is_excused(project):
    steady = [{"id": "steady", "no_finding": "effect_reversed"}]
    project.configure(methods={"pdp": {"pairs": [], "grid": 5}}, policy=steady)
    approve(project.run(day=1).folder)
    project.train(-3, 1)
    assert project.run(day=2).verdict == "fail"
    project.train(3, 1)
    (verdict,) = project.run(day=3).verdicts
    assert (verdict.outcome, "The approved model is back" in verdict.message) == ("pass", True)
