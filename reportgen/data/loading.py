"""From a config and what the model expects to the audited rows and their reference."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from reportgen.config.schema import Config
from reportgen.data.assembly import assemble_dataset
from reportgen.data.attempts import FrameFunction
from reportgen.data.dataset import Dataset, Feature
from reportgen.data.dates import is_iso
from reportgen.data.expectations import Expectations, ExpectedColumn
from reportgen.data.features import describe_features, feature_problems, order_problems, within_limit
from reportgen.data.freshness import check_age
from reportgen.data.late_outcomes import join_outcomes
from reportgen.data.model_inputs import draft_frame, input_frame
from reportgen.data.roles import (
    check_names,
    find_inputs,
    identifiers_left_out,
    left_out_advice,
    wanted_columns,
)
from reportgen.data.sample import Sample
from reportgen.data.selection import each_once, up_to_the_day, within_window
from reportgen.data.sources import read_table
from reportgen.errors import ModelError, Problem, suggestion
from reportgen.wording import listing, quoted

Rows = TypeVar("Rows", pd.DataFrame, pd.Series)


@dataclass(frozen=True, eq=False)
class TypedData:
    """The typed inputs, ready for the trial prediction that may be needed to learn the model's classes."""

    # What the "model" and any "challenger" expect, with whatever they showed when tried on these rows.
    expectations: dict[str, Expectations]
    # All the rows as each of them takes them, and under "reference" the reference's as the model does.
    _frames: dict[str, pd.DataFrame]
    _features: dict[str, Feature]
    _explained: tuple[str, ...]
    _rows: Sample
    _reference: Sample | None
    # The positions of the audited rows. The others lack the recorded score that stands in for the model.
    _scored: np.ndarray

    def _audited(self, rows: Rows) -> Rows:
        return rows if len(rows) == len(self._scored) else rows.take(self._scored).reset_index(drop=True)

    def frame(self, whose: str) -> pd.DataFrame:
        """The audited rows as a model takes them. A recorded challenger goes by the model's."""
        return self._audited(self._frames.get(whose, self._frames["model"]))

    @property
    def reference_frame(self) -> pd.DataFrame | None:
        return self._frames.get("reference")

    @property
    def recorded(self) -> dict[str, np.ndarray]:
        """The audited rows' recorded scores, as `Dataset.recorded` holds them."""
        return {whose: scores[self._scored] for whose, scores in self._rows.recorded.items()}

    @property
    def exposure(self) -> np.ndarray | None:
        return None if self._rows.exposure is None else self._rows.exposure[self._scored]

    @cached_property
    def target(self) -> pd.Series | None:
        """The target from which to learn the task and the classes, typed as its values show."""
        whole = self._rows.plain_target()
        if whole is not None and (
            self._rows.config.data.outcome_window or self._rows.joined or not whole.count()
        ):
            # Young rows may hold a placeholder, such as 0 or "pending", or no outcome at all.
            for sample in (self._rows, self._reference):
                ripe = None if sample is None else sample.plain_target(ripe=True)
                if ripe is not None and ripe.nunique() > 1:
                    return self._audited(ripe) if sample is self._rows else ripe
        return None if whole is None else self._audited(whole)

    @contextmanager
    def naming_identifiers(self, whose: str = "model") -> Iterator[None]:
        """Where a model fails on its inputs, add to the error which identifiers it was not given."""
        try:
            yield
        except ModelError as error:
            expected = self.expectations.get(whose)
            if expected and (left_out := identifiers_left_out(expected, self._rows.headers)):
                error.args = (f"{error} {left_out_advice(left_out, whose)}", *error.args[1:])
            raise

    def with_input(self, name: str, whose: str = "model") -> "TypedData":
        """The reading with one more number among a model's inputs, such as its offset. It gets no curve."""

        def extended(rows: Sample, frame: pd.DataFrame) -> pd.DataFrame:
            if name in frame:
                return frame
            if (header := rows.header(name)) is None:
                raise rows.table.error(
                    f'has no column "{name}", without which the {whose} cannot predict.', quotes_no_cell=True
                )
            return frame.assign(**{name: rows.typed(header, ExpectedColumn(name, "number"))})

        frames = self._frames | {whose: extended(self._rows, self._frames.get(whose, self._frames["model"]))}
        if whose != "model":
            return replace(self, _frames=frames)
        if self._reference is not None:
            frames["reference"] = extended(self._reference, frames["reference"])
        features = self._features | {name: Feature(name, "numeric")}
        explained = tuple(feature for feature in self._explained if feature != name)
        return replace(self, _frames=frames, _features=features, _explained=explained)

    def datasets(self, classes: tuple[str, ...]) -> tuple[Dataset, Dataset | None]:
        """The audited rows and the reference. `classes` is empty in a regression."""
        _check_class_names(self._rows.config, classes)
        shared = (self._features, self._explained, classes)
        data = assemble_dataset(self._rows, self._frames["model"], *shared, self._scored)
        if self._reference is None:
            return data, None
        return data, assemble_dataset(self._reference, self._frames["reference"], *shared)


