"""Settling what a model's outputs mean, from the model, the config, the trial prediction and the target."""

import re

import numpy as np
import pandas as pd

from reportgen.assumptions import Assumption
from reportgen.config.model import Task
from reportgen.errors import ModelError, suggestion
from reportgen.limits import MAX_CLASSES
from reportgen.models.loading import Loaded
from reportgen.models.model import Model
from reportgen.models.predictor import class_names, classifier_task, target_labels
from reportgen.models.readings import UnsettledMeaning
from reportgen.wording import listing, number, plural

# Single precision, or probabilities rounded to four places, stay within this of a sum of 1.
_SUM_TOLERANCE = 1e-3
# The gap that turns "above" into "at or above", wider than the rounding of 1 - p.
_TIE = 1e-12


class UnnamedClasses(ModelError):
    """The model does not say which of the target's labels each of its outputs stands for."""

    def __init__(self, key: str, labels: tuple[str, ...]) -> None:
        fault = f"The {key} does not say which of its outputs stands for which of the target's"
        advice = (
            f"List them in {key}.classes, in the order of the model's outputs; a single column of output "
            "belongs to the last."
        )
        super().__init__(
            f"{fault} classes ({listing(labels, 6)}). {advice}",
            without_values=f"{fault} {plural(len(labels), 'class', 'classes')}. {advice}",
        )
        self.labels = labels


def settle_outputs(
    loaded: Loaded, answers: np.ndarray, names: tuple[str, ...] | None, target: pd.Series | None
) -> Model:
    """`answers` (rows, columns) is the trial prediction, and `names` are its columns' names if it has any."""
    predictor = loaded.predictor
    task = _task(loaded, answers, target)
    _check_target_is_the_outcome(loaded, target)
    classes = () if task == "regression" else _classes(loaded, answers.shape[1], names, target)
    _check_width(loaded, task, classes, answers.shape[1])
    labels = bool(classes) and _gives_labels(loaded, answers)
    probabilities = bool(classes) and not labels and _gives_probabilities(loaded, answers)
    if task == "binary" and not (probabilities or labels):
        _check_scores_have_a_cut(loaded, answers)
    outputs = _outputs(loaded, task, classes, target)
    threshold = None
    if task == "binary":
        threshold = _threshold(loaded, classes.index(outputs[0]), probabilities or labels)
    return Model(
        function=predictor.function,
        estimator=None if labels else predictor.estimator,
        task=task,
        classes=classes,
        outputs=outputs,
        gives_probabilities=probabilities,
        threshold=0.5 if labels and task == "binary" else threshold,
        expectations=predictor.expectations,
        description=loaded.description,
        gives_labels=labels,
        link=predictor.link,
        fitted=predictor.fitted,
        assumptions=_doubts_on_the_task(loaded, task, answers, target),
    )


def _doubts_on_the_task(
    loaded: Loaded, task: Task, answers: np.ndarray, target: pd.Series | None
) -> tuple[Assumption, ...]:
    """A function that gives only 0 and 1 may give decisions, which only a target would show."""
    is_unsaid = target is None and not (loaded.source.task or loaded.predictor.task)
    if not (is_unsaid and task == "regression" and set(np.unique(answers)) == {0, 1}):
        return ()
    key = loaded.key
    basis = (
        f"The {key} gives only 0 and 1, and is audited as a regression. If these are decisions, set "
        f"{key}.task to binary and {key}.returns to labels."
    )
    return (Assumption(f"{key}.task", f"The {key}’s task", task, "open", basis, ("regression", "binary")),)


def _check_target_is_the_outcome(loaded: Loaded, target: pd.Series | None) -> None:
    outcome, columns = loaded.predictor.derived_outcome or ("", frozenset())
    # A count over its exposure is the very rate that is wanted.
    is_rate = "exposure" in loaded.description and re.fullmatch(r"I\(\s*\w+\s*/\s*\w+\s*\)", outcome)
    if target is not None and target.name in columns and not is_rate:
        raise ModelError(
            f'The {loaded.key} predicts {outcome}, which cannot be scored against "{target.name}". Name a '
            f"column that holds those values in data.target, or set {loaded.key}.callable to a function that "
            "converts the predictions back."
        )


