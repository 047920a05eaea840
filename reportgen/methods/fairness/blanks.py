"""The rows whose group is not known, and the groups in which they would show the most disparity.

Each measure is a mean over a group's rows. So two groups are furthest apart if the unknown rows with low
values all belong to one of them, and those with high values to the other (Manski's worst-case bounds).
"""

from collections.abc import Iterator
from functools import partial, reduce

import numpy as np

from reportgen.methods.fairness import Options
from reportgen.methods.fairness.attributes import Attribute, read_attributes
from reportgen.methods.fairness.comparisons import COMPARISONS, applicable_metrics
from reportgen.methods.fairness.outcomes import read_outcomes
from reportgen.plugin import ANONYMOUS_ROWS, Audit, Dataset, Gap, Omission
from reportgen.stats.blank_bands import distinct, with_bands


def gaps(audit: Audit, options: Options) -> Iterator[Gap]:
    """A gap for each attribute that is blank, or a word such as "unknown", in some rows."""
    rows = np.flatnonzero(audit.data.weight > 0)
    single, crossed = read_attributes(audit, options, rows)
    for attribute in single:
        if unknown_rows := int(attribute.bands.totals()[attribute.unknown].sum()):
            affected = [attribute, *(pair for pair in crossed if attribute.name in pair.columns)]
            metrics = tuple(
                f"{metric}.{each.name}"
                for each in affected
                for metric in (*COMPARISONS, "equalized_odds_gap")
            )
            omission = Omission("group", unknown_rows, len(rows), attribute.name, metrics)
            yield Gap(omission, partial(_completions, audit, options, rows, affected))


def _completions(
    audit: Audit, options: Options, rows: np.ndarray, attributes: list[Attribute]
) -> Iterator[Dataset]:
    """The worst case of each metric. The groups go beside the model's inputs, which stay as they are."""
    outcomes, worst_cases = read_outcomes(audit, options, rows), []
    for metric in applicable_metrics(outcomes):
        values, weight = outcomes.row_values[COMPARISONS[metric]], outcomes.scored.weight
        if not np.isnan(values).all():
            worst_cases.append(np.array([_worst_case(each, metric, values, weight) for each in attributes]))
    for codes in distinct(worst_cases):
        completed = audit.data
        for attribute, own in zip(attributes, codes, strict=True):
            completed = with_bands(completed, attribute.name, rows, own)
        yield completed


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
        compared = sizes >= attribute.min_rows
        if compared.sum() < 2:
            compared = sizes >= ANONYMOUS_ROWS
        if attribute.named is not None:
            compared |= attribute.named
        return totals(weight * values, joining) / np.where(compared & (weights > 0), weights, np.nan)

    low, high = means(~is_high)[:, None], means(is_high)[None, :]
    with np.errstate(divide="ignore", invalid="ignore"):
        apart = 1 - low / high if metric.endswith("_ratio") else high - low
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
