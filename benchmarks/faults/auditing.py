"""Auditing one case, without storing the run."""

import tempfile
from datetime import date
from pathlib import Path
from typing import Any

from benchmarks.faults.cases import Case
from reportgen.audit.evaluation import evaluate
from reportgen.config.loading import load_config
from reportgen.contract.registry import built_in
from reportgen.progress import Progress
from reportgen.results import Report

# These methods raise nothing above a note.
EXPLAINERS = ("pdp", "ice", "ale", "regions", "interaction", "surrogate", "shapley")


def audited(case: Case, *, is_recorded: bool, is_ranked: bool) -> Report:
    """A report at the defaults, of the model itself or of a column of its predictions.

    `importance` only decides whether drift is serious, so it is run only where the findings' order is scored.
    """
    left_out = (*EXPLAINERS, "fairness", *([] if is_ranked else ["importance"]))
    data_set, samples = case.data_set, {"path": case.test, "reference": case.train}
    methods: dict[str, Any] = {name: {} for name in built_in().methods if name not in left_out}
    if case.groups:
        favourable = "high" if data_set.task == "regression" else 0
        methods["fairness"] = {"groups": list(case.groups), "favourable": favourable}
    model: dict[str, Any] = {"task": data_set.task, "quantile": data_set.quantile}
    data = {"target": "y", "features": list(case.inputs)} | case.data_keys
    if data_set.has_exposure:
        model["returns"], data["exposure"] = "rates", "exposure"
    if data_set.task != "regression" and (is_recorded or callable(case.model)):
        model["classes"] = sorted(case.train["y"].unique().tolist())
    if is_recorded:
        model |= {"column": "score"} | ({"positive_when": "high"} if data_set.task == "binary" else {})
        for key, rows in samples.items():
            samples[key] = rows.assign(score=case.predict(rows).reshape(len(rows), -1)[:, -1])
    with tempfile.TemporaryDirectory() as folder:
        for key, rows in samples.items():
            data[key] = str(Path(folder, f"{key}.csv"))
            rows.to_csv(data[key], index=False)
        config = load_config({"model": model, "data": data, "methods": methods, "compute": {"jobs": 1}})
        return evaluate(config, Progress(), as_of=date.today(), model=None if is_recorded else case.model)
