"""What may be called a recovery, and what must not clear or silence a problem."""

from datetime import date, timedelta

import pytest

from tests.archive.nights import approve, cli, table
from tests.notify.test_alerts import LOW, PASSES, STATEFUL, night
from tests.render.test_monitoring import monitored, part
from tests.render.test_monitoring import night as monitor
from tests.staged import SCORE, stage

__all__ = ["night"]
pytestmark = pytest.mark.usefixtures("no_history_page")

STABLE = {"id": "stable", "metric": "drift.psi.a", "max": 0.25}
FITS = {"id": "fits", "metric": "performance.r2", "min": 0.7}
SAME = {"id": "same", "metric": "changes.previous.model_changed", "max": 0}
NOTHING_FURTHER = "no longer fails, which shows only that nothing changed further since the previous run"


def export(project, seed, name="data.csv"):
    table(seed).to_csv(project.folder / name, index=False)


def endings(hook):
    facts = hook.posts[-1]["reportgen"]
    return {key: [one["text"] for one in facts[key]] for key in ("recovered", "closed") if facts[key]}


@pytest.mark.parametrize("silent", [False, True])
def test_a_date_in_the_future_silences_no_later_night(night, project, hook, silent):
    night.notify["remind"] = "7d"
    night(score=0.5)
    stage(project, [SCORE], {} if silent else {"notify": night.notify}, score=0.5)
    cli("run", project.config, "--as-of", date.today() + timedelta(400))
    night(score=0.5)
    assert "reminder" in night(score=0.5, day=9)[0]
    assert (night(day=10), night(score=0.5, day=3)) == ([PASSES], [])


def test_future_nights_in_order_alert(project, hook):
    for days, score in ((1, 0.5), (2, 0.9)):
        stage(project, [SCORE], {"notify": STATEFUL}, score=score)
        cli("run", project.config, "--as-of", date.today() + timedelta(days))
    assert [post["text"].splitlines()[0] for post in hook.posts] == [LOW, PASSES]


def test_an_old_file_settles_nothing_but_the_rows_that_failed_can(night, project):
    night()
    export(project, 1)
    assert night(score=0.5) == [LOW]
    export(project, 0)
    assert night() == []
    assert [(one.since, one.failing) for one in project.run(day=3).breaches] == [("2024-01-02", False)]
    export(project, 1)
    assert night() == [PASSES]


def test_a_fixed_test_set_recovers_with_a_mended_model(project, hook):
    project.configure(methods=["performance"], policy=[FITS], notify=STATEFUL)
    for day, slope in enumerate((3, -3, 3), start=1):
        project.train(slope, 1)
        project.run(day=day)
    assert list(endings(hook)) == ["recovered"]


@pytest.mark.parametrize(
    ("override", "how"),
    [
        ("data.path=Tue-02.csv", None),
        ("data.path=other.csv", "passes on another source of data"),
        ("data.reference=other.csv", "passes against other reference data"),
        ("data.path=reference.csv", "passes on rows that are also the reference data"),
        ("methods.drift.bins=5", "passes after a change in the settings that measure it"),
    ],
)
def test_a_pass_on_another_footing_is_closed(tmp_path, hook, override, how):
    data = {"path": "Mon-01.csv", "reference": "reference.csv"}
    project = monitored(tmp_path, policy=[STABLE], notify=STATEFUL, data=data, methods={"drift": {}})
    table(1, 400).eval("a = a + 2").to_csv(tmp_path / "Mon-01.csv", index=False)
    project.run(day=1)
    for seed, name in enumerate(("Mon-01", "Tue-02", "other"), start=2):
        table(seed, 400).to_csv(tmp_path / f"{name}.csv", index=False)
    ended = part(project.run(override, day=2), "Ended")
    assert f"rule “stable” {how or 'now passes'}" in ended
    assert endings(hook).get("closed") == (how and [f"rule “stable” {how}"])


def test_a_rule_on_the_previous_run_does_not_recover_by_waiting(night, project, hook):
    policy = [
        SAME,
        {"id": "kept", "no_finding": "model_replaced"},
        {"id": "signed", "metric": "changes.baseline.model_changed", "max": 0},
    ]
    night(policy[:2])
    project.train(1, 1)
    assert night(policy[:2])[0].endswith("rule “same” fails: Model changed since the previous run")
    assert night.lines[0] == "New on 2024-01-02: Rule same: Model changed since the previous run."
    night(policy[:2])
    assert [text.endswith(NOTHING_FURTHER) for text in endings(hook)["closed"]] == [True, True]
    approve(project.runs()[-1])
    for slope in (2, 1):
        project.train(slope, 1)
        night(policy[2:])
    assert endings(hook) == {"recovered": ["rule “signed” passes again"]}


def test_a_new_name_keeps_the_breach_and_what_is_owed(night, project, hook):
    hook.statuses = [503]
    night(score=0.5)
    night.output = {"series": "loans"}
    assert night(score=[0.7, 0.6, 0.8]) == [f"{LOW} (late, from 2024-01-01)"]
    assert night.lines[-1] == "Open now: rule “good” since 2024-01-01."
    assert [one.since for one in project.run(day=2).breaches] == ["2024-01-01"]
    night.output = {}
    assert night(score=0.5) == []


def test_a_run_with_nobody_to_tell_says_that_a_failing_rule_was_removed(tmp_path):
    project = monitored(tmp_path, policy=[STABLE])
    monitor(project, 1, a=2)
    project = monitored(tmp_path)
    report = monitor(project, 2, a=2)
    assert "rule “stable” was removed from the policy" in part(report, "Ended")
    assert any("the rule “stable” was removed" in finding.message for finding in report.findings)
