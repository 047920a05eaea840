"""The target and the weights, as the arrays that scores are computed from."""

import numpy as np
import pandas as pd

from reportgen.config.data import DataConfig
from reportgen.data.columns import typed_column
from reportgen.data.dataset import level_name
from reportgen.data.expectations import ExpectedColumn
from reportgen.data.table import Table
from reportgen.errors import suggestion
from reportgen.wording import listing, quoted

_FLAGS = {"True": "1", "False": "0", "1": "True", "0": "False"}


def target_values(table: Table, header: str, classes: tuple[str, ...], data: DataConfig) -> np.ndarray:
    """Numbers where there are no classes; else each row's position among them. NaN is blank."""
    if not classes:
        return _floats(table, header, data)
    labels = typed_column(table, header, ExpectedColumn(header, "text", levels=classes), data)
    positions = {name: place for place, name in enumerate(classes)}
    codes, distinct = pd.factorize(labels)
    names = [str(level_name(label)) for label in distinct]
    flags = [_FLAGS.get(name.capitalize().removesuffix(".0"), name) for name in names]
    if not positions.keys() >= set(names) and positions.keys() >= set(flags):
        table.tidying.change("True and false were taken to be 1 and 0", header, int(labels.count()))
        names = flags
    if names and positions.keys().isdisjoint(names):
        held = f", which holds {listing(map(table.shown, names))}" if table.tidying.quotes_values else ""
        raise table.error(
            f"has none of the model's classes, {listing(map(quoted, classes), most=10)}, in the column "
            f'"{header}"{held}. Is that the right target? '
            "If so, give the classes these names in model.classes."
        )
    for code, name in enumerate(names):
        if name not in positions:
            raise table.cell_error(
                header,
                int(np.argmax(codes == code)),
                f"{table.shown(name)} is not one of the model's classes, "
                f"{listing(map(quoted, classes), most=10)}.{suggestion(name, classes)} "
                "Mend it, list it in data.missing, or name the classes in model.classes.",
            )
    return np.array([*(positions[name] for name in names), np.nan])[codes]


def weight_values(table: Table, header: str, data: DataConfig) -> np.ndarray:
    weights = _floats(table, header, data)
    if (unusable := ~(weights >= 0)).any():
        position = int(unusable.argmax())
        fault = "missing" if np.isnan(weights[position]) else "negative"
        raise table.cell_error(header, position, f"the weight is {fault}. Give 0 to leave a row out.")
    if not weights.any():
        raise table.error(f'has a weight of 0 in every row of the column "{header}". Check data.weight.')
    return weights


def _floats(table: Table, header: str, data: DataConfig) -> np.ndarray:
    column = typed_column(table, header, ExpectedColumn(header, "number"), data)
    return np.array(column.to_numpy(dtype=float, na_value=np.nan))
