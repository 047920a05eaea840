"""Performance without outcomes under real shifts, beside NannyML and beside assuming no change."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import mean_absolute_error, roc_auc_score

import reportgen
from benchmarks.bench import ROOT, Bench, show
from benchmarks.shifts import SHIFTS, Case, cases

# NannyML holds its libraries at old releases, so the Makefile gives it an environment of its own.
PEER = Path(os.environ.get("NANNYML_PYTHON", ROOT / ".venv-nannyml" / "bin" / "python"))
RIVALS = ["reportgen", "NannyML", "No change"]


def under_shifts(bench: Bench) -> None:
    if not PEER.exists():
        raise SystemExit(f"{PEER} is missing. Run `make bench`, or name NannyML's Python in NANNYML_PYTHON.")
    for metric, shifts in SHIFTS.items():
        found = estimates(metric, cases(bench.data, metric, shifts), bench.scratch)
        errors = found[RIVALS].sub(found["measured"], axis=0).abs()
        errors = errors.div(found["measured"], axis=0) if metric == "mae" else errors
        text = ("{:.1%}" if metric == "mae" else "{:.4f}").format
        by_shift, mean = errors.groupby(found["shift"], sort=False).mean(), errors.mean(skipna=False)
        rows = [(shift, *map(text, row)) for shift, row in by_shift.iterrows()]
        rows += [("Mean", *map(text, mean)), ("Median", *map(text, errors.median()))]
        show(f"Error of the estimated {metric}, over three kinds of model", ["Shift", *RIVALS], rows)
        closer, within = (errors["reportgen"] < errors["NannyML"]).sum(), found["within"].sum()
        print(f"Of {len(found)} cases, {closer} are closer than NannyML's, and {within} intervals hold.\n")
        now = f"{text(mean['reportgen'])} against {text(mean['NannyML'])}"
        bench.judge(f"Estimated {metric}: as close as NannyML", now, mean["reportgen"] <= mean["NannyML"])


def estimates(metric: str, given: Iterable[Case], scratch: Path) -> pd.DataFrame:
    found, folders = [], []
    for case in given:
        folders.append(folder := scratch / f"{metric}-{len(folders)}")
        folder.mkdir()
        measured = {}
        for name, rows in {"reference": case.reference, "shifted": case.shifted}.items():
            inputs = rows.drop(columns="y")
            predicted = (
                case.model.predict(inputs) if metric == "mae" else case.model.predict_proba(inputs)[:, 1]
            )
            measured[name] = (mean_absolute_error if metric == "mae" else roc_auc_score)(rows["y"], predicted)
            (rows if name == "reference" else inputs).assign(prediction=predicted).to_csv(
                folder / f"{name}.csv", index=False
            )
        config = {
            "data": {"target": "y", "reference": str(folder / "reference.csv")},
            "methods": ["estimated"],
            "output": {"dir": str(folder / "record"), "formats": []},
        }
        report = reportgen.run(config, model=case.model, data=case.shifted.assign(y=np.nan))
        ours = report.metrics[f"estimated.{metric}"]
        found.append(
            {
                "shift": f"{case.problem}: {case.shift}",
                "measured": measured["shifted"],
                "reportgen": ours.value,
                "within": (ours.lower or 0) <= measured["shifted"] <= (ours.upper or 0),
                "No change": measured["reference"],
            }
        )
    return pd.DataFrame(found).assign(NannyML=_nannyml(metric, folders))


def _nannyml(metric: str, folders: list[Path]) -> list[float]:
    command = [PEER, "-I", Path(__file__).with_name("nannyml_peer.py"), metric, *folders]
    environment = os.environ | {"NML_DISABLE_USAGE_LOGGING": "1"}
    lines = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [float(line.split()[1]) for line in lines.splitlines() if line.startswith("estimate ")]
