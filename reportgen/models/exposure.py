"""Settling whether predictions are rates or totals, and making them rates for one unit of `data.exposure`."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from reportgen.assumptions import Assumption, Value
from reportgen.data.attempts import FrameFunction
from reportgen.data.dataset import Dataset
from reportgen.data.table import folded
from reportgen.errors import DataError, ModelError
from reportgen.models.loading import Loaded
from reportgen.models.model import Model
from reportgen.models.readings import Evidence, Interpretation, Question, answer
from reportgen.models.trial import run_trial
from reportgen.wording import quoted

# The power of the exposure to which predictions are proportional is 0 for a rate and 1 for a total. A model
# fitted with it as a feature comes only near either, and rates often fall as the exposure grows.
_RATE_BELOW = 0.25
_TOTAL_ABOVE = 0.75
_EXACT = 1e-4
_ROWS_TRIED, _FEWEST_EXPOSURES = 200, 5
# An offset that was rounded for a file may vary by this much, and still be a constant.
_ROUNDING = 0.02
_FEWEST_OUTCOMES = 20


def _per_unit(function: FrameFunction, exposure: str, frame: pd.DataFrame) -> np.ndarray:
    """Totals over their exposure. A row with none is given one unit, so that it has a rate too."""
    units = frame[exposure].mask(frame[exposure] == 0, 1)
    totals = np.asarray(function(frame.assign(**{exposure: units})), dtype=float)
    return np.asarray(totals.reshape(len(frame), -1) / units.to_numpy(dtype=float)[:, None])


def suggested_returns(power: float) -> str | None:
    """What predictions seem to be if they rise with this power of the exposure."""
    return "rates" if power < _RATE_BELOW else "totals" if power > _TOTAL_ABOVE else None


def input_named(frame: pd.DataFrame, name: str) -> str | None:
    """The model's own spelling of a column, if the model takes it."""
    return next((own for own in frame if folded(own) == folded(name)), None)


def for_exposure(loaded: Loaded, exposure: str | None) -> Loaded:
    """The model as a regression if there is an exposure, once the config is known to make sense."""
    key, source = loaded.key, loaded.source
    if exposure is None:
        if source.returns in ("rates", "totals"):
            raise ModelError(f"{key}.returns is {source.returns}, which needs data.exposure.")
        return loaded
    if (source.task or loaded.predictor.task or "regression") != "regression":
        raise ModelError(f"data.exposure is for a model of counts or amounts, and the {key} is a classifier.")
    return replace(loaded, source=source.model_copy(update={"task": "regression"}))


def exposure_power(loaded: Loaded, frame: pd.DataFrame, exposure: str, units: np.ndarray) -> float:
    """The power of the exposure with which predictions rise. NaN where the model does not show it.

    It shows in a model that takes the exposure, or an offset that is just its log. Any other column may hold
    the exposure or not. Its correlation with the exposure does not show which, as the risk may go with it.
    """
    if loaded.recorded or loaded.source.returns:
        return np.nan
    column = input_named(frame, exposure)
    own = 0.0 if column is None else _response(loaded, frame, column)
    if loaded.offset is None or suggested_returns(own) == "totals":
        return own
    offset, exposed = loaded.description["offset"], units > 0
    values = frame[offset["column"]].to_numpy(dtype=float, na_value=np.nan)[exposed]
    powers = [power for power in (0, 1) if np.ptp(values - power * np.log(units[exposed])) < _ROUNDING]
    return own + powers[0] if len(powers) == 1 and offset["scale"] in ("log", None) else np.nan


def _response(loaded: Loaded, frame: pd.DataFrame, column: str) -> float:
    rows = run_trial(loaded, frame[frame[column] > 0].reset_index(drop=True), "data").rows
    # Within the range that it has seen, as a tree is flat beyond it.
    low, high = rows[column].quantile([0.2, 0.8], interpolation="nearest")
    low, high = (low, high) if low < high else (rows[column].min(), rows[column].max())
    high = high if low < high else 2 * low
    few, many = (
        np.mean(np.asarray(loaded.predictor.function(rows.assign(**{column: units}))))
        for units in (low, high)
    )
    return float(np.log(many / few) / np.log(high / low)) if few > 0 and many > 0 else np.nan


def as_rate(loaded: Loaded, frame: pd.DataFrame, exposure: str, returns: str) -> Loaded:
    """The model, which gives `returns`, as one that gives rates."""
    key, column = loaded.key, None if loaded.recorded else input_named(frame, exposure)
    if returns == "totals" and not loaded.recorded:
        if column is None:
            beside = f" ({key}.column may still hold totals)" if loaded.source.column else ""
            raise ModelError(
                f'{key}.returns is totals, but the {key} does not take "{exposure}", so its predictions '
                f"cannot grow with it. If the {key} gives rates, remove {key}.returns{beside}. If it was "
                "fitted on counts with no regard to the exposure, remove data.exposure too."
            )
        loaded = loaded.changed(function=partial(_per_unit, loaded.predictor.function, column))
    return loaded.described(exposure={"returns": returns, "is_input": column is not None})


