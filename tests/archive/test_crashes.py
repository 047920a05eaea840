"""However a run ends, the record stays whole and the next run works."""

import itertools
import signal

import pytest

import reportgen
from reportgen.archive.attempts import read_attempts
from reportgen.archive.verification import verify
from reportgen.errors import ArchiveError
from tests.archive import faults
from tests.archive.nights import approve, cli, compared_with, snapshot


def assert_whole_and_working(project, kept, files):
    assert snapshot(kept) == files
    assert verify(project.root).differences == []
    assert verify(project.root / "latest").differences == []
    assert reportgen.load(project.root / "latest").metrics["data.rows"].value == 120

    following = project.run()
    assert (project.root / "latest").resolve() == following.folder
    assert verify(project.root).differences == []
    assert {path.name for path in (project.root / ".reportgen").iterdir()} <= {"lock", "brief-lock"}
    others = {path.name for path in project.root.iterdir()} - {run.name for run in project.runs()}
    assert others <= {".reportgen", "approvals", "attempts", "removed", "latest", "index.html"}


@pytest.mark.parametrize(
    ("number", "statuses"),
    [(signal.SIGKILL, {-9}), (signal.SIGTERM, {143}), (None, {0, 2})],
    ids=["SIGKILL", "SIGTERM", "full disk"],
)
def test_a_fault_before_each_change_to_the_disk(project, number, statuses):
    # With retention, so that the steps of a removal are struck too.
    project.configure(output={"keep_runs": 1})
    kept = project.run().folder
    approve(kept)
    project.run()
    files, stored = snapshot(kept), set()
    for step in itertools.count(1):
        struck, before = faults.processes.Event(), project.runs()[-1]
        earlier = {attempt.id for attempt in read_attempts(project.root)}
        child = faults.start(faults.run_until_step, project.config, project.root, step, number, struck)
        status = faults.status_of(child)
        if not struck.is_set():
            break
        assert status in statuses
        stored.add(project.runs()[-1] != before)
        if number is None:
            assert (status == 0) == (project.runs()[-1] != before)
        failed = [attempt for attempt in read_attempts(project.root) if attempt.id not in earlier]
        # The run was stored or its attempt failed, unless the fault came before the attempt was on disk.
        assert len(failed) + (project.runs()[-1] != before) == 1 or (step <= 5 and not failed)
        assert all(attempt.failed for attempt in failed)
        if failed or step > 3 or number != signal.SIGKILL:
            summary = project.root / "latest" / "summary.md"
            assert not summary.exists() or before.name not in summary.read_text(encoding="utf-8")
        assert_whole_and_working(project, kept, files)
    assert status == 0
    assert step > 12
    assert stored == {False, True}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=["SIGKILL", "SIGTERM"])
@pytest.mark.parametrize("stage", ["inputs", "data", "performance", "figures", "documents"])
def test_a_kill_at_each_stage(project, stage, number):
    kept = project.run().folder
    files = snapshot(kept)
    project.configure(
        methods={"performance": {}} if stage == "performance" else {}, output={"formats": ["html"]}
    )
    status = faults.status_of(faults.start(faults.run_until_stage, project.config, stage, number))
    assert status == (-9 if number == signal.SIGKILL else 143)
    assert project.runs() == [kept]
    project.configure()
    assert_whole_and_working(project, kept, files)


@pytest.mark.parametrize(("most_bytes", "formats"), [(500, []), (40_000, ["html"])])
def test_a_write_that_fails_half_way_stores_nothing(project, most_bytes, formats):
    kept = project.run().folder
    files = snapshot(kept)
    project.configure(output={"formats": formats})
    assert faults.status_of(faults.start(faults.run_with_file_limit, project.config, most_bytes)) == 2
    assert project.runs() == [kept]
    project.configure()
    assert_whole_and_working(project, kept, files)


def test_runs_started_at_once_form_one_chain(project):
    barrier = faults.processes.Barrier(4)
    children = [faults.start(faults.run_together, project.config, barrier) for _ in range(4)]
    assert [faults.status_of(child) for child in children] == [0] * 4
    runs = project.runs()
    assert [run.name[-4:] for run in runs] == ["0001", "0002", "0003", "0004"]
    for earlier, later in itertools.pairwise(runs):
        assert compared_with(reportgen.load(later)) == {"previous": earlier.name}
    assert_whole_and_working(project, runs[0], snapshot(runs[0]))


@pytest.mark.parametrize(("error", "status"), [(RuntimeError("no ink"), 3), (ArchiveError("no ink"), 2)])
def test_a_crash_in_the_pdf_loses_neither_numbers_nor_html(project, monkeypatch, error, status):
    def crash(*_):
        raise error

    monkeypatch.setattr("reportgen.render.documents.pdf_bytes", crash)
    project.configure(output={"formats": ["html", "pdf"]})
    result = cli("run", project.config)
    (run,) = project.runs()
    assert result.exit_code == status
    assert "no ink" in result.output
    assert f"the numbers are stored in {run}" in result.output
    assert (run / "report.html").read_text(encoding="utf-8").rstrip().endswith("</html>")
    assert not (run / "report.pdf").exists()
    assert verify(project.root).differences == []
    assert "Crashed: documents" in cli("history", project.root).output
    assert 'errors="1"' in (run / "junit.xml").read_text(encoding="utf-8")


def test_a_crash_in_the_comparison_or_the_history_loses_no_report(project, monkeypatch, caplog):
    monkeypatch.setattr("reportgen.commands.recording.compare", lambda *_: 1 / 0)
    monkeypatch.setattr("reportgen.commands.recording.history_page", lambda *_: 1 / 0)
    report = project.run()
    assert (report.crashed, report.exit_status) == (["changes"], 3)
    assert "Could not redraw the history page" in caplog.text
    assert verify(project.root).differences == []