def _task(loaded: Loaded, answers: np.ndarray, target: pd.Series | None) -> Task:
    source, own = loaded.source, loaded.predictor.task
    # A regressor fitted to 0 and 1 may serve as a binary classifier; nothing else can change its nature.
    if source.task and own not in (None, source.task) and (own, source.task) != ("regression", "binary"):
        raise ModelError(
            f"{loaded.key}.task is {source.task}, but the model's own task is {own}. Remove the key."
        )
    if stated := source.task or own:
        return stated
    if source.classes:
        return classifier_task(len(source.classes))
    if answers.shape[1] > 1:
        return classifier_task(answers.shape[1])
    if source.positive_class is not None or source.threshold is not None or source.returns:
        return "binary"
    if target is not None:
        return _task_from_target(answers, target, loaded.key)
    if loaded.recorded and np.isin(answers, (0, 1)).all():
        raise UnsettledMeaning(
            {"task": "binary", "returns": "labels"},
            f"{loaded.key}.column holds only 0 and 1, and there is no target to show what they stand for.",
            f"If they are decisions, set {loaded.key}.task to binary and {loaded.key}.returns to labels. If "
            f"they are amounts, set {loaded.key}.task to regression.",
        )
    return "regression"


def _task_from_target(answers: np.ndarray, target: pd.Series, key: str) -> Task:
    """The task of a model that gives one number for each row, and says no more."""
    values, numeric = target.dropna().unique(), target.dtype.kind in "iuf"
    like_probabilities = 0 <= answers.min() <= answers.max() <= 1
    if len(values) > 2 and numeric:
        if len(values) > MAX_CLASSES or not np.isin(answers, values).all() or (answers % 1).any():
            return "regression"
        doubt = "whole numbers that all occur in the target, which could be classes or amounts"
    elif like_probabilities and len(values) <= 2:
        return "binary"
    elif len(values) <= 2:
        doubt = "numbers beyond 0 and 1 for a target with two values at most"
    else:
        doubt = f"one number for each row, but the target holds {len(values):,} different texts"
    raise ModelError(
        f"The {key} returns {doubt}. Set {key}.task to regression; or, for a classifier, return a "
        f"probability for each class, or set {key}.returns to scores or labels."
    )


def _classes(
    loaded: Loaded, width: int, names: tuple[str, ...] | None, target: pd.Series | None
) -> tuple[str, ...]:
    source, own = loaded.source, loaded.predictor.classes
    count = max(width, 2)
    if count > MAX_CLASSES:
        raise ModelError(
            f"The {loaded.key} has {count:,} classes, and reportgen audits at most {MAX_CLASSES}."
        )
    numbered = class_names(range(count))
    labels = target_labels(target)
    if own is None and names and width > 1 and set(source.classes or labels) <= set(names):
        own = names
    if own is not None and own != numbered:
        if source.classes and tuple(source.classes) != own:
            raise ModelError(
                f"{loaded.key}.classes is {list(source.classes)}, but the model's own classes are "
                f"{list(own)}, in that order. Remove the key."
            )
        return own
    if source.classes:
        return tuple(source.classes)
    if count == 2 and labels and set(labels) <= {"False", "True"}:
        return ("False", "True")
    # A stray label among the model's own numbers is a fault in the data, and is reported as such.
    if set(labels) <= set(numbered) or (own and set(numbered) < set(labels)):
        return numbered
    if width == 1 and loaded.predictor.task is None and len(labels) == 2 and source.positive_class in labels:
        return tuple(sorted(labels, key=lambda label: label == source.positive_class))
    raise UnnamedClasses(loaded.key, labels)


