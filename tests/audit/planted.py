"""Reports in which each check on the assumptions and on the rows left out finds its fault."""

import numpy as np

from reportgen.assumptions import Assumption
from reportgen.review.findings import find
from tests.methods.planting import outputs, uniform_rows
from tests.support import audit


def faulty(task):
    rows = uniform_rows()
    truth = outputs(task, 3 * rows.a)
    y = truth if task == "regression" else truth.argmax(axis=1) if task == "multiclass" else truth > 0.5
    rows = rows.assign(y=np.where(rows.c > 0, np.nan, y), group=np.where(rows.d > 0, "p", "q"))
    limit = {"metric": "performance.r2" if task == "regression" else "performance.accuracy", "min": 0.8}
    report = audit(
        lambda rows: outputs(task, 3 * rows.a),
        rows,
        {"performance": {}, "fairness": {"groups": ["group"]}},
        model={"task": task, "classes": {"binary": [0, 1], "multiclass": [0, 1, 2]}.get(task)},
        data={"target": "y", "features": ["a"]},
        policy=[{"id": "fits", **limit}],
    )
    report.assumptions.append(Assumption("model.offset", "The offset", None, "open", "It is unknown."))
    report.findings = find(report)
    yield report
