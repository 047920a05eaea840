"""Settling whether predictions are rates or totals, and making them rates for one unit of `data.exposure`."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.assumptions import Assumption, Value
from reportgen.data.dataset import Dataset
from reportgen.data.table import folded
from reportgen.errors import ModelError
from reportgen.models.loading import Loaded
from reportgen.models.model import Model
from reportgen.models.predictor import FrameFunction
from reportgen.models.readings import Evidence, Question, Reading, answer
from reportgen.models.trial import run_trial
from reportgen.wording import quoted

# The power of the exposure to which predictions are proportional is 0 for a rate and 1 for a total. A model
# fitted with it as a feature comes only near either, and rates often fall as the exposure grows.
_RATE_BELOW = 0.25
_TOTAL_ABOVE = 0.75
_EXACT = 1e-4
_ROWS_TRIED, _FEWEST_EXPOSURES = 200, 5
# Where nothing but the outcomes tells rates from totals, a reading is ruled out if it is off by this factor.
_IMPLAUSIBLE = 1.3


@dataclass(frozen=True)
class _PerUnit:
    """Totals over their exposure. A row with none is given one unit, so that it has a rate too."""

    function: FrameFunction
    column: str

    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        units = frame[self.column].mask(frame[self.column] == 0, 1)
        totals = np.asarray(self.function(frame.assign(**{self.column: units})), dtype=float)
        return np.asarray(totals.reshape(len(frame), -1) / units.to_numpy(dtype=float)[:, None])


@dataclass(frozen=True)
class Growth:
    """The power of the exposure with which predictions rise, and two standard errors of it."""

    power: float
    margin: float = 0.0

    @property
    def suggests(self) -> str | None:
        if self.power + self.margin < _RATE_BELOW:
            return "rates"
        return "totals" if self.power - self.margin > _TOTAL_ABOVE else None

    @property
    def is_exact(self) -> bool:
        return min(abs(self.power), abs(self.power - 1)) + self.margin < _EXACT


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


def growth(
    loaded: Loaded, frame: pd.DataFrame, exposure: str, units: np.ndarray, logs: np.ndarray | None
) -> Growth:
    """How predictions follow the exposure: when a model that takes it is given other values; and from row to
    row in `logs`, which are the logarithms of recorded predictions or the offsets."""
    column = None if loaded.recorded or loaded.source.returns else input_named(frame, exposure)
    own = 0.0 if column is None else _response(loaded, frame, column)
    if logs is None:
        return Growth(own)
    known = np.isfinite(logs) & (units > 0)
    spread, logs = np.log(units[known]), logs[known]
    if known.sum() < _FEWEST_EXPOSURES or np.ptp(spread) == 0:
        return Growth(np.nan)
    spread, logs = spread - spread.mean(), logs - logs.mean()
    slope = spread @ logs / (spread @ spread)
    return Growth(
        own + slope, 2 * float(np.linalg.norm(spread * (logs - slope * spread)) / (spread @ spread))
    )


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


def first_reading(loaded: Loaded, rise: Growth) -> str:
    """Whether to take the predictions as "rates" or "totals" until the outcomes have been looked at."""
    return loaded.source.returns or (None if loaded.recorded else rise.suggests) or "rates"


def as_rate(loaded: Loaded, frame: pd.DataFrame, exposure: str, returns: str) -> Loaded:
    """The model, which gives `returns`, as one that gives rates."""
    key, column = loaded.key, None if loaded.recorded else input_named(frame, exposure)
    if returns == "totals" and not loaded.recorded:
        if column is None:
            raise ModelError(
                f'{key}.returns is totals, but the {key} does not take "{exposure}". List it in '
                "data.features."
            )
        loaded = loaded.changed(function=_PerUnit(loaded.predictor.function, column))
    return loaded.described(exposure={"returns": returns, "is_input": column is not None})


def rates_or_totals(loaded: Loaded, exposure: str, rise: Growth, evidence: Evidence) -> Assumption:
    """Which of the two the model gives. Its value may differ from the reading that `evidence` goes by."""
    whose, used = loaded.key, loaded.description["exposure"]["returns"]
    key, subject = f"{whose}.returns", f"Whether the {whose} gives rates or totals"
    meaning = {
        "rates": f"rates for one unit of {quoted(exposure)}",
        "totals": f"totals for each row’s {quoted(exposure)}",
    }
    if loaded.source.returns:
        return Assumption(
            key, subject, used, "stated", f"{key} says that the predictions are {meaning[used]}."
        )
    in_offset = loaded.offset is not None
    what = "recorded predictions" if loaded.recorded else "offsets" if in_offset else "predictions"
    follows = {"rates": "do not rise with", "totals": "rise in step with", None: "may or may not include"}
    premise = f"The {whose}’s {what} {follows[rise.suggests]} {quoted(exposure)}, and {key} is not set."
    if rise.is_exact and not loaded.recorded:
        proof = "are in proportion to" if used == "totals" else "do not depend on"
        basis = f"The {whose}’s predictions {proof} {quoted(exposure)}, so they are {meaning[used]}."
        return Assumption(key, subject, used, "proven", basis)
    units = evidence.data.exposure
    is_moot = units is not None and bool(np.isin(units, (0, 1)).all())
    # A level that fits by chance does not overrule a column that plainly holds the exposure, or lacks it.
    if is_moot or ((in_offset or loaded.recorded) and rise.suggests == used):
        return Assumption(
            key, subject, used, "open", f"{premise} The predictions are taken as {used}.", (used,)
        )
    was_total = used == "totals"
    readings: dict[Value, Reading] = {
        "rates": Reading("as rates", lambda rows: rows.predicted * rows.exposure**was_total),
        "totals": Reading("as totals", lambda rows: rows.predicted / rows.exposure ** (not was_total)),
    }
    documented = "rates" if loaded.recorded else rise.suggests
    question = Question(
        whose,
        "returns",
        subject,
        readings,
        premise,
        f"Set {key} to rates if the predictions are for one unit of it, or to totals if they are for each "
        "row’s own exposure.",
        documented,
        rise.suggests,
    )
    if documented is None:
        question = replace(question, ruled_out_beyond=_IMPLAUSIBLE)
    elif rise.suggests not in (None, documented):
        # The column itself speaks against the default, so any clear error in its level is enough.
        question = replace(question, ruled_out_beyond=1.0)
    return answer(question, evidence)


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
