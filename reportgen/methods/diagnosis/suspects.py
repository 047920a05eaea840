"""Rows whose outcomes follow neither the predictions nor the inputs, as after a join to the wrong rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from reportgen.methods.diagnosis import SURELY_LESS
from reportgen.methods.diagnosis.inputs import STRONG, Inputs, is_real, slopes_on
from reportgen.methods.diagnosis.ladder import Form, Ladder
from reportgen.methods.diagnosis.segments import FEWEST_ROWS, SegmentSearch
from reportgen.methods.diagnosis.shapes import Shape, column_bands, period_bands
from reportgen.plugin import ANONYMOUS_ROWS, Dataset, Metric
from reportgen.stats.bands import Bands, grouping_feature, quantile_bands
from reportgen.stats.intervals import Z
from reportgen.stats.losses import share_removed
from reportgen.stats.search import Segment

# A slope is flat where it may be 0, or is under this share of the slope elsewhere; and where it is also
# significantly under `SURELY_LESS` of that.
NO_SLOPE = 0.2
# In standard errors: how much flatter the slope must be on rows that the search did not see.
CONFIRMED = 4
# Among all pairs of conditions, an ordinary model has some small one in which it is of no use.
FEWEST_FOR_PAIRS = 200
# A refit helps where it gains this share of what is gained in the other rows.
HELPS = 0.2
REFITTED_INPUTS = 3
# Outcomes that vary under this share as much as the model's errors do elsewhere were selected, not shuffled.
LEAST_SPREAD = 0.7
REFERENCE_ROWS = 10_000
FIGURE_BANDS = 5


def suspect_rows(inputs: Inputs) -> tuple[dict[str, Any], np.ndarray] | None:
    """A row of the table `suspects`, and a mask of the rows that it describes."""
    return _suspect_segment(inputs) or _suspect_sample(inputs)


def _suspect_segment(inputs: Inputs) -> tuple[dict[str, Any], np.ndarray] | None:
    ladder = inputs.ladder
    search = SegmentSearch(inputs, lambda level, slope: slope * np.abs(slope), _other_columns(ladder))
    if (segment := search.best()) is None or not (
        slopes := _flat_slopes(ladder, inside := search.holds(segment))
    ):
        return None
    if segment[1:] and inside.sum() < FEWEST_FOR_PAIRS:
        return None
    # The search was free to find bad luck, so it is confirmed on rows that each fold's search did not see.
    unseen = np.zeros(len(ladder), dtype=bool)
    for fold in np.unique(ladder.folds):
        unseen |= search.holds(search.best(ladder.folds != fold)) & (ladder.folds == fold)
    if search.score(unseen) < CONFIRMED**2 or not _flat_slopes(ladder, unseen):
        return None
    if _is_gradual(ladder, segment, inside) or _was_always_flat(inputs, segment):
        return None
    if _is_part_of_a_decay(search, segment, inside):
        return None
    part, elsewhere = (
        _without_model(ladder, ladder.data.take(np.flatnonzero(inside))),
        ladder.loss.mean(ladder.losses, ~inside),
    )
    # A column that was derived from the outcome, such as a band of the price, flattens the slope too.
    if (
        ladder.loss.link_name != "logit"
        and part.loss.mean(part.losses).value < LEAST_SPREAD * elsewhere.value
    ):
        return None
    skill = share_removed(ladder.loss.mean(ladder.naive_losses, ~inside), elsewhere)
    if _refit_gain(part, inputs) > HELPS * max(skill.value or 0, 0):
        return None
    gain = share_removed(ladder.loss.mean(ladder.losses), elsewhere)
    return search.described(segment) | {
        "slope": slopes[0],
        "slope_elsewhere": slopes[1],
        "gain": gain,
    }, inside


def _suspect_sample(inputs: Inputs) -> tuple[dict[str, Any], np.ndarray] | None:
    """All the rows are suspect where the inputs predict the reference's outcomes, and not theirs."""
    ladder, audit = inputs.ladder, inputs.ladder.audit
    if audit.reference is None or len(audit.reference.labelled) < 2 * FEWEST_ROWS or ladder.has_skill:
        return None
    reference = audit.sample(audit.scaled(REFERENCE_ROWS), of=audit.reference, labelled=True)
    if not set(inputs.features) <= set(reference.frame) or (reference.exposure is None) != (
        ladder.data.exposure is None
    ):
        return None
    before = _refit_gain(_without_model(ladder, reference), inputs)
    # So many rows would show a gain of that size several times over.
    if before * ladder.informative_rows < 20 or _refit_gain(_without_model(ladder, ladder.data), inputs) > 0:
        return None
    row = {"share": 1.0, "slope": _metric(*slopes_on(ladder, [ladder.link])[0])}
    return row, np.ones(len(ladder), dtype=bool)


def _other_columns(ladder: Ladder) -> dict[str, Bands]:
    """The dates, and the columns that the config names but the model does not take."""
    data, config = ladder.data, ladder.audit.config.data
    columns = {str(name): data.others[name] for name in data.others}
    found = {
        name: column_bands(column, grouping_feature(data, name, column, config.categorical), ladder.bands)
        for name, column in columns.items()
        if name not in (config.id, config.cluster, config.target, config.timestamp)
    }
    if data.timestamp is not None:
        found[str(config.timestamp)] = period_bands(data.timestamp, ladder.bands)
    return found


