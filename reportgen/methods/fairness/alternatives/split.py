"""Which rows the candidates are fitted on, chosen on and reported on."""

from dataclasses import dataclass

import numpy as np

from reportgen.methods.fairness import Options
from reportgen.plugin import Audit, Dataset
from reportgen.stats.benchmarks.overlap import MOST_LEFT_OUT, Overlap
from reportgen.stats.benchmarks.samples import draw, sample_size, seconds_for_row
from reportgen.stats.benchmarks.training import FEWEST_ROWS, Sample
from reportgen.stats.clusters import clusters_at, shuffled_units

MOST_COMPARED_ROWS = 100_000
# The share of the audited rows that is reported on, with a reference to fit on and without one.
REPORTED, REPORTED_ALONE = 2 / 3, 1 / 2
# Without a reference, this share of the other rows is kept out of the first fits, to choose among them.
HELD_OUT = 0.4
# The search takes about as long as fitting both benchmarks this many times.
USUAL_FITS = 8


@dataclass(frozen=True, eq=False)
class Split:
    """Audited rows in two parts, which share no cluster or id. The masks are of `positions` in `data`."""

    data: Dataset
    positions: np.ndarray
    reporting: np.ndarray
    # The choosing rows whose outcomes may judge a candidate, since it was not fitted on them.
    judging: np.ndarray
    # What the reported candidates are fitted on; and which of these rows those among which to choose are.
    sample: Sample
    before_choice: np.ndarray
    on_reference: bool
    may_flatter_model: bool


def split_rows(audit: Audit, options: Options, names: list[str]) -> Split:
    """`names` are the inputs, by which copies of a row are recognised."""
    data = audit.data.with_unscored or audit.data
    units = Overlap.of(audit, data, np.arange(len(data)), names).units
    ranks = shuffled_units(len(data), units, audit.rng("alternatives split"))
    place = (ranks + 0.5) / (ranks.max() + 1)
    sample, shared = _reference_sample(audit, options, names)
    reported = REPORTED_ALONE if sample is None else REPORTED
    # Each part keeps its share of the rows, from its own end of the shuffle.
    kept = min(audit.scaled(MOST_COMPARED_ROWS) / len(data), 1)
    reporting, choosing = place < kept * reported, place >= 1 - kept * (1 - reported)
    judging, on_reference = choosing, sample is not None
    if sample is None:
        judging = choosing & (place >= 1 - kept * (1 - reported) * HELD_OUT)
        others = np.flatnonzero(place >= reported)
        drawn, stands_for = draw(audit, data.take(others), options.reference_rows)
        sample = Sample(data, others[drawn], stands_for, clusters_at(units, others[drawn]))
    before_choice = np.ones(len(sample.positions), bool) if on_reference else ~judging[sample.positions]
    positions = np.flatnonzero(reporting | choosing)
    masks = reporting[positions], judging[positions]
    return Split(data, positions, *masks, sample, before_choice, on_reference, shared >= MOST_LEFT_OUT)


def _reference_sample(audit: Audit, options: Options, names: list[str]) -> tuple[Sample | None, float]:
    """The labelled reference without any audited row, if enough is left; and the share of the audited rows
    that the reference has."""
    reference = audit.reference
    if reference is None or not len(reference.labelled):
        return None, 0.0
    positions, stands_for = draw(audit, reference, options.reference_rows)
    overlap = Overlap.of(audit, reference, positions, names)
    usable = overlap.unseen_by()
    enough = min((1 - MOST_LEFT_OUT) * len(positions), (1 - REPORTED_ALONE) * len(audit.data.labelled))
    if usable.sum() < max(enough, FEWEST_ROWS):
        return None, overlap.shared
    units = clusters_at(overlap.units, usable)
    return Sample(reference, positions[usable], stands_for[usable], units), overlap.shared


def seconds(audit: Audit, options: Options) -> float:
    """Roughly how long the search takes. The rest of the method is never cut."""
    if not (options.alternatives and audit.model.task == "binary" and len(audit.data.labelled)):
        return 0.0
    source = audit.reference if audit.reference and len(audit.reference.labelled) else audit.data
    compared = min(len(audit.data), audit.scaled(MOST_COMPARED_ROWS))
    fitted = sample_size(audit, source, options.reference_rows)
    return 0.5 + USUAL_FITS * seconds_for_row(audit) * (fitted + compared / 4)
