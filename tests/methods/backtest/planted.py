"""Reports in which each of the back-test's findings is raised."""

import tempfile
from pathlib import Path

import numpy as np

from tests.methods.backtest.portfolios import GRADES, audit, loans, saved
from tests.methods.performance.planted import rows_of, run


def faulty(task):
    frame = rows_of(task, 900)
    late = frame.index >= 600
    frame["day"] = np.datetime64("2022-01-01") + frame.index.to_numpy().astype("timedelta64[D]")
    frame.loc[late, "y"] = frame.loc[late, "y"].to_numpy()[::-1]
    yield run(task, frame, methods=["backtest"], data={"timestamp": "day"})
    if task == "binary":
        frame, order = loans(1_500, base=-1.5), ["AAA", *GRADES]
        frame["rating"] = frame["rating"].replace({"A": "BB", "AA": "BB"}).mask(frame["x"] > 1.2, "AAA")
        scale = dict(zip(order, (0.01, 0.02, 0.05, 0.1, 0.3), strict=True))
        with tempfile.TemporaryDirectory() as folder:
            reference = saved(loans(500, seed=1), Path(folder))
            options = {"grade": "rating", "master_scale": scale}
            yield audit(frame, options, model={"favourable": "0"}, data={"reference": reference})
        withdrawn = frame.assign(rating=frame["rating"].mask((frame["y"] == 1) & (frame.index % 2 == 0)))
        yield audit(withdrawn, {"grade": "rating"}, model={"favourable": "0"})
