"""What has no peer: many rows, many features, and starting up."""

import subprocess
import sys

import joblib
import pandas as pd
from sklearn.datasets import make_regression
from xgboost import XGBRegressor

from benchmarks import ours
from benchmarks.bench import Bench, seconds, show, times
from benchmarks.workloads import ROWS, hours

FEW_ROWS, MANY_ROWS = 100_000, 1_000_000
FEATURES = 500
HEAVY = {"jinja2", "matplotlib", "numba", "numpy", "pandas", "scipy", "sklearn", "weasyprint"}


def many_rows(bench: Bench) -> None:
    config, runs = ours.config_for(bench.workload("B")), {}
    # Compiling would otherwise fall to the smaller run, and hide the growth.
    ours.command(config, bench.scratch)
    config["data"]["path"] = str(bench.scratch / "many.csv")
    for count in (FEW_ROWS, MANY_ROWS):
        hours(bench.data).sample(count, replace=True, random_state=0).to_csv(
            config["data"]["path"], index=False
        )
        runs[count] = ours.command(config, bench.scratch)
    rows = [[f"{n:,}", seconds(run.seconds), f"{run.peak_bytes / 1e9:.2f} GB"] for n, run in runs.items()]
    show("The four methods on B with `rows: all`", ["Rows", "reportgen run", "Peak memory"], rows)
    peak, growth = runs[MANY_ROWS].peak_bytes / 1e9, runs[MANY_ROWS].seconds / runs[FEW_ROWS].seconds
    bench.judge("Memory for a million rows", f"{peak:.2f} GB", peak < 2, floor="Under 2 GB")
    bench.judge("Time for ten times the rows", times(growth), growth <= 10, floor="At most 10×")


def many_features(bench: Bench) -> None:
    numbers, target = make_regression(ROWS, FEATURES, n_informative=50, noise=20, random_state=0)
    table = pd.DataFrame(numbers.round(4)).add_prefix("feature_")
    model, data = bench.scratch / "wide.joblib", bench.scratch / "wide.csv"
    joblib.dump(XGBRegressor(n_estimators=100, max_depth=4, random_state=0).fit(table, target), model)
    table.assign(target=target).to_csv(data, index=False)
    config = {"model": {"path": str(model)}, "data": {"path": str(data), "target": "target"}}
    run = ours.command(config, bench.scratch)
    sizes = [(run.run / f"report.{kind}").stat().st_size / 1e6 for kind in ("html", "pdf")]
    row = [seconds(run.seconds), f"{run.peak_bytes / 1e9:.2f} GB", *(f"{size:.1f} MB" for size in sizes)]
    show(f"{FEATURES} features, all methods", ["reportgen run", "Peak memory", "HTML", "PDF"], [row])
    bench.judge(
        f"A report of {FEATURES} features", f"{max(sizes):.1f} MB", max(sizes) < 15, floor="Under 15 MB"
    )


def starting(bench: Bench) -> None:
    config = ours.config_for(bench.workload("B"))
    # Pairs and Shapley values have kernels of their own.
    config["methods"] |= {"pdp": {}, "ale": {}, "shapley": {}}
    cache = str(bench.scratch / "kernels")
    first, second = (ours.command(config, bench.scratch, NUMBA_CACHE_DIR=cache).seconds for _ in range(2))
    row = [seconds(first), seconds(second), seconds(first - second)]
    show("Compiling every kernel, once for each machine", ["First run", "Second run", "Compiling"], [row])

    arguments = [sys.executable, "-X", "importtime", "-m", "reportgen", "--help"]
    log = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    heavy = HEAVY & {line.rpartition("|")[2].strip() for line in log.splitlines()}
    bench.judge(
        "Heavy libraries in `reportgen --help`", ", ".join(sorted(heavy)) or "None", not heavy, floor="None"
    )
