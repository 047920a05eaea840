"""A scorecard of whole points, as a scikit-learn pipeline, and loans that it truly describes."""

import copy

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from tests.support import audit

EDGES = [30, 45, 60]
POINTS = {"age": [0, 12, 25, 31], "arrears": [40, 18, 0], "home": [22, 0, 9]}
HOMES = ["own", "rent", "with parents"]
BASE, FACTOR = 480, 20 / np.log(2)
OFFSET = 600 - FACTOR * np.log(50)


def bins_of(frame):
    return {
        "age": np.digitize(frame["age"], EDGES),
        "arrears": frame["arrears"].to_numpy(),
        "home": frame["home"].map(HOMES.index).to_numpy(int),
    }


def scores(frame, points=POINTS):
    return BASE + sum(np.take(points[name], bins) for name, bins in bins_of(frame).items())


def loans(seed, rows=3000, task="binary", mean_age=45):
    """Older borrowers more often own their homes."""
    rng = np.random.default_rng(seed)
    age = rng.normal(mean_age, 13, rows).round()
    home = np.where(rng.random(rows) < expit((age - 45) / 8), "own", rng.choice(HOMES[1:], rows))
    frame = pd.DataFrame({"age": age, "arrears": rng.choice(3, rows, p=[0.7, 0.2, 0.1]), "home": home})
    link = (OFFSET - scores(frame)) / FACTOR
    y = 1 * (rng.random(rows) < expit(link)) if task == "binary" else link + rng.normal(size=rows)
    return frame.assign(y=y)


def scorecard(task="binary", **changed):
    """The true model, or one with these characteristics' points changed."""
    ages = make_pipeline(FunctionTransformer(np.digitize, kw_args={"bins": EDGES}), OneHotEncoder())
    columns = ColumnTransformer(
        [("age", ages, ["age"]), ("levels", OneHotEncoder(handle_unknown="ignore"), ["arrears", "home"])]
    )
    rows = loans(0, 300, task)
    final = LogisticRegression() if task == "binary" else LinearRegression()
    model = make_pipeline(columns, final).fit(rows.drop(columns="y"), rows["y"])
    final.coef_ = (-np.concatenate(list((POINTS | changed).values())) / FACTOR).reshape(final.coef_.shape)
    final.intercept_ = np.full(np.shape(final.intercept_), (OFFSET - BASE) / FACTOR)
    return model


def audited(estimator, frame, reference=None, folder=None, methods=None, data=None, **config):
    data = {"target": "y", **(data or {})}
    if reference is not None:
        data["reference"] = folder / "reference.csv"
        reference.to_csv(data["reference"], index=False)
    return audit(estimator, frame, methods or {"coefficients": {}}, data=data, **config)


def with_reversed_bins(task):
    model = {"favourable": "0" if task == "binary" else "low"}
    return audited(scorecard(task, home=[0, 22, 9]), loans(1, task=task), model=model)


def with_swapped_points(card):
    """A copy of optbinning's scorecard, with the points of the first two bins of `arrears` exchanged."""
    card = copy.deepcopy(card)
    table = card._df_scorecard
    first = np.flatnonzero(table["Variable"] == "arrears")[:2]
    table.iloc[first, table.columns.get_loc("Points")] = table["Points"].iloc[first[::-1]].to_numpy()
    return card
