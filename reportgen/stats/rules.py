"""Conditions on features in words: the rules of the surrogate tree and of the regions."""

import math

import numpy as np

from reportgen.limits import ANONYMOUS_ROWS
from reportgen.stats import tidy
from reportgen.stats.bands import edge_text, fewest_rows_shown
from reportgen.stats.coding import Coded
from reportgen.stats.context import Context
from reportgen.wording import decimals_for, listing, value_text

# For each feature asked about, a mask of the distinct values that meet the rule.
Conditions = dict[Coded, np.ndarray]


def narrowed(conditions: Conditions, column: Coded, allowed: np.ndarray) -> Conditions:
    return conditions | {column: allowed & conditions.get(column, True)}


def rule_text(audit: Context, conditions: Conditions) -> str:
    """ "Age is over 30; Month is Jan or Feb"."""
    parts = (
        f"{audit.label(column.feature.name)} is {describe_values(audit, column, allowed)}"
        for column, allowed in conditions.items()
    )
    return "; ".join(parts) or f"All {audit.config.unit.many}"


def describe_values(audit: Context, column: Coded, allowed: np.ndarray) -> str:
    """The allowed values in words: "up to 6", "over 6 and up to 20", "Jan or Feb", "not Dec"."""
    if not column.feature.is_numeric:
        return _describe_levels(audit, column, allowed)
    positions = np.flatnonzero(allowed[: column.present])
    or_missing = column.has_missing and allowed[-1]
    if len(positions) == 0:
        return "missing"
    limits = []
    if (
        len(positions) == 1
        and column.counts[positions[0]] >= ANONYMOUS_ROWS
        and not (column.numbers % 1).any()
    ):
        return value_text(column.numbers[positions[0]], 17) + (", or missing" if or_missing else "")
    if positions[0] > 0:
        limits.append(f"over {_cut_after(column, positions[0] - 1)}")
    if positions[-1] < column.present - 1:
        limits.append(f"up to {_cut_after(column, positions[-1])}")
    return (" and ".join(limits) or "not missing") + (", or missing" if or_missing else "")


def _describe_levels(audit: Context, column: Coded, allowed: np.ndarray) -> str:
    def named(chosen: np.ndarray) -> str:
        common = chosen & (column.counts >= fewest_rows_shown(audit))
        names = [value_text(name) for name in tidy.reported(column.feature, column.values[common])]
        return listing([*names, *["a rare category"] * bool((chosen & ~common).any())], 30, "or")

    return named(allowed) if allowed.sum() <= (~allowed).sum() + 1 else f"not {named(~allowed)}"


def _cut_after(column: Coded, position: int) -> str:
    """The shortest number that parts the value at `position` from the next."""
    return edge_text(shortest_between(*column.numbers[position : position + 2]))


def shortest_between(low: float, high: float) -> float:
    """The number of fewest digits that is at least `low` and under `high`."""
    if low < 0 < high < 1:
        return 0.0
    for digits in range(1, 18):
        decimals = decimals_for(max(abs(low), abs(high)), digits)
        unit = 10.0**-decimals
        for steps in (math.floor(low / unit), math.floor(low / unit) + 1):
            if low <= (cut := round(steps * unit, decimals)) < high:
                return cut
    return float(low)
