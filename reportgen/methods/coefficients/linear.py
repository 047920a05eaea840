"""A linear model in the user's own names and units, and the card of its binned part."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.methods.coefficients.binning import MOST_BINS, Binning
from reportgen.methods.coefficients.card import Card, Characteristic
from reportgen.methods.coefficients.design import Design, joined
from reportgen.methods.coefficients.links import MIRRORS, predicted
from reportgen.methods.coefficients.proof import Comparison
from reportgen.methods.coefficients.reading import Reading
from reportgen.methods.coefficients.shapes import Shape, find_shapes
from reportgen.plugin import Audit, Dataset, NotApplicable
from reportgen.stats.bands import fewest_rows_shown, level_names

# The most rows, and cells, of one sample from which the terms are worked out and on which they are proven.
MOST_ROWS, MOST_CELLS = 50_000, 5_000_000
# A category with more columns than this that are not its levels' is taken for a text, and they for its words.
MOST_ENCODINGS = 20
MOST_INPUTS_NAMED = 3
OTHER_TERMS = "(other terms)"
NAMES = {"log": "log({})", "log1p": "log(1 + {})", "sqrt": "√{}", "square": "{}²", "cube": "{}³"}


@dataclass(frozen=True, eq=False)
class Linear:
    reading: Reading
    design: Design
    # The audited rows on which it is proven. They are the first of the design's rows.
    sample: Dataset
    positions: np.ndarray
    reference: Dataset | None
    comparison: Comparison
    link: str
    # (1 + columns, outputs): the intercept and the coefficients of the design's own columns.
    coefficients: np.ndarray
    # Whether they refer to another class than the library's do.
    is_reversed: bool
    shapes: list[Shape]
    binnings: list[Binning]
    # For each column: whether it is a term, and not a constant within the intercept; whether it is listed.
    is_term: np.ndarray
    is_listed: np.ndarray

    @property
    def has_intercept(self) -> bool:
        return self.reading.intercept is not None or not self.is_term.all()

    @cached_property
    def shifts(self) -> np.ndarray:
        return np.array([shape.shift for shape in self.shapes])

    @cached_property
    def scales(self) -> np.ndarray:
        return np.array([shape.scale for shape in self.shapes])

    @cached_property
    def estimates(self) -> np.ndarray:
        """`coefficients` in the user's units."""
        intercept, slopes = self.coefficients[0], self.coefficients[1:]
        return np.vstack([intercept + self.shifts @ slopes, self.scales[:, None] * slopes])

    @cached_property
    def names(self) -> list[str]:
        """A different name for each column."""
        names, counts = [], Counter[str]()
        for position, shape in enumerate(self.shapes):
            own = self.reading.names[position] if len(self.reading.names) == len(self.shapes) else ""
            names.append(own if own and self.reading.has_own_terms else _name(shape, own))
        totals = Counter([self.reading.intercept_name, *names])
        for position, name in enumerate(names):
            counts[name] += 1
            names[position] = name if totals[name] == 1 else f"{name} {counts[name]}"
        return names

    @cached_property
    def groups(self) -> dict[tuple[str, ...], list[int]]:
        """The columns of each input, and of each set of inputs that interact."""
        found = defaultdict(list)
        for position in np.flatnonzero(self.is_term):
            found[self.shapes[position].inputs].append(int(position))
        return dict(found)

    def matrix(self, data: Dataset) -> np.ndarray:
        """The dense design of the sample, or of rows of the reference."""
        audited, made = len(self.sample), self.design.matrix
        if data is self.sample:
            return np.asarray(made[:audited].toarray())
        is_made = data is self.reference and made.shape[0] == audited + len(data)
        return np.asarray((made[audited:] if is_made else self.design.of(data.frame)).toarray())

    def card(self) -> Card:
        slopes = self.estimates[1:, 0]
        involved = Counter(name for shape in self.shapes for name in shape.inputs)
        whole = [
            binning
            for binning in self.binnings
            if involved[binning.feature] == len(binning.columns) and binning.ordinary > 1
        ]
        characteristics = [
            Characteristic(
                binning.feature,
                binning.bands,
                0 if binning.starts is None else binning.ordinary,
                binning.assign,
                self.coded(binning) @ slopes[binning.columns],
            )
            for binning in whole
        ]
        binned = {(binning.feature,) for binning in whole}

        def other_effects(rows: pd.DataFrame) -> pd.DataFrame:
            others = {inputs: own for inputs, own in self.groups.items() if inputs not in binned}
            matrix, raw = self.design.of(rows).tocsc() if others else np.empty(0), self.coefficients[1:, 0]
            effects = {
                joined(inputs) or OTHER_TERMS: matrix[:, own] @ raw[own] - self.shifts[own] @ raw[own]
                for inputs, own in others.items()
            }
            return pd.DataFrame(effects, index=pd.RangeIndex(len(rows)))

        return self.reading.amend(
            Card(characteristics, float(self.estimates[0, 0]), self.link, other_effects),
            -1 if self.is_reversed else 1,
        )

    def coded(self, binning: Binning) -> np.ndarray:
        """(bins, its columns): the values of its terms."""
        return np.asarray((binning.values - self.shifts[binning.columns]) / self.scales[binning.columns])


