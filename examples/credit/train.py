"""Simulate loans, and fit a default model that decays out of time. Usage: python train.py FOLDER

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
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

NUMBERS = ["bureau_score", "debt_ratio", "card_use", "income", "arrears"]
CATEGORIES = ["purpose"]


def loans(rng: np.random.Generator, rows: int, start: str, days: int) -> pd.DataFrame:
    opened = pd.Timestamp(start) + pd.to_timedelta(np.sort(rng.integers(0, days, rows)), "D")
    standing = rng.normal(size=rows)
    frame = pd.DataFrame(
        {
            "loan": [f"L{start[:4]}-{at:05d}" for at in range(rows)],
            "opened": opened.date,
            "bureau_score": (660 + 35 * standing + 45 * rng.normal(size=rows)).round().astype(int),
            "debt_ratio": (100 * rng.beta(3, 7, rows)).round(1),
            "card_use": (100 * expit(-0.4 - 0.4 * standing + rng.normal(size=rows))).round(1),
            "income": (42 * np.exp(0.1 * standing + 0.35 * rng.normal(size=rows))).round(1),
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


def prepare(folder: Path) -> None:
    rng = np.random.default_rng(0)
    train, test = loans(rng, 20_000, "2019-01-01", 731), loans(rng, 15_000, "2022-01-01", 1096)
    # The challenger is fitted on other loans of the later years.
    recent = loans(rng, 30_000, "2022-07-01", 730)
    folder.mkdir(parents=True, exist_ok=True)
    train.to_csv(folder / "train.csv", index=False)
    test.to_csv(folder / "test.csv", index=False)
    boost = HistGradientBoostingClassifier(max_depth=2, max_iter=120, early_stopping=False, random_state=0)
    for name, classifier, rows in [("model", LogisticRegression(), train), ("challenger", boost, recent)]:
        encode = make_column_transformer((StandardScaler(), NUMBERS), (OneHotEncoder(), CATEGORIES))
        model = make_pipeline(encode, classifier).fit(rows[NUMBERS + CATEGORIES], rows["defaulted"])
        joblib.dump(model, folder / f"{name}.joblib")


if __name__ == "__main__":
    prepare(Path(sys.argv[1]))
