"""Applicants with set decisions, audited through `reportgen.run`."""

import numpy as np
import pandas as pd

import reportgen

PARITY = {"id": "parity", "metric": "fairness.impact_ratio.sex", "min": 0.8}


def applicants(*groups, attribute="sex"):
    """From each group's name, rows and number accepted. Those with a `debt` of 0 are accepted."""
    parts = [
        pd.DataFrame({attribute: [name] * rows, "debt": 1.0 * (np.arange(rows) >= accepted)})
        for name, rows, accepted in groups
    ]
    frame = pd.concat(parts, ignore_index=True)
    return frame.assign(default=frame.index % 2)


def default_risk(rows):
    return 0.2 + 0.6 * rows["debt"].to_numpy()


def run(
    folder,
    frame,
    methods,
    *,
    favourable="0",
    policy=(PARITY,),
    features=("debt",),
    model=default_risk,
    **config,
):
    settings = {
        "model": {"task": "binary", "classes": [0, 1], "favourable": favourable},
        "data": {"target": "default", "features": list(features)},
        "methods": methods,
        "policy": list(policy),
        "compute": {"jobs": 1},
        "output": {"dir": str(folder), "formats": []},
    }
    settings |= {key: settings.get(key, {}) | section for key, section in config.items()}
    return reportgen.run(settings, model=model, data=frame)
