"""Whole runs of a model whose prediction is a column of its input."""

import reportgen


def run(folder, frame, *, methods=("performance",), model=None, data=None, predict=None, **config):
    """The model predicts the column `p`, unless `predict` is given, and the target is `y`."""
    settings = {
        "model": {"task": "regression"} | (model or {}),
        "data": {"target": "y", "features": [name for name in ("x", "z", "p") if name in frame]}
        | (data or {}),
        "methods": methods if isinstance(methods, dict) else {name: {} for name in methods},
        "compute": {"jobs": 1},
        "output": {"formats": []},
    }
    own = predict or (None if "column" in settings["model"] else lambda rows: rows["p"].to_numpy())
    report = reportgen.run(settings | config, out=folder, model=own, data=frame)
    assert not report.crashed
    return report


def value(report, name):
    return report.metrics[f"performance.{name}"].value


def alarms(report):
    return {found.code: found for found in report.findings if found.severity != "note"}


def checked(report, code):
    return next(check for check in report.checks if check.code == code)
