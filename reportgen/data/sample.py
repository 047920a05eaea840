"""One table, the audited rows or their reference, on its way to a `Dataset`."""

from collections.abc import Collection
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.config.schema import Config
from reportgen.data.columns import typed_column
from reportgen.data.dataset import Dataset, Feature
from reportgen.data.expectations import ExpectedColumn
from reportgen.data.outcomes import (
    cluster_codes,
    score_values,
    target_values,
    unexposed_outcomes,
    weight_values,
)
from reportgen.data.roles import Headers, Inputs, option_columns, score_columns
from reportgen.data.spelling_trial import Predict, choose_spellings
from reportgen.data.spellings import Spellings, spellings_of
from reportgen.data.table import Table
from reportgen.data.timestamps import date_span, too_young
from reportgen.errors import DataError
from reportgen.wording import listing, plural, quoted

_UNTIDIED = {"written": "as they are written", "pandas": "as pandas reads them"}


class Sample:
    """One table's columns, typed on request."""

    def __init__(self, config: Config, table: Table, *, blank_scores: bool = False) -> None:
        self.config, self.table, self.headers = config, table, Headers(table)
        self._blank_scores = blank_scores
        data = config.data
        self._coded = {self.headers.find(name) for name in (*data.categorical, *data.levels)}
        self._dates = {self.headers.find(name) for name in data.dates}
        self._stated = {self.headers.find(name): spelling for name, spelling in data.spelling.items()}
        self._renamed: dict[str, str] = {}
        self._typed: set[str] = set()
        self._tried = False
        self._disputes: list[dict[str, Any]] = []
        # The model's inputs that it does not get tidied.
        self.untidied: set[str] = set()

    def header(self, name: str | None) -> str | None:
        header = None if name is None else self.headers.find(name)
        if name is not None and header is not None and header != name:
            self._renamed[header] = name
        return header

    def typed(
        self, header: str, expected: ExpectedColumn, *, coded: bool = False, exact: bool = False
    ) -> pd.Series:
        table = self.table.unrecorded() if header in self._typed else self.table
        self._typed.add(header)
        expected, coded = self._as_configured(header, expected), coded or header in self._coded
        return typed_column(table, header, expected, self.config.data, coded=coded, exact=exact)

    def _as_configured(self, header: str, expected: ExpectedColumn) -> ExpectedColumn:
        return replace(expected, kind="date") if header in self._dates and not expected.levels else expected

    def frame(
        self,
        inputs: Inputs,
        predict: Predict | None,
        whose: str = "model",
        untidied: Collection[str] | None = None,
    ) -> pd.DataFrame:
        """A model's inputs. In the reference, `untidied` names those that are so in the audited rows."""
        self._renamed |= {header: name for name, (header, _) in inputs.items() if header != name}
        self._tried |= predict is not None
        noted = set(self._typed)
        frame, doubtful = self._tidied_inputs(inputs)
        stated = {name: form for name in doubtful if (form := self._stated.get(inputs[name][0]))}
        for name, spelling in stated.items():
            if spelling == "tidied" and (error := doubtful[name].error):
                raise error
            frame[name] = doubtful[name].forms[spelling](np.arange(len(frame)))
        open_inputs = {
            name: column if untidied is None else _like_the_data(column, name in untidied)
            for name, column in doubtful.items()
            if name not in stated
        }
        choices = choose_spellings(frame, open_inputs, predict)
        self._disputes += [
            {"column": n, "whose": whose, **c.dispute} for n, c in choices.items() if c.dispute
        ]
        for name, spelling in (stated | {name: choice.spelling for name, choice in choices.items()}).items():
            header, forms = inputs[name][0], doubtful[name].forms
            frame[name] = forms[spelling](np.arange(len(frame)))
            if forms[spelling] != forms.get("tidied"):
                if header not in noted:
                    self.table.tidying.forget(header)
                what = f"Values were given to the {whose} {_UNTIDIED[spelling]}"
                self.table.tidying.change(what, header, len(doubtful[name].disputed))
            if whose == "model" and spelling != "tidied":
                self.untidied.add(name)
        return frame

    def draft(self, inputs: Inputs) -> pd.DataFrame:
        """The inputs before any trial, for a model that must be shown rows to say what it expects."""
        frame, doubtful = Sample(self.config, self.table.unrecorded())._tidied_inputs(inputs)
        for name, column in doubtful.items():
            untidied = column.forms["pandas"](np.arange(len(frame)))
            # A step that fills gaps or trims texts shows that it does only if it is given some.
            if column.kind == "text" and inputs[name][1].kind is None and untidied.dtype.kind == "O":
                frame[name] = untidied
        return frame

    def _tidied_inputs(self, inputs: Inputs) -> tuple[pd.DataFrame, dict[str, Spellings]]:
        """The inputs, tidied where they can be, and the other forms of those that have any."""
        columns, doubtful = {}, {}
        for name, (header, expected) in inputs.items():
            tidied: pd.Series | DataError
            try:
                tidied = self.typed(header, expected)
            except DataError as error:
                tidied = error
            expected = self._as_configured(header, expected)
            if found := spellings_of(self.table, header, expected, self.config.data, tidied):
                doubtful[name] = found
            if isinstance(tidied, DataError):
                if found is None:
                    raise tidied
                tidied = found.forms["written"](np.arange(len(self.table)))
            columns[name] = tidied
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self.table)), copy=False), doubtful

    def others(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The columns that the config names and the model does not take, where the table has them."""
        data = self.config.data
        names = dict.fromkeys([data.id, data.cluster, *(name for _, name in option_columns(self.config))])
        columns = {
            name: self.typed(header, ExpectedColumn(name), coded=True, exact=True)
            for name in names
            if name is not None and name not in frame and (header := self.header(name))
        }
        return pd.DataFrame(columns, index=frame.index, copy=False)

    @cached_property
    def timestamps(self) -> pd.Series | None:
        header = self.header(self.config.data.timestamp)
        try:
            return self.typed(header, ExpectedColumn(header, "date")) if header else None
        except DataError as error:
            # The reference's dates only describe it, unless they decide which outcomes count.
            if self.table.key == "data" or self.config.data.outcome_window:
                raise
            self.table.tidying.note(f"The reference's dates were not read. {error}")
            return None

    @cached_property
    def recorded(self) -> dict[str, np.ndarray]:
        scores = {}
        for whose, name in score_columns(self.config).items():
            if header := self.header(name):
                required = self.table.key == "data" and not (whose == "model" and self._blank_scores)
                scores[whose] = score_values(self.table, header, self.config.data, required=required)
        return scores

    @cached_property
    def exposure(self) -> np.ndarray | None:
        header = self.header(self.config.data.exposure)
        return weight_values(self.table, header, self.config.data, "exposure") if header else None

    def plain_target(self, ripe_on: date | None = None) -> pd.Series | None:
        """The target, typed as its values show; with `ripe_on`, blank in the rows too young on that day."""
        data = self.config.data
        if (header := self.header(data.target)) is None:
            return None
        # How it is really read depends on the classes, so this reading leaves no note.
        table = self.table.unrecorded()
        if ripe_on and (times := self._clock_times) is not None:
            ripe = table.columns[header].mask(too_young(times, data, ripe_on))
            table = replace(table, columns={header: ripe})
        return typed_column(table, header, ExpectedColumn(header), data, coded=True)

    def dataset(
        self,
        frame: pd.DataFrame,
        features: dict[str, Feature],
        explained: tuple[str, ...],
        classes: tuple[str, ...],
        as_of: date,
    ) -> Dataset:
        data, table = self.config.data, self.table
        weight, clustered, exposure = self.header(data.weight), self.header(data.cluster), self.exposure
        if data.weight and not weight:
            table.tidying.note(f"There is no column {quoted(data.weight)}, so every row has the same weight.")
        timestamp = self._clock_times
        target, unscored = self._target(classes, exposure, timestamp, as_of)
        others, cluster = self.others(frame), None
        if clustered:
            holder = frame if data.cluster in frame else others
            cluster = cluster_codes(table, clustered, holder[data.cluster])
        return Dataset(
            frame=frame,
            features=features,
            explained=explained,
            target=target,
            weight=weight_values(table, weight, data) if weight else np.ones(len(frame)),
            row=np.arange(len(frame)),
            others=others,
            exposure=exposure,
            cluster=cluster,
            timestamp=timestamp,
            recorded=self.recorded,
            row_number=None if table.row_numbers is None else np.asarray(table.row_numbers),
            source=table.facts
            | {"columns": [self._renamed.get(name, name) for name in table.header]}
            | date_span(timestamp)
            | unscored
            | ({"spellings": self._disputes} if self._tried else {}),
            tidied=self._tidying_notes(),
        )

    @cached_property
    def _clock_times(self) -> np.ndarray | None:
        """The timestamps by their own clocks, so that no row moves into another day or period."""
        times, header = self.timestamps, self.header(self.config.data.timestamp)
        if times is None or header is None:
            return None
        expected = ExpectedColumn(header, "date")
        if offsets := spellings_of(self.table, header, expected, self.config.data, times):
            times = offsets.forms["written"](np.arange(len(times)))
        return np.asarray(times.dt.tz_localize(None))

    def _target(
        self, classes: tuple[str, ...], exposure: np.ndarray | None, timestamp: np.ndarray | None, as_of: date
    ) -> tuple[np.ndarray | None, dict[str, int]]:
        """The target, and how many rows were left out of the scores for each reason."""
        data, table = self.config.data, self.table
        header = self.header(data.target)
        if header is None:
            return None, {}
        if data.exposure and exposure is None:
            table.tidying.note(f"There is no column {quoted(data.exposure)}, so the outcomes were not used.")
            return None, {}
        left_out = []
        if data.outcome_window and timestamp is not None:
            reason = f"not yet {data.outcome_window} old on {as_of}"
            reason += ", or with no date" if np.isnat(timestamp).any() else ""
            left_out.append(("too_young_rows", too_young(timestamp, data, as_of), reason))
        if exposure is not None:
            left_out.append(("zero_exposure_rows", exposure == 0, "with an exposure of 0"))
        skipped = np.any([np.zeros(len(table), dtype=bool), *(rows for _, rows, _ in left_out)], axis=0)
        target, strays = target_values(table, header, classes, data, skipped)
        if strays.any():
            left_out.append(("unknown_class_rows", strays, "whose outcome is none of the model's classes"))
        for _, rows, reason in left_out:
            if rows.any():
                table.tidying.note(f"Left out of the scores: {plural(int(rows.sum()), 'row')} {reason}.")
        counts = {key: int(rows.sum()) for key, rows, _ in left_out}
        if exposure is not None:
            counts["unexposed_outcome_rows"] = unexposed_outcomes(table, header, data, exposure)
            self._note_negative(header, target)
            for whose, rates in self.recorded.items():
                self._note_negative(str(self.header(score_columns(self.config)[whose])), rates)
        return target, counts

    def _note_negative(self, header: str, values: np.ndarray) -> None:
        """A recovery can make an amount negative, so it is no error; but one such cell costs the deviance."""
        if (negative := values < 0).any():
            first = self.table.cell(header, int(negative.argmax()))
            rows = plural(int(negative.sum()), "row")
            self.table.tidying.note(f"A negative value has no deviance: {rows}, the first at {first}.")

    def _tidying_notes(self) -> tuple[str, ...]:
        pairs = listing((f"{quoted(old)} as {quoted(new)}" for old, new in self._renamed.items()), most=12)
        renamed = [f"Columns were found under another spelling: {pairs}."] if self._renamed else []
        return (*renamed, *self.table.tidying.sentences())


def _like_the_data(column: Spellings, untidied: bool) -> Spellings:
    """A reference that is tidied where the data is not, or the reverse, would show a drift that is none."""
    if untidied:
        forms = dict(column.forms)
        forms.pop("tidied", None)
        return replace(column, forms=forms, error=None)
    if column.error:
        raise column.error
    return column
