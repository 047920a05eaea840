import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import reportgen


@pytest.fixture(scope="session")
def applicants():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"income": rng.normal(size=400), "debt": rng.normal(size=400)})
    frame["team"] = np.where(frame["income"] + rng.normal(size=400) > 0, "=1+1", "<b>x")
    frame["y"] = np.where(frame["income"] - frame["debt"] + rng.normal(size=400) > 0, "good", "bad")
    frame["name"] = [f"Person-{at}" for at in range(400)]
    return LogisticRegression().fit(frame[["income", "debt"]], frame["y"]), frame


@pytest.fixture(scope="session")
def stored(applicants, tmp_path_factory):
    """A small run whose rules all pass, beside a serious finding: one team is refused far more often."""
    model, frame = applicants
    config = {
        "data": {
            "target": "y",
            "id": "name",
            "labels": {"debt": "Debt ($)"},
            "class_names": {"good": "repaid"},
        },
        "methods": {
            "performance": {},
            "importance": {},
            "ale": {"pairs": []},
            "fairness": {"groups": ["team"], "favourable": "good"},
        },
        "policy": [
            {"id": "ranks", "metric": "performance.roc_auc", "min": 0.6},
            {"id": "debt-hurts", "monotonic": "debt", "direction": "decreasing"},
        ],
        "output": {"formats": ["html", "xlsx"]},
        "compute": {"jobs": 1},
    }
    return reportgen.run(config, out=tmp_path_factory.mktemp("page"), model=model, data=frame)
