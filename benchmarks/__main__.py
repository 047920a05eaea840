"""Time reportgen beside its last release and its peers. Exits with 1 if any numbers disagree."""

import argparse
import pkgutil
import platform
import re
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import xgboost
from joblib import cpu_count

from benchmarks.agreement import Disagreement
from benchmarks.bench import RELEASE, Bench, show
from benchmarks.workloads import NAMES

# By name, so that a part's peers are imported only if it runs.
PARTS = {
    "review": "released:review",
    "methods": "explanations:methods",
    "predictions": "released:predictions",
    "budget": "released:budget",
    "checks": "checks:cost",
    "opaque": "explanations:opaque",
    "pdp": "trees:pdp",
    "shapley": "trees:shapley",
    "regions": "remedies:regions",
    "reasons": "remedies:reasons",
    "backtest": "backtest:actual_over_expected",
    "status": "fleet:status",
    "estimated": "estimated:under_shifts",
    "rows": "scale:many_rows",
    "features": "scale:many_features",
    "start": "scale:starting",
}
DEFAULT_PARTS = [
    "review",
    "methods",
    "predictions",
    "budget",
    "checks",
    "backtest",
    "regions",
    "reasons",
    "status",
    "estimated",
]
LIBRARIES = ["numpy", "pandas", "scikit-learn", "PyALE"]


def main() -> None:
    options = _options()
    print(_machine(), end="\n\n", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        models = (options.keep or Path(scratch)).resolve()
        bench = Bench(options.data.resolve(), models, Path(scratch), options.workloads, options.repeats)
        try:
            for part in options.parts or DEFAULT_PARTS:
                pkgutil.resolve_name(f"benchmarks.{PARTS[part]}")(bench)
        except Disagreement as disagreement:
            sys.exit(str(disagreement))
    show("Goals", ["Work", RELEASE, "Now", "Floor", "Aim", "Met"], bench.goals)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"any of {', '.join(PARTS)}; default: those of the manual's table"
    )
    parser.add_argument("--workloads", default=NAMES, help="letters, for the parts methods and opaque")
    parser.add_argument("--repeats", type=int, default=3, help="timings of reportgen to take the median of")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the trained models between runs")
    shared = Path(__file__).parents[2] / "shared" / "data"
    parser.add_argument("--data", type=Path, default=shared, help="the folder with hour.csv and adult.csv")
    options = parser.parse_args()
    if unknown := sorted((set(options.parts) - set(PARTS)) | (set(options.workloads) - set(NAMES))):
        parser.error(f"there is no part or workload {', '.join(unknown)}")
    if options.repeats < 1 or not options.workloads:
        parser.error("give at least one repeat and one workload")
    if not all((options.data / name).exists() for name in ("hour.csv", "adult.csv")):
        parser.error(f"{options.data} lacks hour.csv or adult.csv; name their folder with --data")
    return options


def _machine() -> str:
    details = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", details.read_text()) if details.exists() else None
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    return (
        f"{cpu_count()} cores of {named[1] if named else platform.machine()}, {platform.system()}, "
        f"Python {platform.python_version()}, XGBoost {xgboost.__version__}, {libraries}."
    )


if __name__ == "__main__":
    main()
