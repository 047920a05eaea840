"""Settling the scale and the direction of a recorded score for one of two classes."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import rankdata

from reportgen.assumptions import Assumption
from reportgen.config.model import ModelSource
from reportgen.models.readings import CLOSE, Evidence, Outcomes, UnsettledMeaning
from reportgen.wording import number, quoted

# The standard errors above 0.5 at which a ROC AUC confirms the default direction, and below to refute it.
_CONFIRMS, _REFUTES = 2, 3
_SCALES = {"probabilities": "probabilities", "scores": "scores, and not probabilities", "labels": "decisions"}


def scale_and_direction(whose: str, source: ModelSource, evidence: Evidence) -> Iterator[Assumption]:
    """`source` is the config's own section, before any default was filled in."""
    model = evidence.model
    scale = "labels" if model.gives_labels else "probabilities" if model.gives_probabilities else "scores"
    key, subject = f"{whose}.returns", f"The scale of the {whose}’s recorded predictions"
    if source.returns:
        yield Assumption(key, subject, scale, "stated", f"{key} specifies {_SCALES[scale]}.")
    elif scale == "scores":
        yield Assumption(
            key, subject, scale, "proven", "Some values are outside 0 to 1, so they are not probabilities."
        )
    else:
        seen = "are all 0 or 1" if model.gives_labels else "lie between 0 and 1"
        yield Assumption(
            key, subject, scale, "open", f"The values {seen}, and are treated as {_SCALES[scale]}.", (scale,)
        )
    yield _direction(whose, source, evidence)


def _direction(whose: str, source: ModelSource, evidence: Evidence) -> Assumption:
    model, column = evidence.model, quoted(str(source.column))
    key, subject = f"{whose}.positive_when", f"The direction of the {whose}’s recorded predictions"
    if source.positive_when or source.classes:
        end = "low" if model.recording and model.recording.reversed_as else "high"
        by = key if source.positive_when else f"The order of {whose}.classes"
        return Assumption(
            key, subject, end, "stated", f"{by} says that a {end} {column} means the positive class."
        )
    basis = f"{key} is not set, so a high {column} is assumed to mean the positive class."
    for sample in evidence.outcomes:
        area, error = _roc_auc(sample)
        figures = f"In {sample.name}, that gives a ROC AUC of {number(area)}, and the opposite direction "
        figures += f"gives {number(1 - area)}."
        if area > 0.5 + _CONFIRMS * error:
            return Assumption(key, subject, "high", "open", f"{basis} {figures}", ("high",))
        # Probabilities that fit neither class are a fault of the model, which the audit reports.
        mirrored = sample.level(1 - sample.predicted) if model.gives_probabilities else None
        if area < 0.5 - _REFUTES * error and not (mirrored and mirrored.is_beyond(CLOSE)):
            advice = f"Set {key} to low if that is how the column is meant, or to high to audit it as it is."
            raise UnsettledMeaning({"positive_when": "low"}, f"{basis} {figures}", advice)
    values = evidence.data.recorded[whose]
    if model.gives_probabilities or model.gives_labels or values.min() < 0 < values.max():
        return Assumption(key, subject, "high", "open", basis, ("high",))
    basis += " A points score can run in either direction, and the outcomes do not confirm this direction."
    return Assumption(key, subject, "high", "open", basis, ("high", "low"))


def _roc_auc(sample: Outcomes) -> tuple[float, float]:
    """The unweighted area, and its standard error for a score that ranks at random."""
    positives, negatives = sample.actual.sum(), (1 - sample.actual).sum()
    if not (positives and negatives):
        return 0.5, np.inf
    ranks = rankdata(sample.predicted)
    area = 0.5 + (ranks @ sample.actual / positives - ranks.mean()) / negatives
    return float(area), float(ranks.std(ddof=1) / np.sqrt(positives * negatives * len(ranks)))
