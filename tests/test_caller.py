"""`reportgen.run` leaves its caller's process as it was."""

import gc
import logging
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
import warnings
from pathlib import Path

import joblib
import matplotlib
import numpy as np
import pandas as pd
import sklearn
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_info

import reportgen


def global_state():
    return {
        "environment": dict(os.environ),
        "folder": Path.cwd(),
        "path": list(sys.path),
        "threads": set(threading.enumerate()),
        "children": set(multiprocessing.active_children()),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "collector": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "random": (random.getstate(), np.random.get_state()[1].tolist()),  # noqa: NPY002
        "numpy": np.geterr(),
        "scikit-learn": sklearn.get_config(),
        "matplotlib": dict(dict.items(matplotlib.rcParams)),
        "library threads": [library["num_threads"] for library in threadpool_info()],
        "warnings": warnings.showwarning,
        "logging": (logging.root.level, list(logging.root.handlers)),
    }


def test_a_run_changes_nothing_global_and_spares_joblib_s_pool(tmp_path):
    data = pd.DataFrame({"x": np.arange(50.0), "y": np.arange(50.0) % 7})
    model = Ridge().fit(data[["x"]], data.y)
    config = {"data": {"target": "y"}, "methods": {"pdp": {}}, "compute": {"jobs": 2}}
    # A first run imports what is needed, and a library's import is its own affair.
    reportgen.run(
        config | {"compute": {"jobs": 1}, "output": {"formats": ["html"]}},
        model=model,
        data=data,
        out=tmp_path,
    )
    with joblib.Parallel(n_jobs=2) as parallel:
        assert parallel(joblib.delayed(abs)(number) for number in (-1, -2)) == [1, 2]
        before = global_state()
        report = reportgen.run(
            config | {"output": {"formats": ["html"]}}, model=model, data=data, out=tmp_path
        )
        # The thread that fed a stopped pool takes a moment to end. One that never does is still seen below.
        for thread in set(threading.enumerate()) - before["threads"]:
            thread.join(10)
        assert global_state() == before
        assert parallel(joblib.delayed(abs)(number) for number in (-3, -4)) == [3, 4]
    assert report.html_path.exists()


SHARED_ARRAYS = """
import joblib, numpy
from reportgen.system.processes import worker_pool

with worker_pool(1, int) as pool:
    print(pool.submit(abs, -1).result())
# An array of this size reaches joblib's workers as a file, whose uses joblib counts.
print(*joblib.Parallel(2)(joblib.delayed(numpy.sum)(ones) for ones in [numpy.ones(500_000, int)] * 4))
"""


def test_joblib_still_shares_large_arrays_after_our_own_workers_have_started():
    done = subprocess.run([sys.executable, "-c", SHARED_ARRAYS], capture_output=True, text=True, timeout=300)
    assert (done.stdout.split(), done.stderr) == (["1", *["500000"] * 4], "")
