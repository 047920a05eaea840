"""Six simulated models of a bank, and the files that they export each day. No row is real."""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

ROWS_A_DAY = 1000
DAYS_UNTIL_LABELLED = 7


@dataclass(frozen=True)
class Model:
    name: str
    # Each input's typical value, and its effect on the outcome.
    inputs: dict[str, tuple[float, float]]
    is_classifier: bool = True
    is_weekly: bool = False


FLEET = [
    Model("cards", {"balance": (2400, 1.3), "income": (42_000, -1.2), "tenure": (60, -0.4)}),
    Model("cash", {"footfall": (900, 1.4), "last_week": (5200, 1.2), "distance": (400, 0.5)}, False),
    Model("churn", {"fees": (14, 1.4), "balance": (3100, -1.2), "logins": (12, -0.1), "emails": (6, 0.1)}),
    Model("collections", {"arrears": (800, -1.4), "income": (30_000, 1.2), "tenure": (48, 0.4)}, True, True),
    Model("fraud", {"amount": (80, 0.5), "distance": (30, 1.4), "card_months": (26, -1.1)}),
    Model("valuation", {"area": (95, 1.6), "last_price": (210_000, 1.2), "age": (40, -0.4)}, False, True),
]


def rows(model: Model, day: int, count: int = ROWS_A_DAY) -> pd.DataFrame:
    """The rows of a day of the month, with their outcomes and with whatever is wrong on that day."""
    rng = np.random.default_rng([FLEET.index(model), day + 1000])
    typical, effects = np.array(list(model.inputs.values())).T
    values = typical * rng.gamma(12, 1 / 12, (count, len(typical)))
    frame = pd.DataFrame(values.round(2), columns=list(model.inputs))
    if model.name == "churn" and day >= 4:
        frame["logins"] = (frame["logins"] * 1.5).round(2)  # A new app.
    if model.name == "churn" and day >= 15:
        frame["emails"] = (frame["emails"] * 1.5).round(2)  # A new campaign.
    if model.name == "cards" and day >= 9:
        effects = effects * [0, 1, 1]  # Those with large balances get a payment holiday.
    signal = (frame.to_numpy() / typical - 1) * np.sqrt(12) @ effects
    if model.is_classifier:
        frame["outcome"] = 1 * (rng.random(count) < expit(signal - 1.5))
    else:
        frame["outcome"] = (typical[1] * (1 + 0.08 * (signal + rng.normal(size=count)))).round()
    if model.name == "fraud" and 10 <= day <= 14:
        frame["amount"] = (frame["amount"] * 100).round()  # In cents.
    frame.insert(0, "id", [f"D{day + 1000}-{number:04d}" for number in range(count)])
    return frame


def build(model: Model, folder: Path, day_zero: date) -> None:
    """Write the fitted model, and a labelled sample that it was not fitted on."""
    training = rows(model, -600, 5000)
    last_step = LogisticRegression() if model.is_classifier else LinearRegression()
    fitted = make_pipeline(StandardScaler(), last_step).fit(training[list(model.inputs)], training["outcome"])
    folder.mkdir()
    joblib.dump(fitted, folder / "model.joblib")
    rows(model, -500, 4000).assign(day=day_zero - timedelta(500)).to_csv(folder / "holdout.csv", index=False)


def export(model: Model, folder: Path, day_zero: date, day: int) -> None:
    """Write the day's scored rows, and any late outcomes that have come in by the end of that day."""
    if model.name == "cash" and day >= 19:
        return
    today = day_zero + timedelta(day)
    scored = rows(model, day).assign(day=today)
    if model.name == "cards":
        scored = scored.drop(columns="outcome")
        known = [rows(model, each) for each in range(-1, day + 2 - DAYS_UNTIL_LABELLED)]
        outcomes = pd.concat(known) if known else pd.DataFrame(columns=["id", "outcome"])
        outcomes[["id", "outcome"]].to_csv(folder / "outcomes.csv", index=False)
    scored.to_csv(folder / f"scored-{today:%Y%m%d}.csv", index=False)
