"""Night after night: which runs are compared, which are removed, and what the history shows."""

import re
import shutil
from datetime import UTC, date, datetime, timedelta
from urllib.parse import unquote

import pytest

import reportgen
from reportgen.archive import store
from reportgen.archive.history import Entry, read_entries
from reportgen.archive.runs import summarise
from reportgen.archive.verification import verify
from reportgen.render.history import history_page
from reportgen.render.history_charts import MOST_POINTS, NEWEST_LISTED, charts
from reportgen.results import Metric, Result
from tests.archive.nights import approve, cli, compared_with, flip, reseal, snapshot
from tests.support import finding


def test_the_baseline_is_the_run_approved_last(project):
    first, second, third = (project.run().folder for _ in range(3))
    approve(second)
    approve(first)
    assert compared_with(project.run()) == {"previous": third.name, "baseline": first.name}


def test_a_backfill_sees_no_future_and_misleads_no_later_run(project):
    early, late = project.run(day=1).folder, project.run(day=9).folder
    approve(early)
    approve(late)
    assert compared_with(project.run(day=5)) == {"previous": early.name, "baseline": early.name}
    assert compared_with(project.run(day=10)) == {"previous": late.name, "baseline": late.name}
    assert re.findall(r"2024-01-(\d\d)", cli("history", project.root).output) == ["01", "05", "09", "10"]


def test_configs_that_share_a_folder_are_not_compared_with_each_other(project):
    ours = project.run().folder
    approve(project.run("title=Another").folder)
    assert compared_with(project.run()) == {"previous": ours.name}
    assert set(compared_with(project.run("title=Renamed", "output.series=Another"))) == {
        "previous",
        "baseline",
    }
    project.configure(title=None)
    project.run()
    assert compared_with(reportgen.run(shutil.copy(project.config, project.folder / "other.yaml"))) == {}
    assert verify(project.root).differences == []


@pytest.mark.parametrize("name", ["results.json", "manifest.json"])
@pytest.mark.parametrize("damage", [flip, lambda path: path.unlink()], ids=["changed", "deleted"])
def test_a_damaged_run_is_listed_as_such_and_stops_nothing(project, name, damage):
    sound, damaged = project.run().folder, project.run().folder
    approve(damaged)
    damage(damaged / name)
    report = project.run()
    assert (report.exit_status, compared_with(report)) == (0, {"previous": sound.name})
    assert damaged.name in finding(report, "earlier_run_damaged").message
    assert f"<b>{damaged.name}</b>: {name}" in (project.root / "index.html").read_text(encoding="utf-8")
    listed = cli("history", project.root)
    assert listed.exit_code == 0
    assert [line.split()[0] for line in listed.output.splitlines() if "  damaged" in line] == [damaged.name]


def test_a_rule_on_changes_waits_for_a_second_night(project):
    project.configure(policy=[{"id": "same", "metric": "changes.previous.model_changed", "max": 0}])
    first, second = project.run(), project.run()
    project.train(3, 2)
    third = project.run()
    assert [(r.verdicts[0].outcome, r.exit_status) for r in (first, second, third)] == [
        ("inconclusive", 0),
        ("pass", 0),
        ("fail", 1),
    ]
    assert [found.code for found in second.findings if found.section == "changes"] == []


def test_a_night_that_crashed_hides_no_change(project, monkeypatch):
    project.configure(methods={"pdp": {"pairs": [], "grid": 5}})
    sound = project.run().folder
    project.train(-3, 1)
    with monkeypatch.context() as patch:
        patch.setattr("reportgen.audit.running._compute", lambda *_: 1 / 0)
        assert project.run().crashed == ["pdp"]
    report = project.run()
    assert compared_with(report) == {"previous": sound.name}
    assert finding(report, "effect_reversed").severity == "serious"


def test_a_rule_on_every_serious_finding_is_not_its_own_reason_and_its_recovery_is_seen(project):
    searches = {name: {} for name in ("performance", "backtest", "segments", "diagnosis", "robustness")}
    project.configure(methods=searches, policy=[{"id": "sound", "no_finding": "serious"}])
    assert project.run().verdict == "pass"
    project.train(-3, 1)
    failed = project.run()
    flipped = finding(failed, "verdict_changed")
    assert failed.verdict == "fail" and failed.findings[0] != flipped
    assert flipped.title not in failed.verdicts[0].message
    project.train(3, 1)
    assert "now passes" in finding(project.run(), "verdict_changed").message


def test_a_nights_own_paths_are_no_change_of_config(project):
    project.configure(data={"path": "${as_of}.csv"})
    for day in (1, 2, 3):
        shutil.copy(project.folder / "data.csv", project.folder / f"2024-01-0{day}.csv")
    project.run(day=1)
    assert project.run(day=2).metrics["changes.previous.config_changed"].value == 0
    changed = project.run("seed=1", day=3)
    assert finding(changed, "config_changed").message == "Since the previous run (2024-01-02), seed changed."


def test_retention_removes_only_our_own_unapproved_runs(project):
    old, approved, annotated, newer = (project.run().folder for _ in range(4))
    other = project.run("title=Another").folder
    approve(approved)
    (annotated / "notes.txt").write_text("mine")
    newest = project.run("output.keep_runs=2").folder
    assert project.runs() == [approved, annotated, newer, other, newest]
    assert [path.stem for path in (project.root / "removed").iterdir()] == [old.name]
    assert old.name not in (project.root / "index.html").read_text(encoding="utf-8")
    (annotated / "notes.txt").unlink()
    assert verify(project.root).differences == []


