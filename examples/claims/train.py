"""Simulate motor policies, and fit a Poisson GLM and a booster to their claims. Usage: python train.py FOLDER

No row is real. The youngest and oldest drivers claim far more than the GLM's straight line in age allows.
"""

import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

NUMBERS = ["driver_age", "power", "vehicle_age", "mileage"]
CATEGORIES = ["area"]
AREAS = {"Rural": -0.3, "Town": 0.0, "Suburb": 0.1, "City": 0.4}


def policies(rng: np.random.Generator, customers: int, prefix: str) -> pd.DataFrame:
    """One to three years of cover for each customer, whose own carefulness no column shows."""
    people = pd.DataFrame(
        {
            "customer": [f"{prefix}{at:05d}" for at in range(customers)],
            "driver_age": (18 + 62 * rng.beta(1.5, 2, customers)).astype(int),
            "power": (90 * np.exp(0.3 * rng.normal(size=customers))).round(),
            "vehicle_age": rng.integers(0, 16, customers),
            "mileage": (12 * rng.gamma(6, 1 / 6, customers)).round(1),
            "area": rng.choice(list(AREAS), customers, p=[0.2, 0.3, 0.25, 0.25]),
            "proneness": rng.gamma(3, 1 / 3, customers),
        }
    )
    rows = people.loc[people.index.repeat(rng.integers(1, 4, customers))]
    year = rows.groupby("customer").cumcount()
    rows = rows.assign(driver_age=rows["driver_age"] + year, vehicle_age=rows["vehicle_age"] + year)
    rows["years"] = np.where(rng.random(len(rows)) < 0.7, 1, rng.uniform(0.05, 1, len(rows)).round(2))
    rate = 0.11 * np.exp(
        1.8 * np.exp(-(rows["driver_age"] - 18) / 6)
        + 0.04 * (rows["driver_age"] - 60).clip(lower=0)
        + 0.004 * (rows["power"] - 90)
        - 0.02 * (rows["vehicle_age"] - 8)
        + 0.035 * (rows["mileage"] - 12)
        + rows["area"].map(AREAS)
    )
    expected = rate * rows.pop("proneness") * rows["years"]
    return rows.assign(claims=rng.poisson(expected))


def prepare(folder: Path) -> None:
    rng = np.random.default_rng(0)
    train, test = policies(rng, 20_000, "A"), policies(rng, 15_000, "B")
    folder.mkdir(parents=True, exist_ok=True)
    train.to_csv(folder / "train.csv", index=False)
    test.to_csv(folder / "test.csv", index=False)
    boost = HistGradientBoostingRegressor(loss="poisson", max_depth=2, early_stopping=False, random_state=0)
    for name, regressor in [("model", PoissonRegressor(alpha=0)), ("challenger", boost)]:
        encode = make_column_transformer(
            (StandardScaler(), NUMBERS), (OneHotEncoder(drop="first"), CATEGORIES)
        )
        model = make_pipeline(encode, regressor)
        # A rate weighted by its exposure gives the same fit as a count with an offset.
        weight = {f"{model.steps[-1][0]}__sample_weight": train["years"]}
        model.fit(train[NUMBERS + CATEGORIES], train["claims"] / train["years"], **weight)
        joblib.dump(model, folder / f"{name}.joblib")


if __name__ == "__main__":
    prepare(Path(sys.argv[1]))
