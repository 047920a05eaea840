"""Runs in which every finding on changes is found."""

import numpy as np
import pandas as pd

from reportgen.archive.opinion import open_item
from reportgen.review.comparison import Earlier, compare
from reportgen.review.findings import find
from tests.support import audit

METHODS = {"performance": {}, "pdp": {"pairs": [], "grid": 6}, "importance": {"repeats": 2}}
CLASSES = {"binary": ["no", "yes"], "multiclass": ["no", "yes", "maybe"]}


class Slopes:
    def __init__(self, task, **slopes):
        self.task, self.slopes = task, slopes

    def __call__(self, rows):
        score = sum(slope * rows[name].fillna(0).to_numpy() for name, slope in self.slopes.items())
        if self.task == "regression":
            return score
        odds = np.exp(np.outer(score, [-1, 1, 0][: len(CLASSES[self.task])]))
        return odds / odds.sum(axis=1, keepdims=True)


def faulty(task):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 3)), columns=["a", "b", "c"])
    sound = Slopes(task, a=2, b=0.5)
    truth = sound(frame)
    frame["y"] = (
        truth + rng.normal(size=400) if task == "regression" else np.take(CLASSES[task], truth.argmax(1))
    )

    def run(model, rows, **config):
        rule = {"id": "enough", "metric": "data.rows", "min": 400}
        described = {"task": task, "classes": CLASSES.get(task)}
        sections = {"data": {"target": "y"}, "policy": [rule], **config}
        return audit(model, rows, METHODS, **sections | {"model": described})

    before = run(sound, frame)
    gappy = frame.drop(columns="c").assign(b=frame.b.mask(frame.index % 3 == 0)).head(390)
    now = run(Slopes(task, a=-1, b=3), gappy, seed=1)
    now.changes = compare(now, {"previous": Earlier(before)}, {"previous": ["20250101T000000Z-0001"]})
    late = open_item("condition", "Retrain") | {"due": "2025-01-01", "overdue": True}
    lost = open_item("damaged", "It cannot be read.") | {"id": "0001", "overdue": False}
    now.changes.tables["issues"] = pd.DataFrame([late, lost])
    now.findings = find(now)
    yield now

    before.provenance["as_of"] = "2025-01-01"
    for rows in (frame, frame.head(100)):
        now = run(sound, rows)
        now.changes = compare(now, {"previous": Earlier(before)})
        earlier = {"run_id": "20250101T000000Z-0001"}
        rejection = {"rejected_by": "A. Reviewer", "rejected_on": "2025-01-02", "match": "hash"}
        doubt = {"relation": "earlier", "series": "Old", "config": None, "open_issues": 1, "overdue": 0}
        now.changes.tables["rejections"] = pd.DataFrame([earlier | rejection])
        now.changes.tables["series"] = pd.DataFrame([earlier | doubt | {"lost_baseline": False}])
        now.findings = find(now)
        yield now
