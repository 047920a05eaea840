"""Reading scikit-learn's trees, forests and both kinds of gradient boosting."""

from functools import partial
from typing import Any

import numpy as np

from reportgen.engine.backend import Unsupported, library_class
from reportgen.engine.tables import Table, to_floats
from reportgen.engine.trees.ensemble import ParsedTrees, Tree, assemble
from reportgen.models.formats.objectives import sklearn_link
from reportgen.models.links import ScoreLink


def read_forest(estimator: Any) -> ParsedTrees:
    """A forest, or a single tree."""
    members = getattr(estimator, "estimators_", [estimator])
    # Of two classes' shares, the second says it all.
    scores = slice(1, 2) if len(getattr(estimator, "classes_", ())) == 2 else slice(None)
    trees = [_tree(member.tree_, member.tree_.value[:, 0, scores]) for member in members]
    ensemble = assemble(trees, np.zeros(trees[0].value.shape[1]), "identity", divisor=len(trees))
    return ParsedTrees(ensemble, _rounded_to_single)


def read_boosting(estimator: Any) -> ParsedTrees:
    start = estimator.init_
    is_constant = start == "zero" or library_class(start) == "sklearn.DummyRegressor"
    if not (is_constant or (library_class(start) == "sklearn.DummyClassifier" and start.strategy == "prior")):
        raise Unsupported("its boosting starts from another model's predictions")
    link: ScoreLink = sklearn_link(estimator) or "softmax"
    # The exponential loss's raw scores are half the log-odds.
    factor = 2 if estimator.loss == "exponential" else 1
    trees = [
        _tree(member.tree_, member.tree_.value[:, 0] * (estimator.learning_rate * factor), score)
        for stage in estimator.estimators_
        for score, member in enumerate(stage)
    ]
    # The public methods add the trees to the start, and would warn that this row has no column names.
    offset = np.zeros(estimator.estimators_.shape[1])
    if start != "zero":
        from sklearn.ensemble._gb import _init_raw_predictions

        row = np.zeros((1, estimator.n_features_in_))
        offset = _init_raw_predictions(row, start, estimator._loss, link != "identity")
    return ParsedTrees(assemble(trees, offset * factor, link), _rounded_to_single)


def read_histogram_boosting(estimator: Any) -> ParsedTrees:
    trees = [
        _histogram_tree(predictor, score)
        for stage in estimator._predictors
        for score, predictor in enumerate(stage)
    ]
    # Its own preprocessing recodes the categories, and moves them to the front.
    categorical = estimator.is_categorical_
    return ParsedTrees(
        assemble(trees, estimator._baseline_prediction, sklearn_link(estimator) or "softmax"),
        partial(estimator._preprocess_X, reset=False),
        None if categorical is None else np.argsort(~categorical, kind="stable"),
    )


def _tree(tree: Any, value: np.ndarray, score: int = 0) -> Tree:
    return Tree(
        tree.children_left,
        tree.children_right,
        tree.feature,
        tree.threshold,
        tree.missing_go_to_left,
        value,
        score,
    )


def _histogram_tree(predictor: Any, score: int) -> Tree:
    nodes = predictor.nodes
    return Tree(
        np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.int32)),
        nodes["right"],
        nodes["feature_idx"],
        nodes["num_threshold"],
        nodes["missing_go_to_left"],
        nodes["value"][:, None],
        score,
        {
            int(node): predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]]
            for node in np.flatnonzero(nodes["is_categorical"])
        },
    )


def _rounded_to_single(table: Table) -> np.ndarray:
    return to_floats(table).astype(np.float32).astype(float)
