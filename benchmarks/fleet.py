"""`reportgen status` on a year of nights of many models.

One real run is the pattern. Each night gets a sealed manifest like its own. The last and the approved runs
also get its files, as hard links; the other nights' files are left out, since `status` opens none.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import yaml
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

import reportgen
from benchmarks.bench import Bench, seconds, show
from reportgen.archive import attempts, layout
from reportgen.archive.manifest import Approval, Link, Manifest, plain_file_sha256
from reportgen.archive.ownership import Maker, maker_of_config
from reportgen.config.loading import load_config
from reportgen.results.breach import Breach

MODELS, NIGHTS = 200, 365
STOPPED_NIGHTS = 120
# Each model is approved on two of the nights, and fails on bad input on about one night in 50.
APPROVED_NIGHTS = (3, 200)
FAILS_EVERY = 50
HOUSE = {
    "model": {"review_every": "12 months"},
    "output": {"expected_every": "1d"},
    "policy": [
        {"id": "ranks", "metric": "performance.roc_auc", "min": 0.6},
        {"id": "accurate", "metric": "performance.brier", "max": 0.25},
        {"id": "spread", "metric": "importance.share.*", "max": 0.9, "warning_only": True},
        {"id": "reviewed", "no_finding": "issue_overdue"},
    ],
    "notify": {"webhook": "${FLEET_WEBHOOK}"},
}


def status(bench: Bench) -> None:
    pattern, rows = pattern_run(bench.scratch), []
    for name, is_shared in (("A folder for each model", False), ("One shared folder", True)):
        with TemporaryDirectory(dir=bench.scratch) as folder:
            configs = build(Path(folder), pattern, is_shared)
            rows.append([name, *_timed(configs, bench.repeats)])
            if is_shared:
                # Only the whole record can show that a config has never run.
                configs.append(_config(Path(folder), MODELS, is_shared))
                rows.append(["The same, and a config that never ran", *_timed(configs, bench.repeats)])
    title = f"`status` on {MODELS} models with {NIGHTS} nights each"
    shown = [[name, seconds(wall), seconds(cpu), f"{peak / 1e6:.0f} MB"] for name, wall, cpu, peak in rows]
    show(title, ["Record", "reportgen status", "CPU time", "Peak memory"], shown)
    wall, peak = (max(row[column] for row in rows) for column in (1, 3))
    now = f"{seconds(wall)}, {peak / 1e6:.0f} MB"
    bench.judge(title, now, wall < 10 and peak < 500e6, floor="Under 10 s and 500 MB")


def pattern_run(scratch: Path) -> Path:
    numbers, outcome = make_classification(2000, 12, random_state=0)
    table = pd.DataFrame(numbers).add_prefix("feature_")
    config = {"data": {"target": "y"}, "policy": HOUSE["policy"]}
    model = LogisticRegression().fit(table, outcome)
    return reportgen.run(config, model=model, data=table.assign(y=outcome), out=scratch / "pattern").folder


def build(folder: Path, pattern: Path, is_shared: bool, nights: int = NIGHTS) -> list[Path]:
    """The first model stopped months ago, and every tenth has failed a rule for a week."""
    (folder / "house.yaml").write_text(yaml.safe_dump(HOUSE))
    configs = [_config(folder, model, is_shared) for model in range(MODELS)]
    settings = [load_config(config, require_variables=False) for config in configs]
    records = {root: _Record(root, pattern) for root in {one.output.dir for one in settings}}
    makers, first_runs = list(map(maker_of_config, settings)), {}
    for night in range(nights):
        day = date.today() - timedelta(days=nights - 1 - night)
        for model, maker in enumerate(makers):
            record, last = records[settings[model].output.dir], nights - 1 - STOPPED_NIGHTS * (model == 0)
            if night > last:
                continue
            if (night + model) % FAILS_EVERY == FAILS_EVERY - 1:
                record.fail(maker, day)
                continue
            since = date.today() - timedelta(days=7)
            breaches = [Breach("ranks", "", "", str(since))] * (model % 10 == 9 and day >= since)
            run_id = record.store(maker, day, first_runs.get(model), breaches)
            first_runs.setdefault(model, run_id)
            if night >= last - 1 or night in APPROVED_NIGHTS:
                record.fill(run_id)
            if night in APPROVED_NIGHTS:
                record.approve(run_id, day)
    return configs


def _config(folder: Path, model: int, is_shared: bool) -> Path:
    name = f"model-{model:03d}"
    tree = {
        "extends": "house.yaml",
        "title": f"Credit model {model}",
        "model": {"path": f"{name}.joblib", "owner": f"Team {model % 12}", "version": "2.1"},
        "data": {"path": name + "-${as_of}.csv", "target": "y"},
        "output": {"series": name, "dir": "reports" if is_shared else f"reports/{name}"},
    }
    (folder / f"{name}.yaml").write_text(yaml.safe_dump(tree))
    return folder / f"{name}.yaml"


class _Record:
    def __init__(self, root: Path, pattern: Path) -> None:
        self.root, self.pattern, self.manifest = root, pattern, Manifest.read(pattern / layout.MANIFEST)
        self.runs = self.approvals = self.attempts = 0
        self.run = self.approval = None
        (root / layout.ATTEMPTS).mkdir(parents=True)
        shutil.copy(pattern.parent / layout.HISTORY_PAGES[0], root)

    def store(self, maker: Maker, day: date, first_run: str | None, breaches: list[Breach]) -> str:
        self.runs += 1
        run_id = f"{day:%Y%m%d}T020000Z-{self.runs:04d}"
        owner = maker.owner.model_copy(update={"first_run": first_run or run_id})
        own = {"series": maker.series, "as_of": day, "owner": owner, "breaches": breaches}
        own |= {"verdict": "fail", "failed_rules": ["ranks"]} if breaches else {}
        links = {"run_id": run_id, "created": _night(day), "previous": self.run, "approval": self.approval}
        (self.root / run_id).mkdir()
        summary = self.manifest.summary.model_copy(update=own)
        self.manifest.model_copy(update=links | {"summary": summary}).write(self.root / run_id)
        self.run = Link(id=run_id, sha256=plain_file_sha256(self.root / run_id / layout.MANIFEST))
        return run_id

    def fill(self, run_id: str) -> None:
        others = shutil.ignore_patterns(layout.MANIFEST)
        shutil.copytree(
            self.pattern, self.root / run_id, ignore=others, copy_function=os.link, dirs_exist_ok=True
        )

    def approve(self, run_id: str, day: date) -> None:
        self.approvals += 1
        folder = self.root / layout.APPROVALS / f"{self.approvals:04d}-{run_id}"
        folder.mkdir(parents=True)
        review = {"conditions": [{"text": "Back-test again", "due": str(day + timedelta(days=400))}]}
        (folder / layout.REVIEW).write_text(json.dumps(review))
        Approval(
            run_id=run_id,
            created=_night(day),
            previous=self.approval,
            files={layout.REVIEW: plain_file_sha256(folder / layout.REVIEW)},
            manifest_sha256=self.run.sha256,
            name="A. Reviewer",
            role="Validator",
            comment=None,
            certificate_sha256=None,
        ).write(folder)
        self.approval = Link(id=folder.name, sha256=plain_file_sha256(folder / layout.APPROVAL))

    def fail(self, maker: Maker, day: date) -> None:
        self.attempts += 1
        attempt = attempts.Attempt(
            id=f"{day:%Y%m%d}T020000Z-{self.attempts:04d}-00000000",
            series=maker.series,
            owner=maker.owner,
            as_of=day,
            started=_night(day),
            after_run=self.runs,
            state="bad_input",
            cause="The data's file does not exist.",
            exit_status=2,
        )
        attempts.write_attempt(self.root, attempt, self.root)


def _night(day: date) -> datetime:
    return datetime.combine(day, time(2), UTC)


def _timed(configs: list[Path], repeats: int) -> tuple[float, float, int]:
    """The seconds, CPU seconds and peak bytes of the median command. Its rows must be as they were built."""
    measure, out = Path(__file__).with_name("measure.py"), configs[0].parent / "page"
    command = [sys.executable, measure, "-m", "reportgen", "status", *configs, "--json", "--out", out]
    timings = []
    for _ in range(repeats):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        # measure.py sends the command's output to standard error.
        rows, _ = json.JSONDecoder().raw_decode(done.stderr)
        stopped = 1 + sum((NIGHTS + model) % FAILS_EVERY == 0 for model in range(1, MODELS))
        states = [row["state"] for row in rows]
        if (states.count("did_not_run"), states.count("fail")) != (stopped, MODELS // 10):
            raise RuntimeError(f"status gave other states than those of the record: {states}")
        wall, peak = done.stdout.split()
        timings.append((float(wall), cpu, int(peak)))
    return sorted(timings)[repeats // 2]
