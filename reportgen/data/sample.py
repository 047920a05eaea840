"""One table, the audited rows or their reference, on its way to a `Dataset`."""

from collections.abc import Collection
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.config.schema import Config
from reportgen.data.columns import refuse_numbers, typed_column
from reportgen.data.dataset import Dataset, Feature
from reportgen.data.early_events import early_events
from reportgen.data.expectations import ExpectedColumn
from reportgen.data.outcomes import (
    cluster_codes,
    held_outcomes,
    score_values,
    target_values,
    unexposed_outcomes,
    weight_values,
)
from reportgen.data.roles import Headers, Inputs, option_columns, role_columns, score_columns
from reportgen.data.spelling_trial import Predict, choose_spellings
from reportgen.data.spellings import Spellings, spellings_of
from reportgen.data.table import Table
from reportgen.data.timestamps import Dating, date_span, read_timestamps
from reportgen.errors import DataError
from reportgen.wording import listing, plural, quoted

_ROWS_TRIED = 200
_UNTIDIED = {"written": "as they are written", "pandas": "as pandas reads them"}


class Sample:
    """One table's columns, typed on request."""

    def __init__(self, config: Config, table: Table, as_of: date) -> None:
        self.config, self.table, self.headers = config, table, Headers(table)
        self.as_of = as_of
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
        # The columns that are no features because they identify people, with what each holds.
        self.left_out: dict[str, str] = {}

    def header(self, name: str | None) -> str | None:
        header = None if name is None else self.headers.find(name)
        if name is not None and header is not None and header != name:
            self._renamed[header] = name
        return header

    def typed(
        self, header: str, expected: ExpectedColumn, *, coded: bool = False, exact: bool = False
    ) -> pd.Series:
        expected, coded = self._as_configured(header, expected), coded or header in self._coded
        return typed_column(
            self._noting(header), header, expected, self.config.data, coded=coded, exact=exact
        )

    def _noting(self, header: str) -> Table:
        """The table from which to type a column. What is tidied is noted only the first time."""
        table = self.table.unrecorded() if header in self._typed else self.table
        self._typed.add(header)
        return table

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
        taken = (header for header, _ in inputs.values())
        self.table.tidying.unquoted |= {h for h in taken if self.headers.identifier(self.config, h)}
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
        if predict is not None:
            self._try_infinite(frame, inputs, predict, whose)
        return frame

    def _try_infinite(self, frame: pd.DataFrame, inputs: Inputs, predict: Predict, whose: str) -> None:
        """Refuse an infinite input where the model cannot predict from it. Many boosters can."""
        floats = (name for name in frame if frame[name].dtype.kind == "f")
        found = {name: np.isinf(frame[name].to_numpy(dtype=float, na_value=0)) for name in floats}
        found = {name: rows for name, rows in found.items() if rows.any()}
        if not found:
            return
        finite = frame[~np.any(list(found.values()), axis=0)]
        if len(finite) and not _predicts(predict, finite):
            # It has another cause, which the model's own trial reports.
            return
        for name, rows in found.items():
            if not _predicts(predict, frame[rows]):
                refuse_numbers(rows, f"infinite, which the {whose} cannot take", self.table, inputs[name][0])

    def draft(self, inputs: Inputs) -> pd.DataFrame:
        """The inputs before any trial, for a model that must be shown rows to say what it expects."""
        frame, doubtful = Sample(self.config, self.table.unrecorded(), self.as_of)._tidied_inputs(inputs)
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
            return read_timestamps(self._noting(header), header, self.config.data) if header else None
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
        offsets = spellings_of(self.table, header, ExpectedColumn(header, "date"), self.config.data, times)
        clock = offsets.forms["written"](np.arange(len(times))) if offsets else times
        return Dating.of(np.asarray(clock.dt.tz_localize(None)), times, self.config.data, self.as_of)

    @cached_property
    def recorded(self) -> dict[str, np.ndarray]:
        headers = {whose: self.header(name) for whose, name in score_columns(self.config).items()}
        return {
            whose: score_values(self.table, header, self.config.data)
            for whose, header in headers.items()
            if header
        }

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
        return weight_values(self.table, header, self.config.data, "exposure") if header else None

    def plain_target(self, *, ripe: bool = False) -> pd.Series | None:
        """The target, typed as its values show; if `ripe`, only in the rows known to be old enough."""
        data = self.config.data
        if (header := self.header(data.target)) is None:
            return None
        # How it is really read depends on the classes, so this reading leaves no note.
        table = self.table.unrecorded()
        if ripe and (dating := self.dating) is not None:
            known = table.columns[header].mask(dating.too_young | dating.undated)
            table = replace(table, columns={header: known})
        target = typed_column(table, header, ExpectedColumn(header), data, coded=True)
        refuse_numbers(target.isin([np.inf, -np.inf]).to_numpy(), "infinite", table, header)
        return target

    def dataset(
        self,
        frame: pd.DataFrame,
        features: dict[str, Feature],
        explained: tuple[str, ...],
        classes: tuple[str, ...],
        scored: np.ndarray | None = None,
    ) -> Dataset:
        """All the rows or, given their positions, only those that are `scored`."""
        data, table, dating = self.config.data, self.table, self.dating
        weight, clustered = self.header(data.weight), self.header(data.cluster)
        if data.weight and not weight:
            table.tidying.note(f"There is no column {quoted(data.weight)}, so every row has the same weight.")
        target, excused, counted = self._target(classes)
        if dating is not None:
            counted |= {
                "future_date_rows": dating.future,
                "placeholder_date_rows": dating.placeholder,
                "blank_date_rows": dating.blank,
            }
        others, cluster = self.others(frame), None
        if clustered:
            holder = frame if data.cluster in frame else others
            cluster = cluster_codes(table, clustered, holder[data.cluster])
        whole = Dataset(
            frame=frame,
            features=features,
            explained=tuple(name for name in explained if not features[name].identifying),
            withheld=tuple(name for name in explained if features[name].identifying),
            target=target,
            weight=weight_values(table, weight, data) if weight else np.ones(len(frame)),
            row=np.arange(len(frame)),
            others=others,
            exposure=self.exposure,
            cluster=cluster,
            timestamp=None if dating is None else dating.times,
            recorded=self.recorded,
            row_number=None if table.row_numbers is None else np.asarray(table.row_numbers),
            tidied=self._tidying_notes(),
            excused=excused,
        )

        used = {*self._typed, *map(self.headers.find, role_columns(self.config).values())}

        def described(part: Dataset) -> Dataset:
            source = (
                table.facts
                | {"columns": [self._renamed.get(name, name) for name in table.header]}
                | {"unread_columns": [name for name in table.header if name not in used]}
                | date_span(part.timestamp, exact=self.config.output.include_rows)
                | {key: int(rows[part.row].sum()) for key, rows in counted.items()}
                | ({"identifiers_left_out": self.left_out} if self.left_out else {})
                | ({"spellings": self._disputes} if self._tried else {})
            )
            return replace(part, source=source)

        if scored is None or len(scored) == len(whole):
            return described(whole)
        if not whole.weight[scored].any():
            raise table.error("has a weight of 0 in every row that has a score. Check data.weight.")
        audited = described(whole.take(scored))
        source = audited.source | {"unscored_rows": len(whole) - len(scored)}
        return replace(audited, source=source, with_unscored=described(whole))

    def _target(
        self, classes: tuple[str, ...]
    ) -> tuple[np.ndarray | None, np.ndarray | None, dict[str, np.ndarray]]:
        """The target, the rows excused from having one, and those to count in the source, by their keys."""
        data, table, exposure, dating = self.config.data, self.table, self.exposure, self.dating
        header = self.header(data.target)
        if header is None:
            return None, None, {}
        if data.exposure and exposure is None:
            table.tidying.note(f"There is no column {quoted(data.exposure)}, so the outcomes were not used.")
            return None, None, {}
        left_out, counted = [], {}
        excused = provisional = none = np.zeros(len(table), dtype=bool)
        if data.outcome_window and dating is not None:
            excused, provisional = dating.too_young, dating.undated
            left_out.append(("too_young_rows", excused, f"not yet {data.outcome_window} old on {self.as_of}"))
            left_out.append(("later_rows", dating.later, f"dated after {self.as_of}"))
        if exposure is not None:
            left_out.append(("zero_exposure_rows", exposure == 0, "with an exposure of 0"))
            counted["unexposed_outcome_rows"] = unexposed_outcomes(table, header, data, exposure)
            excused = excused | ((exposure == 0) & ~counted["unexposed_outcome_rows"])
        skipped = np.any([none, *(rows for _, rows, _ in left_out)], axis=0)
        target, strays = target_values(table, header, classes, data, skipped, provisional)
        if strays.any():
            left_out.append(("unknown_class_rows", strays, "whose outcome is none of the model's classes"))
        for key, rows, reason in left_out:
            counted[key] = rows
            if rows.any():
                table.tidying.note(f"Left out of the scores: {plural(int(rows.sum()), 'row')} {reason}.")
        counted["blank_outcome_rows"] = np.isnan(target) & ~skipped & ~strays
        if (young := counted.get("too_young_rows")) is not None:
            held = held_outcomes(table, header, classes, data, young)
            early = early_events(target, held, young, classes, self.config.model.favourable)
            counted["early_event_rows"], excused = early, excused & ~early
        if exposure is not None:
            self._note_negatives(header, target)
        return target, excused, counted

    def _note_negatives(self, target_header: str, target: np.ndarray) -> None:
        """A recovery can make an amount negative, so it is no error; but one such cell costs the deviance."""
        names = score_columns(self.config)
        scores = {str(self.header(names[whose])): rates for whose, rates in self.recorded.items()}
        for header, values in ({target_header: target} | scores).items():
            if (negative := values < 0).any():
                first = self.table.cell(header, int(negative.argmax()))
                rows = plural(int(negative.sum()), "row")
                self.table.tidying.note(f"A negative value has no deviance: {rows}, the first at {first}.")

    def _tidying_notes(self) -> tuple[str, ...]:
        pairs = listing((f"{quoted(old)} as {quoted(new)}" for old, new in self._renamed.items()), most=12)
        renamed = [f"Columns were found under another spelling: {pairs}."] if self._renamed else []
        return (*renamed, *self.table.tidying.sentences())


def _predicts(predict: Predict, rows: pd.DataFrame) -> bool:
    """Whether a model answers the first of these rows, and with no number that is not finite."""
    try:
        with np.errstate(all="ignore"):
            answers = np.asarray(predict(rows.head(_ROWS_TRIED).reset_index(drop=True)))
    except Exception:
        return False
    return answers.dtype.kind != "f" or bool(np.isfinite(answers).all())


def _like_the_data(column: Spellings, untidied: bool) -> Spellings:
    """A reference that is tidied where the data is not, or the reverse, would show a drift that is none."""
    if untidied:
        forms = dict(column.forms)
        forms.pop("tidied", None)
        return replace(column, forms=forms, error=None)
    if column.error:
        raise column.error
    return column