def _is_gradual(ladder: Ladder, segment: Segment, inside: np.ndarray) -> bool:
    """Whether the segment is a period, and a steady decay describes the outcomes better than a break does."""
    if ladder.over_time is None or segment[0].column != ladder.audit.config.data.timestamp or segment[1:]:
        return False
    step = ladder.correct(Form(shape=Shape(1.0 * inside[:, None], [""], [None]), varying_slope=True))
    return (ladder.loss.gain(step.losses, ladder.over_time.losses).value or 0) > 0


def _is_part_of_a_decay(search: SegmentSearch, segment: Segment, inside: np.ndarray) -> bool:
    """Whether the segment is a part of a period, and the slope has fallen in the rest of that period too.

    Where one input has stopped mattering, a narrow band of another holds too little signal to show a slope.
    """
    ladder = search.ladder
    periods = tuple(part for part in segment if part.column == ladder.audit.config.data.timestamp)
    rest, outside = search.holds(periods or None) & ~inside, ~search.holds(periods or None)
    if min(rest.sum(), outside.sum()) < FEWEST_ROWS:
        return False
    (own, own_error), (beside, error), (other, other_error) = (
        slopes_on(ladder, [ladder.link], np.flatnonzero(rows))[0] for rows in (inside, rest, outside)
    )
    # A wrong join with a blurred boundary lowers the slope beside the segment, or leaves one within it.
    shows_both = own > Z * own_error and other - beside > Z * np.hypot(error, other_error)
    return bool(shows_both or beside + Z * error < SURELY_LESS * other)


def _was_always_flat(inputs: Inputs, segment: Segment) -> bool:
    """Whether the segment is one of inputs that drive the predictions, and the slope is low there in the
    reference too. Then the model is at fault in those rows, and not their outcomes."""
    ladder, audit = inputs.ladder, inputs.ladder.audit
    names = [part.column for part in segment]
    if (
        audit.reference is None
        or not len(audit.reference.labelled)
        or not audit.has_predictions(audit.reference)
    ):
        return False
    if not set(names) <= inputs.shapes.keys() & set(audit.reference.frame):
        return False
    if all(inputs.size(inputs.additive_effect(name)) < STRONG * inputs.size(ladder.link) for name in names):
        return False
    reference = audit.sample(audit.scaled(REFERENCE_ROWS), of=audit.reference, labelled=True)
    predictions = audit.predictions(reference)
    known = np.flatnonzero(~np.isnan(predictions[:, 0]))
    reference, inside = reference.take(known), np.ones(len(known), dtype=bool)
    for part in segment:
        bands, column = inputs.bands[part.column], reference.frame[part.column]
        values = ladder.data.frame[part.column][part.bands[bands.codes]]
        is_range = bands.ranges is not None and values.notna().all()
        holds = column.between(values.min(), values.max()) if is_range else column.isin(values.unique())
        inside &= holds.to_numpy(dtype=bool, na_value=False)
    if min(inside.sum(), (~inside).sum()) < FEWEST_ROWS:
        return False
    before = Ladder(audit, reference, predictions[known], ladder.loss)
    (own, _), (other, _) = (
        slopes_on(before, [before.link], np.flatnonzero(rows))[0] for rows in (inside, ~inside)
    )
    return bool(own < SURELY_LESS * other)


def _metric(slope: float, error: float) -> Metric:
    return Metric(slope, slope - Z * error, slope + Z * error)


def _flat_slopes(ladder: Ladder, inside: np.ndarray) -> list[Metric]:
    """The outcomes' slopes on the predictions, inside and outside, if only the former is flat."""
    if min(inside.sum(), (~inside).sum()) < FEWEST_ROWS:
        return []
    fits = [slopes_on(ladder, [ladder.link], np.flatnonzero(rows))[0] for rows in (inside, ~inside)]
    (own, own_error), (other, other_error) = fits
    is_flat = (
        -max(NO_SLOPE * other, 3 * own_error) <= own <= max(NO_SLOPE * other, min(Z * own_error, other / 3))
    )
    is_flat &= own + Z * own_error < SURELY_LESS * other
    return [_metric(*fit) for fit in fits] if is_flat and other > 2 * Z * other_error else []


def _without_model(ladder: Ladder, data: Dataset) -> Ladder:
    """These labelled rows, with one prediction for them all."""
    blank = Ladder(ladder.audit, data, np.zeros((len(data), ladder.link.shape[1])), ladder.loss)
    return Ladder(ladder.audit, data, np.repeat(blank.loss.constant(), len(data), axis=0), ladder.loss)


def _refit_gain(ladder: Ladder, inputs: Inputs) -> float:
    """The most that any one input gains over a constant, or 0 if none does so beyond chance."""
    own = Inputs(ladder, list(inputs.features.values()))
    gains = (
        ladder.further(ladder.correct(Form(shape=own.shapes[name]))) for name in own.tried[:REFITTED_INPUTS]
    )
    return max((gain.value or 0 for gain in gains if is_real(gain)), default=0.0)


def suspect_bands(ladder: Ladder, inside: np.ndarray) -> Iterator[dict[str, Any]]:
    """The rows of the table `suspect_bands`, for the output whose predictions vary most."""
    output = int(ladder.predictions.std(axis=0).argmax())
    predicted = ladder.predictions[:, output]
    bands = quantile_bands(predicted, FIGURE_BANDS).members().values()
    for is_inside in (True, False):
        for members in bands:
            if len(rows := members[inside[members] == is_inside]) >= ANONYMOUS_ROWS:
                yield {
                    "output": ladder.audit.model.outputs[output],
                    "inside": is_inside,
                    "count": len(rows),
                    "predicted": np.average(predicted[rows], weights=ladder.loss.weight[rows]),
                    "observed": ladder.loss.take(rows).outcome(output),
                }
