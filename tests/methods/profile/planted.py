"""Faults in the data."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from reportgen.review.findings import find
from tests.methods.tasks import cases, reviewed
from tests.support import audit


def faulty(task):
    frame = cases(task, 0, 300)
    frame = frame.assign(billed=2 * frame["y"], n=np.arange(300), sex=np.tile(["f", "m"], 150), same=1)
    frame = frame.assign(b=frame["b"].mask(frame.index < 15, -999), case=frame["n"] + 1000)
    yield reviewed(task, frame, {}, frame, data={"id": "case"})

    yield reviewed(task, frame, {}, data={"features": ["a"]})

    varied = frame.assign(w=1 + frame["n"] % 3)
    yield reviewed(task, frame.assign(w=1), {}, varied, data={"weight": "w"})

    frame = cases(task, 1, 60)
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["kind"]), remainder="passthrough"
    )
    model = make_pipeline(encode, LinearRegression() if task == "regression" else LogisticRegression())
    model.fit(frame.drop(columns="y"), frame["y"])
    frame = frame.assign(kind=frame["kind"].replace("u", "new"), y=frame["y"].mask(frame.index > 53))
    report = audit(model, pd.concat([frame, frame[:30]]), {}, data={"target": "y"})
    report.provenance["undrawable"] = "年"
    report.findings = find(report)
    yield report