def rates_or_totals(loaded: Loaded, exposure: str, power: float, evidence: Evidence) -> Assumption:
    """Which of the two the model gives. Its value may differ from the reading that `evidence` goes by."""
    whose, used = loaded.key, loaded.description["exposure"]["returns"]
    key, subject = f"{whose}.returns", f"The {whose}’s output: rates or totals"
    meaning = {
        "rates": f"rates per unit of {quoted(exposure)}",
        "totals": f"totals that already include {quoted(exposure)}",
    }
    if loaded.source.returns:
        return Assumption(key, subject, used, "stated", f"{key} specifies {meaning[used]}.")
    if min(abs(power), abs(power - 1)) < _EXACT:
        proof = "are proportional to" if used == "totals" else "do not depend on"
        basis = f"The {whose}’s predictions {proof} {quoted(exposure)}, so they are {meaning[used]}."
        return Assumption(key, subject, used, "proven", basis)
    suggested = suggested_returns(power)
    what = "recorded predictions" if loaded.recorded else "offsets" if loaded.offset else "predictions"
    follows = {"rates": "hardly rise with", "totals": "rise in proportion to", None: "may or may not include"}
    premise = f"The {whose}’s {what} {follows[suggested]} {quoted(exposure)}, and {key} is not set."
    units = evidence.data.exposure
    if units is not None and np.isin(units, (0, 1)).all():
        basis = f"{quoted(exposure)} is always 0 or 1, so rates and totals are the same."
        return Assumption(key, subject, used, "open", basis, (used,))
    was_total = used == "totals"
    readings: dict[Value, Interpretation] = {
        "rates": Interpretation("as rates", lambda rows: rows.predicted * rows.exposure**was_total),
        "totals": Interpretation("as totals", lambda rows: rows.predicted / rows.exposure ** (not was_total)),
    }
    # A recorded column is never divided by the exposure unasked.
    default = "rates" if loaded.recorded else None
    if suggested is None and (suggested := _followed(readings, evidence)):
        premise += f" The outcomes rise with {quoted(exposure)} as they should if these are {suggested}."
        if default in (None, suggested):
            basis = f"{premise} The predictions are treated as {suggested}."
            return Assumption(key, subject, suggested, "open", basis, (suggested,))
    documented = default or suggested
    advice = (
        f"Set {key} to rates if the predictions are per unit of exposure, or to totals if they already "
        "include the exposure. Either way, data.target must be a count or an amount, and not a rate."
    )
    question = Question(key, subject, readings, premise, advice, documented, suggested)
    if documented is None:
        question = replace(question, ruled_out_beyond=np.inf)
    elif suggested not in (None, documented):
        # The outcomes speak against the default, so any clear error in its level is enough.
        question = replace(question, ruled_out_beyond=1.0)
    return answer(question, evidence)


def _followed(readings: dict[Value, Interpretation], evidence: Evidence) -> str | None:
    """The reading that the outcomes support, whatever its level.

    A faulty exposure can make rates look like totals, so no other sample may support the other reading.
    """
    found: list[str | None] = []
    for sample in evidence.outcomes:
        rates, totals = (readings[name].predictions(sample) for name in ("rates", "totals"))
        as_rates, as_totals = sample.follows(rates, totals), sample.follows(totals, rates)
        found.append("rates" if as_rates else "totals" if as_totals else None)
    return found[0] if len(set(found) - {None}) == 1 else None


def check_target_is_not_a_rate(data: Dataset, target: str | None, exposure: str | None) -> None:
    """Refuse a target that is plainly a count over the exposure, which would be judged as if a count."""
    if data.target is None or data.exposure is None:
        return
    rows = data.labelled[data.target[data.labelled] > 0]
    values, units = data.target[rows], data.exposure[rows]

    def is_whole(numbers: np.ndarray) -> np.ndarray:
        return np.asarray((np.abs(numbers - numbers.round()) < 0.01) & (numbers > 0.5))

    # Round figures give whole products by themselves, but then so do they with another row's exposure.
    by_chance = is_whole(values) | is_whole(values * np.roll(units, len(units) // 2))
    if (~by_chance).sum() >= max(_FEWEST_OUTCOMES, len(rows) / 20) and is_whole(values * units).mean() > 0.99:
        message = (
            f'"{target}" times "{exposure}" gives whole numbers, so "{target}" is already a rate. With '
            "data.exposure, data.target must be the count or the amount itself. To audit the rate, name "
            f'"{exposure}" in data.weight instead of data.exposure.'
        )
        raise DataError(message, without_values=message)


def check_exposure_is_not_hidden(loaded: Loaded, model: Model, frame: pd.DataFrame, data: Dataset) -> None:
    """Refuse a model whose predictions grow with an input that is the exposure in another form.

    They would be taken for rates, and the exposure counted twice.
    """
    if data.exposure is None or model.recorded or loaded.source.returns:
        return
    if model.description["exposure"]["is_input"]:
        return
    kept = np.flatnonzero(data.exposure > 0)
    kept = kept[:: len(kept) // _ROWS_TRIED + 1]
    rows, units = frame.take(kept).reset_index(drop=True), pd.Series(data.exposure[kept])
    if units.nunique() < _FEWEST_EXPOSURES:
        return
    low, high = (units.sub(units.quantile(share)).abs().argmin() for share in (0.1, 0.9))
    if units[low] >= units[high]:
        return
    for name, column in rows.select_dtypes("number").items():
        if name != loaded.offset and column.nunique() > 1 and column.corr(units, method="spearman") > 0.999:
            few, many = (model.predict(rows.assign(**{str(name): column[at]})).mean() for at in (low, high))
            if few > 0 and many / few > (units[high] / units[low]) ** _RATE_BELOW:
                raise ModelError(
                    f'The {loaded.key} takes "{name}", which follows data.exposure, and its predictions rise '
                    f"with it. If they are totals, audit a callable that takes the exposure and derives "
                    f'"{name}". If they are for one unit, set {loaded.key}.returns to rates.'
                )
