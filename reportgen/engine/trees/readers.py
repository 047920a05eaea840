"""The estimators whose trees can be read, by exact type."""

from collections.abc import Callable
from typing import Any

from reportgen.engine.trees.ensemble import ParsedTrees
from reportgen.engine.trees.from_lightgbm import read_lightgbm
from reportgen.engine.trees.from_sklearn import read_boosting, read_forest, read_histogram_boosting
from reportgen.engine.trees.from_xgboost import read_xgboost

FAMILIES = {
    "sklearn.DecisionTree": read_forest,
    "sklearn.ExtraTree": read_forest,
    "sklearn.ExtraTrees": read_forest,
    "sklearn.RandomForest": read_forest,
    "sklearn.GradientBoosting": read_boosting,
    "sklearn.HistGradientBoosting": read_histogram_boosting,
    "xgboost.XGB": read_xgboost,
    "xgboost.XGBRF": read_xgboost,
    "lightgbm.LGBM": read_lightgbm,
}
READERS: dict[str, Callable[[Any], ParsedTrees]] = {
    **{family + kind: read for family, read in FAMILIES.items() for kind in ("Classifier", "Regressor")},
    "xgboost.Booster": read_xgboost,
    "lightgbm.Booster": read_lightgbm,
}
