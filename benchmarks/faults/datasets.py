"""The public data sets, without the faults that they come with: leaks, ids, codes and sensitive inputs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets as sklearn_data
from statsmodels import datasets as statsmodels_data

SHARED = Path(__file__).parents[3] / "shared" / "data"


@dataclass(frozen=True)
class DataSet:
    task: str
    # The inputs, and the target as `y`: an amount, or a class counted from 0.
    load: Callable[[], pd.DataFrame]
    # The number in which one-column faults are planted, and a second that is closely related to it.
    column: str
    partner: str
    # Whether `y` is a count over the column `exposure`; and the quantile that is predicted, if not the mean.
    has_exposure: bool = False
    quantile: float | None = None

    @property
    def is_plain(self) -> bool:
        return not self.has_exposure and self.quantile is None


def _adult() -> pd.DataFrame:
    rows = pd.read_csv(SHARED / "adult.csv").query("`capital-gain` < 99999")
    kept = ["age", "workclass", "education", "education-num", "occupation", "capital-gain", "hours-per-week"]
    return rows[kept].assign(y=1 * (rows["income"] == ">50K")).sample(20_000, random_state=0)


def _bike() -> pd.DataFrame:
    return pd.read_csv(SHARED / "bike.csv").rename(columns={"cnt": "y"})


def _cancer() -> pd.DataFrame:
    rows = sklearn_data.load_breast_cancer(as_frame=True).frame
    return rows.iloc[:, :10].assign(y=1 - rows["target"])


def _election() -> pd.DataFrame:
    rows = statsmodels_data.anes96.load_pandas().data
    kept = ["logpopul", "TVnews", "selfLR", "ClinLR", "DoleLR", "age", "educ", "income"]
    return rows[kept].assign(y=np.digitize(rows["PID"], [2, 5]))


def _digits() -> pd.DataFrame:
    digits = sklearn_data.load_digits()
    ink = {f"row_{at}": digits.images[:, at].sum(axis=1) for at in range(8)}
    return pd.DataFrame(
        ink | {f"column_{at}": digits.images[:, :, at].sum(axis=1) for at in range(1, 7)}
    ).assign(y=digits.target % 4)


def _census(rows: int) -> pd.DataFrame:
    """Other people than `_adult`'s, from whom the small, coarse and noisy tuning sets are made."""
    people = pd.read_csv(SHARED / "adult_test.csv").sample(rows, random_state=0)
    worked = people["age"] - people["education-num"] - np.random.default_rng(0).gamma(1, 12, rows)
    return people.assign(worked=worked.clip(lower=0).round(1), y=1 * (people["income"] == ">50K"))


def _few_people() -> pd.DataFrame:
    kept = ["age", "worked", "fnlwgt", "workclass", "education-num", "occupation", "hours-per-week", "y"]
    return _census(1000)[kept]


def _working_week() -> pd.DataFrame:
    rows = _census(1400)
    kept = ["age", "worked", "fnlwgt", "education-num", "occupation", "workclass"]
    return rows[kept].assign(y=np.digitize(rows["hours-per-week"], [40, 51]))


def _banded() -> pd.DataFrame:
    """Each number is the mean of one of a few bands, as in a questionnaire."""
    rows = _census(5000)
    numbers = rows[["age", "worked", "education-num", "hours-per-week"]]
    means = numbers.apply(
        lambda column: column.groupby(pd.qcut(column, 6, duplicates="drop").cat.codes).transform("mean")
    )
    return means.round(1).assign(y=rows["y"])


def _claims() -> pd.DataFrame:
    """Simulated counts with a long tail. A person's four years share a risk that no input shows."""
    people, rng = _census(1500), np.random.default_rng(0)
    risk = (
        0.012 * people["age"] - 0.01 * people["hours-per-week"] + 0.3 * people["y"] + rng.normal(0, 0.7, 1500)
    )
    rows = people[["age", "worked", "fnlwgt", "education-num", "hours-per-week"]].assign(y=2 * np.exp(risk))
    rows = pd.concat([rows] * 4)
    return rows.assign(y=rng.poisson(rows["y"] * rng.gamma(2, 0.5, len(rows))))


def _credit() -> pd.DataFrame:
    rows = pd.read_csv(SHARED / "south_german_credit.csv", keep_default_na=False)
    dropped = ["personal_status_sex", "foreign_worker", "credit_risk"]
    return rows.drop(columns=dropped).assign(y=1 * (rows["credit_risk"] == "bad"))


def _wine() -> pd.DataFrame:
    rows = pd.read_csv(SHARED / "winequality-red.csv", sep=";").drop_duplicates()
    return rows.drop(columns="quality").assign(y=np.digitize(rows["quality"], [6, 7]))


def _hours() -> pd.DataFrame:
    rows = pd.read_csv(SHARED / "hour.csv").drop(columns=["instant", "dteday", "casual", "registered"])
    return rows.rename(columns={"cnt": "y"})


def _affairs() -> pd.DataFrame:
    rows = statsmodels_data.fair.load_pandas().data
    kept = {
        "rate_marriage": "rating",
        "age": "age",
        "yrs_married": "years",
        "children": "children",
        "educ": "educ",
    }
    return rows[list(kept)].rename(columns=kept).assign(y=1 * (rows["affairs"] > 0))


def _visits() -> pd.DataFrame:
    rows = statsmodels_data.randhie.load_pandas().data.sample(8000, random_state=0)
    return rows.rename(columns={"mdvis": "y"})


def _part_years(years: pd.DataFrame) -> pd.DataFrame:
    """Yearly counts as if each row had been observed for a random part of the year."""
    rng = np.random.default_rng(0)
    exposure = rng.uniform(0.2, 1, len(years)).round(2)
    return years.assign(exposure=exposure, y=rng.binomial(years["y"].astype(int), exposure))


# Thresholds are set on the first half alone, and the figures are taken from the second.
HALVES = {
    "tuning": {
        "adult": DataSet("binary", _adult, "age", "education"),
        "bike": DataSet("regression", _bike, "temp", "mnth"),
        "election": DataSet("multiclass", _election, "age", "TVnews"),
        "cancer": DataSet("binary", _cancer, "mean area", "mean radius"),
        "digits": DataSet("multiclass", _digits, "row_3", "row_4"),
        "few people": DataSet("binary", _few_people, "worked", "age"),
        "working week": DataSet("multiclass", _working_week, "age", "worked"),
        "banded": DataSet("binary", _banded, "worked", "age"),
        "claims": DataSet("regression", _claims, "worked", "age"),
        "claim rates": DataSet(
            "regression", lambda: _part_years(_claims()), "worked", "age", has_exposure=True
        ),
        "bike peaks": DataSet("regression", _bike, "temp", "mnth", quantile=0.8),
    },
    "reporting": {
        "credit": DataSet("binary", _credit, "amount", "duration"),
        "hours": DataSet("regression", _hours, "atemp", "temp"),
        "wine": DataSet("multiclass", _wine, "density", "fixed acidity"),
        "affairs": DataSet("binary", _affairs, "years", "age"),
        "visits": DataSet("regression", _visits, "lpi", "fmde"),
        "visit rates": DataSet(
            "regression", lambda: _part_years(_visits()), "lpi", "fmde", has_exposure=True
        ),
        "hour peaks": DataSet(
            "regression", lambda: _hours().sample(6000, random_state=0), "atemp", "temp", quantile=0.9
        ),
    },
}
DATA_SETS = HALVES["tuning"] | HALVES["reporting"]
