"""The models and rows on which every tool is timed."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from xgboost import XGBRegressor

ROWS, GRID, BINS, REPEATS = 5000, 50, 20, 10
LOGISTIC_ROWS = 4000
NAMES = "ABCDL"
HOUR_CATEGORIES = ["season", "mnth", "weekday", "weathersit"]


@dataclass(frozen=True)
class Workload:
    """A folder with model.joblib, rows.csv and scoring.py, which hides the model behind a function."""

    folder: Path
    target: str

    @cached_property
    def model(self) -> Any:
        return joblib.load(self.folder / "model.joblib")

    @cached_property
    def table(self) -> pd.DataFrame:
        return pd.read_csv(self.folder / "rows.csv", float_precision="round_trip")

    @cached_property
    def inputs(self) -> pd.DataFrame:
        """With numbers as floats, since `partial_dependence` refuses integers."""
        inputs = self.table.drop(columns=self.target)
        return inputs.astype(dict.fromkeys(inputs.select_dtypes("number"), float))

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        return self.model.predict_proba(rows)[:, 1] if is_classifier(self.model) else self.model.predict(rows)


def prepare(name: str, data: Path, root: Path) -> Workload:
    """Train on the whole file and draw the rows to explain, unless `root` holds them already."""
    workload = Workload(root / name, "cnt" if name in "AB" else "income")
    if (workload.folder / "rows.csv").exists():
        return workload
    table = hours(data) if name in "AB" else pd.read_csv(data / "adult.csv")
    inputs = table.drop(columns=workload.target)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = _untrained(name, inputs).fit(inputs, table[workload.target])
    workload.folder.mkdir(parents=True, exist_ok=True)
    joblib.dump(model, workload.folder / "model.joblib")
    method = "predict_proba" if is_classifier(model) else "predict"
    (workload.folder / "scoring.py").write_text(
        "from pathlib import Path\n\nimport joblib\n\n"
        'model = joblib.load(Path(__file__).with_name("model.joblib"))\n\n\n'
        f"def predict(rows):\n    return model.{method}(rows)\n"
    )
    rows = LOGISTIC_ROWS if name == "L" else ROWS
    table.sample(rows, random_state=0).to_csv(workload.folder / "rows.csv", index=False)
    return workload


def hours(data: Path) -> pd.DataFrame:
    return pd.read_csv(data / "hour.csv").drop(columns=["instant", "dteday", "casual", "registered"])


def _untrained(name: str, inputs: pd.DataFrame) -> Any:
    texts = list(inputs.select_dtypes(exclude="number"))
    one_hot = OneHotEncoder(handle_unknown="ignore")
    return {
        "A": make_pipeline(
            make_column_transformer((one_hot, HOUR_CATEGORIES), remainder="passthrough"),
            RandomForestRegressor(100, min_samples_leaf=5, n_jobs=-1, random_state=0),
        ),
        "B": XGBRegressor(n_estimators=300, max_depth=6, random_state=0),
        "C": make_pipeline(
            make_column_transformer((one_hot, texts), remainder=StandardScaler()),
            # More epochs would change the weights, but not the cost of a prediction.
            MLPClassifier((32,), max_iter=20, random_state=0),
        ),
        "D": make_pipeline(
            make_column_transformer((OrdinalEncoder(), texts), remainder="passthrough"),
            HistGradientBoostingClassifier(max_iter=200, early_stopping=False, random_state=0),
        ),
        "L": make_pipeline(
            make_column_transformer((one_hot, texts), remainder=StandardScaler()), LogisticRegression()
        ),
    }[name]
