"""Decisions, review files, and the issues that later nights carry."""

import errno
import json
from pathlib import Path

import pytest
import yaml

from reportgen.archive.verification import verify
from reportgen.results import records
from tests.archive.nights import approve, cli, compared_with, flip, review, snapshot, still_open
from tests.support import finding

pytestmark = pytest.mark.usefixtures("undrawn")

ISSUE = {
    "id": "I-1",
    "text": "Recalibrate",
    "severity": "medium",
    "owner": "Credit risk",
    "due": "2024-01-05",
}


def test_a_rejected_run_is_never_the_baseline(project):
    first, second = project.run().folder, project.run().folder
    approve(first)
    approve(second)
    result = approve(second, "--decision", "reject", "--comment", "It leaks.")
    assert result.stdout.startswith(f"Rejected {second.name} ")
    report = project.run()
    assert compared_with(report) == {"previous": second.name, "baseline": first.name}
    assert records(report.tables["changes.runs"])[0]["approved_by"] is None
    assert still_open(report) == [("rejection", f"Run {second.name} was rejected. It leaks.", False)]
    assert "Intact: 3 runs, 2 approvals and 1 rejection." in cli("verify", project.root).stdout
    assert "Rejected by A. Reviewer (Validator)." in cli("history", project.root).stdout

    # Someone else cannot overrule it, but its author can withdraw it.
    assert "no baseline" in cli("approve", second, "--name", "The owner", "--role", "Owner").stdout
    assert compared_with(project.run())["baseline"] == first.name
    approve(second)
    assert compared_with(project.run())["baseline"] == second.name


def test_damage_does_not_turn_a_rejection_into_an_approval(project):
    run = project.run().folder
    approve(run)
    approve(run, "--decision", "reject")
    flip(project.root / "approvals" / f"0002-{run.name}" / "approval.json")
    report = project.run()
    assert "baseline" not in compared_with(report)
    assert finding(report, "earlier_run_damaged")


def test_nothing_that_reads_as_less_than_approval_defaults_to_it(project):
    run = project.run().folder
    for result, said in (
        (approve(run, "--comment", "REJECTED: it leaks"), "reads as a rejection"),
        (review(run, conclusion="Unfit."), "states no decision"),
        (review(run, "--decision", "approve", decision="reject"), "Make them agree"),
        (review(run, decision="approve", conditions=["Retrain"]), "has open conditions"),
        (review(run, decision="approve", run="20200101T000000Z-0001"), "of another run"),
        (
            review(run, decision="approve", findings={"nothing": "x"}),
            "line 3, findings.nothing: This run has no",
        ),
        (review(run, decision="approve", sections={"dat": "x"}), 'Did you mean "data"?'),
        (review(run, decision="approve", issues=[ISSUE | {"due": "June"}]), "issues[0].due: Expected a date"),
        (review(run, decision="approve", issues=[ISSUE, ISSUE]), '"I-1" is given twice'),
        (review(run, decision="approve", conclusions="x"), 'Did you mean "conclusion"?'),
    ):
        assert (result.exit_code, said in result.stderr) == (2, True), result.output
    assert not (project.root / "approvals").exists()


def test_a_reviewers_words_are_not_cut_at_a_hash_sign(project, tmp_path):
    run, path = project.run().folder, tmp_path / "review.yaml"
    path.write_text("decision: approve  # at last\nsections:\n  data: Zoë saw #42\n", "utf-8")
    assert "has 1 problem:\n  line 3, sections.data: YAML drops" in approve(run, "--review", path).stderr
    path.write_text("decision: approve\nconclusion: |\n  See #42\n  # 43\n", "utf-8")
    assert approve(run, "--review", path).exit_code == 0


def test_issues_stay_open_until_closed_and_fall_due(project):
    project.configure(policy=[{"id": "timely", "no_finding": "issue_overdue"}])
    first = project.run(day=2).folder
    files = snapshot(first)
    assert review(first, decision="conditions", conditions=["No new products"], issues=[ISSUE]).exit_code == 0
    assert snapshot(first) == files

    due = project.run(day=5)
    assert still_open(due) == [("condition", "No new products", False), ("issue", "Recalibrate", False)]
    assert (compared_with(due)["baseline"], due.verdict) == (first.name, "pass")
    # A later approval that does not mention them closes neither.
    approve(due.folder)
    late = project.run(day=6)
    found = finding(late, "issue_overdue")
    assert (found.severity, late.verdict) == ("caution", "fail")
    assert found.message == "Still open after the due date: “Recalibrate” (Credit risk, due 2024-01-05)."
    assert still_open(project.run(day=1)) == still_open(project.run("title=Another", day=6)) == []

    review(late.folder, decision="approve", issues=[ISSUE | {"status": "closed"}])
    assert still_open(project.run(day=7)) == [("condition", "No new products", False)]
    assert verify(project.root).differences == []