def _check_width(loaded: Loaded, task: Task, classes: tuple[str, ...], width: int) -> None:
    key = loaded.key
    if task == "regression" and width != 1:
        raise ModelError(
            f"The {key} predicts {width} numbers for each row, and a regression has one. Audit one at a "
            f"time, through a function in {key}.callable that returns it."
        )
    if task == "regression":
        return
    if len(classes) < 2:
        raise ModelError(f"The {key} was fitted on a single class, so there is nothing to explain.")
    if classifier_task(len(classes)) != task or (width != len(classes) and (task, width) != ("binary", 1)):
        raise ModelError(
            f"The {key} returns {plural(width, 'column')}, which does not fit a {task} task with "
            f"{len(classes)} classes. It must give one for each class; check {key}.task and {key}.classes."
        )


def _gives_labels(loaded: Loaded, answers: np.ndarray) -> bool:
    """Where nothing says what the outputs are, nothing but 0 and 1 is a decision and no probability."""
    predictor, stated = loaded.predictor, loaded.source.returns
    unsaid = stated is None and predictor.gives_probabilities is None
    return bool(predictor.gives_labels or stated == "labels" or (unsaid and np.isin(answers, (0, 1)).all()))


def _gives_probabilities(loaded: Loaded, answers: np.ndarray) -> bool:
    key, stated = loaded.key, loaded.source.returns
    if stated == "scores" or (stated is None and loaded.predictor.gives_probabilities is False):
        return False
    if fault := unlike_probabilities(answers):
        raise ModelError(
            f"The {key}'s probabilities {fault}. If they are scores and not probabilities, set "
            f"{key}.returns to scores.",
            without_values=f"The {key} gives no probabilities. If it gives scores, set {key}.returns.",
        )
    return True


def unlike_probabilities(answers: np.ndarray) -> str | None:
    """Why these outputs cannot be probabilities, if they cannot."""
    sums = answers.sum(axis=1)
    worst = sums[np.abs(sums - 1).argmax()]
    if answers.min() < -_SUM_TOLERANCE or answers.max() > 1 + _SUM_TOLERANCE:
        return f"run from {number(answers.min())} to {number(answers.max())}, and not from 0 to 1"
    if answers.shape[1] > 1 and abs(worst - 1) > _SUM_TOLERANCE:
        return f"sum to {number(worst, 4)} in one row, and not to 1"
    return None


def _check_scores_have_a_cut(loaded: Loaded, answers: np.ndarray) -> None:
    """Scores are cut at 0 by default, which would put every row of a points scale in one class."""
    source = loaded.source
    if source.returns == "scores" and source.threshold is None and answers.min() >= 0:
        raise ModelError(
            f"The {loaded.key}'s scores run from {number(answers.min())} to {number(answers.max())}. Set "
            f"{loaded.key}.threshold to the score from which the positive class is chosen.",
            without_values=f"The {loaded.key}'s scores are never negative. Set {loaded.key}.threshold.",
        )


def _outputs(
    loaded: Loaded, task: Task, classes: tuple[str, ...], target: pd.Series | None
) -> tuple[str, ...]:
    source, key = loaded.source, loaded.key
    if task == "binary":
        positive = classes[-1] if source.positive_class is None else source.positive_class
        if positive not in classes:
            raise ModelError(
                f'{key}.positive_class is "{positive}", but the classes are {listing(classes)}.'
                f"{suggestion(positive, classes)}",
                without_values=f'{key}.positive_class is "{positive}", which is not one of the classes.',
            )
        return (positive,)
    misplaced = ("positive_class", "threshold") + (() if classes else ("classes", "returns"))
    for name in misplaced:
        if getattr(source, name) not in (None, "rates", "totals"):
            raise ModelError(f"{key}.{name} does not apply to a {task} model. Remove it, or set {key}.task.")
    return classes or ("prediction" if target is None else str(target.name),)


def _threshold(loaded: Loaded, positive: int, probabilities: bool) -> float | None:
    stated = loaded.source.threshold
    if stated is not None and probabilities and not 0 <= stated <= 1:
        raise ModelError(f"{loaded.key}.threshold is {stated:g}, but it is a probability, from 0 to 1.")
    if stated is not None or loaded.predictor.threshold is None:
        return stated
    position, value = loaded.predictor.threshold
    if position == positive:
        return value
    # The other class is chosen at or above `value`, so this one is chosen strictly above its mirror image.
    return (1 - value if probabilities else -value) + _TIE
