"""Starting and killing child processes. Every child ends with its parent, however the parent ends."""

import atexit
import ctypes
import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import cloudpickle

from reportgen.system.streams import hidden, hide, tolerate_lost_output

PR_SET_PDEATHSIG = 1
# Without this a new process, as it starts, takes a stray numpy.py in the working folder for the real one.
_START_ENV = {"PYTHONSAFEPATH": "reportgen"}

# What each new child calls before its own work, so that it takes over a state of this process.
child_setup: list[Callable[[], object]] = []


@cache
def _loky_context() -> Any:
    """Unlike multiprocessing, loky neither forks a threaded process nor runs the caller's script again.

    On import, loky registers its start method under the name that joblib's own copy of loky uses. That breaks
    the shared arrays of every later `joblib.Parallel`, the model's and the caller's, so it is undone here.
    """
    start_methods = multiprocessing.context._concrete_contexts  # type: ignore[attr-defined]
    before = dict(start_methods)
    from loky.backend import get_context

    context = get_context("loky")
    start_methods.update(before)
    return context


@contextmanager
def child_process(function: Callable[..., object], *arguments: Any) -> Iterator[Any]:
    """A process that calls `function(*arguments)`. It is killed, with its own children, as the block ends."""
    process = _loky_context().Process(target=_run, args=(*_start_up(function), *arguments), env=_START_ENV)
    process.start()
    try:
        yield process
    finally:
        from loky.backend.utils import kill_process_tree

        if process.is_alive():
            with _without_loky_warnings():
                kill_process_tree(process)


@contextmanager
def worker_pool(
    count: int, initializer: Callable[[], object], env: Mapping[str, str] | None = None
) -> Iterator[Executor]:
    """An executor whose workers have been started. They are killed as `child_process` kills its process."""
    context = _loky_context()
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        count,
        context=context,
        initializer=_run,
        initargs=_start_up(initializer),
        env={**_START_ENV, **(env or {})},
    )
    try:
        pool.submit(int)
        yield pool
    finally:
        with _without_loky_warnings():
            pool.shutdown(kill_workers=True)


def _without_loky_warnings() -> warnings.catch_warnings:
    """Without psutil or pgrep, loky kills only a process itself and not its children, and warns of that."""
    return warnings.catch_warnings(action="ignore", category=UserWarning)


def _start_up(function: Callable[..., object]) -> tuple[int, list[Callable[[], object]], bytes]:
    # As bytes, it lets a process finish starting before it imports anything, so that all import at once.
    return os.getpid(), [*child_setup, partial(hide, set(hidden))], cloudpickle.dumps(function)


def _run(parent: int, setup: list[Callable[[], object]], function: bytes, *arguments: Any) -> None:
    """What a new process does first. It then calls the pickled `function`."""
    end_with_parent(parent)
    # Ctrl-C reaches every process of the terminal. The parent answers for all.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tolerate_lost_output()
    for step in setup:
        step()
    # The model's own subprocesses start as they would anywhere else.
    if _START_ENV.items() <= os.environ.items():
        del os.environ["PYTHONSAFEPATH"]
    pickle.loads(function)(*arguments)


def end_with_parent(parent: int) -> None:
    """Have this process killed when `parent` ends; on Linux, when the thread that started it ends."""
    if sys.platform == "linux":
        # The kernel's signal also ends native code that never lets another thread run.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            os._exit(1)
    elif os.name == "posix":
        threading.Thread(target=_watch, args=(parent,), daemon=True).start()


def _watch(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def collect_rarely() -> None:
    """Imports and page layout make millions of lasting objects, which the default scans again and again."""
    gc.set_threshold(1_000_000, 20, 100)
    # Nor is there any point in collecting them as the process ends.
    atexit.register(gc.freeze)
