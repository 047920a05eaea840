"""The impact ratio within the strata of the `controls`: pooled, and for each stratum."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from reportgen.methods.fairness import Options, tables
from reportgen.methods.fairness.comparisons import Comparer
from reportgen.methods.fairness.controls import objections, protected_controls, read_strata
from reportgen.methods.fairness.pooling import Adjuster, Pair
from reportgen.methods.fairness.strata import stratum_rows
from reportgen.plugin import Audit, Metric, frames
from reportgen.plugin.wording import percent
from reportgen.stats.bands import fewest_rows_shown
from reportgen.stats.result_builder import ResultBuilder
from reportgen.stats.strata import explained_share

# Every pair of groups is compared, which only an intersection can make too costly.
MOST_GROUPS = 60


def adjust(
    audit: Audit, options: Options, comparers: list[Comparer], rows: np.ndarray, result: ResultBuilder
) -> None:
    """Add the adjusted impact ratios and their tables to a result that has the plain ratios."""
    outcomes = comparers[0].outcomes
    if not options.controls or outcomes.selected is None:
        return
    strata, protected = read_strata(audit, options, rows), protected_controls(audit, options)
    # Credit and insurance law often lets a decision go by age, so that is left to the reviewer.
    barred = (
        f"the control {audit.label(name)} seems to be a protected attribute ({kind})"
        for name, kind in protected.items()
        if kind != "age"
    )
    unfit, doubt = objections(audit, strata, outcomes, rows)
    unfit = next(barred, None) or unfit
    stored: dict[type, list[Any]] = {tables.Adjusted: [], tables.Stratum: [], tables.Control: []}
    for comparer in comparers:
        adjuster = Adjuster(comparer, strata, unfit, doubt)
        stored[tables.Adjusted] += (pooled := list(_pooled_rows(adjuster, result)))
        if len(comparer.attribute.columns) == 1:
            stored[tables.Control] += _controls(adjuster, protected)
            if (base := pooled[0]["base"]) is not None:
                pairs = [pair for pair in adjuster.setting if pair.base.name == base]
                ratios = [(pair.group, pair.ratio.value, adjuster.upper(pair)) for pair in pairs]
                stored[tables.Stratum] += stratum_rows(
                    comparer, strata, pairs[0].base, ratios, fewest_rows_shown(audit)
                )
    result.tables |= frames(stored)


def _pooled_rows(adjuster: Adjuster, result: ResultBuilder) -> Iterator[tables.Adjusted]:
    """The row of the attribute's metric, which `result` gets too. Then those of the other groups against the
    same base, and of any other pair that differs beyond chance."""
    plain = f"impact_ratio.{adjuster.comparer.attribute.name}"
    lowest, metric, cause = None, Metric(None), None
    if result.metrics[plain].value is None:
        cause = result.counts[plain]
    elif len(adjuster.groups) > MOST_GROUPS:
        cause = f"there are over {MOST_GROUPS} groups"
    else:
        lowest, metric, cause = adjuster.lowest()
        # Without a pooled ratio, the strata are still given for the pair that the plain ratio compares.
        lowest = lowest or min(adjuster.setting, key=_plain_ratio)
    result.add(f"adjusted_{plain}", metric, cause or (_counts(lowest) if lowest else ""))
    yield _row(adjuster, lowest, metric, cause) | {"lowest": True}
    for pair in adjuster.usable if lowest else ():
        if (
            lowest
            and pair is not lowest
            and (pair.base is lowest.base or (pair.ratio.value < 1 and adjuster.differs(pair)))
        ):
            yield _row(adjuster, pair, Metric(pair.ratio.value, *pair.ratio.limits()), None)


def _row(adjuster: Adjuster, pair: Pair | None, ratio: Metric, cause: str | None) -> tables.Adjusted:
    return {
        "attribute": adjuster.comparer.attribute.name,
        "group": pair.group.name if pair else None,
        "base": pair.base.name if pair else None,
        "lowest": False,
        "impact_ratio": ratio,
        "unadjusted": plain if pair and np.isfinite(plain := _plain_ratio(pair)) else None,
        "compared_share": pair.compared if pair else None,
        "base_compared_share": pair.base_compared if pair else None,
        "beyond_chance": pair is not None and ratio.value is not None and adjuster.differs(pair),
        "cause": cause,
        "strata": len(adjuster.strata),
        "empty_strata": min(adjuster.strata.empty, np.iinfo(np.int64).max),
    }


def _plain_ratio(pair: Pair) -> float:
    rate, base_rate = (group.figures["selection_rate"].estimate.value for group in (pair.group, pair.base))
    return rate / base_rate if base_rate else np.inf


def _counts(pair: Pair) -> str:
    sides = (pair.group, pair.compared), (pair.base, pair.base_compared)
    return "; ".join(
        f"{group.name} ({group.figures['selection_rate'].counts}, {percent(share)} of them compared)"
        for group, share in sides
    )


def _controls(adjuster: Adjuster, protected: dict[str, str]) -> Iterator[tables.Control]:
    """How well each control tells the known groups apart. The group that it picks out best counts."""
    comparer, weight = adjuster.comparer, adjuster.comparer.outcomes.scored.weight
    groups = [group for group in comparer.compared[0] if not group.unknown]
    rows = np.concatenate([np.empty(0, dtype=np.intp), *(group.rows for group in groups)])
    member = np.repeat(np.arange(len(groups)), [len(group.rows) for group in groups])
    for name, bands in adjuster.strata.controls.items():
        shares = (
            explained_share(1.0 * (member == at), bands.codes[rows], weight[rows])
            for at in range(len(groups))
        )
        yield {
            "attribute": comparer.attribute.name,
            "control": name,
            "banded": bands.ranges is not None,
            "protected": protected.get(name),
            "strength": max(shares, default=0.0) ** 0.5,
        }
