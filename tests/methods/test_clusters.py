"""Twelve copies of each row, named as a cluster, leave every interval about as wide as it was."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from tests.support import audit, inapplicable

COPIES = 12
# Sampling the copies, and the noise of shuffles, move a width somewhat; ignoring clusters gives 0.29.
NARROWEST = 0.6


def model_of(task, tilt=0.0):
    def predict(rows):
        score = (
            rows["a"] - (0.5 + tilt) * rows["b"] + 0.6 * rows["a"] * rows["b"] + 0.5 * (rows["kind"] == "u")
        )
        classes = softmax(np.c_[score, -score, 0 * score], axis=1)
        return {"regression": 3 * expit(score), "binary": expit(score), "multiclass": classes}[task]

    return predict


def customers(task, seed, rows=160):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.normal(seed / 3, size=rows), "b": rng.normal(size=rows)})
    frame["kind"], frame["group"] = rng.choice(["u", "v"], rows), rng.choice(["p", "q"], rows)
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 700, rows), "D")
    truth, draw = np.asarray(model_of(task)(frame)), rng.random(rows)
    if task == "regression":
        frame["years"] = rng.uniform(1, 3, rows)
        frame["y"] = rng.poisson(truth * frame["years"])
    else:
        frame["y"] = (
            1 * (draw < truth) if task == "binary" else (draw[:, None] > truth.cumsum(axis=1)).sum(axis=1)
        )
    if task != "multiclass":
        frame["rival"] = model_of(task, tilt=0.8)(frame)
    return frame.assign(customer=np.arange(rows) + seed * rows)


def widths(task, copies, folder):
    data, reference = (customers(task, seed) for seed in (1, 2))
    data, reference = (frame.loc[frame.index.repeat(copies)] for frame in (data, reference))
    reference.to_csv(path := folder / f"reference-{copies}.csv", index=False)
    classes = {"binary": [0, 1], "multiclass": [0, 1, 2]}.get(task)
    methods = {
        "others": True,
        "backtest": {"period": "year", "bands": 4} | ({"grade": [0.3, 0.6]} if task == "binary" else {}),
        "segments": {"columns": ["group"], "min_rows": 10 * copies},
        "fairness": {"groups": ["group"], "favourable": "1" if classes else "high"},
        "importance": {"repeats": 4},
        "robustness": {"scenarios": {"up": {"a": {"plus": 1}}}},
    }
    roles = {"target": "y", "features": ["a", "b", "kind"], "timestamp": "day", "reference": str(path)}
    roles |= {"cluster": "customer" if copies > 1 else None, "exposure": None if classes else "years"}
    rival = {} if task == "multiclass" else {"challenger": {"column": "rival"}}
    report = audit(
        model_of(task), data, methods, model={"task": task, "classes": classes}, data=roles, **rival
    )
    assert {name for name, result in report.results.items() if result.status != "ok"} == inapplicable(task)
    metrics = report.metrics.items()
    return {name: of.upper - of.lower for name, of in metrics if None not in (of.lower, of.upper)}


@pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
def test_no_interval_is_much_narrower(task, tmp_path):
    original, copied = widths(task, 1, tmp_path), widths(task, COPIES, tmp_path)
    # Each copy is given noise of its own, so copies do make these more exact.
    original = {name: of for name, of in original.items() if not name.startswith("robustness.noise_")}
    ratios = {
        name: copied[name] / original[name] for name in original.keys() & copied if original[name] > 1e-9
    }
    assert len(ratios) > 80
    narrow = [f"{name} {ratio:.2f}" for name, ratio in sorted(ratios.items()) if ratio < NARROWEST]
    assert not narrow, ", ".join(narrow)
