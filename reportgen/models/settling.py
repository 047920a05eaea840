"""From a loaded model and its rows to a `Model` whose predictions have one stated meaning."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.assumptions import Assumption
from reportgen.config.schema import Config
from reportgen.data.dataset import Dataset
from reportgen.data.expectations import ExpectedColumn
from reportgen.data.loading import TypedData
from reportgen.models import exposure as exposures
from reportgen.models.base_margin import base_margin
from reportgen.models.loading import Loaded
from reportgen.models.model import Model
from reportgen.models.offset import assuming_offset, with_offset
from reportgen.models.quantile import with_quantile
from reportgen.models.readings import Evidence
from reportgen.models.recorded_outputs import beside, check_no_stray_score, recorded_model
from reportgen.models.recorded_scale import scale_and_direction
from reportgen.models.trial import try_out


@dataclass(frozen=True)
class Tried:
    """A model that has passed its trial, under the first reading of whatever the config leaves open."""

    loaded: Loaded
    model: Model
    # The audited rows as it takes them.
    frame: pd.DataFrame
    # The power of the exposure with which its predictions rise. NaN where nothing shows it.
    power: float


def try_model(
    config: Config, loaded: Loaded, reading: TypedData, champion: Model | None = None
) -> tuple[Tried, TypedData]:
    """The model with its offset, as a rate; and the reading with any column that this takes.

    `champion` is the audited model, where this one is its challenger.
    """
    whose, exposure = loaded.key, config.data.exposure
    target = None if reading.target is None else reading.target.rename(config.data.target)
    loaded = exposures.for_exposure(loaded, exposure)
    loaded = with_offset(loaded, reading.frame(whose), target, exposure=bool(exposure))
    if loaded.offset is not None:
        loaded, reading = _with_input(loaded, reading, loaded.description["offset"]["column"])
    power = np.nan
    if exposure is not None and reading.exposure is not None:
        frame = reading.frame(whose)
        power = exposures.exposure_power(loaded, frame, exposure, reading.exposure)
        # The reading to go by until the outcomes have been looked at.
        returns = loaded.source.returns or exposures.suggested_returns(power) or "rates"
        if loaded.offset and returns == "totals" and not exposures.input_named(frame, exposure):
            loaded, reading = _with_input(loaded, reading, exposure)
        loaded = exposures.as_rate(loaded, reading.frame(whose), exposure, returns)
    frame = reading.frame(whose)
    if loaded.recorded:
        model = recorded_model(loaded, reading.recorded[whose], target)
    else:
        model = try_out(loaded, frame, target, None if champion else reading.reference_frame)
        model = beside(model, loaded) if loaded.source.column else model
    model = with_quantile(model, loaded, champion.quantile if champion else None)
    return Tried(loaded, model, frame, power), reading


def _with_input(loaded: Loaded, reading: TypedData, name: str) -> tuple[Loaded, TypedData]:
    expected = loaded.predictor.expectations
    if expected.columns and name not in reading.frame(loaded.key):
        columns = (*expected.columns, ExpectedColumn(name, "number"))
        loaded = loaded.changed(expectations=replace(expected, columns=columns))
    return loaded, reading.with_input(name, loaded.key)


def with_assumptions(
    config: Config, tried: Tried, data: Dataset, reference: Dataset | None, chosen: Sequence[Assumption]
) -> Model | Assumption:
    """The model with its assumptions; or one for which the outcomes choose another reading than it has.

    `chosen` are those that were returned before. Their values are now in the config, but remain open.
    """
    loaded, model, exposure = tried.loaded, tried.model, config.data.exposure
    check_no_stray_score(loaded, model, data)
    exposures.check_target_is_not_a_rate(data, config.data.target, exposure)
    exposures.check_exposure_is_not_hidden(loaded, model, tried.frame, data)
    evidence = Evidence(model, data, tried.frame, reference)
    if margin := base_margin(loaded, evidence):
        if margin.value != bool(loaded.source.base_margin):
            return margin
        model = model.assuming(margin)
    if exposure is not None:
        returns = exposures.rates_or_totals(loaded, exposure, tried.power, evidence)
        if returns.value != loaded.description["exposure"]["returns"]:
            return returns
        model = model.assuming(returns)
    model = model.assuming(*(each for each in chosen if each.key.startswith(f"{loaded.key}.")))
    if loaded.recorded and model.task == "binary":
        model = model.assuming(*scale_and_direction(loaded.key, getattr(config, loaded.key), evidence))
    return assuming_offset(model, loaded, exposure, evidence)