def test_a_comment_is_the_condition_where_there_is_no_review_file(project):
    approve(project.run().folder, "--decision", "conditions", "--comment", "Review in <June>")
    report = project.run("output.formats=[html]")
    assert still_open(report) == [("condition", "Review in <June>", False)]
    assert "Review in &lt;June&gt;" in report.html_path.read_text(encoding="utf-8")


def test_an_edited_review_hides_nothing(project):
    project.configure(policy=[{"id": "timely", "no_finding": "issue_overdue"}])
    review(project.run(day=1).folder, decision="approve", issues=[ISSUE])
    (stored,) = project.root.glob("approvals/*/review.json")
    stored.write_text(stored.read_text().replace('"open"', '"closed"'))
    report = project.run(day=9)
    assert ([kind for kind, _, _ in still_open(report)], report.verdict) == (["damaged"], "fail")
    assert verify(project.root).differences == [f"approvals/{stored.parent.name}: review.json was changed"]


def test_the_skeleton_has_each_finding_and_carries_over_what_is_open(project, tmp_path):
    odd = ISSUE | {"severity": "high", "text": "Odd: # text\n\non 2 lines, “年”"}
    review(project.run(day=1).folder, decision="conditions", conditions=["no"], issues=[odd])
    project.train(3, 2)
    report, path = project.run("title=A\x1b: #b", "output.series=Nightly", day=9), tmp_path / "mine.yaml"
    assert cli("review", project.root / "latest", "--out", path).exit_code == 0
    text = path.read_text(encoding="utf-8")
    assert list(yaml.safe_load(text)["findings"]) == [found.code for found in report.findings] != []
    assert cli("review", report.folder, "--out", path).exit_code == 2

    assert approve(report.folder, "--review", path, "--decision", "conditions").exit_code == 0
    stored = json.loads(
        (project.root / "approvals" / f"0002-{report.folder.name}" / "review.json").read_bytes()
    )
    assert stored["issues"] == [odd | {"status": "open", "finding": None}]
    assert [condition["text"] for condition in stored["conditions"]] == ["no"]
    # With its proposed issues taken up, it asks only for their owners and dates.
    path.write_text(
        text.replace("\n#  ", "\n  ").replace("YYYY-MM-DD", "2024-02-01").replace("''", "Me"), "utf-8"
    )
    result = approve(report.folder, "--review", path, "--decision", "conditions")
    assert result.exit_code == 0, result.output
    assert ("issue", "An issue from a review is overdue", False) in still_open(project.run(day=10))


def issues(report):
    return [(row["id"], row["raised_by"], row["due"]) for row in records(report.tables["changes.issues"])]


@pytest.mark.parametrize("text", ["Recalibrate", "Retrain"])
def test_two_reviewers_who_keep_the_same_proposed_id_raise_two_issues(project, tmp_path, text):
    project.configure(policy=[{"id": "timely", "no_finding": "issue_overdue"}])
    run, first = project.run(day=1).folder, ISSUE | {"id": "1-1"}
    second = first | {"text": text, "due": "2024-12-31"}
    review(run, decision="approve", issues=[first])
    review(run, "--name", "B", decision="approve", issues=[second])
    # To send the same file again changes nothing.
    review(run, "--name", "B", decision="approve", issues=[second])
    report = project.run(day=9)
    both = [("1-1", "A. Reviewer", "2024-01-05"), ("1-1b", "B", "2024-12-31")]
    assert (issues(report), report.verdict) == (both, "fail")

    # A new skeleton of that run carries both over, and proposes another id.
    cli("review", run, "--out", path := tmp_path / "again.yaml")
    assert "#  - id: 1-2\n" in path.read_text(encoding="utf-8")
    assert approve(run, "--name", "B", "--review", path, "--decision", "approve").exit_code == 0
    assert issues(project.run(day=10)) == both
    review(run, "--name", "B", decision="approve", issues=[second | {"status": "closed"}])
    assert issues(project.run(day=11)) == both[:1]


def test_another_reviewer_may_extend_an_issue_but_not_put_another_in_its_place(project):
    review(project.run(day=1).folder, decision="approve", issues=[ISSUE])
    review(
        project.run(day=2).folder, "--name", "B", decision="approve", issues=[ISSUE | {"due": "2024-02-01"}]
    )
    other = ISSUE | {"text": "Document it", "owner": "IT"}
    review(project.run(day=3).folder, "--name", "C", decision="approve", issues=[other])
    assert issues(project.run(day=4)) == [("I-1", "A. Reviewer", "2024-02-01"), ("I-1b", "C", "2024-01-05")]


def test_a_review_file_that_was_cut_short_blocks_no_retry(project, tmp_path, monkeypatch):
    run, out = project.run().folder, tmp_path / "reviews" / "review.yaml"

    def fill_the_disk(path, *_, **__):
        path.write_bytes(b"# A rev")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_text", fill_the_disk)
        assert cli("review", run, "--out", out).exit_code == 2
    assert (list(out.parent.iterdir()), cli("review", run, "--out", out).exit_code) == ([], 0)
