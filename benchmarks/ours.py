"""Timing reportgen, as a call and as a command."""

import gc
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

import reportgen
from benchmarks.bench import ROOT
from benchmarks.workloads import BINS, GRID, REPEATS, Workload
from reportgen.progress import Progress

# No pairs and no conditional importance, because the peers are not asked for any.
METHODS: dict[str, dict[str, Any]] = {
    "pdp": {"grid": GRID, "pairs": [], "rows": "all"},
    "ice": {"grid": GRID, "rows": "all"},
    "ale": {"bins": BINS, "pairs": [], "rows": "all"},
    "importance": {"repeats": REPEATS, "rows": "all", "conditional": False},
}


@dataclass(frozen=True)
class Timed:
    # From the call until the last method ends: config, model, data, trial, self-check, data profile, methods.
    seconds: float
    # Until the run's folder is complete, too.
    stored_seconds: float
    report: reportgen.Report


@dataclass(frozen=True)
class Command:
    seconds: float
    # The most memory that any one of its processes held.
    peak_bytes: int
    run: Path


class Stopwatch(Progress):
    def finished(self, name: str) -> None:
        self.last_stage_ended = time.perf_counter()


def config_for(workload: Workload, methods: Iterable[str] = METHODS) -> dict[str, Any]:
    return {
        "model": {"path": str(workload.folder / "model.joblib")},
        "data": {"path": str(workload.folder / "rows.csv"), "target": workload.target},
        "methods": {name: METHODS[name] for name in methods},
        "output": {"formats": []},
    }


def call(config: Mapping[str, Any], scratch: Path, repeats: int, *, warm_up: bool = True) -> Timed:
    """The median of `repeats` calls. A warm-up before them imports what is needed, and compiles."""
    timings = []
    for _ in range(repeats + warm_up):
        watch, out = Stopwatch(), _new_folder(scratch)
        gc.collect()
        start = time.perf_counter()
        report = reportgen.run(config, out=out, progress=watch)
        timings.append(Timed(watch.last_stage_ended - start, time.perf_counter() - start, report))
        if report.crashed:
            raise RuntimeError(f"These methods crashed: {report.crashed}")
    return sorted(timings[-repeats:], key=lambda timed: timed.seconds)[repeats // 2]


def call_of_release(config: Mapping[str, Any], scratch: Path, repeats: int, release: Path) -> list[float]:
    """The `seconds` and `stored_seconds` of `call`, in a process that imports the release."""
    methods = {
        name: {k: v for k, v in own.items() if k != "conditional"} for name, own in config["methods"].items()
    }
    arguments = ["-m", __name__, json.dumps({**config, "methods": methods}), str(repeats)]
    return json.loads(python(arguments, scratch, release))


def command(
    config: Mapping[str, Any] | Path, scratch: Path, *, source: Path | None = None, **environment: str
) -> Command:
    """`reportgen run` in a new process. `source` is the folder of another version."""
    folder = _new_folder(scratch)
    if not isinstance(config, Path):
        (folder / "config.yaml").write_text(yaml.safe_dump(dict(config)))
        config = folder / "config.yaml"
    arguments = ["-m", "reportgen", "run", str(config), "--out", str(folder / "runs")]
    measure = str(Path(__file__).with_name("measure.py"))
    seconds, peak_bytes = python([measure, *arguments], scratch, source, **environment).split()
    return Command(float(seconds), int(peak_bytes), folder / "runs" / "latest")


def python(arguments: Sequence[str], folder: Path, source: Path | None, **environment: str) -> str:
    """What Python prints when it is run in `folder`, with the reportgen of `source` or else this one."""
    path = os.pathsep.join(str(entry) for entry in (source, ROOT) if entry)
    env = os.environ | environment | {"PYTHONPATH": path}
    done = subprocess.run([sys.executable, *arguments], cwd=folder, env=env, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"python {' '.join(arguments)} failed:\n{done.stderr}")
    return done.stdout


def _new_folder(scratch: Path) -> Path:
    """So that no run has an earlier one to compare itself with."""
    return Path(tempfile.mkdtemp(dir=scratch))


if __name__ == "__main__":
    median = call(json.loads(sys.argv[1]), Path.cwd(), int(sys.argv[2]))
    print([median.seconds, median.stored_seconds])
