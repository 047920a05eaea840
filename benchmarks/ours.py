"""Timing reportgen, as a call and as a command."""

import gc
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

import reportgen
from benchmarks.workloads import BINS, GRID, REPEATS, Workload
from reportgen.progress import Progress

# No pairs, because the peers are not asked for any.
METHODS: dict[str, dict[str, Any]] = {
    "pdp": {"grid": GRID, "pairs": [], "rows": "all"},
    "ice": {"grid": GRID, "rows": "all"},
    "ale": {"bins": BINS, "pairs": [], "rows": "all"},
    "importance": {"repeats": REPEATS, "rows": "all"},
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


def command(config: Mapping[str, Any], scratch: Path, repeats: int = 1, **environment: str) -> Command:
    """The median of `repeats` runs of `reportgen run`, each a new process."""
    timings = []
    for _ in range(repeats):
        folder = _new_folder(scratch)
        (folder / "config.yaml").write_text(yaml.safe_dump(dict(config)))
        arguments = ["-m", "reportgen", "run", str(folder / "config.yaml"), "--out", str(folder / "runs")]
        measured = subprocess.run(
            [sys.executable, Path(__file__).with_name("measure.py"), *arguments],
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )
        if measured.returncode:
            raise RuntimeError(f"reportgen run failed:\n{measured.stderr}")
        seconds, peak_bytes = measured.stdout.split()
        timings.append(Command(float(seconds), int(peak_bytes), folder / "runs" / "latest"))
    return sorted(timings, key=lambda timed: timed.seconds)[repeats // 2]


def _new_folder(scratch: Path) -> Path:
    """So that no run has an earlier one to compare itself with."""
    return Path(tempfile.mkdtemp(dir=scratch))
