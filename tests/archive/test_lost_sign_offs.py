"""A sign-off that goes missing, or cannot be read, must not turn a failure into a pass."""

import shutil

import pytest

from reportgen.archive.verification import verify
from tests.archive.nights import Project, approve, copy, review
from tests.support import finding

pytestmark = pytest.mark.usefixtures("undrawn")

POLICY = [{"id": code, "no_finding": code} for code in ("issue_overdue", "model_rejected", "serious")]
ISSUE = {"text": "Recalibrate", "severity": "low", "owner": "Risk", "due": "2024-01-01"}
LOSSES = {
    "all": lambda folder: shutil.rmtree(folder.parent),
    "approval": lambda folder: (folder / "approval.json").write_text(""),
    "review": lambda folder: (folder / "review.json").write_text("{"),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_no_rule_passes_until_it_is_restored(project, tmp_path, loss):
    project.configure(policy=POLICY, output={"keep_runs": 1})
    review(project.run(day=1).folder, decision="reject", issues=[ISSUE])
    project.run(day=2)
    (folder,) = project.root.glob("approvals/*")
    saved = copy(folder, tmp_path / "saved")
    LOSSES[loss](folder)
    for day in (3, 4, 5):
        report = project.run(day=day)
        assert [verdict.blocking for verdict in report.verdicts] == [True] * 3
        assert folder.name in finding(report, "sign_off_lost").message
    shutil.copytree(saved, folder, dirs_exist_ok=True)
    report = project.run(day=6)
    assert [verdict.outcome for verdict in report.verdicts] == ["fail"] * 3
    assert (finding(report, "sign_off_lost"), verify(project.root).differences) == (None, [])


def test_only_the_approval_of_a_run_that_reported_the_loss_settles_it(project):
    project.configure(policy=[{"id": "approved", "metric": "changes.baseline.model_changed", "max": 0}])
    approve(project.run(day=1).folder)
    project.train(3, 2)
    before = project.run(day=2).folder
    shutil.rmtree(project.root / "approvals")
    assert project.run(day=3).exit_status == 1
    approve(before)
    after = project.run(day=4)
    assert finding(after, "sign_off_lost")
    approve(after.folder)
    report = project.run(day=5)
    assert (report.verdict, finding(report, "sign_off_lost")) == ("pass", None)


def test_it_concerns_another_series_only_if_its_run_is_unknown(project, tmp_path):
    other = Project(tmp_path / "other")
    other.train(3, 2)
    other.configure(title="Other", output={"dir": str(project.root)})
    rejected, approved = project.run(day=1).folder, other.run(day=1).folder
    approve(rejected, "--decision", "reject")
    approve(approved)
    ours, theirs = sorted(project.root.glob("approvals/*"))
    (theirs / "approval.json").unlink()
    assert finding(project.run(day=2), "sign_off_lost") is None
    # No stored file names the first sign-off any longer, but the second one's number shows that it existed.
    shutil.rmtree(ours)
    report = project.run("output.keep_runs=1", day=4)
    assert list(finding(report, "sign_off_lost").subjects) == ["sign-off 0001"]
    assert len(project.runs()) == 4
