"""`data.outcomes`: outcomes from a source of their own, joined to the audited rows by id."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.config.schema import Config
from reportgen.data.columns import typed_column
from reportgen.data.dataset import level_name
from reportgen.data.expectations import ExpectedColumn
from reportgen.data.ids import Ids, lookalikes
from reportgen.data.roles import Headers
from reportgen.data.sources import read_table
from reportgen.data.table import RawTable
from reportgen.data.texts import spreadsheet_key
from reportgen.errors import DataError
from reportgen.wording import plural

_FLAGS = {"true": "1", "false": "0"}
_DECIMAL = re.compile(r"-?\d+\.\d+([eE][-+]?\d+)?")


@dataclass(frozen=True, eq=False)
class JoinedOutcomes:
    """Each array and column has an entry for every row of the data, in its order."""

    # The target's cells, not yet typed. A message about one names the source that it came from.
    table: RawTable
    header: str
    # The rows to count in the data's source, by their keys; and what the report says of the outcomes' own.
    counted: dict[str, np.ndarray]
    facts: dict[str, Any]


def join_outcomes(config: Config, data: RawTable) -> JoinedOutcomes:
    settings = config.data
    assert settings.outcomes and settings.id and settings.target
    id_name, target = settings.id, settings.target
    outcomes, their_id, their_target = _read(config, data, id_name, target)
    headers = Headers(config, data)
    own_ids, their_ids = Ids(data.unrecorded(), str(headers.find(id_name))), Ids(outcomes, their_id)
    own_ids.cells.table = data
    own_ids.unpad_for(their_ids)
    their_ids.unpad_for(own_ids)
    ours, theirs = own_ids.keys, their_ids.keys

    labels = _labels(outcomes, their_target)
    usable = theirs[theirs.notna() & labels.notna()]
    firsts = usable.drop_duplicates()

    def first_outcomes(ids: pd.Series) -> np.ndarray:
        """For each id, the position of its first outcome, or -1."""
        return np.asarray(np.r_[firsts.index, -1][pd.Index(firsts, dtype=object).get_indexer(ids)], dtype=int)

    def refuse_conflicts(table: RawTable, header: str, ids: pd.Series, own: pd.Series) -> None:
        first = first_outcomes(ids)
        if (differ := (first >= 0) & own.notna() & (own != labels.reindex(first).to_numpy())).any():
            row = int(differ.argmax())
            withheld = settings.identifiers.get(id_name) or not table.tidying.quotes_values
            whose = "the same id" if withheld else f"the same id, {table.shown(ids[row])}"
            raise table.cell_error(
                header,
                row,
                f"the outcome conflicts with {outcomes.cell(their_target, first[row])}, which has {whose}. "
                f"In all, {plural(int(differ.sum()), 'row conflicts', 'rows conflict')}. Keep one outcome "
                f"for each id or, if a value only means pending, {table.missing_advice(header)}.",
            )

    refuse_conflicts(outcomes, their_target, theirs, labels)
    found = first_outcomes(ours)
    matched = found >= 0
    cells = outcomes.columns[their_target].astype(object).reindex(found).to_numpy(copy=True)
    names, numbers = (np.r_[place, 0][found] for place in outcomes.places())
    if own_target := headers.find(target):
        refuse_conflicts(data, own_target, ours, own_labels := _labels(data, own_target))
        own = ~matched & own_labels.notna().to_numpy()
        # As typed by the data's own keys, such as its decimal mark.
        cells[own] = _typed(data, own_target).to_numpy(dtype=object)[own]
        names[own], numbers[own] = (place[own] for place in data.places())
    for sentence in outcomes.tidying.sentences():
        data.tidying.note(f"Outcomes: {sentence}")

    strays = usable[~usable.isin(ours)]
    counted = {
        "matched_rows": matched,
        "unmatched_rows": ~matched,
        "blank_ids": ours.isna().to_numpy(),
        "lookalike_ids": lookalikes(ours.mask(ours.isin(theirs)), strays, any_matched=bool(matched.any())),
    }
    facts = outcomes.facts | {
        "rows": len(outcomes),
        "unread_columns": [name for name in outcomes.header if name not in outcomes.columns],
        "unmatched_outcomes": len(strays),
        "blank_outcome_ids": int(theirs.isna().sum()),
        "repeated_outcome_ids": int(theirs.dropna().duplicated().sum()),
    }
    columns = {target: pd.Series(cells, dtype=object)}
    table = replace(outcomes, columns=columns, row_files=names, row_numbers=numbers, tidying=data.tidying)
    return JoinedOutcomes(table, target, counted, facts)


def _read(config: Config, data: RawTable, *names: str) -> tuple[RawTable, str, str]:
    """The outcomes, with the headers of the id and the target."""
    assert config.data.outcomes is not None
    wanted = replace(data.wanted, names=frozenset(names), everything=False)
    table = read_table(config, config.data.outcomes, "data.outcomes", wanted)
    if not table.header:
        table.header = list(names)
        table.columns = {name: pd.Series([], dtype=object) for name in names}
    headers = Headers(config, table)
    found = [headers.find(name) for name in names]
    for name, header in zip(names, found, strict=True):
        if header is None:
            problem = (
                f'{table.name} lacks the column "{name}". data.outcomes must have data.id and data.target.'
            )
            raise DataError(f"{problem}{headers.hint(name)} {headers.overview()}", without_values=problem)
    return table, str(found[0]), str(found[1])


def _typed(table: RawTable, header: str) -> pd.Series:
    return typed_column(table.unrecorded(), header, ExpectedColumn(header), coded=True)


def _labels(table: RawTable, header: str) -> pd.Series:
    """A target as texts that are equal where two cells state the same outcome; None for a blank."""
    codes, distinct = pd.factorize(_typed(table, header))

    def label(value: Any) -> str | None:
        value = float(value) if isinstance(value, str) and _DECIMAL.fullmatch(value) else value
        # One source may store an amount in single precision.
        text = f"{value:.7g}" if isinstance(value, float) and value % 1 else str(level_name(value))
        key = spreadsheet_key(text.strip()).casefold()
        return _FLAGS.get(key, key) or None

    return pd.Series(np.array([*map(label, distinct), None], dtype=object)[codes], dtype=object)
