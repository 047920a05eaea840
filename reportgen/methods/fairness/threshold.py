"""Noticing that decisions are counted at a threshold which is unlikely to be the one in use."""

import numpy as np

from reportgen.plugin import Assumption, Audit, Model
from reportgen.stats.tolerances import RARE_SHARE


def base_rate(audit: Audit, rival: Model | None = None) -> float | None:
    """The positive class's share of the outcomes or, without any, its mean probability. None unless
    probabilities are decided at 0.5 only because no threshold is stated."""
    model, data = rival or audit.model, audit.data
    if model.task != "binary" or model.threshold is not None or not model.gives_probabilities:
        return None
    if data.target is not None and len(known := data.labelled):
        return float(np.average(data.target[known] == model.positive, weights=data.weight[known]))
    return float(np.average(audit.predictions()[:, 0], weights=data.weight))


def unlikely_threshold(audit: Audit, rival: Model | None = None) -> Assumption | None:
    """The open assumption, where points are cut at their median or a rare class is decided at 0.5. It is
    about the model, or about the challenger if that is given as the `rival`."""
    model, whose = (rival, "challenger") if rival else (audit.model, "model")
    key, subject = f"{whose}.threshold", f"The {'challenger’s ' if rival else ''}decision threshold"
    if (median := model.description.get("median_cut")) is not None:
        quartiles = np.quantile(audit.data.recorded[whose], [0.25, 0.75], method="nearest").tolist()
        basis = (
            "The config does not state it, so the figures use the median score. The quartiles are tried too."
        )
        return Assumption(key, subject, median, "open", basis, tuple(dict.fromkeys([median, *quartiles])))
    rate = base_rate(audit, rival)
    if rate is None or not 0 < min(rate, 1 - rate) < RARE_SHARE:
        return None
    # The key is in the recorded column's own terms, whichever way that points.
    stated = 1 - rate if model.recorded and getattr(audit.config, whose).positive_when == "low" else rate
    basis = "The config does not state it, so the figures use 0.5. A class is rare, so its rate is tried too."
    return Assumption(key, subject, 0.5, "open", basis, (0.5, float(f"{stated:.4g}")))
