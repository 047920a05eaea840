"""Calling a method on arrays, without the reading and checking that would make simulations slow."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd

from reportgen.audit.context import Audit
from reportgen.config.schema import Config
from reportgen.contract.declaration import imported
from reportgen.contract.registry import built_in
from reportgen.data.dataset import Dataset, Feature
from reportgen.models.model import Model
from reportgen.results import Report, Result
from reportgen.review.findings import find


def column_model(*columns, task="binary", probabilities=True):
    """A model whose outputs are columns of its input."""
    names = {"regression": (), "binary": ("0", "1"), "multiclass": tuple(map(str, range(len(columns))))}[task]
    outputs = {"regression": ("y",), "binary": ("1",), "multiclass": names}[task]
    gives_probabilities = probabilities and task != "regression"
    return Model(
        lambda frame: frame[list(columns)].to_numpy(), None, task, names, outputs, gives_probabilities
    )


def dataset(frame, others=()):
    """The columns `y` and `w` are the target and the weight."""
    frame = frame.reset_index(drop=True)
    inputs = frame[[name for name in frame if name not in ("y", "w", *others)]]
    features = {
        n: Feature(n, "numeric" if c.dtype.kind in "if" else "categorical") for n, c in inputs.items()
    }
    target = frame["y"].to_numpy(dtype=float) if "y" in frame else None
    weight = frame["w"].to_numpy(dtype=float) if "w" in frame else np.ones(len(frame))
    return Dataset(
        inputs, features, tuple(features), target, weight, np.arange(len(frame)), frame[list(others)]
    )


@cache
def _config():
    return Config()


def compute(method, model, frame, *, reference=None, challenger=None, others=(), **options):
    data = dataset(frame, others)
    audit = Audit(
        _config(),
        model,
        SimpleNamespace(predict=model.predict),
        data,
        None if reference is None else dataset(reference, others),
        None if challenger is None else (challenger, challenger.predict(data.frame)),
    )
    settings = built_in().methods[method].options(**options)
    result = imported(built_in().methods[method].compute)(audit, settings)
    result.options = settings.model_dump(mode="json") | result.options
    return result


def _report(method, model, result):
    config = _config().resolved() | {"methods": {method: result.options}}
    described = {"task": model.task, "outputs": list(model.outputs), "threshold": model.threshold}
    described |= {"link": None, "quantile": None, "returns": None, "recorded": False}
    return Report({}, config, described, Result(), {method: result})


def alarms(method, model, result):
    """The codes of the method's findings that would reach page one."""
    report = _report(method, model, result)
    ours = {code for code, check in built_in().checks.items() if check.needs == (method,)}
    registry = SimpleNamespace(checks={code: built_in().checks[code] for code in ours})
    found = {found.code for found in find(report, registry) if found.severity != "note"}
    assert not ours & set(report.crashed)
    return found & ours


def people(rng, rows, *, slope=1.5, base=-1.0):
    """Outcomes `y` that the probability `p` describes truly."""
    x = rng.normal(size=rows)
    p = 1 / (1 + np.exp(-(base + slope * x)))
    return pd.DataFrame({"x": x, "p": p, "y": (rng.random(rows) < p).astype(int)})


def outcome(method, model, result, code):
    """What came of one check on the method's result: its status, and its reason or its finding."""
    report = _report(method, model, result)
    found = find(report, SimpleNamespace(checks={code: built_in().checks[code]}))
    checked = next(check for check in report.checks if check.code == code)
    return checked.status, next((each for each in found if each.code == code), checked.reason)
