"""Finding the rows that several files of one source repeat, as rolling or cumulative exports do."""

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from reportgen.data.cells import Cells, is_missing_word
from reportgen.data.dataset import level_name
from reportgen.data.ids import Ids
from reportgen.data.sample import Sample
from reportgen.data.table import RawTable
from reportgen.errors import DataError

# The chance of taking any two files' coincidences for copies.
FALSE_MATCH = 0.001
# Fewer rows than this can be numbered from 1, or equal as a set, by coincidence.
FEWEST_FOR_PATTERN = 20
# The share of its outcomes that a later export may have corrected.
MOST_CORRECTED = 0.05


def superseded(sample: Sample) -> np.ndarray:
    """Which rows a newer file has too. A file's repeats of its own rows are matched one for one.

    Files are as new as their newest rows, and else as their places in the order of reading.
    """
    table, data = sample.table, sample.config.data
    rows = pd.DataFrame({"file": pd.factorize(table.places()[0])[0], "time": -1})
    if sample.timestamps is not None and sample.dating is not None:
        rows["time"] = pd.factorize(sample.timestamps)[0]
        newest = pd.Series(sample.dating.times).groupby(rows["file"]).max()
        rows["file"] = rows["file"].map(newest.rank(method="first", na_option="bottom")).astype(int)
    rows["is_open"] = rows.groupby("time")["file"].transform("max") > rows["file"]
    if not rows["is_open"].any():
        return np.zeros(len(rows), dtype=bool)
    rows["id"] = _id_codes(sample, rows["file"], rows["time"])
    rows["key"] = pd.util.hash_pandas_object(rows[["id", "time"]], index=False)
    if (vague := (rows["id"] < 0) | (rows["time"] < 0)).any():
        # A later export may have filled in the outcome.
        apart = {sample.header(name) for name in (data.target, data.id, data.timestamp)}
        values = {name: _value_codes(table, name) for name in table.columns if name not in apart}
        rows["key"] += (
            pd.util.hash_pandas_object(pd.DataFrame(values, rows.index).assign(_=0), index=False) * vague
        )
    rows = rows.sort_values("file", kind="stable")
    rows["outcome"] = _outcome_codes(sample)
    later = rows.groupby(["key", rows.groupby(["file", "key"]).cumcount()])[["file", "outcome"]].shift(-1)
    rows["next"] = later["file"]
    differs = (rows["outcome"] - later["outcome"]).abs().clip(upper=1)
    # Files with the same inputs and other outcomes, such as each day's 24 hours, hold different cases.
    is_other = differs[vague].groupby([rows["file"], rows["next"]]).transform("mean") > MOST_CORRECTED
    copied = rows["next"].notna() & ~is_other.reindex(rows.index, fill_value=False)
    if (nameless := rows["id"] < 0).any():
        copied &= ~nameless | _beyond_chance(rows[nameless]).reindex(rows.index, fill_value=False)
    return copied.sort_index().to_numpy()


def _id_codes(sample: Sample, files: pd.Series, times: pd.Series) -> np.ndarray | int:
    """-1 where an id tells nothing: it is blank or rounded, or only the row's number in its file."""
    if (header := sample.header(sample.config.data.id)) is None:
        return -1
    try:
        keys = Ids(sample.table, header).keys
    except DataError:
        return -1
    start = pd.to_numeric(keys, errors="coerce") - files.groupby(files).cumcount()
    is_serial = start.isin([0, 1]).all() and files.value_counts().max() >= FEWEST_FOR_PATTERN
    # A cumulative export may count from 1 too, but then each id keeps its own date.
    if is_serial and (times.nunique() == 1 or times.groupby(keys).nunique().max() > 1):
        return -1
    return pd.factorize(keys)[0]


def _outcome_codes(sample: Sample) -> pd.Series:
    """NaN where the files hold no outcome."""
    header = sample.header(sample.config.data.target)
    if header is None or header not in sample.table.columns:
        return pd.Series(dtype=float)
    cells = Cells(sample.table, header)
    is_known = np.isin(cells.codes, cells.where(lambda value: not is_missing_word(value)))
    return pd.Series(_value_codes(sample.table, header), dtype=float).where(is_known)


def _value_codes(table: RawTable, header: str) -> np.ndarray:
    """Equal where two cells hold the same value, though one file has it as text and another as a number."""
    if table.columns[header].dtype.kind in "biufM":
        return pd.factorize(table.columns[header])[0]
    cells = Cells(table, header)
    texts = pd.Series([level_name(value) for value in cells.values], dtype=object)
    numbers = pd.to_numeric(texts, errors="coerce").round(12)
    return np.asarray(pd.factorize(texts.mask(numbers.notna(), numbers))[0][cells.codes])


def _beyond_chance(rows: pd.DataFrame) -> pd.Series:
    """Whether each row's file shares more rows with its `next` than that file's own repeats would explain.

    However few the distinct rows, it is no coincidence either if two files have just the same for a date.
    """
    twins = rows.duplicated(["file", "key"], keep=False).groupby(rows["file"])
    chance = rows["next"].map((twins.sum() + 1) / (twins.size() + 1))
    pairs = rows.groupby(["file", "next"])
    tries = rows.groupby("file")["is_open"].transform("sum")
    tail = bdtrc(pairs["key"].transform("size") - 1, tries, chance)
    dates = rows.assign(part=rows["key"] % 2**32).groupby(["file", "time"])["part"]
    totals = dates.transform("sum")
    is_varied = dates.transform("nunique") > 3
    is_whole = (rows["file"].groupby(totals).transform("max") > rows["file"]) & is_varied
    is_whole &= dates.transform("size") >= FEWEST_FOR_PATTERN
    return pd.Series((tail < FALSE_MATCH / max(pairs.ngroups, 1)) | is_whole, index=rows.index)
