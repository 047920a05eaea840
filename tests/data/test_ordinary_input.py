"""Input that real exports hold, through a whole run."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error

import reportgen
from reportgen.errors import DataError


def run(folder, text, model, **config):
    (folder / "data.csv").write_text(text)
    settings = {
        "data": {"path": str(folder / "data.csv"), "target": "y"},
        "compute": {"jobs": 1},
        "output": {"dir": str(folder / "out"), "formats": []},
    }
    return reportgen.run(settings | config, model=model)


def ratios():
    rng = np.random.default_rng(0)
    ratio = np.where(np.arange(400) % 33 == 5, np.inf, rng.lognormal(size=400))
    frame = pd.DataFrame({"ratio": ratio, "b": np.where(np.arange(400) % 50, rng.normal(size=400), -np.inf)})
    return frame.assign(y=frame["ratio"].clip(upper=9) + rng.normal(size=400))


def test_a_booster_gets_the_infinite_values_that_it_was_fitted_on(tmp_path):
    frame = ratios()
    inputs = frame[["ratio", "b"]]
    model = lightgbm.LGBMRegressor(n_estimators=10, min_child_samples=5, verbose=-1, n_jobs=1)
    model.fit(inputs, frame["y"])
    report = run(tmp_path, frame.to_csv(index=False), model)
    assert not report.crashed
    own = mean_absolute_error(frame["y"], model.predict(inputs))
    assert report.metrics["performance.mae"].value == pytest.approx(own)
    described = report.tables["data.features"].set_index("feature").loc["ratio"]
    assert described["infinite"] == pytest.approx(np.isinf(frame["ratio"]).mean())
    assert described["maximum"] == frame["ratio"][np.isfinite(frame["ratio"])].max()
    # No value is missing, so no point of a curve may say so.
    for table in ("pdp.curves", "ale.curves", "shapley.values"):
        assert report.tables[table]["value"].notna().all()


def test_an_infinite_value_that_cannot_be_used_is_named(tmp_path):
    frame = ratios().assign(b=0.0)
    model = LinearRegression().fit(frame[["ratio", "b"]].clip(upper=9), frame["y"])
    with pytest.raises(DataError, match='row 7, column "ratio": the number is infinite, which the model'):
        run(tmp_path, frame.to_csv(index=False), model)
    with pytest.raises(DataError, match='row 7, column "y": the number is infinite'):
        run(tmp_path, frame.assign(y=frame["ratio"], ratio=1).to_csv(index=False), model)


def test_equal_columns_of_one_name_are_read_as_one(tmp_path):
    text = "x,y,x\n" + "".join(f"{n},{n + 1},{n}\n" for n in range(60))
    report = run(tmp_path, text, lambda rows: rows["x"] * 1.0, methods=["performance"])
    assert report.metrics["performance.mae"].value == 1
    assert report.data.notes == ["The columns called “x” are equal, and were read as one."]
    with pytest.raises(DataError, match='2 columns called "x", which differ in row 62'):
        run(tmp_path, text + "1,2,3\n", lambda rows: rows["x"])
