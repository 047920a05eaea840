"""Watching over work in a child process: its messages, its log, its errors, its death and its deadline."""

import logging
import multiprocessing
import pickle
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from logging.handlers import QueueHandler
from types import SimpleNamespace
from typing import Any

import cloudpickle

from reportgen.errors import ProcessDied, ReportgenError, Withheld
from reportgen.system.processes import child_process

logger = logging.getLogger(__name__)

# Sends the parent a kind of message and its content. The kinds "log", "error" and "end" are taken.
Send = Callable[[str, Any], None]
Messages = Iterator[tuple[str, Any]]


@contextmanager
def supervised(work: Callable[[Send], None], deadline: float) -> Iterator[Messages]:
    """Run `work` in a child process, which is killed as the block ends, and give the messages that it sends.

    Reading them raises the error that `work` raised, `ProcessDied` if the process ends before the work does,
    and `TimeoutError` at the deadline, which is a `time.monotonic` time.
    Work that cannot be pickled runs in a thread, which can only be abandoned.
    """
    ours, theirs = multiprocessing.Pipe(duplex=False)
    try:
        pickled = cloudpickle.dumps(work)
    except Exception:
        logger.warning("The model cannot be copied to another process, so a timeout abandons it in a thread.")
        threading.Thread(target=_serve, args=(work, _sender(theirs)), daemon=True).start()
        with ours:
            yield _received(ours, deadline)
        return
    with child_process(_serve_copy, pickled, logger.getEffectiveLevel(), theirs) as process, ours:
        theirs.close()
        try:
            yield _received(ours, deadline)
        except EOFError:
            process.join(5)
            raise ProcessDied(process.exitcode or 0) from None


def _received(connection: Any, deadline: float) -> Messages:
    while (seconds_left := deadline - time.monotonic()) > 0 and connection.poll(seconds_left):
        kind, content = connection.recv()
        if kind == "end":
            return
        if kind == "error":
            raise content
        if kind == "log":
            logging.getLogger(content.name).handle(content)
        else:
            yield kind, content
    raise TimeoutError


def _sender(connection: Any) -> Send:
    lock = threading.Lock()

    def send(kind: str, content: Any) -> None:
        with lock:
            connection.send_bytes(pickle.dumps((kind, content)))

    return send


def _serve_copy(work: bytes, log_level: int, connection: Any) -> None:
    send, package_logger = _sender(connection), logging.getLogger("reportgen")
    to_parent: Any = SimpleNamespace(put_nowait=partial(send, "log"))
    package_logger.addHandler(QueueHandler(to_parent))
    package_logger.setLevel(log_level)
    package_logger.propagate = False
    _serve(pickle.loads(work), send)


def _serve(work: Callable[[Send], None], send: Send) -> None:
    # Once the parent has stopped listening, there is nobody to tell.
    with suppress(BrokenPipeError):
        try:
            work(send)
            sys.stdout.flush()
            send("end", None)
        except ReportgenError as error:
            send("error", error)
        except BaseException as error:
            # Not every exception can be pickled, and no traceback can.
            crash = error if isinstance(error, Withheld) else RuntimeError(f"{type(error).__name__}: {error}")
            crash.add_note(traceback.format_exc())
            send("error", crash)
