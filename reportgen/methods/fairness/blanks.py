"""The rows whose group is not known, and the groups in which they would show the most disparity.

Each measure is a mean over a group's rows. So two groups are furthest apart if the unknown rows with low
values all belong to one of them, and those with high values to the other (Manski's worst-case bounds).
"""

from collections.abc import Iterator
from functools import partial, reduce

import numpy as np
from scipy.sparse import csr_array

from reportgen.methods.fairness import COMPARISONS, RIVALS, Options
from reportgen.methods.fairness.adjusted import MOST_GROUPS
from reportgen.methods.fairness.attributes import Attribute, read_attributes
from reportgen.methods.fairness.comparisons import applicable_metrics
from reportgen.methods.fairness.controls import Strata, read_strata
from reportgen.methods.fairness.outcomes import (
    Outcomes,
    challenger_outcomes,
    judged_challenger,
    read_outcomes,
)
from reportgen.plugin import ANONYMOUS_ROWS, Audit, Dataset, Gap, Omission
from reportgen.stats.blank_bands import distinct, with_bands


def gaps(audit: Audit, options: Options) -> Iterator[Gap]:
    """A gap for each attribute that is blank, or a word such as "unknown", in some rows."""
    rows = np.flatnonzero(audit.data.weight > 0)
    single, crossed = read_attributes(audit, options, rows)
    for attribute in single:
        if unknown_rows := int(attribute.bands.totals()[attribute.unknown].sum()):
            affected = [attribute, *(pair for pair in crossed if attribute.name in pair.columns)]
            own = (*COMPARISONS, "equalized_odds_gap")
            kinds = [*own, *(["adjusted_impact_ratio"] if options.controls else [])]
            kinds += [whose + metric for whose in RIVALS for metric in own if audit.challenger]
            kinds += ["alternative_gain"] * options.alternatives
            metrics = tuple(f"{metric}.{each.name}" for each in affected for metric in kinds)
            omission = Omission("group", unknown_rows, len(rows), attribute.name, metrics)
            yield Gap(omission, partial(_completions, audit, options, rows, affected))


def _completions(
    audit: Audit, options: Options, rows: np.ndarray, attributes: list[Attribute]
) -> Iterator[Dataset]:
    """The worst case of each metric. The groups go beside the model's inputs, which stay as they are."""
    outcomes = read_outcomes(audit, options, rows)
    rival = challenger_outcomes(audit, options, rows) if judged_challenger(audit) else None
    worst_cases = list(_worst_cases(attributes, outcomes, rival))
    worst_cases += _worst_cases(attributes, rival, outcomes) if rival else []
    if options.controls and outcomes.selected is not None:
        strata = read_strata(audit, options, rows)
        worst_cases.append(np.array([_worst_in_strata(each, outcomes, strata) for each in attributes]))
    for codes in distinct(worst_cases):
        completed = audit.data
        for attribute, own in zip(attributes, codes, strict=True):
            completed = with_bands(completed, attribute.name, rows, own)
        yield completed


def _worst_cases(
    attributes: list[Attribute], outcomes: Outcomes, other: Outcomes | None
) -> Iterator[np.ndarray]:
    """(attributes, rows) for each of one model's metrics, and for its difference from the `other` model's."""
    unfilled = np.array([each.bands.codes for each in attributes])
    for metric in applicable_metrics(outcomes):
        values, weight = outcomes.row_values[COMPARISONS[metric]], outcomes.scored.weight
        if not np.isnan(values).all():
            yield (codes := np.array([_worst_case(each, metric, values, weight) for each in attributes]))
            if other is not None and COMPARISONS[metric] in other.row_values:
                # The rows that the two models treat alike would only dilute the difference.
                yield np.where(values == other.row_values[COMPARISONS[metric]], unfilled, codes)


