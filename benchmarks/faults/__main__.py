"""`make faults`: plant each kind of fault at three strengths, audit the models, and print the rates."""

import argparse
import tempfile
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import reportgen
from benchmarks.faults.cases import FAMILIES, Case, honest, is_well_fitted
from benchmarks.faults.datasets import HALVES
from benchmarks.faults.planting import KINDS

# The other methods explain, and raise nothing above a note.
FINDERS = ("performance", "backtest", "segments", "robustness", "fairness", "drift")
SAME_FAULT = {"miscalibrated": ("miscalibrated", "biased_predictions")}


def findings(case: Case) -> list[Any]:
    """The findings above a note, from a run at the defaults."""
    chosen: dict[str, Any] = {name: {} for name in FINDERS}
    if case.groups:
        chosen["fairness"] = {
            "groups": list(case.groups),
            "favourable": "high" if case.of.task == "regression" else 0,
        }
    model = {"task": case.of.task}
    if case.of.task != "regression" and not hasattr(case.model, "classes_"):
        model["classes"] = sorted(case.train["y"].unique())
    with tempfile.TemporaryDirectory() as folder:
        for name in ("train", "test"):
            getattr(case, name).to_csv(Path(folder, f"{name}.csv"), index=False)
        data = {"path": f"{folder}/test.csv", "reference": f"{folder}/train.csv", "target": "y"}
        config = {"model": model, "data": data | {"features": list(case.inputs)} | case.data_keys}
        config |= {"methods": chosen, "compute": {"jobs": 1}, "output": {"formats": []}}
        report = reportgen.run(config, model=case.model, out=Path(folder, "runs"))
    if report.crashed:
        raise RuntimeError(f"{report.crashed} crashed.")
    return [found for found in report.findings if found.severity != "note"]


def random_numbers(*case: Any) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(repr(case).encode()))


def faulty(code: str, strength: int, name: str, family: str, seed: int) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    plant, strengths, _ = KINDS[code]
    case = plant(honest(name, family, seed), strengths[strength], random_numbers(code, strength, name, seed))
    found = any(
        of.code in SAME_FAULT.get(code, (code,)) and (not case.blamed or set(case.blamed) & set(of.subjects))
        for of in findings(case)
    )
    return {"code": code, "strength": strength, "data": name, "family": family, "found": found}


def sound(name: str, family: str, seed: int, is_true: bool) -> dict[str, Any] | None:
    warnings.simplefilter("ignore")
    if not (is_true or is_well_fitted(name, family, seed)):
        return None
    case = honest(name, family, seed)
    raised = findings(case.made_true(random_numbers(name, family, seed)) if is_true else case)
    alarms = "; ".join(f"{found.code}: {found.message}" for found in raised)
    return {"data": name, "family": family, "seed": seed, "true": is_true, "alarms": alarms}


def faulty_cases(half: str, codes: list[str], repeats: int) -> Iterator[tuple[str, int, str, str]]:
    """Data sets and families take turns, so that each kind meets every data set and every family."""
    names = list(HALVES[half])
    for at, code in enumerate(KINDS):
        for turn in range(3 * repeats if code in codes else 0):
            yield code, turn % 3, names[(at + turn) % len(names)], FAMILIES[(at // 5 + turn) % len(FAMILIES)]


def print_faults(cases: pd.DataFrame) -> None:
    print("\n| Fault | Found | Weakest strength found |\n|---|---|---|")
    for code, of in cases.groupby("code", sort=False):
        _, strengths, unit = KINDS[str(code)]
        weakest = unit.format(strengths[of.query("found")["strength"].min()]) if of["found"].any() else "none"
        print(f"| `{code}` | {of['found'].sum()} of {len(of)} | {weakest} |")
    print(f"\nFound: {cases['found'].sum()} of {len(cases)} ({cases['found'].mean():.0%}).")
    for miss in cases.query("not found").itertuples():
        _, strengths, unit = KINDS[miss.code]
        print(f"  missed {miss.code} ({unit.format(strengths[miss.strength])}): {miss.data}, {miss.family}")


def print_alarms(cases: pd.DataFrame) -> None:
    alarmed = cases.query("alarms != ''")
    share = len(alarmed) / len(cases)
    print(f"\nSound models with more than a note: {len(alarmed)} of {len(cases)} ({share:.0%});")
    print(f"{cases['true'].sum()} of the models are true, and the others well fitted.")
    for case in alarmed.itertuples():
        print(f"  {case.data}, {case.family}, {'true' if case.true else f'split {case.seed}'}: {case.alarms}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES, default="reporting")
    parser.add_argument("--only", nargs="+", choices=[*KINDS, "sound"], default=[*KINDS, "sound"])
    parser.add_argument("--repeats", type=int, default=2, help="cases for each kind and strength")
    parser.add_argument("--seed", type=int, default=100, help="another draws other splits and plantings")
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    spread, seed = Parallel(arguments.jobs), arguments.seed
    if cases := list(faulty_cases(arguments.half, arguments.only, arguments.repeats)):
        print_faults(pd.DataFrame(spread(delayed(faulty)(*case, seed) for case in cases)))
    if "sound" in arguments.only:
        forms = [(seed, True), *((seed + turn, False) for turn in range(arguments.repeats))]
        models = [
            (name, family, *form) for name in HALVES[arguments.half] for form in forms for family in FAMILIES
        ]
        print_alarms(pd.DataFrame(filter(None, spread(delayed(sound)(*model) for model in models))))


if __name__ == "__main__":
    main()
