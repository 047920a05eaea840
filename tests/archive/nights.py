"""A small project on disk, run night after night."""

import json
import os
import shutil
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import yaml
from sklearn.linear_model import LinearRegression
from typer.testing import CliRunner

import reportgen
from reportgen.archive.seals import BLANK, seal
from reportgen.cli import app
from reportgen.results import records


def cli(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def table(seed=0, rows=120):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.normal(size=rows), "b": rng.normal(size=rows)})
    return frame.assign(y=3 * frame.a + frame.b + rng.normal(size=rows))


@dataclass
class Project:
    folder: Path

    def __post_init__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        self.config, self.root = self.folder / "audit.yaml", self.folder / "reports"
        table().to_csv(self.folder / "data.csv", index=False)
        self.train(3, 1)
        self.configure()

    def train(self, *slopes):
        inputs = table()[["a", "b"]]
        joblib.dump(LinearRegression().fit(inputs, inputs @ np.array(slopes)), self.folder / "model.joblib")

    def configure(self, **changes):
        tree = {
            "title": "Nightly",
            "model": {"path": "model.joblib"},
            "data": {"path": "data.csv", "target": "y"},
            "methods": {},
            "compute": {"jobs": 1},
            "output": {"formats": []},
        }
        for key, value in changes.items():
            tree[key] = tree.get(key, {}) | value if isinstance(value, dict) else value
        kept = {key: value for key, value in tree.items() if value is not None}
        self.config.write_text(yaml.safe_dump(kept), encoding="utf-8")

    def run(self, *overrides, day=None):
        return reportgen.run(self.config, overrides=overrides, as_of=day and date(2024, 1, day))

    def runs(self):
        return sorted(self.root.glob("2*Z-*"), key=lambda path: path.name[-4:])


def approve(run, *more):
    return cli("approve", run, "--name", "A. Reviewer", "--role", "Validator", *more)


def compared_with(report):
    runs = report.changes.tables.get("runs")
    return {} if runs is None else dict(zip(runs["against"], runs["run_id"], strict=True))


def snapshot(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def flip(path, position=None):
    """Change one byte, and leave the file's size and times as they were."""
    times, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2 if position is None else position] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))


def reseal(path, **changes):
    """Edit a manifest or an approval with care, so that its own seal still holds."""
    content = json.loads(path.read_text(encoding="utf-8")) | changes | {"seal": BLANK}
    path.write_bytes(seal(json.dumps(content, indent=1) + "\n"))


def copy(folder, destination):
    return shutil.copytree(folder, destination, symlinks=True)


def review(run, /, *more, **content):
    path = run.parent.parent / "review.yaml"
    path.write_text(yaml.safe_dump(content), encoding="utf-8")
    return approve(run, "--review", path, *more)


def still_open(report):
    table = report.tables.get("changes.issues")
    return [] if table is None else [(row["kind"], row["text"], row["overdue"]) for row in records(table)]


def as_version_2(folder):
    """Take from a manifest what earlier releases did not record."""
    summary = json.loads((folder / "manifest.json").read_bytes())["summary"]
    for key in ("owner", "inputs_sha256", "failed_on_changes", "waiver_scopes", "lost_sign_offs"):
        del summary[key]
    reseal(folder / "manifest.json", schema_version=2, summary=summary)
    return folder
