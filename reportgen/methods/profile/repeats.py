"""Rows and ids that occur twice, within the data or between it and the reference."""

from collections.abc import Iterable, Iterator
from functools import reduce

import numpy as np
import pandas as pd
from scipy.special import pdtr

from reportgen.methods.profile.tables import Repeats, SharedIds
from reportgen.plugin import Audit, Dataset

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_PAIRS_COMPARED = 5_000
_FEWEST_GROUPS, _MOST_DIFFERING = 100, 0.01
_TAIL, _CHANCE_DEVIATIONS = 1e-3, 3.5


def repeated_rows(audit: Audit) -> list[Repeats]:
    """For each kind of repeated row: how many there are, and how many coincidence would give.

    Rows of a few coarse features are often equal by chance. `by_chance` repeats the count with every
    column shuffled by itself. Columns that go together match more often than that, so `expected` counts
    the near misses, equal in all but the finest column, which coincidence brings and copying does not. For
    shared rows it goes by how many of the reference's own rows match another.
    """
    data, reference, rng = audit.data, audit.reference, audit.rng("repeats")
    columns = {name: data.column(name) for name in (*sorted(data.features), *data.others)}
    described = {name: _hashes(column) for name, column in columns.items()}
    unnamed = [data.exposure, data.timestamp, audit.predictions()[:, 0] if audit.model.recorded else None]
    rest = [_hashes(pd.Series(column)) for column in unnamed if column is not None]
    counts = [_copies(audit, "duplicate_rows", [*described.values(), *rest], rng)]
    # A copy may have been given an id, or a cluster, of its own.
    numbering = audit.config.data.id, audit.config.data.cluster
    unnumbered = [hashes for name, hashes in described.items() if name not in numbering]
    if len(unnumbered) < len(described) and (unnumbered or rest):
        counts.append(_copies(audit, "renumbered_rows", [*unnumbered, *rest], audit.rng("renumbered")))
    if reference is not None and data.features:
        ours, theirs = zip(*_shared_columns(data, reference), strict=True)
        known = pd.Series(_combined(theirs))
        whole, shuffled = _combined(ours), _combined(map(rng.permutation, ours))
        shared, by_chance = (int(pd.Series(rows).isin(known).sum()) for rows in (whole, shuffled))
        expected = known.duplicated(keep=False).mean() * len(data)
        counts.append(
            Repeats(
                measure="shared_rows", rows=shared, by_chance=by_chance, expected=expected, selective=False
            )
        )
    return counts


def _copies(audit: Audit, measure: str, inputs: list[np.ndarray], rng: np.random.Generator) -> Repeats:
    """A row of the table, for the rows that are equal in the target and in the columns of these hashes."""
    data = audit.data
    hashes = inputs if data.target is None else [*inputs, _hashes(pd.Series(data.target))]
    finest = max(hashes, key=lambda column: len(pd.unique(column[:20_000])))
    variants = hashes, map(rng.permutation, hashes), (column * (column is not finest) for column in hashes)
    repeated, by_chance, but_one = (len(data) - len(pd.unique(_combined(each))) for each in variants)
    if not repeated:
        return Repeats(measure=measure, rows=0, by_chance=by_chance, expected=but_one, selective=False)
    expected = but_one - repeated
    if (share := _share_by_coincidence(audit, _combined(inputs))) is not None:
        by_chance, expected = (min(count, round(share * repeated)) for count in (by_chance, expected))
    # Different cases may well be alike, and then most often in the usual outcome. So the repeats count as
    # copies only if rows with equal inputs hardly ever differ in outcome; and where the rows have ids of
    # their own or share a cluster, only if that is beyond chance.
    differing = len(data) - len(pd.unique(_combined(inputs))) - repeated
    if data.target is None:
        # With no outcome to go by, the columns must be too fine for any match by chance.
        differing = max(by_chance, expected)
    is_plain = measure == "duplicate_rows" and data.cluster is None
    may_be_copies = share is not None or (is_plain and differing <= _MOST_DIFFERING * repeated)
    selective = may_be_copies and _are_selective(audit, _combined(hashes))
    return Repeats(
        measure=measure, rows=repeated, by_chance=by_chance, expected=expected, selective=selective
    )


def _share_by_coincidence(audit: Audit, inputs: np.ndarray) -> float | None:
    """The share of the repeats that are no copies, where their outcomes show beyond doubt that it is small.

    Different cases with equal inputs differ in outcome as often as cases with nearly equal predictions do.
    Copies never differ. This finds copies in a table of so few columns that shuffling cannot.
    """
    data = audit.data
    if data.target is None:
        return None
    rows = data.labelled[np.argsort(audit.predictions()[data.labelled, 0], kind="stable")]
    group = pd.factorize(inputs[rows])[0]
    place = pd.Series(group).groupby(group).cumcount().to_numpy()
    # The outcome of each group's first row, in order of prediction.
    first, second = data.target[rows[place == 0]], data.target[rows[place == 1]]
    if len(first) < _FEWEST_GROUPS:
        return None
    paired = group[place == 1]
    observed = int((first[paired] != second).sum())
    neighbours = first[np.clip(paired[:, None] + [-2, -1, 1, 2], 0, len(first) - 1)]
    expected = float((neighbours != first[paired, None]).mean(axis=1).sum())
    return observed / expected if observed < expected / 3 and pdtr(observed, expected) < _TAIL else None


