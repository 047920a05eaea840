"""Shorthand for reading a file or a frame as a run would."""

import pandas as pd
import pytest

from reportgen.config.loading import load_config
from reportgen.data.expectations import Expectations, ExpectedColumn
from reportgen.data.loading import read_data
from reportgen.errors import ReportgenError


def number(name, **more):
    return ExpectedColumn(name, "number", **more)


def levels(name, *values, **more):
    return ExpectedColumn(name, levels=values, **more)


def read_both(source, *columns, classes=(), model=None, config=None, as_of=None, **data):
    """The data and the reference. `source` is a path, a DataFrame, or None where `data` has a query."""
    frame = source if isinstance(source, pd.DataFrame) else None
    settings = load_config({"data": {"path": source if frame is None else None, **data}, **(config or {})})
    reading = read_data(settings, model or Expectations(columns or None), frame=frame, as_of=as_of)
    return reading.datasets(classes)


def read(source, *columns, **options):
    return read_both(source, *columns, **options)[0]


def refusal(source, *columns, **options):
    with pytest.raises(ReportgenError) as caught:
        read(source, *columns, **options)
    return str(caught.value)


def cells(column):
    """A column as a list, with None for missing."""
    return [None if pd.isna(value) else value for value in column.tolist()]
