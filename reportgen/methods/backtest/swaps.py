"""Swap sets: who is accepted by only one of model and challenger, when both accept the same share."""

import numpy as np

from reportgen.methods.backtest.sample import Sample
from reportgen.methods.backtest.tables import SwapSet
from reportgen.plugin import frames
from reportgen.plugin.wording import count
from reportgen.stats.estimates import difference
from reportgen.stats.result_builder import ResultBuilder

# With no threshold, a model that would accept more than this share, or refuse it, is held to this.
DEFAULT_ACCEPTANCE = 0.8


def swap_sets(sample: Sample, result: ResultBuilder) -> None:
    model, rival = sample.model, sample.audit.challenger
    if rival is None or model.task != "binary" or model.gives_labels or rival[0].gives_labels:
        return
    everyone, labelled, adverse = sample.everyone, sample.labelled, sample.audit.adverse_class()
    sign = 1 if adverse == model.positive else -1
    risks = sign * everyone.predictions[:, 0], sign * rival[1][sample.positions, 0]
    rate = everyone.share(everyone.chosen != adverse).value
    if model.threshold is None and model.gives_probabilities:
        rate = min(max(rate, 1 - DEFAULT_ACCEPTANCE), DEFAULT_ACCEPTANCE)
    rate = sample.options.acceptance_rate or rate
    by_model, by_rival = (_accepted(*order, everyone.weight, rate) for order in (risks, risks[::-1]))
    sets = {
        "both": by_model & by_rival,
        "model": by_model & ~by_rival,
        "challenger": ~by_model & by_rival,
        "neither": ~by_model & ~by_rival,
    }
    bad, table = everyone.target == adverse, []
    for name, members in sets.items():
        row = {"accepted_by": name, "rows": members.sum(), "share": everyone.share(members).value}
        if (known := (members & labelled).sum()) >= sample.fewest:
            row |= {
                "bad": (bad & members).sum(),
                "bad_rate": everyone.share(bad, members & labelled).metric(),
            }
        table.append(row | {"count": known})
    swapped = by_model != by_rival
    counts = f"{count(swapped.sum())} of {sample.unit.count(len(everyone))} swapped"
    result.add("swapped_share", everyone.share(swapped).metric(), counts)
    if labelled.any():
        own, other = (everyone.share(bad, among=accepted & labelled) for accepted in (by_model, by_rival))
        result.add("swap_gain", difference(own, other).metric(), counts)
    result.tables |= frames({SwapSet: table})
    result.options |= {"accepted_share": rate, "bad_class": model.classes[adverse]}


def _accepted(risk: np.ndarray, other: np.ndarray, weight: np.ndarray, rate: float) -> np.ndarray:
    """The safest rows up to `rate` of the weight. The other model breaks ties, so a tie makes no swap."""
    order = np.lexsort((other, risk))
    accepted = np.empty(len(risk), dtype=bool)
    accepted[order] = weight[order].cumsum() - weight[order] / 2 < rate * weight.sum()
    return accepted
