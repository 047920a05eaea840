"""Calibration by group: whether the same score means the same outcomes in every group."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from reportgen.methods.fairness.comparisons import Comparer
from reportgen.methods.fairness.groups import Group
from reportgen.methods.fairness.outcomes import Outcomes
from reportgen.methods.fairness.tables import Calibration
from reportgen.stats.bands import cut

CALIBRATION_BANDS = 5


def calibration(comparer: Comparer) -> dict[type, list[Any]]:
    """One attribute's rows of each table. An intersection has none."""
    attribute = comparer.attribute
    groups = comparer.groups if len(attribute.columns) == 1 else []
    return {Calibration: list(_bands(attribute.name, groups, comparer.outcomes))}


def _bands(attribute: str, groups: list[Group], outcomes: Outcomes) -> Iterator[dict[str, Any]]:
    for group in groups:
        if group.small or "calibration" not in group.figures or outcomes.favoured_class is None:
            continue
        part = outcomes.scored.take(outcomes.labelled(group.rows))
        probability, happened = part.score(outcomes.favoured_class), part.target == outcomes.favoured_class
        bands = cut(probability, np.arange(1, CALIBRATION_BANDS) / CALIBRATION_BANDS)
        for band in part.calibration_bands(probability, happened, bands):
            if band["count"] >= 10:
                yield {"attribute": attribute, "group": group.name, **band}