def _worst_in_strata(attribute: Attribute, outcomes: Outcomes, strata: Strata) -> np.ndarray:
    """`_worst_case` for the adjusted impact ratio, whose two groups need not be those of the plain one."""
    assert outcomes.selected is not None
    bands, could_be, selected = attribute.bands, _possible_groups(attribute), outcomes.selected
    is_unknown, weight = attribute.unknown[bands.codes], outcomes.scored.weight
    cells = csr_array((weight, (np.arange(len(weight)), bands.codes)), shape=(len(weight), len(bands.names)))

    def totals(joining: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The groups that are compared with those of the `joining` rows that could be their own; and
        (strata, these groups), their weight and that of their selected rows."""
        kept = joining | ~is_unknown
        groups = np.flatnonzero(_compared(attribute, bands.totals(1.0 * kept) @ could_be))[:MOST_GROUPS]
        by_stratum = (
            csr_array((1.0 * counted, (strata.codes, np.arange(len(weight))))) @ cells
            for counted in (kept, kept & selected)
        )
        total, hits = (part @ (1.0 * could_be[:, groups]) for part in by_stratum)
        return groups, total, hits

    (lows, low_total, low_hits), (highs, high_total, high_hits) = totals(~selected), totals(selected)
    apart = np.full(could_be.shape, np.nan)
    for at, low in enumerate(lows):
        size = np.maximum(low_total[:, [at]] + high_total, np.finfo(float).tiny)
        top, bottom = low_hits[:, at] @ (high_total / size), low_total[:, at] @ (high_hits / size)
        apart[low, highs] = 1 - top / np.where(bottom > 0, bottom, np.nan)
    return _joined(attribute, "impact_ratio", apart, selected)


def _worst_case(attribute: Attribute, metric: str, values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Each row's band, once the unknown rows have joined the two groups that they would set furthest apart.

    `values` are NaN for the rows that the metric does not cover.
    """
    bands, could_be = attribute.bands, _possible_groups(attribute)
    weight, values = weight * ~np.isnan(values), np.nan_to_num(values)
    is_unknown, is_high = attribute.unknown[bands.codes], values > np.average(values, weights=weight)

    def totals(amounts: np.ndarray, joining: np.ndarray) -> np.ndarray:
        return np.asarray(bands.totals(amounts * (joining | ~is_unknown)) @ could_be)

    def means(joining: np.ndarray) -> np.ndarray:
        """Each group's mean with those of the `joining` rows that could be its own. NaN if not compared."""
        sizes, weights = totals(np.ones(len(values)), joining), totals(weight, joining)
        compared = _compared(attribute, sizes)
        return totals(weight * values, joining) / np.where(compared & (weights > 0), weights, np.nan)

    low, high = means(~is_high)[:, None], means(is_high)[None, :]
    with np.errstate(divide="ignore", invalid="ignore"):
        apart = 1 - low / high if metric.endswith("_ratio") else high - low
    return _joined(attribute, metric, apart, is_high)


def _compared(attribute: Attribute, sizes: np.ndarray) -> np.ndarray:
    """Which groups of these sizes would set a ratio or gap."""
    compared = sizes >= attribute.min_rows
    if compared.sum() < 2:
        compared = sizes >= ANONYMOUS_ROWS
    return compared if attribute.named is None else compared | attribute.named


def _joined(attribute: Attribute, metric: str, apart: np.ndarray, is_high: np.ndarray) -> np.ndarray:
    """Each row's band, given how far `apart` each low group (down) and high group (across) would be."""
    bands, could_be = attribute.bands, _possible_groups(attribute)
    np.fill_diagonal(apart, np.nan)
    if (named := attribute.named) is not None and metric != "impact_ratio":
        apart[~np.logical_or.outer(named, named)] = np.nan
    elif named is not None and not attribute.follows_nyc:
        apart[:, ~named] = np.nan
    if np.isnan(apart).all():
        return bands.codes
    lowest, highest = np.unravel_index(np.nanargmax(apart), apart.shape)
    joined = np.where(is_high, highest, lowest)
    return np.where(could_be[bands.codes, joined], joined, bands.codes)


def _possible_groups(attribute: Attribute) -> np.ndarray:
    """(bands, bands): whether a row of the first band could belong to the second, which is a known group."""
    by_column = (
        (np.eye(len(unknown), dtype=bool) | unknown[:, None]) & ~unknown
        for unknown in attribute.unknown_by_column
    )
    return np.asarray(reduce(np.kron, by_column))
