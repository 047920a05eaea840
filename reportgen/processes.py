"""Pools of worker processes that end with their parent, however it ends."""

import ctypes
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from reportgen.privacy.messages import is_withholding, start_withholding
from reportgen.streams import tolerate_lost_output

PR_SET_PDEATHSIG = 1
# Without this a new process, as it starts, takes a stray numpy.py in the working folder for the real one.
START_ENV = {"PYTHONSAFEPATH": "reportgen"}


def start_pool(count: int, initializer: Callable[[], object], env: Mapping[str, str] | None = None) -> Any:
    """An executor whose workers have been started. The calling thread must live until `stop_pool`."""
    # Unlike multiprocessing, loky neither forks a threaded process nor runs the caller's script again. Its
    # reusable executor is not ours to take: the caller's joblib.Parallel uses it.
    from joblib.externals.loky import ProcessPoolExecutor
    from joblib.externals.loky.backend.reduction import dumps

    # As bytes, it lets a process finish starting before it imports anything, so that all import at once.
    arguments = os.getpid(), is_withholding(), bytes(dumps(initializer))
    pool = ProcessPoolExecutor(
        count, initializer=start_worker, initargs=arguments, env={**START_ENV, **(env or {})}
    )
    pool.submit(int)
    return pool


# Without psutil or pgrep, loky kills only a process itself, and warns of that.
def stop_pool(pool: Any) -> None:
    """Kill the workers, whatever they are doing, and any processes that they started."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        pool.shutdown(kill_workers=True)


def kill(process: Any) -> None:
    """Kill a process, and any that it started."""
    from joblib.externals.loky.backend.utils import kill_process_tree

    with warnings.catch_warnings(action="ignore", category=UserWarning):
        if process.is_alive():
            kill_process_tree(process)


def end_with_parent(parent: int) -> None:
    """Have this process killed when the process with the id `parent` ends."""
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


def start_worker(parent: int, withholding: bool, function: bytes, *arguments: Any) -> None:
    """What a new process does first. It then calls the pickled `function`."""
    end_with_parent(parent)
    # Ctrl-C reaches every process of the terminal. The parent answers for all.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tolerate_lost_output()
    if withholding:
        start_withholding()
    # The model's own subprocesses start as they would anywhere else.
    if START_ENV.items() <= os.environ.items():
        del os.environ["PYTHONSAFEPATH"]
    pickle.loads(function)(*arguments)
