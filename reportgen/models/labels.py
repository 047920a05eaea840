"""Classifiers that give only the class that they choose."""

from functools import partial

import numpy as np
import pandas as pd

from reportgen.data.attempts import FrameFunction
from reportgen.errors import ModelError
from reportgen.limits import MAX_CLASSES
from reportgen.models.loading import Loaded
from reportgen.models.predictor import class_names, classifier_task, target_labels
from reportgen.wording import listing


def _one_hot(function: FrameFunction, labels: tuple[str, ...], frame: pd.DataFrame) -> np.ndarray:
    """A column for each class, with 1 where the model chose it."""
    codes, chosen = pd.factorize(np.ravel(function(frame)), use_na_sentinel=False)
    places = pd.Index(labels).get_indexer(class_names(chosen))
    if (places < 0).any():
        advice = "List all that it can choose in model.classes (challenger.classes for a challenger)."
        raise ModelError(
            f"The model chose a class that is none of {listing(labels, 6)}. {advice}",
            without_values=f"The model chose an unknown class. {advice}",
        )
    return np.eye(len(labels))[places[codes]]


def with_labels_as_columns(loaded: Loaded, raw: np.ndarray, target: pd.Series | None) -> Loaded:
    """The model with its labels turned into outputs, if `raw`, its trial prediction, is made of labels."""
    predictor, source = loaded.predictor, loaded.source
    if raw.ndim == 0 or raw.size != len(raw) or pd.isna(raw).any():
        return loaded
    seen, known = set(class_names(pd.unique(raw.ravel()))), target_labels(target)
    named = tuple(source.classes or predictor.classes or ())
    shown = raw.dtype.kind != "f" and source.task != "regression" and seen <= set(named or known)
    suspected = predictor.gives_labels is None and source.returns is None and shown
    stated = predictor.gives_labels or source.returns == "labels"
    if not (stated or (suspected and len(known) <= MAX_CLASSES)):
        return loaded
    numbered = class_names(range(max(len(named or known), 2)))
    if predictor.classes or (named and seen <= set(named)):
        labels = predictor.classes or named
    elif seen <= set(numbered) and (named or not seen <= set(known) or set(known) <= set(numbered)):
        # Which label each number stands for is settled as for any other model that numbers its classes.
        labels = numbered
    elif known and seen.isdisjoint(known):
        raise ModelError(
            f"None of the {loaded.key}'s labels occurs in the target, which is {listing(known, 6)}.",
            without_values=f"None of the {loaded.key}'s labels occurs in the target.",
        )
    else:
        labels = known + tuple(sorted(seen - set(known)))
    return loaded.changed(
        function=partial(_one_hot, predictor.function, labels),
        task=classifier_task(len(labels)),
        classes=labels,
        gives_labels=True,
        choose=None,
    )
