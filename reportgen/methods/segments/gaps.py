"""The rows in which a segment's column is blank, and the segments in which they would do most harm."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from reportgen.methods.segments import METRICS, Options
from reportgen.plugin import Audit, Dataset, Gap, Omission
from reportgen.stats.bands import Bands, fewest_rows_shown, named_bands
from reportgen.stats.blank_bands import blank_rows, worst_cases
from reportgen.stats.scores import plain_loss, row_losses, scored_rows


def gaps(audit: Audit, options: Options) -> Iterator[Gap]:
    rows = audit.data.labelled
    for name in dict.fromkeys(options.columns):
        bands = named_bands(audit, name, rows, options.bands.get(name))
        if blanks := blank_rows(bands):
            metrics = tuple(metric.replace("COLUMN", name) for metric in METRICS if "COLUMN" in metric)
            omission = Omission("group", blanks, len(rows), name, metrics)
            yield Gap(omission, partial(_completions, audit, name, bands))


def _completions(audit: Audit, name: str, bands: Bands) -> Iterator[Dataset]:
    """One segment gets the blank rows with a high loss; those decided wrongly; or those ranked wrongly."""
    scored = scored_rows(audit)
    losses = [row_losses(scored, plain_loss(scored.model))]
    losses.append(scored.errors**2 if scored.model.task == "regression" else scored.chosen != scored.target)
    if scored.model.task == "binary":
        score = scored.predictions[:, 0]
        losses.append(scored.observed[:, 0] != (score > np.median(score)))
    means = ((scored.weight * loss, scored.weight) for loss in losses)
    return worst_cases(audit.data, name, bands, means, fewest_rows_shown(audit))
