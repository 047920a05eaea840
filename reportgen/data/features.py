"""Whether each input is a number or a category, and in what order its levels stand."""

from collections.abc import Iterator

import pandas as pd

from reportgen.data.dataset import Feature, level_name
from reportgen.data.dates import looks_like_date
from reportgen.data.expectations import Expectations
from reportgen.data.roles import Headers, Inputs
from reportgen.data.table import RawTable
from reportgen.errors import Problem, suggestion
from reportgen.limits import MAX_LEVELS
from reportgen.wording import listing, quoted


def describe_features(frame: pd.DataFrame, inputs: Inputs, headers: Headers) -> dict[str, Feature]:
    data, table = headers.config.data, headers.table
    coded = {headers.find(name) for name in data.categorical}
    orders = {headers.find(name): order for name, order in data.levels.items()}
    features = {}
    for name, (header, expected) in inputs.items():
        column, stored, order = frame[name], table.columns[header].dtype, None
        if header in orders:
            order = orders[header]
        elif expected.ordered and expected.levels:
            order = list(expected.levels)
        elif getattr(stored, "ordered", False):
            order = list(stored.categories)
        elif column.dtype.kind in "Mm":
            order = sorted(column.dropna().unique())
        levels = None if order is None else _in_order(column, order)
        categorical = levels is not None or expected.levels or header in coded or table.is_category(header)
        features[name] = Feature(
            name,
            "numeric" if column.dtype.kind in "iuf" and not categorical else "categorical",
            ordered=levels is not None,
            levels=levels,
            identifying=headers.identifier(header) is not None,
        )
    return features


def _in_order(column: pd.Series, order: list) -> tuple:
    """The column's own value for each level of `order`, followed by those that it does not have."""
    present = {level_name(value): value for value in column.dropna().unique().tolist()}
    listed = [present.pop(level_name(level), level) for level in order]
    return (*listed, *sorted(present.values(), key=str))


def order_problems(frame: pd.DataFrame, inputs: Inputs, headers: Headers) -> Iterator[Problem]:
    """Each order in `data.levels` that has no place for a level that occurs."""
    names = {header: name for name, (header, _) in inputs.items()}
    for key, order in headers.config.data.levels.items():
        if (name := names.get(headers.find(key) or "")) is None:
            continue
        unplaced = [str(level_name(v)) for v in frame[name].dropna().unique() if level_name(v) not in order]
        if unplaced:
            shown = listing(map(headers.table.shown, unplaced))
            first = int((frame[name].map(level_name) == unplaced[0]).argmax())
            cell = headers.table.cell(inputs[name][0], first)
            message = f"The data also has {shown}, first in {cell}. List every category."
            yield Problem(("data", "levels", key), message)


def feature_problems(model: Expectations, inputs: Inputs, headers: Headers) -> Iterator[Problem]:
    """Each column in `data.features` that the model does not take."""
    if not (model.columns and model.named):
        return
    taken = {header for header, _ in inputs.values()}
    taken |= {headers.find(column.name) or "" for column in model.columns if column.optional}
    for index, name in enumerate(headers.config.data.features or ()):
        if headers.find(name) not in taken:
            message = f'The model does not take "{name}".{suggestion(name, inputs)}'
            yield Problem(("data", "features", index), message)


def within_limit(table: RawTable, column: pd.Series, feature: Feature, *, needed: bool) -> bool:
    """Whether a feature has few enough levels to explain. One that has not is refused if it is `needed`."""
    levels = 0 if feature.is_numeric else column.nunique()
    if levels <= MAX_LEVELS:
        return True
    if not needed or column.dtype.kind in "Mm" or column.dropna().head(100).map(looks_like_date).all():
        table.tidying.note(
            f"{quoted(feature.name)} has too many categories to explain, but is still a model input."
        )
        return False
    raise table.error(
        f'has {levels:,} categories in the column "{feature.name}", and the limit is {MAX_LEVELS:,}. '
        "If it identifies rows, name it in data.id. Otherwise list the other columns in data.features."
    )
