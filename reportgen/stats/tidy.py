"""Laying arrays out as the tidy tables of the results."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset, Feature

Columns = dict[str, Any]


def reported(feature: Feature, values: pd.Series) -> np.ndarray:
    """Values as a `value` column holds them: numbers, levels' names and None, side by side."""
    return np.array([feature.reported(value) for value in values.tolist()], dtype=object)


def by_output(outputs: Sequence[str], labels: Columns, measures: Columns) -> Columns:
    """The points of the first output, then of the next.

    `labels` are scalars or have shape (points,); `measures` have shape (points, outputs), or (outputs,)
    for a single point.
    """
    points = len(np.atleast_2d(next(iter(measures.values()))))
    columns = {
        name: np.tile(label if np.ndim(label) else np.array(label, object).repeat(points), len(outputs))
        for name, label in labels.items()
    }
    columns["output"] = np.array(outputs, dtype=object).repeat(points)
    return columns | {name: np.asarray(measure).T.ravel() for name, measure in measures.items()}


def with_bounds(name: str, centre: np.ndarray, margin: np.ndarray) -> Columns:
    prefix = "" if name == "estimate" else f"{name}_"
    return {name: centre, f"{prefix}lower": centre - margin, f"{prefix}upper": centre + margin}


def stacked(parts: Iterable[Columns], names: str) -> pd.DataFrame:
    """The parts one after another, with the columns in the space-separated `names`, even if there are
    none."""
    listed = list(parts)
    if not listed:
        return pd.DataFrame(columns=names.split())
    joined = {name: np.concatenate([part[name] for part in listed]) for name in names.split()}
    return pd.DataFrame({name: pd.Series(cells, dtype=cells.dtype) for name, cells in joined.items()})


def tables(found: Mapping[Any, Iterable[Columns]]) -> dict[str, pd.DataFrame]:
    """A result's `tables`, from each declared kind of row and the parts of its table."""
    stored = {}
    for row, given in found.items():
        parts = list(given)
        present = parts[0] if parts else row.__table__.columns(row.__required_keys__)
        names = " ".join(name for name in row.__table__.columns() if name in present)
        stored[row.__table__.name.partition(".")[2]] = stacked(parts, names)
    return stored


def pair_labels(data: Dataset, mesh: pd.DataFrame) -> Columns:
    """The columns that say where each point of a surface lies."""
    labels: Columns = {}
    for side, name in enumerate(mesh, start=1):
        labels |= {f"feature_{side}": name, f"value_{side}": reported(data.features[name], mesh[name])}
    return labels


def largest_size(table: pd.DataFrame | None, feature: str, *columns: str) -> float | None:
    """The largest absolute value in these columns of a feature's rows. None if there is no value."""
    if table is None or table.empty:
        return None
    size = table.loc[table["feature"] == feature, list(columns)].astype(float).abs().max().max()
    return None if pd.isna(size) else float(size)
