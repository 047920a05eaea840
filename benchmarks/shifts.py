"""Natural shifts of real data: a model is trained on one part, has another as its held-out reference, and
then meets only a subpopulation of the third, or a later period."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

FAMILIES = ("linear", "forest", "boosting")
# The hours from the first of July 2012. For this shift, the model and its reference have only earlier ones.
LATER = "day >= '2012-07-01'"
# By metric and problem: the queries that choose the shifted rows.
SHIFTS = {
    "roc_auc": {
        "income": [
            "sex == 'Female'",
            "sex == 'Male'",
            "age < 30",
            "age >= 55",
            "education_num >= 13",
            "education_num < 9",
            "marital_status == 'Married-civ-spouse'",
            "marital_status == 'Never-married'",
            "hours_per_week > 45",
            "workclass.str.startswith('Self')",
        ],
        "busy hour": ["workingday == 0", LATER],
    },
    "mae": {
        "rentals": [
            "hr < 6",
            "hr in (7, 8, 17, 18)",
            "workingday == 0",
            "season == 3",
            "season == 1",
            "weathersit >= 3",
            LATER,
        ],
        "working hours": ["sex == 'Female'", "age >= 55", "age < 25", "workclass.str.startswith('Self')"],
        "wine quality": ["alcohol > 10.5"],
    },
}


@dataclass(frozen=True)
class Case:
    problem: str
    shift: str
    family: str
    model: Any
    # The inputs, and the outcome as `y`.
    reference: pd.DataFrame
    shifted: pd.DataFrame


def cases(folder: Path, metric: str, shifts: dict[str, list[str]], seed: int = 2027) -> Iterator[Case]:
    for problem, queries in shifts.items():
        rows = _rows(folder, problem)
        part = np.random.default_rng(seed).choice(3, len(rows), p=[0.4, 0.25, 0.35])
        for is_later in sorted({query == LATER for query in queries}):
            split = np.where(rows.eval(LATER), 2, part % 2) if is_later else part
            training, reference = (rows[split == at].drop(columns="day", errors="ignore") for at in (0, 1))
            for family in FAMILIES:
                model = _fitted(family, training, metric)
                for query in (query for query in queries if (query == LATER) == is_later):
                    shifted = rows[split == 2].query(query, engine="python")[list(reference)]
                    yield Case(problem, query, family, model, reference, shifted)


def _rows(folder: Path, problem: str) -> pd.DataFrame:
    if problem == "wine quality":
        wines = pd.read_csv(folder / "winequality-red.csv", sep=";").drop_duplicates()
        return wines.rename(columns={"quality": "y"})
    if problem in ("rentals", "busy hour"):
        hours = pd.read_csv(folder / "hour.csv").rename(columns={"dteday": "day"})
        outcome = hours["cnt"] if problem == "rentals" else 1 * (hours["cnt"] > 200)
        return hours.drop(columns=["instant", "casual", "registered", "cnt"]).assign(y=outcome)
    people = pd.concat(
        [pd.read_csv(folder / name) for name in ("adult.csv", "adult_test.csv")], ignore_index=True
    )
    people = people.drop(columns=["fnlwgt", "education"]).rename(columns=lambda name: name.replace("-", "_"))
    if problem == "income":
        return people.drop(columns="income").assign(y=1 * (people["income"] == ">50K"))
    return people.drop(columns="income").rename(columns={"hours_per_week": "y"})


def _fitted(family: str, training: pd.DataFrame, metric: str) -> Any:
    inputs, forest = training.drop(columns="y"), {"min_samples_leaf": 3, "random_state": 0}
    regressor, classifier = {
        "linear": (linear_model.Ridge(), linear_model.LogisticRegression(max_iter=1000)),
        "forest": (
            ensemble.RandomForestRegressor(50, **forest),
            ensemble.RandomForestClassifier(50, **forest),
        ),
        "boosting": (
            ensemble.HistGradientBoostingRegressor(random_state=0),
            ensemble.HistGradientBoostingClassifier(random_state=0),
        ),
    }[family]
    texts = list(inputs.select_dtypes(exclude="number"))
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((encoder, texts), remainder=StandardScaler())
    return make_pipeline(columns, regressor if metric == "mae" else classifier).fit(inputs, training["y"])
