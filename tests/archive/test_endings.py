"""Whatever ends an audit, its status is true, people are told, and the next config runs."""

import os
import signal
import sys
import time
from pathlib import Path

import pytest

from reportgen.audit.evaluation import evaluate
from reportgen.results import Result
from tests.archive import faults
from tests.archive.nights import Project, cli, compared_with
from tests.notify.servers import smtp_server

linux_only = pytest.mark.skipif(
    sys.platform != "linux", reason="Only there has an audit a process of its own."
)


def misbehaving(folder, statement, **changes):
    project = Project(folder)
    (folder / "score.py").write_text(
        f"import os, signal, time\ndef predict(rows):\n    {statement}\n    return rows.a\n"
    )
    project.configure(model={"path": None, "callable": "score.py:predict"}, **changes)
    return project


@pytest.mark.parametrize(
    "error", [SystemExit(0), SystemExit(1), GeneratorExit(), BaseException(), EOFError()]
)
@pytest.mark.parametrize(
    "step", ["audit.evaluation.evaluate", "commands.recording.find", "cli.running._summarise"]
)
def test_nothing_that_is_raised_passes_for_a_verdict(project, monkeypatch, step, error):
    calls = []

    def fail(*_, **__):
        calls.append(error)
        raise error

    monkeypatch.setattr(f"reportgen.{step}", fail)
    assert (cli("run", project.config, project.config).exit_code, len(calls)) == (3, 2)


def test_nor_in_any_other_command(project, monkeypatch):
    monkeypatch.setattr("reportgen.commands.validate.validate", lambda *_, **__: sys.exit(0))
    assert cli("validate", project.config).exit_code == 3


@linux_only
@pytest.mark.parametrize(
    ("statement", "status", "said"),
    [
        ("os._exit(0)", 3, "exited with status 0"),
        ("os._exit(1)", 3, "exited with status 1"),
        ("os.kill(os.getpid(), signal.SIGUSR1)", 3, "was ended by a signal"),
        ("os.kill(os.getpid(), signal.SIGKILL)", -9, "run out of memory"),
        ("raise KeyboardInterrupt", 3, "KeyboardInterrupt"),
    ],
)
def test_a_model_that_ends_its_process(project, tmp_path, statement, status, said):
    with smtp_server() as mailbox:
        bad = misbehaving(tmp_path / "bad", statement, notify={"email": mailbox.settings})
        assert faults.status_of(faults.start(faults.run, bad.config, project.config)) == status
    (message,) = mailbox.messages
    assert said in message.get_content()
    assert (len(bad.runs()), len(project.runs())) == (0, 1)


@linux_only
def test_a_model_cannot_move_the_next_config(project, tmp_path):
    bad = misbehaving(tmp_path / "bad", f"os.chdir({str(project.folder)!r})")
    child = faults.start(faults.run, bad.config, os.path.relpath(project.config))
    assert (faults.status_of(child), len(project.runs())) == (0, 1)


@linux_only
@pytest.mark.parametrize(
    ("number", "status", "mails"),
    [(signal.SIGTERM, 143, 1), (signal.SIGHUP, 129, 1), (signal.SIGINT, 130, 0), (signal.SIGKILL, -9, 0)],
)
def test_a_signal_to_the_command_stops_the_audit_and_the_rest(project, tmp_path, number, status, mails):
    marker = tmp_path / "pid"
    with smtp_server() as mailbox:
        wait = f"os.symlink(str(os.getpid()), {str(marker)!r}); time.sleep(100)"
        slow = misbehaving(tmp_path / "slow", wait, notify={"email": mailbox.settings})
        child = faults.start(faults.run, slow.config, project.config)
        wait_until(marker.is_symlink)
        os.kill(child.pid, number)
        assert faults.status_of(child) == status
    assert (len(mailbox.messages), project.runs()) == (mails, [])
    # A process that has ended has no program, even before it is reaped.
    wait_until(lambda: not Path("/proc", marker.readlink(), "exe").exists())


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@linux_only
@pytest.mark.parametrize(
    ("sink", "least", "status", "timeout"),
    [("/dev/full", 100, 0, None), (None, 100, 0, None), ("/dev/full", 500, 1, "1h")],
    ids=["full disk", "closed pipe", "in a worker"],
)
def test_output_that_cannot_be_written_changes_nothing(tmp_path, sink, least, status, timeout):
    policy = [{"id": "enough", "metric": "data.rows", "min": least}]
    chatty = misbehaving(
        tmp_path / "chatty", "print('x' * 100_000, flush=True)", policy=policy, compute={"timeout": timeout}
    )
    child = faults.start(faults.command_writing_to, sink, "run", chatty.config)
    assert (faults.status_of(child), len(chatty.runs())) == (status, 1)


@linux_only
@pytest.mark.parametrize(("sink", "status"), [("/dev/full", 2), (None, 0)])
def test_a_command_whose_result_is_its_output_owns_up_to_losing_it(sink, status):
    assert faults.status_of(faults.start(faults.command_writing_to, sink, "schema")) == status


def test_a_crash_in_the_summaries_or_in_retention_loses_no_run(project, monkeypatch):
    monkeypatch.setattr("reportgen.archive.retention.expired", lambda *_: 1 / 0)
    assert cli("run", project.config).exit_code == 0
    monkeypatch.setattr("reportgen.archive.summaries.junit", lambda *_, **__: 1 / 0)
    assert (cli("run", project.config).exit_code, len(project.runs())) == (3, 2)


def test_a_run_that_timed_out_with_nothing_measured_is_stored_told_and_passed_over(project, monkeypatch):
    def time_out(*arguments, **options):
        report = evaluate(*arguments, **options)
        report.data = report.results["performance"] = Result(status="error", notes=["It timed out."])
        return report

    project.configure(methods={"performance": {}}, output={"keep_runs": 1})
    sound = project.run().folder
    with smtp_server() as mailbox, monkeypatch.context() as patch:
        patch.setattr("reportgen.audit.evaluation.evaluate", time_out)
        project.configure(
            methods={"performance": {}},
            output={"keep_runs": 1},
            notify={"email": mailbox.settings},
        )
        result = cli("run", project.config)
    assert (result.exit_code, "Traceback" in result.stderr, len(project.runs())) == (3, False, 2), (
        result.output
    )
    assert all(
        f"“{name}” crashed or timed out." in mailbox.messages[0].get_content()
        for name in ("data", "performance")
    )
    assert "incomplete" in cli("history", project.root).stdout
    project.configure(methods={"performance": {}})
    following = project.run()
    assert (following.exit_status, compared_with(following)) == (0, {"previous": sound.name})


def test_a_flag_shows_no_type():
    assert "bool" not in cli("verify", "--help").output.lower()
