"""Remedies for faults in the audited file."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from reportgen.methods.profile.compute import expected_column, unseen_values
from reportgen.methods.profile.stuck import other_values
from reportgen.methods.profile.suspects import suspect_rows
from reportgen.methods.profile.tables import Feature, Suspect
from reportgen.plugin import Audit, Dataset, Remedy, Report, rows
from reportgen.plugin.wording import gain_text
from reportgen.stats.clusters import held_out
from reportgen.stats.coding import coded
from reportgen.stats.left_out import FEWEST_OUTCOMES, leaving_out, restated
from reportgen.stats.losses import Loss, per_exposure
from reportgen.stats.scores import Scored

ROWS_FOR_CONSTANTS, REFERENCE_ROWS = 4_000, 30_000
MOST_STUCK_TRIED = 3
# Another constant is within this factor of the stuck one.
FURTHEST = 3
# How often the search for a better constant closes in on the best so far, and the values that it tries.
REFINEMENTS, VALUES_TRIED = 3, 7


def remedies(audit: Audit, report: Report) -> Iterator[Remedy]:
    found = {finding.code: finding.subjects for finding in report.findings if finding.severity != "note"}
    leaking = list(found.get("target_leak", ()))
    # A copy of the outcome falls into groups, one for each class, which only look like two units.
    grouped = {row["column"] for row in rows(report, Suspect) if row["kind"] == "unit"} & set(leaking)
    doubted = [name for name in found.get("suspect_values", ()) if name not in grouped]
    suspects = {name: suspect_rows(audit, name) for name in doubted}
    suspects = {name: faulty for name, faulty in suspects.items() if faulty.any()}
    yield from leaving_out(audit, report, "suspect_values", suspects, "has such a value")
    columns = [coded(audit, audit.data, name) for name in found.get("unseen_levels", ())]
    unseen = {
        column.feature.name: values[column.codes]
        for column in columns
        if (values := unseen_values(audit, column)) is not None
    }
    yield from leaving_out(audit, report, "unseen_levels", unseen, None)
    # A model that ignores the column, or has it backwards, is not feeding on it. Then the outcomes have
    # changed.
    if set(leaking) - {name for code in ("wrong_sign", "input_ignored") for name in found.get(code, ())}:
        advice = next(finding.advice for finding in report.findings if finding.code == "target_leak")
        removes = ("near_perfect",) if doubted or not grouped else ("near_perfect", "suspect_values")
        # It has no gain: without a leak the loss is higher, and honest.
        yield Remedy("target_leak", advice, "data", None, partial(_shuffled, audit, leaking), removes)
    can_be_scored = audit.model.gives_probabilities or not audit.model.classes
    if "constant_features" in found and can_be_scored and len(audit.data.labelled) >= 2 * FEWEST_OUTCOMES:
        for row in [row for row in rows(report, Feature) if row["stuck"]][:MOST_STUCK_TRIED]:
            yield from _another_constant(audit, report, row["feature"])


def _shuffled(audit: Audit, names: list[str]) -> Audit:
    """The same predictions, beside columns that no longer tell a correction or a benchmark the outcome."""

    def shuffled(data: Dataset) -> Dataset:
        order, frame = audit.rng("leaks").permutation(len(data)), data.frame.copy()
        frame[names] = data.frame[names].take(order).reset_index(drop=True)
        return replace(data, frame=frame, corrected=None if audit.model.recorded else audit.predictions(data))

    reference = audit.reference and shuffled(audit.sample(audit.scaled(REFERENCE_ROWS), of=audit.reference))
    return replace(audit.with_data(shuffled(audit.data)), reference=reference)


def _another_constant(audit: Audit, report: Report, name: str) -> Iterator[Remedy]:
    """With no reference, the true values of a stuck column are unknown. But if another constant suits the
    outcomes surely better, the stuck one can explain the model's errors."""
    sample = audit.sample(audit.scaled(ROWS_FOR_CONSTANTS), labelled=True)
    column, is_numeric = sample.frame[name], sample.features[name].is_numeric
    loss = Loss.of(Scored.of(audit.model, sample, audit.predictions(sample)))
    unseen = held_out(len(sample), sample.cluster, 0.5, audit.rng("constants"))
    losses: dict[object, np.ndarray] = {}

    def with_value(frame: pd.DataFrame, value: object) -> pd.DataFrame:
        return frame.assign(**{name: pd.Series(value, index=frame.index).astype(column.dtype)})

    def row_losses(predictions: np.ndarray) -> np.ndarray:
        return loss.rows(loss.link(per_exposure(Scored.of(audit.model, sample, predictions))))

    def best_after(values: list[object]) -> object:
        for value in (value for value in values if value not in losses):
            try:
                with np.errstate(all="ignore"):
                    tried = row_losses(audit.model.predict(with_value(sample.frame, value)))
            except Exception:
                # The values are guesses, which the model may refuse.
                continue
            if np.isfinite(tried).all():
                losses[value] = tried
        return min(losses, key=lambda value: loss.mean(losses[value], ~unseen).value, default=None)

    values = other_values(column, is_numeric, expected_column(audit, name)) or []
    own = float(sample.numbers(name)[0]) if is_numeric else 0.0
    # Any input can shift the level if it is pushed far enough. A value of 0 or less says nothing of the
    # scale.
    best = best_after([own / FURTHEST, own, own * FURTHEST] if own > 0 else values)
    for _ in range(REFINEMENTS if is_numeric and best is not None else 0):
        known = np.sort(np.array(list(losses), dtype=float))
        at = int(np.searchsorted(known, float(str(best))))
        low, high = known[max(at - 1, 0)], known[min(at + 1, len(known) - 1)]
        best = best_after(list(np.linspace(low, high, VALUES_TRIED)))
    if best is None or not unseen.any():
        return
    half = loss.take(np.flatnonzero(unseen))
    gain = half.gain(row_losses(audit.predictions(sample))[unseen], losses[best][unseen])
    if (gain.lower or 0) > 0:
        advice = (
            f"Check whether the feed of {audit.label(name)} is stuck. Replacing its value with another "
            f"constant removes {gain_text(gain)} of the {loss.name} on held-out {audit.config.unit.many}. "
            "If the value is right, the model is miscalibrated instead: the outcomes cannot show which."
        )
        data = replace(audit.data, frame=with_value(audit.data.frame, best))
        yield Remedy(
            "constant_features", advice, "data", gain, lambda: audit.with_data(data), restated(report, [name])
        )
