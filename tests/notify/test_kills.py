"""A real process is killed around the storing and the sending. The next night makes up for it."""

import os
import signal
import sys

import pytest

from tests.archive import faults
from tests.archive.nights import Project, cli
from tests.archive.test_endings import linux_only, wait_until
from tests.notify.servers import SILENCE

pytestmark = pytest.mark.usefixtures("no_history_page")

TOO_FEW_ROWS = "rule “enough” fails: Rows audited is 120, below the minimum of 500"


def configure(project, hook, least):
    project.configure(
        policy=[{"id": "enough", "metric": "data.rows", "min": least}],
        notify={"when": ["new_problem", "recovery"], "webhook": hook.address},
        output={"keep_runs": 1},
    )


def run_until_rename(config, step, number, struck, whole):
    """Send the signal before the `step`th file is moved into place, which is what changes the record."""
    steps, command = [], os.getpid()

    def watch(event, arguments):
        if event == "os.rename" and os.getpid() != command and str(config.parent) in str(arguments[1]):
            steps.append(event)
            if len(steps) == step:
                struck.set()
                if whole:
                    os.kill(command, number)
                os.kill(os.getpid(), number)

    from reportgen.commands import recording

    recording.history_page = lambda *_, **__: ""
    sys.addaudithook(watch)
    faults.command("run", config, "--as-of", "2024-01-01")


def subjects(hook):
    return [post["text"].splitlines()[0] for post in hook.posts]


@linux_only
@pytest.mark.parametrize("whole", [True, False], ids=["the command", "only its audit"])
def test_a_kill_at_any_step_loses_no_alert(tmp_path, hook, whole):
    stored_at = []
    for step in range(3, 30, 1 if whole else 2):
        project, struck = Project(tmp_path / str(step)), faults.processes.Event()
        configure(project, hook, 500)
        hook.posts.clear()
        faults.status_of(faults.start(run_until_rename, project.config, step, signal.SIGKILL, struck, whole))
        if not struck.is_set():
            break
        stored_at.append(bool(project.runs()))
        had_begun = bool(list(project.root.glob("alerts/*.json")))
        assert whole or hook.posts, step
        # The next night has no such problem, and its retention removes the killed run.
        configure(project, hook, 100)
        assert cli("run", project.config, "--as-of", "2024-01-02").exit_code == 0
        told = "\n".join(post["text"] for post in hook.posts)
        new = [one["text"] for post in hook.posts for one in post["reportgen"]["new"]]
        if stored_at[-1]:
            assert TOO_FEW_ROWS in new and "only because its limit was loosened" in told, step
            assert "No report was stored" not in told, step
        elif had_begun:
            assert "the audit could not be run" in subjects(hook)[0], step
            assert subjects(hook)[-1] == "Nightly: recovered: the audit runs again", step
    assert stored_at.count(True) >= 2 and not stored_at[0]


@linux_only
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_message_that_is_cut_short_goes_again(project, hook, number):
    configure(project, hook, 500)
    hook.statuses = [SILENCE]
    child = faults.start(faults.command, "run", project.config, "--as-of", "2024-01-01")
    wait_until(lambda: hook.posts)
    os.kill(child.pid, number)
    faults.status_of(child)
    cli("run", project.config, "--as-of", "2024-01-02")
    assert subjects(hook)[1:] == [f"Nightly: new problem: {TOO_FEW_ROWS} (late, from 2024-01-01)"]


def test_ctrl_c_is_not_told_on_the_next_night_either(project, hook):
    configure(project, hook, 100)
    assert (
        faults.status_of(faults.start(faults.run_until_stage, project.config, "data", signal.SIGINT)) == 130
    )
    assert (cli("run", project.config).exit_code, hook.posts) == (0, [])
