"""`compute.timeout` for a plug-in's import, checks and views, which run outside the computing process."""

import ctypes
import faulthandler
import queue
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from reportgen.errors import TimedOut

Answer = TypeVar("Answer")

# What a call gets once the time is up, so that one hang does not cost every later check.
GRACE_SECONDS = 3
# True in a process whose parent reports its death. Only such a process may be ended from within.
is_supervised = False


class _Helper(threading.Thread):
    """Makes all of one thread's calls, since a connection opened on import may be tied to its thread."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = queue.SimpleQueue()
        self.start()

    def run(self) -> None:
        for function, answer in iter(self.calls.get, None):
            try:
                answer.set_result(function())
            except BaseException as error:
                answer.set_exception(error)

    def abandon(self) -> None:
        """Have it end when it next runs Python code. A busy loop would slow the rest of the run."""
        self.calls.put(None)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(
            ctypes.c_ulong(self.ident or 0), ctypes.py_object(SystemExit)
        )


class _State(threading.local):
    # The `time.monotonic` time at which the run's time is up, and the limit as the config words it.
    limit: tuple[float, str] | None = None
    helper: _Helper | None = None


_state = _State()


@contextmanager
def time_limit(seconds: float | None, as_written: str | None) -> Iterator[None]:
    """Start the clock for the calls that this thread makes through `in_time`."""
    outer = _state.limit
    _state.limit = (time.monotonic() + seconds, str(as_written)) if seconds else None
    try:
        yield
    finally:
        _state.limit = outer


def in_time(function: Callable[[], Answer], what: str) -> Answer:
    """`function()`, or `TimedOut` at the deadline. `what` names the code, as in "the check no_owner"."""
    if _state.limit is None:
        return function()
    deadline, timeout = _state.limit
    seconds = max(deadline - time.monotonic(), GRACE_SECONDS)
    helper = _state.helper if _state.helper and _state.helper.is_alive() else _Helper()
    answer: Future[Answer] = Future()
    with _ending_the_process_after(seconds + GRACE_SECONDS):
        # It is taken back only once it has answered.
        _state.helper = None
        helper.calls.put((function, answer))
        if not wait([answer], min(seconds, threading.TIMEOUT_MAX)).done:
            helper.abandon()
            raise TimedOut(f"The run reached compute.timeout ({timeout}) in {what}.")
    _state.helper = helper
    return answer.result()


@contextmanager
def _ending_the_process_after(seconds: float) -> Iterator[None]:
    """The last resort against native code that lets no other thread run. It logs where that code hangs."""
    if not is_supervised:
        yield
        return
    faulthandler.dump_traceback_later(min(seconds, threading.TIMEOUT_MAX), exit=True, file=2)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()
