"""A waiver excuses what it was granted for, and nothing that goes wrong later."""

import pytest

from reportgen.errors import ConfigError
from tests.archive.nights import as_version_2, cli, review, table

WAIVER = {"owner": "Risk", "reason": "Known", "expires": "2099-01-01"}
PSI = {"metric": "drift.psi.*", "max": 0.25}


def night(project, day, rule, *shifted, **waiver):
    """The verdict of a night on which these columns have moved far from the reference."""
    rows = table(day, 600)
    rows[list(shifted)] += 3
    rows.to_csv(project.folder / "data.csv", index=False)
    table(0, 600).to_csv(project.folder / "train.csv", index=False)
    project.configure(
        data={"reference": "train.csv"},
        methods={"drift": {}},
        policy=[{"id": "stable", "waiver": WAIVER | waiver} | rule],
        output={"keep_runs": 1},
    )
    return project.run(day=day).verdicts[0]


@pytest.mark.parametrize("rule", [PSI, {"no_finding": "feature_drift"}, {"no_finding": "caution"}], ids=str)
def test_it_covers_what_failed_when_it_first_applied_after_that_run_is_removed(project, rule):
    assert night(project, 1, rule, "b").outcome == "waived"
    night(project, 2, rule)
    assert len(project.runs()) == 1
    for day, shifted in ((3, "a"), (4, "ab")):
        verdict = night(project, day, rule, *shifted)
        assert (verdict.outcome, verdict.blocking) == ("fail", True)
        assert verdict.message.startswith("Not covered by the waiver: ")
    assert night(project, 5, rule, "b").outcome == "waived"


def test_covers_says_what_is_waived_from_the_first_night(project):
    verdict = night(project, 1, PSI, "a", "b", covers=["drift.psi.b"])
    assert (verdict.blocking, verdict.waiver["uncovered"]) == (True, ["drift.psi.a"])
    assert night(project, 2, PSI, "b", covers=["drift.psi.b"]).outcome == "waived"
    assert night(project, 3, PSI, "a", "b", covers=["drift.psi.*"]).outcome == "waived"
    assert cli("verify", project.root / "latest", "--replay").exit_code == 0
    with pytest.raises(ConfigError, match="not among the metrics of this rule"):
        night(project, 4, PSI, covers=["b"])


def test_only_a_new_reason_with_a_new_date_is_a_new_waiver(project):
    night(project, 1, PSI, "b")
    assert night(project, 2, PSI, "a", expires="2099-06-01").outcome == "fail"
    assert (
        night(project, 3, PSI | {"id": "renamed"}, "a", expires="2099-06-01", reason="Reworded").outcome
        == "fail"
    )
    assert night(project, 4, PSI, "a", expires="2099-12-01", reason="New pay scale").outcome == "waived"


def test_a_new_name_for_the_series_does_not_widen_it(project):
    night(project, 1, PSI, "b")
    night(project, 2, PSI, "a", "b")
    for day in (3, 4):
        assert project.run("output.series=uk", day=day).verdicts[0].waiver["uncovered"] == ["drift.psi.a"]


@pytest.mark.usefixtures("undrawn")
def test_it_excuses_one_overdue_issue_and_not_the_next(project):
    project.configure(policy=[{"id": "timely", "no_finding": "issue_overdue", "waiver": WAIVER}])
    issue = {"id": "1", "text": "Tidy the manual", "severity": "low", "owner": "Al", "due": "2024-01-01"}
    condition = {"id": "1", "text": "Stop refusing loans", "due": "2024-01-03"}
    review(project.run(day=1).folder, decision="conditions", issues=[issue], conditions=[condition])
    assert [project.run(day=day).verdicts[0].outcome for day in (2, 3)] == ["waived"] * 2
    (verdict,) = project.run(day=4).verdicts
    assert (verdict.blocking, verdict.waiver["uncovered"]) == (
        True,
        ["issue_overdue.condition 1 of run 0001"],
    )


def test_it_does_not_cover_the_loss_of_the_evidence(project):
    night(project, 1, PSI, "b")
    (verdict,) = project.run("data.reference=null", day=2).verdicts
    assert (verdict.outcome, verdict.blocking) == ("not_run", True)


def test_what_it_covered_under_an_earlier_release_is_read_from_those_runs(project):
    night(project, 1, PSI, "b")
    as_version_2(project.runs()[0])
    assert night(project, 2, PSI, "a", "b").waiver["uncovered"] == ["drift.psi.a"]
