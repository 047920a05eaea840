"""Estimating, from the reference, the predictions that the model cannot be asked for."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.methods.drift.decomposition import FEWEST_ROWS
from reportgen.methods.drift.terms import fitted_link, input_terms, prediction_terms
from reportgen.plugin import Audit, Dataset, Feature
from reportgen.stats.corrections import standardised
from reportgen.stats.deviance import POISSON
from reportgen.stats.losses import FLOOR, Loss, per_exposure
from reportgen.stats.scores import Scored

# Recorded scores depend on columns that account for this share of their variance, beyond the other columns.
LEAST_DEPENDENCE = 0.02


def scores_like(audit: Audit, reference: Dataset, known: np.ndarray, data: Dataset) -> np.ndarray:
    """For each row of `data`, the score that such rows have in the reference, whose own are `known`."""
    return _imitated(audit, reference, known, _terms(reference, data, audit.features(None)))[len(reference) :]


def scores_without(audit: Audit, reference: Dataset, known: np.ndarray, lost: list[str]) -> np.ndarray | None:
    """For the reference and then the audited rows: the mean score of reference rows that are alike in all but
    the `lost` columns. None unless the reference's scores plainly depend on those."""
    if audit.model.gives_labels or len(reference) < FEWEST_ROWS:
        return None
    others = [feature for feature in audit.features(None) if feature.name not in lost]
    terms = _terms(reference, audit.data, others)
    without = _imitated(audit, reference, known, terms)
    own = input_terms(reference.frame, [audit.data.features[name] for name in lost], len(reference))[:, 1:]
    whole = _imitated(audit, reference, known, np.column_stack([terms[: len(reference)], own]))
    before, after = (((fitted[: len(known)] - known) ** 2).sum() for fitted in (without, whole))
    return without if before - after > LEAST_DEPENDENCE * known.var(axis=0).sum() * len(known) else None


def undistorted(audit: Audit, spoilt: Dataset, known: np.ndarray, lost: list[str]) -> np.ndarray:
    """For the spoilt reference and then the audited rows: the mean of the predictions that the model would
    have made with the lost columns, given those without them and the other inputs."""
    predictions = np.vstack([audit.predictions(spoilt), audit.predictions()])
    link = _loss(audit, known, spoilt.weight).link(predictions)
    others = [feature for feature in audit.features(None) if feature.name not in lost]
    terms = [_terms(spoilt, audit.data, others), standardised(link)[0], prediction_terms(link)]
    return _imitated(audit, spoilt, known, np.column_stack(terms))


def _terms(reference: Dataset, data: Dataset, features: list[Feature]) -> np.ndarray:
    return input_terms(pd.concat([reference.frame, data.frame], ignore_index=True), features, len(reference))


def _loss(audit: Audit, known: np.ndarray, weight: np.ndarray) -> Loss:
    """The loss by which predictions are fitted to the `known` ones, on the model's own link scale."""
    if audit.model.gives_probabilities:
        return Loss("binomial" if audit.model.task == "binary" else "multinomial", known, weight)
    if (audit.model.link == "log" or audit.data.exposure is not None) and known.min() > 0:
        return Loss("tweedie", known, weight, None, POISSON, FLOOR * float(known.mean()))
    return Loss("normal", known, weight)


def _imitated(audit: Audit, reference: Dataset, known: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """A regression of the `known` predictions on `terms`, whose first rows are the reference's."""
    loss = _loss(audit, known, reference.weight)
    if audit.model.quantile is not None and reference.target is not None and len(reference.labelled):
        # A mean of quantiles is no quantile, so the reference's outcomes are needed.
        outcomes = per_exposure(Scored.of(audit.model, reference, known), reference.target[:, None])
        weight = reference.weight * np.isfinite(outcomes[:, 0])
        loss = Loss("quantile", np.nan_to_num(outcomes), weight, None, audit.model.quantile)
    added = (0, len(terms) - len(reference))
    loss = replace(
        loss, observed=np.pad(loss.observed, (added, (0, 0)), "edge"), weight=np.pad(loss.weight, added)
    )
    return loss.predictions(fitted_link(loss, terms, loss.weight > 0))