@pytest.mark.parametrize(("settings", "kept"), [([], [2, 3]), (["output.keep_runs=4"], [1, 2, 3])])
def test_retention_by_age(project, settings, kept):
    runs = []
    for days in (50, 30.1, 29.9, 0):
        runs.append(project.run().folder)
        reseal(runs[-1] / "manifest.json", created=(datetime.now(UTC) - timedelta(days=days)).isoformat())
    newest = project.run("output.keep_days=30", *settings).folder
    assert project.runs() == [*(runs[position] for position in kept), newest]
    assert verify(project.root).differences == []


def test_a_deletion_cannot_pass_for_retention(project):
    first, _ = project.run().folder, project.run().folder
    (project.root / "removed").mkdir()
    shutil.move(first / "manifest.json", project.root / "removed" / f"{first.name}.json")
    shutil.rmtree(first)
    assert verify(project.root).differences == [
        f"{first.name}: it is missing, and no later run records its removal"
    ]


def test_a_night_opens_the_results_of_no_more_than_two_earlier_runs(project, monkeypatch):
    approve(project.run().folder)
    for _ in range(4):
        project.run()
    opened, load = [], store.load
    monkeypatch.setattr("reportgen.archive.store.load", lambda run: opened.append(run) or load(run))
    project.run()
    # The last is its own, which it reads back before it renders.
    assert [run.name for run in opened] == [project.runs()[index].name for index in (-2, 0, -1)]


def test_the_history_escapes_text_and_writes_nothing_when_printed(project):
    project.configure(title="<script>x", policy=[{"id": "<i>rows", "metric": "data.rows", "min": 500}])
    project.run()
    page = (project.root / "index.html").read_text(encoding="utf-8")
    assert "Failed “&lt;i&gt;rows”." in page
    assert "<script>x" not in page
    files = snapshot(project.root)
    assert "Failed “<i>rows”." in cli("history", project.root).output
    assert snapshot(project.root) == files


def test_a_long_history_stays_small_and_keeps_a_spike(project):
    project.run()
    manifest = read_entries(project.root)[0].manifest

    def entry(night):
        rmse = 9.123456 if night == 333 else 1 + night % 7 / 10
        facts = {"as_of": date(2020, 1, 1) + timedelta(night), "verdict": "fail" if night == 333 else "pass"}
        facts["metrics"] = {"performance.rmse": (rmse, rmse - 0.5, rmse + 0.5)}
        summary = manifest.summary.model_copy(update=facts)
        return Entry(f"run-{night}", manifest.model_copy(update={"summary": summary}), series="S")

    entries = list(map(entry, range(1000)))
    page = history_page(entries)
    assert (page.count(">run-"), page.partition("<details>")[0].count(">run-")) == (1000, NEWEST_LISTED)
    link = re.search(r'download="([^"]*mean-squared-error.csv)" href="data:[^,]*,([^"]*)', page)
    saved = unquote(link[2]).splitlines()[1:]
    assert len(saved) <= MOST_POINTS
    assert f'"2020-11-29",9.123456,{9.123456 - 0.5},{9.123456 + 0.5}' in saved
    (series,) = charts([entry.manifest.summary for entry in entries])["Performance"].panels[0].series
    assert list(series.values[series.highlighted]) == [9.123456]


def test_the_history_draws_the_groups_that_fare_worst(project):
    report = project.run()
    ratios = {f"impact_ratio.g{number}": Metric(1 - number / 100) for number in range(20)}
    report.results["fairness"] = Result(metrics=ratios)
    run = summarise(report, documents_failed=False)
    assert [panel.title for panel in charts([run, run])["Fairness"].panels] == ["g19", "g18", "g17", "g16"]


def test_changed_rules_are_named_first_and_once_and_labels_not_at_all(project):
    def rules(**least):
        return [{"id": name, "metric": "data.rows", "min": n, "max": 500 + n} for name, n in least.items()]

    project.configure(policy=rules(old=1, kept=1))
    project.run(day=1)
    project.configure(policy=rules(kept=2, new=1), data={"labels": {"a": "Age"}})
    assert finding(project.run("seed=1", day=1), "config_changed").message == (
        "Since the previous run (2024-01-01, run 0001), the rule “old” was removed; the rule “kept” was "
        "changed; the rule “new” was added; seed changed."
    )


@pytest.mark.parametrize(
    "rule",
    [
        {"metric": "changes.baseline.model_changed", "max": 0},
        {"metric": "changes.previous.difference.performance.rmse", "max": 1e9},
        {"no_finding": "model_replaced"},
    ],
    ids=["metric", "difference", "finding"],
)
def test_a_rule_on_changes_is_itself_no_change(project, rule):
    steady = {"id": "rows", "metric": "data.rows", "min": 1}
    project.configure(policy=[{"id": "same", **rule}, steady], methods={"performance": {}})
    approve(project.run().folder)
    for report in [project.run() for _ in range(3)]:
        assert report.metrics["changes.previous.changed_verdicts"].value == 0
        assert "verdict_changed" not in [found.code for found in report.findings]
        assert [verdict.outcome for verdict in report.verdicts] == ["pass", "pass"]
