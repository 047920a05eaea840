"""Running the real command in a child process that is killed, or whose disk fills, at a chosen step."""

import errno
import multiprocessing
import os
import resource
import signal
import sys

from reportgen import cli
from reportgen.contract.registry import built_in
from reportgen.progress import Progress

# The children are forked from a process that has done the slow imports already.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    [
        __name__,
        "reportgen.commands.run",
        "reportgen.commands.recording",
        "reportgen.audit.evaluation",
        "reportgen.methods.profile.compute",
        "reportgen.render.figures.painting",
        "sklearn.linear_model",
    ]
)
# This imports the checks of every method.
built_in().declared_checks()

_CREATING = ("open", "os.mkdir", "os.symlink", "os.rename")
_REMOVING = ("shutil.rmtree",)


def start(target, *arguments):
    child = processes.Process(target=target, args=arguments)
    child.start()
    return child


def status_of(child):
    child.join(120)
    if child.is_alive():
        child.kill()
        raise TimeoutError("The run did not end.")
    return child.exitcode


def command(*arguments):
    # Under nohup, or in a shell's background, these would be ignored.
    for number in (signal.SIGHUP, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)
    sys.argv = ["reportgen", *map(str, arguments)]
    cli.main()


def run(*configs):
    command("run", *configs)


def command_writing_to(sink, *arguments):
    """With output and errors both sent to a file or, for None, to a pipe that nobody reads."""
    unread, descriptor = os.pipe() if sink is None else (None, os.open(sink, os.O_WRONLY | os.O_CREAT))
    if unread is not None:
        os.close(unread)
    for stream in (1, 2):
        os.dup2(descriptor, stream)
    command(*arguments)


def run_together(config, barrier):
    barrier.wait(60)
    run(config)


def run_until_stage(config, stage, number):
    def started(self, name):
        if name == stage:
            os.kill(os.getpid(), number)

    Progress.started = started
    run(config)


def run_with_file_limit(config, most_bytes):
    """The kernel itself refuses the write, part of the way through a file."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    # Python would keep half a bytecode file.
    sys.dont_write_bytecode = True
    sys.stderr = sys.stdout = open(os.devnull, "w")  # noqa: SIM115, PTH123
    resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    run(config)


def _is_step(event, arguments):
    """Whether a fault here leaves another state than one at the next change, but for a small scratch file."""
    path = str(arguments[1 if event in ("os.symlink", "os.rename") else 0])
    if "brief-" in path:
        return event == "os.rename" and "brief-" not in str(arguments[0])
    return event != "os.mkdir" or not os.path.isdir(path)  # noqa: PTH112


def run_until_step(config, root, step, number, struck):
    """Before the `step`th change under `root`, send the signal or, with none, fill the disk for good."""
    steps = 0

    def watch(event, arguments):
        nonlocal steps
        if event not in _CREATING + _REMOVING or not any(str(root) in str(a) for a in arguments[:2]):
            return
        reading = event == "open" and not arguments[2] & os.O_CREAT
        if reading or str(arguments[0]).endswith(".csv"):
            return
        steps += (is_step := _is_step(event, arguments))
        if is_step and steps == step:
            struck.set()
            if number is not None:
                os.kill(os.getpid(), number)
        if number is None and steps >= step and event in _CREATING:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    if number == signal.SIGKILL:
        # As when the whole job is killed, no process is left to record the death.
        cli.running.in_a_child = lambda audit: audit()
    sys.addaudithook(watch)
    run(config)
