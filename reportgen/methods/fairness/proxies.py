"""Which features are proxies for an attribute, alone or only together."""

from typing import Any

import numpy as np

from reportgen.methods.fairness import PROXY_AUC
from reportgen.methods.fairness.attributes import Attribute
from reportgen.methods.fairness.tables import JointProxy, Proxy
from reportgen.plugin import Audit, Dataset, Feature, Metric, Unit, frames
from reportgen.stats.association import associate
from reportgen.stats.bands import banded
from reportgen.stats.clusters import clusters_at
from reportgen.stats.estimates import TAIL
from reportgen.stats.extremes import STRICT_TAIL, extreme
from reportgen.stats.result_builder import ResultBuilder
from reportgen.stats.separation import affordable_rows, separate

ROWS = 100_000
BANDS = 10
# One rare level that happens to meet one rare group would pass for a perfect match.
FEWEST_ROWS = 10
# An input with more of its rows than this in such levels could hide any association.
MOST_POOLED = 1 / 3
LISTED = 10
FEWEST_TO_LEARN, MOST_LEARNT = 40, 8
Row = dict[str, Any]


def find_proxies(audit: Audit, attributes: list[Attribute], rows: np.ndarray) -> ResultBuilder:
    """The tables `fairness.proxies` and `fairness.joint_proxies`, and their metrics."""
    unused = audit.model.description.get("unused_columns", ())
    inputs = [feature for name, feature in audit.data.features.items() if name not in unused]
    many, few = audit.sample(ROWS), audit.sample(affordable_rows(len(inputs)))
    bands = {feature.name: _without_rare_levels(many, feature) for feature in inputs}
    alone, together, result, unit = [], [], ResultBuilder(), audit.config.unit
    for attribute in attributes:
        groups = [
            attribute.bands.codes[np.searchsorted(audit.data.row[rows], part.row)] for part in (many, few)
        ]
        if others := [feature for feature in inputs if feature.name != attribute.name]:
            alone += _alone(
                attribute, groups[0], many, {other.name: bands[other.name] for other in others}, result, unit
            )
            rng = audit.rng(f"proxies for {attribute.name}")
            together += _together(attribute, groups[1], few, others, rng, result, unit)
        else:
            for metric in ("proxy_strength", "proxy_auc"):
                result.add(f"{metric}.{attribute.name}", Metric(None), "there is no other feature")
    result.tables = frames({Proxy: alone, JointProxy: together})
    return result


def _without_rare_levels(sample: Dataset, feature: Feature) -> tuple[np.ndarray, bool]:
    """Each row's band, and whether so many had to be merged that the bands say little."""
    bands = banded(sample.frame[feature.name], feature, bands=BANDS)
    rare = bands.totals() < FEWEST_ROWS
    return bands.pooled(rare).codes, bool(rare[bands.codes].mean() > MOST_POOLED)


def _alone(
    attribute: Attribute,
    groups: np.ndarray,
    sample: Dataset,
    inputs: dict[str, tuple[np.ndarray, bool]],
    result: ResultBuilder,
    unit: Unit,
) -> list[Row]:
    name, kept = attribute.name, (np.bincount(groups)[groups] >= FEWEST_ROWS) & ~attribute.excluded[groups]
    if len(np.unique(groups[kept])) < 2:
        result.add(
            f"proxy_strength.{name}", Metric(None), f"fewer than two groups have {unit.count(FEWEST_ROWS)}"
        )
        return []
    weight, cluster = sample.weight[kept], clusters_at(sample.cluster, kept)
    ties = {
        feature: associate(groups[kept], codes[kept], weight, cluster)
        for feature, (codes, _) in inputs.items()
    }
    each = {feature: tie.cramers_v() for feature, tie in ties.items()}
    blurred = [feature for feature, (_, merged) in inputs.items() if merged]
    each |= {feature: Metric(each[feature].value, each[feature].lower, 1) for feature in blurred}
    strongest = Metric(
        max(strength.value or 0 for strength in each.values()),
        max(tie.cramers_v(TAIL / len(ties)).lower or 0 for tie in ties.values()),
        max(strength.upper or 0 for strength in each.values()),
    )
    doubt = f"; most categories of {blurred[0]} are too rare to judge" if blurred else ""
    result.add(f"proxy_strength.{name}", strongest, f"{unit.count(kept.sum())}{doubt}")
    leading = sorted(each.items(), key=lambda item: (item[1].lower, item[1].value), reverse=True)[:LISTED]
    return [{"attribute": name, "feature": feature, "strength": strength} for feature, strength in leading]


def _together(
    attribute: Attribute,
    groups: np.ndarray,
    sample: Dataset,
    inputs: list[Feature],
    rng: np.random.Generator,
    result: ResultBuilder,
    unit: Unit,
) -> list[Row]:
    """Learn the largest groups from the inputs, and describe the one that is most surely picked out."""
    sizes = np.bincount(groups, minlength=len(attribute.excluded)) * ~attribute.excluded
    learnt = [at for at in np.argsort(-sizes, kind="stable")[:MOST_LEARNT] if sizes[at] >= FEWEST_TO_LEARN]
    kept = np.flatnonzero(np.isin(groups, learnt))
    part, separation = sample.take(kept), None
    if len(learnt) >= 2:
        position = np.searchsorted(learnt := sorted(learnt), groups[kept])
        separation = separate(part.frame, inputs, position, part.weight, part.cluster, rng)
    aucs = {} if separation is None else {at: auc for at, auc in separation.aucs().items() if auc.rows > 1}
    metric = f"proxy_auc.{attribute.name}"
    if separation is None or not aucs:
        result.add(metric, Metric(None), f"fewer than two groups have {unit.count(FEWEST_TO_LEARN)}")
        return []
    # With two groups, one's AUC is the other's.
    aucs = {max(aucs): aucs[max(aucs)]} if len(learnt) == 2 else aucs
    highest = extreme({str(at): auc for at, auc in aucs.items()}, lowest=False)
    result.add(metric, highest, f"half of {unit.count(len(kept))}")
    floors = {at: auc.limits(STRICT_TAIL / len(aucs))[0] for at, auc in aucs.items()}
    best = max(floors, key=floors.__getitem__)
    revealed = bool(aucs[best].value >= PROXY_AUC and floors[best] >= (0.5 + PROXY_AUC) / 2)
    row = {
        "attribute": attribute.name,
        "group": attribute.bands.names[learnt[best]],
        "auc": aucs[best].metric(),
        "revealed": revealed,
    }
    falls = separation.carriers(best, rng) if revealed else {}
    return [row | {"feature": name, "auc_fall": fall} for name, fall in falls.items()] or [row]
