"""A report with every fault that the checks on reading look for."""

import tempfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from tests.support import audit


def faulty(task):
    classes = {"regression": 0, "binary": 2, "multiclass": 3}[task]

    def model(rows):
        padded = (rows["x"] == "a ").to_numpy(dtype=int)
        return np.eye(classes)[padded] if classes else padded

    rows = "".join(f"{'a ' if n % 2 else 'b'},{n % (classes or 5)}\n" for n in range(120))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        path.write_text(f"x,y\n{rows}b,7\n")
        stated = {"task": task} | ({"classes": list(range(classes))} if classes else {})
        yield audit(model, None, {}, data={"path": path, "target": "y"}, model=stated)
        scores = "".join(f"{n / 60 if n % 9 else ''},{9999 if n == 1 else 2020}-12-31\n" for n in range(60))
        if task != "multiclass":
            path.write_text(f"p,at\n{scores}")
            yield audit(
                None, None, {}, data={"path": path, "timestamp": "at"}, model=stated | {"column": "p"}
            )
        else:
            path.write_text("x,at\nb,2020-01-01\nb,9999-12-31\n")
            yield audit(model, None, {}, data={"path": path, "timestamp": "at"}, model=stated)
        dated = "b,2020-01-01,0\n" * 58 + "b,2020-01-01,1\n" * 2 + f"b,{date.today() - timedelta(2)},1\n" * 20
        path.write_text(f"x,at,y\n{dated}")
        window = {"timestamp": "at", "outcome_window": "12 months"}
        yield audit(model, None, {}, data={"path": path, "target": "y", **window}, model=stated)
        path.write_text("x,id\n" + "".join(f"b,a{n}\n" for n in range(60)))
        (labels := Path(folder, "labels.csv")).write_text("id,y\n" + "".join(f"A{n},1\n" for n in range(60)))
        yield audit(
            model, None, {}, data={"path": path, "target": "y", "id": "id", "outcomes": labels}, model=stated
        )
        if not classes:
            path.write_text("x,years,y\n" + "".join(f"b,{n % 3},{n % 2}\n" for n in range(60)))
            yield audit(model, None, {}, data={"path": path, "target": "y", "exposure": "years"})
