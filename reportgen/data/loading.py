"""From a config and what the model expects to the audited rows and their reference."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.config.schema import Config
from reportgen.data.columns import typed_column
from reportgen.data.dataset import Dataset, Feature
from reportgen.data.expectations import Expectations, ExpectedColumn
from reportgen.data.features import describe_features, feature_problems, order_problems, within_limit
from reportgen.data.freshness import check_age
from reportgen.data.outcomes import target_values, weight_values
from reportgen.data.roles import Headers, Inputs, check_names, find_inputs, option_columns, wanted_columns
from reportgen.data.sources import read_reference, read_table
from reportgen.data.table import Table, Wanted
from reportgen.wording import listing, quoted


class _Rows:
    """One table's columns, typed on request."""

    def __init__(self, config: Config, table: Table) -> None:
        self.config, self.table, self.headers = config, table, Headers(table)
        self._coded = {self.headers.find(name) for name in (*config.data.categorical, *config.data.levels)}
        self._dates = {self.headers.find(name) for name in config.data.dates}
        self._respelled: dict[str, str] = {}
        self._typed: set[str] = set()

    def header(self, name: str | None) -> str | None:
        header = None if name is None else self.headers.find(name)
        if name is not None and header is not None and header != name:
            self._respelled[header] = name
        return header

    def typed(self, header: str, expected: ExpectedColumn, *, coded: bool = False) -> pd.Series:
        if header in self._dates and not expected.levels:
            expected = replace(expected, kind="date")
        table = self.table.unrecorded() if header in self._typed else self.table
        self._typed.add(header)
        return typed_column(table, header, expected, self.config.data, coded=coded or header in self._coded)

    def frame(self, inputs: Inputs) -> pd.DataFrame:
        self._respelled |= {header: name for name, (header, _) in inputs.items() if header != name}
        return pd.DataFrame({name: self.typed(*column) for name, column in inputs.items()}, copy=False)

    def others(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The columns that the config names and the model does not take, where the table has them."""
        data = self.config.data
        names = dict.fromkeys([data.id, *(name for _, name in option_columns(self.config))])
        columns = {
            name: self.typed(header, ExpectedColumn(name), coded=True)
            for name in names
            if name is not None and name not in frame and (header := self.header(name))
        }
        return pd.DataFrame(columns, index=frame.index, copy=False)

    def dataset(
        self,
        frame: pd.DataFrame,
        features: dict[str, Feature],
        explained: tuple[str, ...],
        classes: tuple[str, ...],
    ) -> Dataset:
        data, table = self.config.data, self.table
        target, weight = self.header(data.target), self.header(data.weight)
        if data.weight and not weight:
            table.tidying.note(f"There is no column {quoted(data.weight)}, so every row has the same weight.")
        return Dataset(
            frame=frame,
            features=features,
            explained=explained,
            target=target_values(table, target, classes, data) if target else None,
            weight=weight_values(table, weight, data) if weight else np.ones(len(frame)),
            row=np.arange(len(frame)),
            others=self.others(frame),
            source=table.facts | {"columns": [self._respelled.get(name, name) for name in table.header]},
            tidied=self._tidied(),
        )

    def _tidied(self) -> tuple[str, ...]:
        if self._respelled:
            pairs = listing(
                (f"{quoted(old)} as {quoted(new)}" for old, new in self._respelled.items()), most=12
            )
            return (f"Columns were found under another spelling: {pairs}.", *self.table.tidying.sentences())
        return self.table.tidying.sentences()


@dataclass(frozen=True, eq=False)
class Reading:
    """The typed inputs, ready for the trial prediction that may be needed to learn the model's classes."""

    frame: pd.DataFrame
    reference_frame: pd.DataFrame | None
    # The audited rows again, as the challenger expects them.
    challenger_frame: pd.DataFrame | None
    # What the model expects, with whatever it showed when it was tried on these rows.
    expectations: Expectations
    _features: dict[str, Feature]
    _explained: tuple[str, ...]
    _rows: _Rows
    _reference: _Rows | None

    @cached_property
    def target(self) -> pd.Series | None:
        """The target, typed as its values show."""
        header = self._rows.header(self._rows.config.data.target)
        if header is None:
            return None
        # How it is really read depends on the classes, so this reading leaves no note.
        unrecorded = self._rows.table.unrecorded()
        return typed_column(unrecorded, header, ExpectedColumn(header), self._rows.config.data, coded=True)

    def datasets(self, classes: tuple[str, ...]) -> tuple[Dataset, Dataset | None]:
        """The audited rows and the reference. `classes` is empty in a regression."""
        shared = (self._features, self._explained, classes)
        data = self._rows.dataset(self.frame, *shared)
        if self._reference is None or self.reference_frame is None:
            return data, None
        return data, self._reference.dataset(self.reference_frame, *shared)


def read_data(
    config: Config,
    expectations: Expectations,
    *,
    challenger: Expectations | None = None,
    frame: pd.DataFrame | None = None,
    as_of: date | None = None,
) -> Reading:
    """Read the data and the reference once each. A `frame` replaces the data's source."""
    wanted = wanted_columns(config, [expectations, challenger] if challenger else [expectations])
    rows = _Rows(config, read_table(config, wanted, frame))
    check_names(config, rows.headers)
    expectations = _refined(rows, expectations, "model")
    inputs = find_inputs(config, expectations, rows.headers)
    stamped = rows.header(config.data.timestamp)
    timestamps = rows.typed(stamped, ExpectedColumn(stamped, "date")) if stamped else None
    check_age(config, rows.table, timestamps, as_of or date.today())
    typed = rows.frame(inputs)
    problems = [
        *feature_problems(config, inputs, rows.headers),
        *order_problems(config, typed, inputs, rows.headers),
    ]
    if problems:
        raise config.error(problems)
    features = describe_features(config, typed, inputs, rows.headers)
    chosen = {rows.headers.find(name) for name in config.data.features or ()}
    explained = tuple(
        name
        for name, (header, _) in inputs.items()
        if (not chosen or header in chosen) and within_limit(rows.table, typed[name], features[name])
    )
    challenger = challenger and _refined(rows, challenger, "challenger")
    rival = rows.frame(find_inputs(config, challenger, rows.headers, "challenger")) if challenger else None
    reference, reference_frame = _read_reference(config, wanted, inputs, typed)
    return Reading(typed, reference_frame, rival, expectations, features, explained, rows, reference)


def _refined(rows: _Rows, model: Expectations, whose: str) -> Expectations:
    if model.refine is None:
        return model
    draft = _Rows(rows.config, rows.table.unrecorded())
    columns = model.refine(draft.frame(find_inputs(rows.config, model, draft.headers, whose)))
    return Expectations(columns, model.named and model.columns is not None, model.underscored)


def _read_reference(
    config: Config, wanted: Wanted, inputs: Inputs, audited: pd.DataFrame
) -> tuple[_Rows, pd.DataFrame] | tuple[None, None]:
    table = read_reference(config, replace(wanted, names=wanted.names.union(inputs), everything=False))
    if table is None:
        return None, None
    rows = _Rows(config, table)
    columns = tuple(
        _like(audited[name], replace(column, name=name, optional=False))
        for name, (_, column) in inputs.items()
    )
    return rows, rows.frame(find_inputs(config, Expectations(columns), rows.headers))


def _like(audited: pd.Series, expected: ExpectedColumn) -> ExpectedColumn:
    """What the model leaves open is settled by the audited rows, so that both are typed alike."""
    if expected.kind or expected.levels or audited.isna().all():
        return expected
    if audited.dtype == "category":
        levels = tuple(audited.cat.categories)
        return replace(
            expected, dtype="category", levels=levels, ordered=audited.cat.ordered, saw_missing=False
        )
    return replace(expected, kind=ExpectedColumn.with_levels(expected.name, audited.dropna().head(1)).kind)
