"""Which inputs carry a benchmark's lead over the model."""

import numpy as np

from reportgen.methods.benchmark.tables import Lead
from reportgen.stats.benchmarks.encoding import Encoding
from reportgen.stats.clusters import group_sums
from reportgen.stats.losses import Loss

MOST_NAMED = 3
# An input is named if it accounts for at least this share of the lead.
SMALLEST_SHARE = 0.25


def inputs_with_lead(
    loss: Loss, own: np.ndarray, better: np.ndarray, encoding: Encoding, values: list[np.ndarray]
) -> list[Lead]:
    """Move the model towards the benchmark by one input at a time, and see how much of the lead is left.

    `own` and `better` are on the link scale. The model's level and slope are moved first, since no single
    input accounts for those. Each move is fitted to the benchmark's predictions, and not to the outcomes.
    """
    weight = loss.weight / loss.weight.sum()

    def error(link: np.ndarray) -> float:
        return float(weight @ loss.rows(link))

    centred, level = own - weight @ own, weight @ better
    spread = (weight @ centred**2).sum()
    slope = max((weight @ (centred * (better - level))).sum() / spread, 0) if spread > 0 else 0
    current = min(own, level + slope * centred, key=error)
    lead = error(own) - error(better)
    bands = {each.name: each.bands(column) for each, column in zip(encoding.inputs, values, strict=True)}

    def moved(name: str) -> np.ndarray:
        sizes = np.bincount(bands[name], weight)
        sums = group_sums(weight[:, None] * (better - current), bands[name], len(sizes))
        return np.asarray(current + (sums / np.where(sizes > 0, sizes, 1)[:, None])[bands[name]])

    found: list[Lead] = []
    while bands and len(found) < MOST_NAMED:
        name = min(bands, key=lambda name: error(moved(name)))
        closer = moved(name)
        if (share := (error(current) - error(closer)) / lead) < SMALLEST_SHARE:
            break
        found.append(Lead(feature=name, share=min(share, 1 - sum(row["share"] for row in found))))
        current = closer
        del bands[name]
    return [row for row in found if row["share"] >= SMALLEST_SHARE]
