"""The command's own process: its signals, and a forked copy of it for each audit."""

import contextlib
import mmap
import os
import signal
import sys
from collections.abc import Callable
from types import FrameType

from reportgen.errors import Interrupted, ProcessDied
from reportgen.system import deadline
from reportgen.system.processes import collect_rarely, end_with_parent
from reportgen.system.streams import tolerate_lost_output

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
# How long a child that has finished may take to exit. A model may have left a thread running.
EXIT_SECONDS = 20

_owns_process = False


def take_over() -> None:
    """Set the process up for the command line. A program that calls the Python API keeps its own ways."""
    global _owns_process
    _owns_process = True
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    tolerate_lost_output()
    collect_rarely()


def _interrupt(number: int, frame: FrameType | None) -> None:
    # A signal to the whole group reaches a child twice, and the second must not cut its notification short.
    if number != signal.SIGINT:
        signal.signal(number, lambda *_: None)
    raise Interrupted(number)


def in_a_child(audit: Callable[[], int]) -> int:
    """Call `audit` in a child process, and return its exit status.

    A model can end its process with a segmentation fault or `os._exit`, or get it killed for its memory.
    That raises `ProcessDied` here. Nor can it change the folder or the modules of the next audit.
    Forking is safe only on Linux and in a process of our own; elsewhere this simply calls `audit`.
    """
    if not _owns_process or sys.platform != "linux":
        return audit()
    # The child writes its status here, plus one. Its exit code proves nothing, as the model can choose it.
    with mmap.mmap(-1, 1) as reported:
        parent = os.getpid()
        if not (child := os.fork()):
            end_with_parent(parent)
            deadline.is_supervised = True
            reported[0] = audit() + 1
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(EXIT_SECONDS)
            raise ChildFinished
        code = _wait_for(child)
        if not reported[0]:
            raise ProcessDied(code)
        return reported[0] - 1


class ChildFinished(SystemExit):
    """Ends the child process in the ordinary way, which flushes its files and stops its workers."""


def _wait_for(child: int) -> int:
    """The child's exit code. A signal to stop is passed on, and raised here once the child has ended."""
    stop = None
    while True:
        try:
            _, status = os.waitpid(child, 0)
            break
        except ChildProcessError:
            status = 0  # The signal came just as the wait ended.
            break
        except Interrupted as error:
            stop = error
            with contextlib.suppress(ProcessLookupError):
                os.kill(child, error.signal)
    if stop:
        raise stop
    return os.waitstatus_to_exitcode(status)
