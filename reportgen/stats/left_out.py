"""The remedy for a fault in some of the rows: leaving them out shows what the fault has caused."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from reportgen.contract.remedy import Remedy, RemedyKind
from reportgen.data.dataset import Dataset
from reportgen.results import Metric, Report
from reportgen.stats.estimates import difference, mean
from reportgen.stats.extremes import STRICT_TAIL
from reportgen.stats.losses import Loss, per_exposure, share_removed
from reportgen.stats.scores import row_losses, scored_rows
from reportgen.wording import gain_text, listing, percent

if TYPE_CHECKING:
    from reportgen.audit.context import Audit

# With more of the rows left out, a finding could be gone merely because few remain.
MOST_LEFT_OUT = 0.7
SHIFTING_SHARE = 0.25
FEWEST_OUTCOMES = 50
BANDS = 20
# The findings that describe a column's values, and so can be several accounts of one fault.
_OF_COLUMNS = (
    "constant_features",
    "suspect_values",
    "unseen_levels",
    "new_levels",
    "missing_drift",
    "feature_drift",
)


def restated(report: Report, columns: Collection[str], *other_codes: str) -> tuple[str, ...]:
    """The codes of the findings that describe the values of these columns and of no others."""
    return tuple(
        finding.code
        for finding in report.findings
        if finding.code in (*_OF_COLUMNS, *other_codes)
        and finding.subjects
        and set(finding.subjects) <= set(columns)
    )


def leaving_out(
    audit: "Audit", report: Report, code: str, affected: Mapping[str, np.ndarray], fault: str | None
) -> Iterator[Remedy]:
    """The remedy for a finding, given the rows that it affects in each column. Where the outcomes
    show no harm in those rows, they count only as a change in the mix of inputs.

    `fault` follows a column's name, as in "is blank". None stands for an unknown level. That may be an honest
    new kind of case, so its rows must be predicted wrongly, and not merely be harder to predict.
    """
    faulty = np.any([np.zeros(len(audit.data), dtype=bool), *affected.values()], axis=0)
    if not 0 < faulty.mean() <= MOST_LEFT_OUT:
        return
    names = listing(map(audit.label, affected), 3, "or")
    share = percent(np.average(faulty, weights=audit.data.weight), 1)
    advice, gain = f"Correct the feed where {names} {fault} ({share} of the rows).", None
    if fault is None:
        advice = (
            f"Check whether the unknown levels of {names} ({share} of the rows) are misspelt or really new."
        )
    kind: RemedyKind = "data"
    if len(audit.data.labelled) >= FEWEST_OUTCOMES:
        measured, loss, is_wrong = _harm(audit, faulty[audit.data.labelled])
        gain = measured if (measured.lower or 0) > 0 else None
        if not (is_wrong or (gain and fault)):
            if "feature_drift" not in restated(report, affected) or code == "feature_drift":
                return
            advice, gain, kind = (
                next(each.advice for each in report.findings if each.code == code),
                None,
                "mix",
            )
        advice += f" Without those rows, the {loss} is lower by {gain_text(gain)}." if gain else ""

    def applied() -> "Audit":
        rest = audit.on_sample(audit.data.take(np.flatnonzero(~faulty)))
        return rest if audit.reference is None else replace(rest, reference=_thinned(audit, affected))

    # So many faulty rows are a large shift by themselves. With fewer, the other rows must show that none is
    # left.
    is_shift = faulty.mean() >= SHIFTING_SHARE
    removes = tuple(other for other in restated(report, affected) if is_shift or other != "feature_drift")
    yield Remedy(code, advice, kind, gain, applied, removes)


def _thinned(audit: "Audit", affected: Mapping[str, np.ndarray]) -> Dataset:
    """The reference without the counterparts of the rows that are left out: in a category, that share of the
    rows, from the levels that have become rarer. Otherwise leaving out a misspelt level would be drift."""
    assert audit.reference is not None
    data, reference = audit.data, audit.reference
    for name in (name for name in affected if name in data.features and not data.features[name].is_numeric):
        levels = [side.frame[name].map(Dataset.level_name).astype(str) for side in (reference, data)]
        before, now = (
            pd.Series(side.weight / side.weight.sum()).groupby(level).sum()
            for side, level in zip((reference, data), levels, strict=True)
        )
        lacking = (before - now.reindex(before.index, fill_value=0)).clip(lower=0)
        lacking *= min(np.average(affected[name], weights=data.weight) / (lacking.sum() or 1), 1)
        kept = levels[0].map((1 - lacking / before).fillna(0).round(9)).to_numpy(dtype=float)
        reference = replace(reference, weight=reference.weight * kept)
    return reference


def _harm(audit: "Audit", faulty: np.ndarray) -> tuple[Metric, str, bool]:
    """The share by which the mean loss is lower without these labelled rows, and the name of that loss. Also
    whether they surely have another mean error, or a higher loss, than other rows with like predictions."""
    scored = scored_rows(audit)
    loss, predicted = Loss.of(scored), per_exposure(scored)
    if scored.model.classes and not scored.model.gives_probabilities:
        losses, name, errors = row_losses(scored, "error_rate"), "error rate", []
    else:
        losses, name = loss.rows(loss.link(predicted)), loss.name
        errors = list((predicted - loss.observed).T)
    band = (pd.Series(predicted.max(axis=1)).rank(pct=True) * BANDS).to_numpy(dtype=int)
    sums, weights = (np.bincount(band, loss.weight * ~faulty * part) for part in (losses, 1))
    usual = np.divide(sums, weights, out=np.full(len(sums), np.nan), where=weights > 0)
    excess = np.nan_to_num(losses - usual[band])

    def limits(values: np.ndarray) -> tuple[float, float]:
        parts = (mean(values, loss.weight * rows, cluster=loss.cluster) for rows in (faulty, ~faulty))
        return difference(*parts).limits(STRICT_TAIL / (len(errors) + 1))

    is_wrong = limits(excess)[0] > 0 or any(lower > 0 or upper < 0 for lower, upper in map(limits, errors))
    return share_removed(loss.mean(losses), loss.mean(losses, ~faulty)), name, bool(is_wrong)
