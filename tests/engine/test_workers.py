"""Threads and processes: which are used, and how they end."""

import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import psutil
import pytest

from reportgen.engine import Request
from reportgen.errors import ModelError
from reportgen.models.calls import Guarded
from tests.engine.cases import answers, engine_for, opaque

FRAME = pd.DataFrame({"x": np.arange(400.0), "z": 0.0})


def grid(*values):
    return [Request(pd.DataFrame({"z": np.array(values, dtype=float)}))]


def test_other_code_moves_to_processes_at_100_000_predictions_and_may_die_there():
    home = os.getpid()

    def function(given):
        assert threading.current_thread() is threading.main_thread()
        if (given.z == -1).any():
            os._exit(0)
        if (given.z == -2).any():
            sys.exit()
        return given.x + given.z * (os.getpid() != home)

    with engine_for(opaque(Guarded(function)), FRAME, jobs=2) as engine:
        (here,) = answers(engine, FRAME, grid(*range(1, 250)))
        (there,) = answers(engine, FRAME, grid(0.5))
        with pytest.raises(ModelError, match="ended the process"):
            answers(engine, FRAME, grid(-1))
        with pytest.raises(ModelError, match=r"it called sys\.exit"):
            answers(engine, FRAME, grid(-2))
        (after,) = answers(engine, FRAME, grid(0.25))
    np.testing.assert_array_equal(here[:, -1, 0], FRAME.x)
    np.testing.assert_array_equal(there.ravel(), FRAME.x + 0.5)
    np.testing.assert_array_equal(after.ravel(), FRAME.x + 0.25)


def test_threads_can_be_asked_for():
    def function(given):
        return given.x + (threading.current_thread() is not threading.main_thread())

    with engine_for(opaque(function), FRAME, jobs=2, parallel="threads") as engine:
        np.testing.assert_array_equal(engine.predict(FRAME).ravel(), FRAME.x + 1)


def test_a_function_that_cannot_be_copied_or_whose_copy_differs_stays_here():
    home, lock = os.getpid(), threading.Lock()
    for function in (lambda given: given.x + lock.locked(), lambda given: given.x + (os.getpid() != home)):
        with engine_for(opaque(function), FRAME, parallel="processes") as engine:
            np.testing.assert_array_equal(answers(engine, FRAME, grid(1))[0].ravel(), FRAME.x)


PARENT = """
import ctypes, os, time
from reportgen.system.processes import worker_pool

with worker_pool(1, int) as pool:
    print(pool.submit(os.getpid).result(), flush=True)
    # PyDLL keeps the interpreter's lock, so no other thread of the worker runs.
    pool.submit(lambda: ctypes.PyDLL(None).write(1, b"busy\\n", 5) and ctypes.PyDLL(None).sleep(60))
    time.sleep(60)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux ends native code with its parent.")
def test_a_worker_in_native_code_ends_with_a_parent_that_is_killed():
    with subprocess.Popen(
        [sys.executable, "-c", PARENT], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        assert parent.stdout.readline() == b"busy\n"
        parent.send_signal(signal.SIGKILL)
        # The pipe closes when the last process that holds it has ended.
        parent.communicate(timeout=20)
    assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE
