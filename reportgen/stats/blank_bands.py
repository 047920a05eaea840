"""A column that rows are broken down by, where it is blank in some rows or tells none of them apart.

The blank rows form a band of their own, in which a bad band's rows can hide among sound ones. So a rule on
the worst band is also tried with those rows in the known bands where they would matter most.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.stats.bands import MISSING, OTHER, Bands

# Filled-in bands get a column of their own, since the model may take the original as an input.
_COMPLETED = "(completed bands) "


def why_no_breakdown(bands: Bands) -> str | None:
    """Why the worst band would be all the rows together, if it would."""
    found = [name for name, size in zip(bands.names, bands.totals(), strict=True) if size]
    if len(found) > 1:
        return None
    if found == [OTHER]:
        return "no value of the column is common enough to be shown"
    return (
        "the column has only missing values"
        if found == [MISSING]
        else "the column has only one value or band"
    )


def blank_rows(bands: Bands) -> int:
    """The number of blank rows, beside at least one row that is not."""
    return int(bands.totals()[-1]) if bands.names[-1] == MISSING and not why_no_breakdown(bands) else 0


def worst_cases(
    data: Dataset, name: str, bands: Bands, ratios: Iterable[tuple[np.ndarray, np.ndarray]], fewest: int
) -> Iterator[Dataset]:
    """For each ratio of two sums over `data.labelled`, the completion in which one band's ratio is highest.

    The blank rows that raise the ratio join that band, and the other blank rows join the largest other one.
    A band must then have the `fewest` rows with which it is judged.
    """
    last, sizes = len(bands.names) - 1, bands.totals()
    is_blank, known = bands.codes == last, np.flatnonzero(sizes[:last])
    completions = []
    for above, below in ratios:
        joins = is_blank & (above * below.sum() > below * above.sum())
        top, bottom = (bands.totals(part)[known] + part[joins].sum() for part in (above, below))
        is_judged = (sizes[known] + joins.sum() >= fewest) & (bottom > 0)
        worst = known[np.divide(top, bottom, out=np.full(len(known), -np.inf), where=is_judged).argmax()]
        other = max(known[known != worst], key=sizes.__getitem__, default=last)
        completions.append(np.where(joins, worst, np.where(is_blank, other, bands.codes)))
    return (with_bands(data, name, data.labelled, codes) for codes in distinct(completions))


def distinct(completions: Iterable[np.ndarray]) -> Iterable[np.ndarray]:
    """The ways of filling in blanks without any that repeats an earlier one, as each costs a run."""
    return {codes.tobytes(): codes for codes in completions}.values()


def with_bands(data: Dataset, name: str, rows: np.ndarray, codes: np.ndarray) -> Dataset:
    """The completion of the data in which the `rows` lie in these bands of the column `name`."""
    column = np.zeros(len(data), dtype=np.intp)
    column[rows] = codes
    return replace(data, others=data.others.assign(**{_COMPLETED + name: column}))


def completed_bands(data: Dataset, name: str, rows: np.ndarray, bands: Bands) -> Bands | None:
    """The `bands` of the `rows` with their blanks filled in, if the data completes this column."""
    if _COMPLETED + name not in data.others:
        return None
    return replace(bands, codes=data.others[_COMPLETED + name].to_numpy()[rows])
