"""How often an estimate's 95% interval holds what is later measured, when only the inputs have moved.

Run it with `python -m benchmarks.estimated_coverage [TRIALS]`.
"""

import sys
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from benchmarks.bench import show
from reportgen.audit.context import Audit
from reportgen.config.schema import Config
from reportgen.data.dataset import Dataset, Feature
from reportgen.methods.estimated import Options
from reportgen.methods.estimated.compute import compute
from reportgen.models.model import Model
from reportgen.stats.scores import scored_rows


@dataclass(frozen=True)
class Setting:
    task: str
    reference_rows: int = 3000
    rows: int = 1500
    base: float = -0.5
    cluster_size: int = 1
    is_weighted: bool = False


SETTINGS = {
    "Two classes": Setting("binary"),
    "Two classes, 400 reference rows": Setting("binary", reference_rows=400),
    "Two classes, 4% events": Setting("binary", reference_rows=6000, base=-4),
    "Two classes, weights": Setting("binary", is_weighted=True),
    "Two classes, clusters of 10": Setting("binary", cluster_size=10),
    "Three classes": Setting("multiclass"),
    "Regression": Setting("regression"),
    "Regression, 400 reference rows": Setting("regression", reference_rows=400),
    "Regression, clusters of 10": Setting("regression", cluster_size=10),
}


def main(trials: int) -> None:
    table = []
    for title, setting in SETTINGS.items():
        held = pd.DataFrame([_trial(setting, seed) for seed in range(trials)]).mean()
        others = held.iloc[1:]
        table.append((title, f"{held.iloc[0]:.1%}", f"{others.min():.1%} to {others.max():.1%}"))
    show(f"Coverage in {trials} trials", ["Setting", "ROC AUC or MAE", "The other metrics"], table)


def _trial(setting: Setting, seed: int) -> dict[str, bool]:
    rng = np.random.default_rng(seed)
    reference, data = _rows(setting, setting.reference_rows, 0, rng), _rows(setting, setting.rows, 0.7, rng)
    classes = {"regression": (), "binary": ("0", "1"), "multiclass": ("0", "1", "2")}[setting.task]
    outputs = {"regression": ("y",), "binary": ("1",)}.get(setting.task, classes)

    def predict(frame: pd.DataFrame) -> np.ndarray:
        """Too bold, and blind to `b`."""
        return _expected(setting, 1.6 * frame["a"].to_numpy())

    model = Model(predict, None, setting.task, classes, outputs, bool(classes))
    audit = Audit(Config(seed=seed), model, model, data, reference)
    measured = scored_rows(audit)
    estimated = compute(audit.with_data(replace(data, target=None)), Options()).metrics
    return {
        name: found.lower <= measured.measure(name).value <= found.upper for name, found in estimated.items()
    }


def _rows(setting: Setting, rows: int, shift: float, rng: np.random.Generator) -> Dataset:
    """`a` and `b` move by `shift` standard deviations. A regression's noise grows with `b`."""
    frame = pd.DataFrame(rng.normal([shift, shift, 0, 0], size=(rows, 4)), columns=list("abcd"))
    cluster = np.arange(rows) // setting.cluster_size
    shared = rng.normal(size=rows)[cluster] * (setting.cluster_size > 1)
    expected = _expected(setting, (1.2 * frame["a"] + 0.4 * np.tanh(frame["b"]) + shared).to_numpy())
    if setting.task == "regression":
        target = expected + np.exp(0.3 * frame["b"].to_numpy()) * rng.standard_t(8, rows)
    elif setting.task == "binary":
        target = 1.0 * (rng.random(rows) < expected)
    else:
        target = 1.0 * (rng.random((rows, 1)) > expected.cumsum(axis=1)).sum(axis=1)
    weight = rng.exponential(size=rows) if setting.is_weighted else np.ones(rows)
    features = {name: Feature(name, "numeric") for name in frame}
    data = Dataset(frame, features, tuple(features), target, weight, np.arange(rows), frame[[]])
    return replace(data, cluster=cluster) if setting.cluster_size > 1 else data


def _expected(setting: Setting, score: np.ndarray) -> np.ndarray:
    if setting.task == "multiclass":
        return softmax(np.c_[-score, score, 0 * score], axis=1)
    return expit(setting.base + score) if setting.task == "binary" else score


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
