"""`make faults`: audit models with planted faults, models in known incidents and sound models."""

import argparse
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed

from benchmarks.faults.datasets import DATA_SETS, HALVES
from benchmarks.faults.incidents import INCIDENTS
from benchmarks.faults.planting import KINDS
from benchmarks.faults.tables import print_drops, print_findings, print_tables
from benchmarks.faults.trials import Trial, run_trial, trials

PARTS = ("faults", "incidents", "sound")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES, default="reporting")
    parser.add_argument(
        "--seeds",
        nargs="+",
        type=int,
        default=[104, 105, 106],
        help="each draws its own splits and plantings",
    )
    kinds = [*PARTS, "true", "fitted", *KINDS, *INCIDENTS]
    parser.add_argument("--only", nargs="+", choices=kinds, default=PARTS, help="these parts or kinds")
    parser.add_argument("--data", nargs="+", choices=DATA_SETS, default=DATA_SETS, help="these data sets")
    parser.add_argument("--strength", type=int, choices=[1, 2, 3], help="this strength; 1 is the weakest")
    parser.add_argument("--show", action="store_true", help="print each case's findings, and no tables")
    parser.add_argument("--dry-run", action="store_true", help="build the cases, and audit none")
    parser.add_argument("--save", type=Path, metavar="FILE", help="write a row for each case, as CSV")
    parser.add_argument("--jobs", type=int, default=-1)
    return parser.parse_args()


def _run_batch(batch: list[Trial], *, is_dry_run: bool) -> list[dict[str, Any]]:
    return [run_trial(trial, is_dry_run=is_dry_run) for trial in batch]


def main() -> None:
    arguments = _arguments()
    # The trials of one data set and seed share their fitted models, so one process takes them all.
    batches = defaultdict(list)
    for seed in arguments.seeds:
        for trial in trials(arguments.half, seed):
            is_named = trial.part in arguments.only or trial.kind in arguments.only
            if is_named and trial.data in arguments.data and arguments.strength in (None, trial.strength):
                batches[seed, trial.data].append(trial)
    if not batches:
        sys.exit(f"No case of the {arguments.half} half matches.")
    rows: list[dict[str, Any]] = []
    for finished in Parallel(arguments.jobs, return_as="generator_unordered")(
        delayed(_run_batch)(batch, is_dry_run=arguments.dry_run) for batch in batches.values()
    ):
        rows += finished
        results = pd.DataFrame(rows).sort_values(["part", "kind", "strength", "seed", "data", "turn"])
        if arguments.save:
            results.to_csv(arguments.save, index=False)
        print(f"{len(rows)} of {sum(map(len, batches.values()))} cases done.", file=sys.stderr)
    if arguments.dry_run:
        print_drops(results)
    else:
        (print_findings if arguments.show else print_tables)(results)
    print(f"\nThe cases took {results['seconds'].sum():.0f} seconds of CPU time.")


if __name__ == "__main__":
    main()