def feature_name(inputs: tuple[str, ...]) -> str | None:
    return joined(inputs) if 0 < len(inputs) <= MOST_INPUTS_NAMED else None


def _name(shape: Shape, own: str) -> str:
    feature = feature_name(shape.inputs)
    if shape.kind == "indicator":
        return str(feature) if shape.band == "True" else f"{feature}: {shape.band}"
    if shape.kind == "encoded":
        return f"{feature}, encoded"
    if shape.kind != "other":
        return NAMES.get(shape.kind, "{}").format(feature)
    return own if own and len(shape.inputs) != 1 else f"{feature}, transformed" if feature else "component"


def understood(audit: Audit, reading: Reading) -> Linear:
    model, data = audit.model, audit.data
    predictions = audit.predictions()
    # A limit on the predictions shows at their extremes.
    ends = np.r_[predictions.argmin(axis=0), predictions.argmax(axis=0)]
    positions = np.union1d(_spaced(len(data), len(data.features)), ends)
    sample = data.take(positions)
    samples = [sample.frame]
    if audit.reference is not None:
        samples.append(audit.reference.frame.iloc[_spaced(len(audit.reference), len(data.features))])
    numeric = {name for name, feature in data.features.items() if feature.is_numeric}
    try:
        design = Design(reading, model, pd.concat(samples, ignore_index=True), numeric)
    except Exception as error:
        raise NotApplicable("The model’s preprocessing gives no column for each coefficient.") from error
    if not np.isfinite(design.matrix.data).all():
        raise NotApplicable(f"The model’s terms have no finite value for some {audit.config.unit.many}.")
    outputs = reading.coefficients.shape[1]
    intercept = np.zeros(outputs) if reading.intercept is None else reading.intercept
    coefficients, links = np.vstack([intercept, reading.coefficients]), reading.links
    if is_reversed := model.task == "binary" and (model.positive == 0) != reading.is_of_first_class:
        coefficients, links = -coefficients, tuple(MIRRORS.get(link, link) for link in links)
        if links[0] == "identity" and model.gives_probabilities:
            coefficients[0] += 1
    comparison = Comparison.of(audit, sample, predictions[positions], -1 if is_reversed else 1)
    linear = coefficients[0] + design.matrix[: len(sample)] @ coefficients[1:]
    link = min(links, key=lambda name: comparison.difference(predicted(name, linear + comparison.offset)))
    comparison.verified(link, linear)

    inputs = design.dependencies(list(data.features))
    fewest = fewest_rows_shown(audit)
    shown = {
        name: _common_levels(audit, name, fewest) if fewest > 1 else None
        for name, feature in data.features.items()
        if not feature.identifying
    }
    shapes, binnings = find_shapes(design, inputs, shown)
    is_term = np.ones(design.width, dtype=bool)
    if not (reading.has_own_terms or reading.covariance):
        for position in np.flatnonzero(design.matrix.sum(axis=0) == len(design.rows)):
            if not inputs[position] and design.sizes[position] == 1:
                coefficients[0] += coefficients[1 + position]
                coefficients[1 + position], is_term[position] = 0, False
    is_listed = is_term & _may_be_listed(audit, design, shapes, len(sample))
    return Linear(
        reading,
        design,
        sample,
        positions,
        audit.reference,
        comparison,
        link,
        coefficients,
        is_reversed,
        shapes,
        binnings,
        is_term,
        is_listed,
    )


def _spaced(rows: int, width: int) -> np.ndarray:
    most = max(min(MOST_ROWS, MOST_CELLS // width), 200)
    return np.linspace(0, rows - 1, min(rows, most)).round().astype(int)


def _common_levels(audit: Audit, name: str, fewest: int) -> set[str]:
    if audit.data.features[name].is_numeric and audit.data.frame[name].nunique() > MOST_BINS:
        return set()
    samples = [data for data in (audit.data, audit.reference) if data is not None]
    counts = (level_names(data.frame[name]).value_counts() for data in samples)
    return {level for own in counts for level in own.index[own >= fewest]}


def _may_be_listed(audit: Audit, design: Design, shapes: list[Shape], audited: int) -> np.ndarray:
    """False for the columns of an identifier, of a text, of a category with very many levels, and of a level
    that is too rare to be named."""
    features, fewest = audit.data.features, fewest_rows_shown(audit)
    unexplained = Counter(name for shape in shapes if shape.kind == "other" for name in shape.inputs[:1])
    alone = Counter(
        shape.inputs[0] for shape in shapes if shape.kind != "indicator" and len(shape.inputs) == 1
    )
    barred = {
        name
        for name, feature in features.items()
        if feature.identifying
        or (not feature.is_numeric and (alone[name] > MOST_ENCODINGS or unexplained[name] > MOST_BINS))
    }
    listed = np.array(
        [barred.isdisjoint(shape.inputs) and bool(shape.inputs or not barred) for shape in shapes]
    )
    if fewest > 1:
        matrix = design.matrix.tocsc()
        for position in np.flatnonzero(listed):
            if not design.numeric.issuperset(shapes[position].inputs or [""]):
                parts = np.split(matrix[:, [position]].toarray().ravel(), [audited])
                listed[position] = any(_uncommon(part) >= fewest for part in parts if len(part))
    return listed


def _uncommon(column: np.ndarray) -> int:
    return len(column) - int(np.unique(column, return_counts=True)[1].max())
