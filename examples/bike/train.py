"""Predict Washington's hourly bike rentals in 2011. Usage: python train.py FOLDER"""

import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder

CATEGORIES = ["month", "weekday", "holiday", "working_day", "weather"]
NUMBERS = ["hour", "temperature", "feels_like", "humidity", "wind"]
WEATHER = {
    "clear": "Clear",
    "cloudy/misty": "Cloud or mist",
    "light rain/snow": "Rain or snow",
    # One hour of the whole year had heavy rain.
    "heavy rain/snow": "Rain or snow",
}


def hours() -> pd.DataFrame:
    """The published table with its codes spelled out and its scaled columns back in real units."""
    published = pd.read_csv(Path(__file__).with_name("bikeshare.csv.gz"))
    dates = pd.Timestamp("2010-12-31") + pd.to_timedelta(published["day"], unit="D")
    return pd.DataFrame(
        {
            "date": dates.dt.strftime("%Y-%m-%d"),
            "month": dates.dt.month_name().str[:3],
            "weekday": dates.dt.day_name().str[:3],
            "holiday": published["holiday"].map({0: "No", 1: "Yes"}),
            "working_day": published["workingday"].map({0: "No", 1: "Yes"}),
            "weather": published["weathersit"].map(WEATHER),
            "hour": published["hr"],
            "temperature": (published["temp"] * 47 - 8).round(1),
            "feels_like": (published["atemp"] * 66 - 16).round(1),
            "humidity": (published["hum"] * 100).round().astype(int),
            "wind": (published["windspeed"] * 67).round().astype(int),
            "rentals": published["bikers"],
        }
    )


def fit(rows: pd.DataFrame) -> Pipeline:
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), CATEGORIES), remainder="passthrough"
    )
    boost = HistGradientBoostingRegressor(loss="poisson", max_iter=200, random_state=0)
    return make_pipeline(encode, boost).fit(rows[CATEGORIES + NUMBERS], rows["rentals"])


def prepare(folder: Path) -> None:
    rows = hours().drop(columns="date")
    held_out = np.random.default_rng(0).random(len(rows)) < 0.3
    folder.mkdir(parents=True, exist_ok=True)
    rows[~held_out].to_csv(folder / "train.csv", index=False)
    rows[held_out].to_csv(folder / "test.csv", index=False)
    joblib.dump(fit(rows[~held_out]), folder / "model.joblib")


if __name__ == "__main__":
    prepare(Path(sys.argv[1]))
