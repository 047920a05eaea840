"""The peers' calls. Each takes a workload and a share of the work, so that it can run on any core."""

import logging
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.inspection import partial_dependence, permutation_importance

from benchmarks.workloads import BINS, Workload


def sklearn_curves(workload: Workload, feature: str, grid: np.ndarray) -> np.ndarray:
    """ICE curves (rows, points); the same call gives their mean, the partial dependence."""
    found = partial_dependence(
        workload.model, workload.inputs, [feature], custom_values={feature: grid}, method="brute", kind="both"
    )
    return found["individual"][0]


def sklearn_importance(workload: Workload, repeats: int, seed: int) -> np.ndarray:
    """The added loss, (features, repeats)."""
    scoring = "neg_log_loss" if is_classifier(workload.model) else "neg_mean_squared_error"
    target = workload.table[workload.target]
    return permutation_importance(
        workload.model, workload.inputs, target, scoring=scoring, n_repeats=repeats, random_state=seed
    )["importances"]


def pyale(workload: Workload, feature: str, points: np.ndarray, is_numeric: bool) -> np.ndarray:
    """It is handed our bin edges and our order of the levels, which spares it finding its own."""
    from PyALE import ale

    logging.getLogger("PyALE._ALE_generic").setLevel(logging.WARNING)
    rows = workload.inputs
    if is_numeric:
        with mock.patch("PyALE._src.ALE_1D.quantile_ied", return_value=pd.Series(points)):
            found = ale(rows, workload, [feature], "continuous", grid_size=BINS, plot=False)
    else:
        found = ale(
            rows.astype({feature: pd.CategoricalDtype(points, ordered=True)}),
            workload,
            [feature],
            "categorical",
            encode_fun=lambda column: column.astype(rows[feature].dtype),
            predictors=list(rows),
            plot=False,
        )
    return found["eff"].to_numpy()


def dalex_pdp(workload: Workload, grids: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    import dalex

    explainer = dalex.Explainer(workload.model, workload.inputs, precalculate=False, verbose=False)
    found = explainer.model_profile(
        "partial", N=None, variables=list(grids), variable_splits=grids, center=False, verbose=False
    ).result
    return {name: curve["_yhat_"].to_numpy() for name, curve in found.groupby("_vname_")}


def woodelf_pdp(workload: Workload, grids: dict[str, np.ndarray], trees: slice) -> dict[str, np.ndarray]:
    """Some trees' part of the curves, less their mean prediction. This is `woodelf_pdp` on given grids."""
    from woodelf.pdp import woodelf_fast_pdp

    longest = max(map(len, grids.values()))
    points = pd.DataFrame({name: np.resize(grid, longest) for name, grid in grids.items()})
    found = woodelf_fast_pdp(
        _some_trees(workload, trees), points, workload.inputs, use_woodelfhd=True, verbose=False
    )
    return {name: found[name][: len(grid)] for name, grid in grids.items()}


def shap_shapley(
    workload: Workload, rows: pd.DataFrame, background: pd.DataFrame, trees: slice
) -> np.ndarray:
    import shap

    explainer = shap.TreeExplainer(
        _some_trees(workload, trees), background, feature_perturbation="interventional"
    )
    return explainer.shap_values(rows, check_additivity=False)


def woodelf_shapley(
    workload: Workload, rows: pd.DataFrame, background: pd.DataFrame, trees: slice
) -> np.ndarray:
    from woodelf import WoodelfExplainer

    return WoodelfExplainer(_some_trees(workload, trees), background).shap_values(rows, verbose=False)


def _some_trees(workload: Workload, trees: slice) -> Any:
    return workload.model.get_booster()[trees]