def _are_selective(audit: Audit, row_hashes: np.ndarray) -> bool:
    """Whether counting the repeats moves the mean rank of the predictions, the outcomes or the errors.

    It must move by a standard error, or by more than if as many rows had been copied at random.
    """
    data, predictions = audit.data, audit.predictions()
    _, first, rows = np.unique(row_hashes, return_index=True, return_counts=True)
    measures = [predictions[first, 0]]
    if len(data.labelled) and data.target is not None:
        target, predicted = data.target[first], predictions[first]
        if audit.model.task == "multiclass":
            error = 1 - predicted[np.arange(len(first)), np.nan_to_num(target).astype(int)] + 0 * target
        elif audit.model.task == "binary":
            error = pd.Series(predicted[:, 0]).rank(pct=True).to_numpy() - (target == audit.model.positive)
        else:
            error = target - predicted[:, 0] * (1 if data.exposure is None else data.exposure[first])
        measures += [target, error, np.abs(error)]
    for measure in measures:
        ranks, copies = pd.Series(measure[known := ~np.isnan(measure)]).rank().to_numpy(), rows[known] - 1
        if len(ranks) < 2 or not ranks.std() or not copies.std():
            continue
        # The sum of the copies' ranks, in standard deviations of one row's.
        pull = abs(copies @ (ranks - ranks.mean())) / ranks.std()
        by_chance = _CHANCE_DEVIATIONS * np.linalg.norm(copies - copies.mean())
        if pull > min(by_chance, (len(ranks) + copies.sum()) / np.sqrt(len(ranks))):
            return True
    return False


def shared_ids(audit: Audit) -> list[SharedIds]:
    """For `data.id` and `data.cluster`, where the reference has them: the rows whose value it has too."""
    data, reference, config = audit.data, audit.reference, audit.config.data
    found = []
    for name in dict.fromkeys((config.cluster, config.id)):
        if name is None or reference is None or not (name in reference.frame or name in reference.others):
            continue
        ours, theirs = data.column(name), reference.column(name)
        if not (_is_number(ours) and _is_number(theirs)):
            ours, theirs = (_texts(side) for side in (ours, theirs))
            ours, theirs = _padded_alike(ours, theirs)
        shared = ours.notna() & ours.isin(theirs)
        counters = name != config.cluster and _counts_rows(ours) and _counts_rows(theirs)
        row_numbers = counters and not _same_subjects(data, reference, name)
        found.append(SharedIds(column=name, rows=int(shared.sum()), row_numbers=row_numbers))
    return found


def _is_number(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def _texts(column: pd.Series) -> pd.Series:
    return column if pd.api.types.is_string_dtype(column) else column.astype(object).map(Dataset.level_name)


def _padded_alike(ours: pd.Series, theirs: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Without leading zeros, if only one side has any: a spreadsheet strips them."""
    bare = [side.astype("string").str.replace(r"^0+(?=\d+$)", "", regex=True) for side in (ours, theirs)]
    padded = [(now != side.astype("string")).any() for now, side in zip(bare, (ours, theirs), strict=True)]
    return (ours, theirs) if padded[0] == padded[1] else (bare[0], bare[1])


def _counts_rows(ids: pd.Series) -> bool:
    return _is_number(ids) and ids.min() in (0, 1) and bool((ids.diff().iloc[1:] == 1).all())


def _same_subjects(data: Dataset, reference: Dataset, id_column: str) -> bool:
    """Whether, in some feature, rows of equal number agree far more often than rows paired at random."""
    shift = int(data.column(id_column).iloc[0] - reference.column(id_column).iloc[0])
    first = max(-shift, 0)
    rows = np.arange(first, min(len(data), len(reference) - shift, _PAIRS_COMPARED))
    if len(rows) < 2:
        return False
    agreement = (
        (ours[rows] == theirs[rows + shift]).mean() - (ours[rows] == np.roll(theirs[rows + shift], 1)).mean()
        for ours, theirs in _shared_columns(data, reference, but=id_column)
    )
    return max(agreement, default=0) >= 0.25


def _shared_columns(
    data: Dataset, reference: Dataset, but: str | None = None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The hashes of each feature and the target in the two samples, at the precision of the coarser file."""
    for name in sorted(set(data.features) - {but}):
        if data.features[name].is_numeric:
            yield _at_one_precision(data.numbers(name), reference.numbers(name))
        else:
            yield _hashes(data.frame[name]), _hashes(reference.frame[name])
    if data.target is not None and reference.target is not None and len(data.labelled):
        yield _at_one_precision(data.target, reference.target)


def _at_one_precision(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    with np.errstate(over="ignore"):
        narrow = ours.astype(np.float32), theirs.astype(np.float32)
    if any(np.array_equal(*pair, equal_nan=True) for pair in zip((ours, theirs), narrow, strict=True)):
        ours, theirs = narrow
    return _hashes(pd.Series(ours)), _hashes(pd.Series(theirs))


def _hashes(column: pd.Series) -> np.ndarray:
    """A 64-bit hash of each cell. A level has the same one whatever type its column has."""
    if (isinstance(column.dtype, pd.CategoricalDtype) and _is_number(column.cat.categories)) or (
        column.dtype.kind in "iub" and not column.astype(float).abs().max() > 2**53
    ):
        column = column.astype(float)
    return np.asarray(pd.util.hash_pandas_object(column, index=False).to_numpy())


def _combined(columns: Iterable[np.ndarray]) -> np.ndarray:
    """A hash of each row, from those of its cells."""
    return reduce(lambda whole, hashes: whole * _MIXER + hashes, columns)
