"""One table, the audited rows or their reference, and the columns that have a role in it."""

from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.config.schema import Config
from reportgen.data.columns import refuse_numbers, typed_column
from reportgen.data.expectations import ExpectedColumn
from reportgen.data.late_outcomes import JoinedOutcomes
from reportgen.data.outcomes import score_values, weight_values
from reportgen.data.roles import Headers, score_columns
from reportgen.data.spellings import spellings_of
from reportgen.data.table import RawTable
from reportgen.data.timestamps import Dating, read_timestamps
from reportgen.errors import DataError


class Sample:
    """One table's columns, typed on request."""

    def __init__(self, config: Config, table: RawTable, as_of: date) -> None:
        self.config, self.table, self.headers = config, table, Headers(config, table)
        self.as_of = as_of
        data = config.data
        self._coded = {self.headers.find(name) for name in (*data.categorical, *data.levels)}
        self._dates = {self.headers.find(name) for name in data.dates}
        # The names under which the config or the model knows columns, where their headers differ.
        self.renamed: dict[str, str] = {}
        self.typed_headers: set[str] = set()
        # The inputs whose spelling changes a model's predictions. None where no model was tried.
        self.disputes: list[dict[str, Any]] | None = None
        # The model's inputs that it does not get tidied.
        self.untidied: set[str] = set()
        # The columns that are no features because they identify people, with what each holds.
        self.left_out: dict[str, str] = {}
        self.joined: JoinedOutcomes | None = None

    def header(self, name: str | None) -> str | None:
        header = None if name is None else self.headers.find(name)
        if name is not None and header is not None and header != name:
            self.renamed[header] = name
        return header

    def typed(
        self, header: str, expected: ExpectedColumn, *, coded: bool = False, exact: bool = False
    ) -> pd.Series:
        expected, coded = self.as_configured(header, expected), coded or header in self._coded
        return typed_column(self._noting(header), header, expected, coded=coded, exact=exact)

    def _noting(self, header: str) -> RawTable:
        """The table from which to type a column. What is tidied is noted only the first time."""
        table = self.table.unrecorded() if header in self.typed_headers else self.table
        self.typed_headers.add(header)
        return table

    def as_configured(self, header: str, expected: ExpectedColumn) -> ExpectedColumn:
        return replace(expected, kind="date") if header in self._dates and not expected.levels else expected

    @cached_property
    def timestamps(self) -> pd.Series | None:
        header = self.header(self.config.data.timestamp)
        try:
            return read_timestamps(self._noting(header), header) if header else None
        except DataError as error:
            # The reference's dates only describe it, unless they decide which outcomes count.
            if self.table.key == "data" or self.config.data.outcome_window:
                raise
            self.table.tidying.note(f"The reference's dates were not read. {error}")
            return None

    @cached_property
    def dating(self) -> Dating | None:
        times, header = self.timestamps, self.header(self.config.data.timestamp)
        if times is None or header is None:
            return None
        # Times go by their own clocks, so that no row moves into another day or period.
        offsets = spellings_of(self.table, header, ExpectedColumn(header, "date"), times)
        clock = offsets.forms["written"](np.arange(len(times))) if offsets else times
        return Dating.of(np.asarray(clock.dt.tz_localize(None)), times, self.config.data, self.as_of)

    @cached_property
    def recorded(self) -> dict[str, np.ndarray]:
        headers = {whose: self.header(name) for whose, name in score_columns(self.config).items()}
        return {whose: score_values(self.table, header) for whose, header in headers.items() if header}

    def scored_rows(self, *, model_is_recorded: bool) -> np.ndarray:
        """The positions of the rows to audit: where scores stand in for the model, those that have one."""
        scored = ~np.isnan(self.recorded["model"]) if model_is_recorded else np.ones(len(self.table), bool)
        if not scored.any():
            raise self.table.error(f'has no score in any row of the column "{self.config.model.column}".')
        if "challenger" in self.recorded and (blank := scored & np.isnan(self.recorded["challenger"])).any():
            problem = "the challenger's score is missing. Fill it in, or export only the rows that it scored."
            header = str(self.header(score_columns(self.config)["challenger"]))
            raise self.table.cell_error(header, int(blank.argmax()), problem)
        return np.flatnonzero(scored)

    @cached_property
    def exposure(self) -> np.ndarray | None:
        header = self.header(self.config.data.exposure)
        return weight_values(self.table, header, "exposure") if header else None

    def target_cells(self) -> tuple[RawTable, str | None]:
        """The table that holds each row's outcome, and the header of that column if there is one."""
        if self.joined:
            return self.joined.table, self.joined.header
        return self.table, self.header(self.config.data.target)

    def plain_target(self, *, ripe: bool = False) -> pd.Series | None:
        """The target, typed as its values show; if `ripe`, only in the rows known to be old enough."""
        table, header = self.target_cells()
        if header is None:
            return None
        # How it is really read depends on the classes, so this reading leaves no note.
        table = table.unrecorded()
        if ripe and (dating := self.dating) is not None:
            known = table.columns[header].mask(dating.too_young | dating.undated)
            table = replace(table, columns={header: known})
        target = typed_column(table, header, ExpectedColumn(header), coded=True)
        refuse_numbers(target.isin([np.inf, -np.inf]).to_numpy(), "infinite", table, header)
        return target
