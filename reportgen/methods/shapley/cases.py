"""Choosing the single decisions to explain."""

from collections.abc import Iterator

import numpy as np

from reportgen.methods.shapley.reference import decision_margin, rows_holding
from reportgen.plugin import Audit
from reportgen.plugin.wording import quoted

TYPICAL_CLASSES = 3

# The kind of case, and the row's position in the audited data.
Case = tuple[str, int]


def named_cases(audit: Audit, ids: list[str]) -> tuple[list[Case], list[str], list[str]]:
    """The rows that the config names, the ids that no row has, and a note for each id that several share."""
    holding = (
        rows_holding(audit.data.column(audit.config.data.id), ids) if ids and audit.config.data.id else {}
    )
    cases = [("named", int(positions[0])) for positions in holding.values() if len(positions)]
    notes = [
        f"{audit.config.unit.count(len(positions))} have the id {quoted(name)}; the first is explained."
        for name, positions in holding.items()
        if len(positions) > 1
    ]
    return cases, [name for name, positions in holding.items() if len(positions) == 0], notes


def automatic_cases(audit: Audit) -> list[Case]:
    """Typical, borderline and extreme predictions, and the worst errors. One row may be several of these."""
    choose = _regression_cases if audit.model.task == "regression" else _classifier_cases
    return list(choose(audit, audit.predictions(), audit.data.weight > 0))


def _regression_cases(audit: Audit, predictions: np.ndarray, counted: np.ndarray) -> Iterator[Case]:
    predicted = predictions[:, 0]
    yield "typical", _median(predicted, audit.data.weight)
    yield from _largest("highest", predicted, counted)
    yield from _largest("lowest", -predicted, counted)
    if audit.data.target is not None:
        error = predicted - audit.data.target
        yield from _largest("worst_error", error, counted & (error > 0))
        yield from _largest("worst_error", -error, counted & (error < 0))


def _classifier_cases(audit: Audit, predictions: np.ndarray, counted: np.ndarray) -> Iterator[Case]:
    model, weight = audit.model, audit.data.weight
    decided = model.decide(predictions)
    lead = decision_margin(audit, predictions)
    totals = np.bincount(decided, weight)
    commonest = [chosen for chosen in np.argsort(-totals, kind="stable")[:TYPICAL_CLASSES] if totals[chosen]]
    for chosen in commonest:
        yield "typical", _median(lead, weight * (decided == chosen))
    yield from _largest("borderline", -lead, counted)
    if model.task == "binary":
        yield from _largest("highest", predictions[:, 0], counted)
        yield from _largest("lowest", -predictions[:, 0], counted)
    else:
        yield from _largest("most_certain", lead, counted)
    if audit.data.target is not None:
        wrong = counted & ~np.isnan(audit.data.target) & (decided != audit.data.target)
        # A binary model has two kinds of error, and each gets its case.
        for kind in (decided == 0, decided == 1) if model.task == "binary" else (wrong,):
            yield from _largest("worst_error", lead, wrong & kind)


def _largest(kind: str, values: np.ndarray, among: np.ndarray) -> Iterator[Case]:
    if among.any():
        yield kind, int(np.where(among, values, -np.inf).argmax())


def _median(values: np.ndarray, weight: np.ndarray) -> int:
    order = np.argsort(values, kind="stable")
    return int(order[np.searchsorted(weight[order].cumsum(), weight.sum() / 2)])
