"""Simulate loans, and build a points scorecard that decays out of time. Usage: python train.py FOLDER

No row is real. From 2022 on, defaults rise and the bureau score tells less.
"""

import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

# Where each number is cut into bins. A value on an edge falls in the higher bin.
EDGES = {
    "bureau_score": [575, 610, 645, 680, 720],
    "debt_ratio": [20, 35, 50],
    "card_use": [30, 50, 70],
    "income": [32, 50],
    "arrears": [1, 2],
}
INPUTS = [*EDGES, "purpose"]
# A score of 600 means odds of 50 to 1 on repayment, and 20 more points double the odds.
FACTOR = 20 / np.log(2)
OFFSET = 600 - FACTOR * np.log(50)


def loans(rng: np.random.Generator, rows: int, start: str, days: int) -> pd.DataFrame:
    opened = pd.Timestamp(start) + pd.to_timedelta(np.sort(rng.integers(0, days, rows)), "D")
    standing = rng.normal(size=rows)
    frame = pd.DataFrame(
        {
            "loan": [f"L{start[:4]}-{at:05d}" for at in range(rows)],
            "opened": opened.date,
            "bureau_score": (660 + 35 * standing + 45 * rng.normal(size=rows)).round().astype(int),
            "debt_ratio": (100 * rng.beta(3, 7, rows)).round().astype(int),
            "card_use": (100 * expit(-0.4 - 0.4 * standing + rng.normal(size=rows))).round().astype(int),
            "income": (42 * np.exp(0.1 * standing + 0.35 * rng.normal(size=rows))).round().astype(int),
            "arrears": rng.poisson(0.3 * np.exp(-0.4 * standing)),
            "purpose": rng.choice(
                ["Car", "Home repair", "Other debts", "Other"], rows, p=[0.35, 0.2, 0.3, 0.15]
            ),
            "sex": rng.choice(["Female", "Male"], rows),
        }
    )
    years_on = np.clip((opened - pd.Timestamp("2021-10-01")).days.to_numpy() / 365, 0, None)
    risk = (
        -4.1
        + 0.36 * years_on
        - (0.95 - 0.24 * years_on) * (frame["bureau_score"] - 660) / 57
        + 0.025 * (frame["debt_ratio"] - 30)
        + 0.012 * (frame["card_use"] - 40)
        - 0.5 * np.log(frame["income"] / 42)
        + 0.3 * frame["arrears"]
        + 0.35 * (frame["purpose"] == "Other debts")
    )
    return frame.assign(defaulted=1 * (rng.random(rows) < expit(risk)))


def binner(name: str) -> Pipeline:
    """From an input to a 0/1 column for each of its bins. A blank is refused."""
    columns = OneHotEncoder(sparse_output=False)
    if name not in EDGES:
        return make_pipeline(columns)
    return make_pipeline(
        FunctionTransformer(np.digitize, validate=True, kw_args={"bins": EDGES[name]}), columns
    )


def regression_on_bins(rows: pd.DataFrame, values: dict[str, np.ndarray]) -> Pipeline:
    """A logistic regression, without a penalty, on a value for each bin of each input."""
    columns = [
        (make_pipeline(binner(name), FunctionTransformer(np.dot, kw_args={"b": value[:, None]})), [name])
        for name, value in values.items()
    ]
    regression = LogisticRegression(C=np.inf, solver="newton-cholesky")
    return make_pipeline(make_column_transformer(*columns), regression).fit(rows[INPUTS], rows["defaulted"])


def scorecard(rows: pd.DataFrame) -> Pipeline:
    """A regression on the weights of evidence, rounded so that each bin is worth a whole number of points."""
    bad, woe = rows["defaulted"] == 1, {}
    for name in INPUTS:
        in_bin = binner(name).fit_transform(rows[[name]])
        woe[name] = np.log(in_bin[~bad].mean(axis=0) / in_bin[bad].mean(axis=0))
    fitted = regression_on_bins(rows, woe)[-1]
    points_per_unit = dict(zip(INPUTS, -FACTOR * fitted.coef_[0], strict=True))
    model = regression_on_bins(
        rows, {name: np.round(woe[name] * points) / points for name, points in points_per_unit.items()}
    )
    base_points = np.round(OFFSET - FACTOR * fitted.intercept_)
    model[-1].coef_, model[-1].intercept_ = fitted.coef_, (OFFSET - base_points) / FACTOR
    return model


def prepare(folder: Path) -> None:
    rng = np.random.default_rng(0)
    train, test = loans(rng, 20_000, "2019-01-01", 731), loans(rng, 15_000, "2022-01-01", 1096)
    # The challenger is fitted on other loans of the later years.
    recent = loans(rng, 30_000, "2022-07-01", 730)
    model = scorecard(train)
    boost = HistGradientBoostingClassifier(max_depth=2, max_iter=120, early_stopping=False, random_state=0)
    encode = make_column_transformer(("passthrough", list(EDGES)), (OneHotEncoder(), ["purpose"]))
    challenger = make_pipeline(encode, boost).fit(recent[INPUTS], recent["defaulted"])
    folder.mkdir(parents=True, exist_ok=True)
    joblib.dump(model, folder / "model.joblib")
    joblib.dump(challenger, folder / "challenger.joblib")
    for name, rows in [("train", train), ("test", test)]:
        score = np.round(OFFSET - FACTOR * model.decision_function(rows[INPUTS])).astype(int)
        rows.assign(score=score).to_csv(folder / f"{name}.csv", index=False)


if __name__ == "__main__":
    prepare(Path(sys.argv[1]))
