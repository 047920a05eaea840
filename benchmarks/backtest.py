"""Actual over expected for a million rows and 20 features, beside model-diagnostics' `compute_bias`."""

import time
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import polars
from model_diagnostics.calibration import compute_bias
from scipy.special import expit

from benchmarks import ours
from benchmarks.agreement import Disagreement
from benchmarks.bench import Bench, seconds, show, times
from reportgen.audit.context import Audit
from reportgen.audit.preflight import checked_inputs
from reportgen.config.loading import load_config
from reportgen.engine import Engine
from reportgen.methods.backtest import Options
from reportgen.methods.backtest.features import by_feature
from reportgen.methods.backtest.sample import Sample
from reportgen.progress import Progress
from reportgen.stats.result_builder import ResultBuilder

ROWS = 1_000_000
NUMBERS, CATEGORIES = [f"number_{at}" for at in range(15)], [f"category_{at}" for at in range(5)]


def actual_over_expected(bench: Bench, rows: int = ROWS) -> None:
    table = _loans(rows)
    table.to_parquet(path := bench.scratch / "loans.parquet")
    config = {
        "model": {"column": "pd"},
        "data": {"path": str(path), "target": "default"},
        "methods": ["performance", "backtest"],
        "output": {"formats": []},
    }
    own, bands = _ours(config, bench.repeats)
    peer, biases = _theirs(table, bench.repeats)
    for name in CATEGORIES:
        part = bands[bands["feature"] == name]
        expected = dict(zip(biases[name][name], biases[name]["bias_mean"], strict=True))
        found = (part["expected"] - part["actual"]) / part["count"]
        if not np.allclose(found, part["band"].map(expected), rtol=0, atol=1e-9):
            raise Disagreement(f"Actual over expected by {name} differs from compute_bias.")
    run = ours.command(config, bench.scratch)
    peak = run.peak_bytes / 1e9
    header = ["reportgen", "compute_bias", "Ratio", "The whole run", "Its peak memory"]
    row = [seconds(own), seconds(peer), times(peer / own), seconds(run.seconds), f"{peak:.2f} GB"]
    show(f"Actual over expected: {rows:,} rows, 20 features", header, [row])
    bench.judge("Actual over expected: faster than compute_bias", times(peer / own), own < peer)
    bench.judge("A back-test of a million rows: under 2 GB", f"{peak:.2f} GB", peak < 2)


def _loans(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.normal(size=rows).round(4) for name in NUMBERS})
    for name in CATEGORIES:
        table[name] = pd.Categorical.from_codes(rng.integers(0, 8, rows), list("abcdefgh"))
    table["pd"] = expit(table[NUMBERS[:4]].sum(axis=1) / 2 - 3.5)
    return table.assign(default=1 * (rng.random(rows) < table["pd"]))


def _ours(settings: dict[str, Any], repeats: int) -> tuple[float, pd.DataFrame]:
    """From rows in memory to the table: cutting into ten bands, the sums, and their intervals."""
    config, timings = load_config(settings), []
    inputs = checked_inputs(config, as_of=date.today())
    with Engine(inputs.model, inputs.data.frame, config.compute, Progress()) as engine:
        for _ in range(repeats):
            result, start = ResultBuilder(), time.perf_counter()
            by_feature(Sample(Audit(config, inputs.model, engine, inputs.data), Options()), result)
            timings.append(time.perf_counter() - start)
    return float(np.median(timings)), result.tables["features"]


def _theirs(table: pd.DataFrame, repeats: int) -> tuple[float, dict[str, Any]]:
    columns, timings = polars.from_pandas(table), []
    observed, predicted = table["default"].to_numpy(float), table["pd"].to_numpy()
    for _ in range(repeats):
        start = time.perf_counter()
        biases = {
            name: compute_bias(observed, predicted, feature=columns[name], n_bins=10, bin_method="quantile")
            for name in NUMBERS + CATEGORIES
        }
        timings.append(time.perf_counter() - start)
    return float(np.median(timings)), biases
