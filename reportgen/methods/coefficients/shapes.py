"""What each column of the design is, in terms of the user's own inputs."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from reportgen.methods.coefficients.binning import MOST_BINS, Binning, differs, of_levels, of_ranges
from reportgen.methods.coefficients.design import GRID, Design
from reportgen.methods.coefficients.tables import Kind
from reportgen.plugin.wording import listing

# The functions of a number that a column is tried as.
SHAPES: dict[Kind, Callable[[np.ndarray], np.ndarray]] = {
    "linear": lambda number: number,
    "log": np.log,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
    "square": np.square,
    "cube": lambda number: number**3,
}
# A column has a shape if it strays from it by under this share of its range, as single precision does.
PRECISION = 1e-6
# A step function rarely changes when a number moves by this share of its range.
NUDGE = 1e-5


@dataclass(frozen=True)
class Shape:
    """A column of the design, which is `shift + scale * term`. The term is in the user's own units."""

    inputs: tuple[str, ...]
    kind: Kind = "other"
    shift: float = 0.0
    scale: float = 1.0
    # For an indicator: where it is 1, and the bins that it is compared with.
    band: str | None = None
    base: str | None = None
    # For a function of a number: the term's value where the number is blank.
    blank: float | None = None


def find_shapes(
    design: Design, inputs: list[tuple[str, ...]], shown: Mapping[str, set[str] | None]
) -> tuple[list[Shape], list[Binning]]:
    """Each column's shape, and the bins behind those that are stepwise. Both hold for every real row.

    `shown` has each input that may be described, with the levels that may be named.
    """
    columns = defaultdict(list)
    for position, own in enumerate(inputs):
        if len(own) == 1 and own[0] in shown:
            columns[own[0]].append(position)
    few = {name: held for name, held in columns.items() if len(held) <= MOST_BINS}
    numbers = {name: held for name, held in few.items() if name in design.numeric and design.values(name)}
    stepwise, coded = _flat_columns(design, numbers)
    categories = {name: held for name, held in few.items() if name in coded or name not in design.numeric}
    real, shapes = design.matrix.tocsc(), [Shape(own) for own in inputs]
    measured = design.numeric.intersection(shown) - coded
    for position, own in enumerate(inputs):
        if 0 < len(own) <= 2 and measured.issuperset(own) and position not in stepwise.get(own[0], ()):
            shapes[position] = _smooth(design, own, real[:, [position]].toarray().ravel())
    binnings = []
    for binning in of_ranges(design, stepwise) + of_levels(design, categories, shown):
        bins = binning.assign(design.rows)
        if bins.min() >= 0 and np.allclose(binning.values[bins], real[:, binning.columns].toarray()):
            binnings.append(binning)
            is_used = np.bincount(bins, minlength=len(binning.bands)) > 0
            found = _stepwise(binning, is_used, design.reading.has_own_terms)
            for position, shape in zip(binning.columns, found, strict=True):
                shapes[position] = shape
    return shapes, binnings


def _flat_columns(design: Design, columns: Mapping[str, list[int]]) -> tuple[dict[str, list[int]], set[str]]:
    """Of these numbers' columns, those that are step functions; and the numbers that are really codes."""
    grids, beside = {name: np.array(design.values(name)) for name in columns}, {}
    for name, grid in grids.items():
        nudge = NUDGE * (np.abs(grid) + (np.diff(grid).min() if len(grid) > 1 else 1))
        nudge[-1] *= -1
        beside[name] = np.r_[grid + nudge, grid + 2 * nudge]
    stepwise, coded = {}, set()
    for name, made in design.at(beside, columns).items():
        is_flat = differs(*np.split(made, 2)).mean(axis=0) < 0.02
        # An encoder of a few codes gives the same row, or none, for everything in between.
        if len(grids[name]) < GRID and not differs(made, made[:1]).any():
            coded.add(name)
        elif is_flat.any() and np.isfinite(made).any():
            stepwise[name] = np.array(columns[name])[is_flat].tolist()
    return stepwise, coded


def _smooth(design: Design, inputs: tuple[str, ...], column: np.ndarray) -> Shape:
    """A function of one number, or the product of two."""
    numbers, is_own = np.prod([design.numbers(name) for name in inputs], axis=0), design.reading.has_own_terms
    if len(inputs) > 1:
        return Shape(inputs, "product", *line) if (line := _line(numbers, column, is_own)) else Shape(inputs)
    if (is_blank := np.isnan(numbers)).any() and np.ptp(column[is_blank]) > 0:
        return Shape(inputs)
    for kind, function in SHAPES.items():
        with np.errstate(all="ignore"):
            line = _line(function(numbers[~is_blank]), column[~is_blank], is_own)
        if line:
            blank = float((column[is_blank][0] - line[0]) / line[1]) if is_blank.any() else None
            return Shape(inputs, kind, *line, blank=blank)
    return Shape(inputs)


def _line(term: np.ndarray, column: np.ndarray, is_own: bool) -> tuple[float, float] | None:
    """The shift and the scale that make the column of the term. A term that the user wrote has neither."""
    if not np.isfinite(term).all():
        return None
    if np.allclose(term, column, rtol=PRECISION, atol=0):
        return 0.0, 1.0
    if is_own or np.ptp(term) == 0 or np.ptp(column) == 0:
        return None
    low, high = term.argmin(), term.argmax()
    scale = (column[high] - column[low]) / (term[high] - term[low])
    shift = column[low] - scale * term[low]
    fits = np.abs(shift + scale * term - column).max() <= PRECISION * np.ptp(column)
    return (float(shift), float(scale)) if fits else None


def _stepwise(binning: Binning, is_used: np.ndarray, is_own: bool) -> list[Shape]:
    """Indicators, with their base where they have one; and encodings, such as weights of evidence."""
    shapes, on = [], np.zeros(binning.values.shape, dtype=bool)
    is_named = is_used | (np.arange(len(is_used)) < binning.ordinary)
    for at, values in enumerate(binning.values.T):
        low, high = float(values.min()), float(values.max())
        is_scaled = not is_own and (low == 0 or np.isclose(low * high, -1))
        if len(set(values)) != 2 or not (is_scaled or (low, high) == (0, 1)):
            shapes.append(Shape((binning.feature,), "encoded"))
            continue
        on[:, at] = values == high
        where = on[:, at] & is_named if (on[:, at] & is_named).any() else on[:, at]
        shapes.append(Shape((binning.feature,), "indicator", low, high - low, _bands_text(binning, where)))
    ordinary = on[: binning.ordinary]
    if any(shape.kind == "encoded" for shape in shapes) or ordinary.sum(axis=1).max() > 1:
        return shapes
    if (is_base := ~ordinary.any(axis=1)).any() and binning.ordinary > 1:
        return [replace(shape, base=_bands_text(binning, np.asarray(is_base))) for shape in shapes]
    return shapes


def _bands_text(binning: Binning, where: np.ndarray) -> str:
    return listing([binning.bands[at] for at in np.flatnonzero(where)], 6, "or")
