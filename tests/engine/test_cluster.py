"""A real scheduler and two real workers, on loopback. The scheduler cannot import reportgen."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor

from reportgen.commands.validate import validate
from reportgen.engine import Request, stacking
from reportgen.engine.trees import walk
from reportgen.errors import ConfigError, ReportgenError
from reportgen.models.model import Model
from tests.engine.cases import NUMBERS, answers, engine_for, gate, random_requests, random_table

distributed = pytest.importorskip("distributed")

WITHOUT_REPORTGEN = "import sys\nsys.modules['reportgen'] = None\n"
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Dask:
    def __init__(self, folder, processes):
        self.folder, self.processes = folder, processes
        card = folder / "scheduler.json"
        without = ["--preload", WITHOUT_REPORTGEN]
        self.scheduler = self.start("scheduler", "--port", "0", "--scheduler-file", card, *without)
        with distributed.Client(scheduler_file=str(card), timeout=120, set_as_default=False):
            self.address = json.loads(card.read_text())["address"]
        self.workers = []

    def start(self, command, *arguments):
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", command, *map(str, arguments), *LOOPBACK],
            cwd=self.folder,
            env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)},
            stderr=subprocess.DEVNULL,
        )
        self.processes.enter_context(process)
        self.processes.callback(process.kill)
        return process

    def staff(self, count):
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < count:
            self.workers.append(self.start("worker", self.address, "--nthreads", "1", "--no-nanny"))
        with distributed.Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=120)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as processes:
        yield Dask(tmp_path_factory.mktemp("dask"), processes)


@pytest.fixture
def small_tasks(monkeypatch):
    monkeypatch.setattr(stacking, "STACK_ROWS", 300)
    monkeypatch.setattr(walk, "FORKED_ROWS", 4)


def forest():
    frame, signal = random_table(0)
    return gate(RandomForestRegressor(5, random_state=0).fit(frame[NUMBERS], signal), frame[NUMBERS])


@pytest.mark.parametrize("way", ["auto", "generic"])
def test_the_same_numbers_as_a_local_run(cluster, small_tasks, way):
    cluster.staff(2)
    model, frame = forest()
    requests, results = random_requests(frame, 20, 0), []
    for scheduler in (None, cluster.address):
        with engine_for(model, frame, engine=way, scheduler=scheduler) as engine:
            results.append(answers(engine, frame[:20], requests))
    for local, remote in zip(*results, strict=True):
        np.testing.assert_array_equal(local, remote)


def test_each_worker_gets_the_model_once_and_gives_it_up_after(cluster, small_tasks, tmp_path):
    cluster.staff(2)

    class Announcing:
        def __reduce__(self):
            return self.arrive, (str(tmp_path),)

        @staticmethod
        def arrive(folder):
            with open(f"{folder}/{os.getpid()}", "a") as arrivals:  # noqa: PTH123
                arrivals.write("once")
            return lambda given: np.full(len(given), os.getpid())

    frame = pd.DataFrame({"x": np.arange(600), "z": np.arange(600)})
    model = Model(Announcing(), None, "regression", (), ("y",), False)
    with engine_for(model, frame, scheduler=cluster.address) as engine:
        found = [answers(engine, frame, [Request(frame[[name]][:10])]) for name in frame]
    assert set(np.ravel(found)) == {worker.pid for worker in cluster.workers}
    assert [(tmp_path / str(worker.pid)).read_text() for worker in cluster.workers] == ["once", "once"]
    with distributed.Client(cluster.address, set_as_default=False) as client:
        kept = client.run(lambda dask_worker: [name for name in dask_worker.plugins if "reportgen" in name])
    assert list(kept.values()) == [[], []]


def test_validate_says_that_the_workers_lack_a_library(cluster, tmp_path):
    cluster.staff(1)
    (tmp_path / "rows.csv").write_text("x\n1\n2\n3\n")
    # A copy of the function refers to a module by its name, which the workers cannot import.
    (tmp_path / "score.py").write_text(
        "import sys, types\nhere = sys.modules['only_here'] = types.ModuleType('only_here')\n"
        "def predict(rows):\n    return rows.x * len(here.__name__)\n"
    )
    config = {
        "model": {"callable": f"{tmp_path / 'score.py'}:predict", "task": "regression"},
        "data": {"path": str(tmp_path / "rows.csv")},
        "compute": {"scheduler": cluster.address},
        "output": {"dir": str(tmp_path / "runs")},
    }
    with pytest.raises(ReportgenError, match=r"could not be set up on the Dask cluster.*only_here"):
        validate(config)


def test_a_worker_killed_part_way_changes_nothing(cluster, small_tasks):
    cluster.staff(2)
    model, frame = forest()
    # A feature with too many values to remember, so that its blocks come as the workers finish them.
    requests = [Request(frame[["smooth"]][:30])]
    with engine_for(model, frame) as engine:
        (local,) = answers(engine, frame, requests)
    remote = np.full_like(local, np.nan)
    with engine_for(model, frame, scheduler=cluster.address) as engine:
        for count, block in enumerate(engine.ask(frame, requests)):
            if count == 10:
                cluster.workers[0].kill()
            remote[block.rows] = block.predictions
    assert cluster.workers[0].wait(10) != 0
    np.testing.assert_array_equal(remote, local)


def test_a_cluster_that_loses_every_worker_is_an_error_and_no_hang(cluster, monkeypatch):
    monkeypatch.setattr("reportgen.engine.cluster.IDLE_SECONDS", 0.5)
    cluster.staff(1)
    model, frame = forest()
    with engine_for(model, frame, scheduler=cluster.address) as engine:
        answers(engine, frame, [Request(frame[:2])])
        for worker in cluster.workers:
            worker.kill()
            worker.wait()
        with pytest.raises(ReportgenError, match="has had no worker"):
            answers(engine, frame, [Request(frame[:2])])


@pytest.mark.parametrize("is_listening", [False, True])
def test_an_unreachable_scheduler_is_a_clear_error(is_listening, monkeypatch):
    monkeypatch.setattr("reportgen.engine.cluster.CONNECT_SECONDS", 0.5)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if is_listening:
            port.listen()
        address = f"tcp://127.0.0.1:{port.getsockname()[1]}"
        with pytest.raises(ConfigError, match=f"No Dask scheduler answered at {address}"):
            engine_for(*forest(), scheduler=address).__enter__()
