"""Making a model give a rate for each unit of `data.exposure`, where it takes the exposure as an input."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.data.expectations import Expectations, ExpectedColumn
from reportgen.data.table import folded
from reportgen.errors import ModelError
from reportgen.models.calls import CallFailed, reason
from reportgen.models.loading import Loaded
from reportgen.models.model import Model
from reportgen.models.predictor import FrameFunction
from reportgen.models.trial import run_trial

# The power of the exposure to which predictions are proportional is 0 for a rate and 1 for a total. A model
# fitted with it as a feature comes only near either, and rates often fall as the exposure grows.
_RATE_BELOW = 0.25
_TOTAL_ABOVE = 0.75
_ROWS_TRIED, _FEWEST_EXPOSURES = 200, 5


@dataclass(frozen=True)
class _PerUnit:
    """Totals over their exposure. A row with none is given one unit, so that it has a rate too."""

    function: FrameFunction
    column: str

    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        units = frame[self.column].mask(frame[self.column] == 0, 1)
        totals = np.asarray(self.function(frame.assign(**{self.column: units})), dtype=float)
        return np.asarray(totals.reshape(len(frame), -1) / units.to_numpy(dtype=float)[:, None])


def given_the_exposure(loaded: Loaded, frame: pd.DataFrame, exposure: str) -> Loaded | None:
    """A function that names no inputs, with the exposure among them if it cannot predict without."""
    if loaded.recorded or loaded.predictor.expectations.columns or _column(frame, exposure):
        return None
    try:
        loaded.predictor.function(frame.head().copy())
    except CallFailed as error:
        if exposure in reason(error):
            return loaded.changed(expectations=Expectations(tuple(map(ExpectedColumn, [*frame, exposure]))))
    return None


def as_rate(loaded: Loaded, frame: pd.DataFrame, exposure: str | None) -> Loaded:
    """The model as a regression of the rate; unchanged where there is no exposure."""
    key, source = loaded.key, loaded.source
    if exposure is None:
        if source.returns in ("rates", "totals"):
            raise ModelError(f"{key}.returns is {source.returns}, which needs data.exposure.")
        return loaded
    if (source.task or loaded.predictor.task or "regression") != "regression":
        raise ModelError(f"data.exposure is for a model of counts or amounts, and the {key} is a classifier.")
    loaded = replace(loaded, source=source.model_copy(update={"task": "regression"}))
    column = None if loaded.recorded else _column(frame, exposure)
    if column is None and source.returns == "totals" and not loaded.recorded:
        raise ModelError(
            f'{key}.returns is totals, but the {key} does not take "{exposure}". List it in data.features.'
        )
    returns = source.returns or ("rates" if column is None else _rates_or_totals(loaded, frame, column))
    if column is not None and returns == "totals":
        loaded = loaded.changed(function=_PerUnit(loaded.predictor.function, column))
    return loaded.described(exposure={"returns": returns, "is_input": column is not None})


def _column(frame: pd.DataFrame, exposure: str) -> str | None:
    return next((name for name in frame if folded(name) == folded(exposure)), None)


def _rates_or_totals(loaded: Loaded, frame: pd.DataFrame, column: str) -> str:
    """Whether the model gives "rates" or "totals", by how its predictions follow the exposure."""
    rows = run_trial(loaded, frame[frame[column] > 0].reset_index(drop=True), "data").rows
    # Within the range that it has seen, as a tree is flat beyond it.
    low, high = rows[column].quantile([0.2, 0.8], interpolation="nearest")
    low, high = (low, high) if low < high else (rows[column].min(), rows[column].max())
    high = high if low < high else 2 * low
    few, many = (
        np.mean(np.asarray(loaded.predictor.function(rows.assign(**{column: units}))))
        for units in (low, high)
    )
    power = np.log(many / few) / np.log(high / low) if few > 0 and many > 0 else np.nan
    if power < _RATE_BELOW or power > _TOTAL_ABOVE:
        return "rates" if power < _RATE_BELOW else "totals"
    raise ModelError(
        f'The {loaded.key} takes "{column}", and its predictions rise with it but not in proportion. Set '
        f"{loaded.key}.returns to rates if they are for one unit of it, or else to totals."
    )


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
        if column.nunique() > 1 and column.corr(units, method="spearman") > 0.999:
            few, many = (model.predict(rows.assign(**{str(name): column[at]})).mean() for at in (low, high))
            if few > 0 and many / few > (units[high] / units[low]) ** _RATE_BELOW:
                raise ModelError(
                    f'The {loaded.key} takes "{name}", which follows data.exposure, and its predictions rise '
                    f"with it. If they are totals, audit a callable that takes the exposure and derives "
                    f'"{name}". If they are for one unit, set {loaded.key}.returns to rates.'
                )