def read_data(
    config: Config,
    expectations: Expectations,
    *,
    challenger: Expectations | None = None,
    frame: pd.DataFrame | None = None,
    as_of: date | None = None,
    predictors: Mapping[str, FrameFunction] | None = None,
) -> TypedData:
    """Read the data and the reference once each. A `frame` replaces the data's source.

    `predictors` has the functions of the "model" and the "challenger", on which a column that can be spelled
    in several ways is tried. Without the model's, rows with no score in `model.column` are left out.
    """
    wanted = wanted_columns(config, [expectations, challenger] if challenger else [expectations])
    rows = Sample(config, read_table(config, config.data, "data", wanted, frame), as_of or date.today())
    as_read, rows = rows.headers, _with_target_column(rows)
    check_names(rows.headers)
    if frame is None and config.data.is_several and config.data.is_backfill(rows.as_of):
        rows = up_to_the_day(rows)
    rows = each_once(rows)
    if config.data.outcomes:
        rows.joined = join_outcomes(config, rows.table)
    rows = within_window(rows)
    expectations = _refined(rows, expectations, "model")
    inputs = find_inputs(expectations, rows.headers)
    rows.left_out = identifiers_left_out(expectations, rows.headers)
    dated = None if rows.timestamps is None or rows.dating is None else rows.timestamps[~rows.dating.undated]
    check_age(config, rows.table, dated, rows.as_of)
    predictors = predictors or {}
    typed = input_frame(rows, inputs, predictors.get("model"))
    problems = [
        *feature_problems(expectations, inputs, rows.headers),
        *order_problems(typed, inputs, rows.headers),
    ]
    if problems:
        raise config.error(problems)
    features = describe_features(typed, inputs, rows.headers)
    chosen = {rows.headers.find(name) for name in config.data.features or ()}
    dispensable = {rows.header(config.data.cluster), *(inputs[name][0] for name in rows.untidied)}
    explained = tuple(
        name
        for name, (header, _) in inputs.items()
        if (not chosen or header in chosen)
        and header != rows.header(config.data.exposure)
        and (
            features[name].identifying
            or within_limit(rows.table, typed[name], features[name], needed=header not in dispensable)
        )
    )
    expected, frames = {"model": expectations}, {"model": typed}
    if challenger:
        expected["challenger"] = _refined(rows, challenger, "challenger")
        theirs = find_inputs(expected["challenger"], rows.headers, "challenger")
        frames["challenger"] = input_frame(rows, theirs, predictors.get("challenger"), "challenger")
    reference = None
    if config.data.reference is not None:
        wanted = replace(wanted, names=wanted.names.union(inputs), everything=False)
        table = read_table(config, config.data.reference, "data.reference", wanted)
        reference = each_once(Sample(config, table, rows.as_of))
        if reference.header(config.data.target) is None:
            check_names(as_read)
        alike = tuple(_typed_like(typed[name], name, column) for name, (_, column) in inputs.items())
        theirs = find_inputs(Expectations(alike), reference.headers)
        frames["reference"] = input_frame(reference, theirs, predictors.get("model"), untidied=rows.untidied)
    scored = rows.scored_rows(model_is_recorded="model" in rows.recorded and "model" not in predictors)
    return TypedData(expected, frames, features, explained, rows, reference, scored)


def _with_target_column(rows: Sample) -> Sample:
    """Rows that have only just been scored may lack the target, if the reference has it. It is then blank."""
    data, table = rows.config.data, rows.table
    if not data.target or not data.reference or data.outcomes:
        return rows
    if rows.headers.find(data.target) or rows.headers.hint(data.target):
        return rows
    table.tidying.note(f"There is no column {quoted(data.target)}, so every outcome counts as missing.")
    columns = table.columns | {data.target: pd.Series(np.full(len(table), np.nan))}
    return Sample(
        rows.config, replace(table, header=[*table.header, data.target], columns=columns), rows.as_of
    )


def _check_class_names(config: Config, classes: tuple[str, ...]) -> None:
    known = f"the model's classes, {listing(map(quoted, classes), most=10)}" if classes else "any classes"
    if problems := [
        Problem(("data", "class_names", name), f'"{name}" is not among {known}.{suggestion(name, classes)}')
        for name in config.data.class_names
        if name not in classes
    ]:
        raise config.error(problems)


def _refined(rows: Sample, model: Expectations, whose: str) -> Expectations:
    if model.refine is None:
        return model
    columns = model.refine(draft_frame(rows, find_inputs(model, rows.headers, whose)))
    return Expectations(columns, model.named and model.columns is not None, model.underscored)


def _typed_like(audited: pd.Series, name: str, expected: ExpectedColumn) -> ExpectedColumn:
    """What the model leaves open is settled by the audited rows, so that both are typed alike."""
    expected = replace(expected, name=name, optional=False)
    if expected.kind or expected.levels or audited.isna().all():
        return expected
    if audited.dtype == "category":
        levels = tuple(audited.cat.categories)
        return replace(
            expected, dtype="category", levels=levels, ordered=audited.cat.ordered, saw_missing=False
        )
    values = audited.dropna().head(1000).tolist()
    kind = ExpectedColumn.with_levels(expected.name, values).kind
    return replace(expected, kind=kind, iso_dates=all(map(is_iso, values)))
