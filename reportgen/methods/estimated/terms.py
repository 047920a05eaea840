"""The terms from which an outcome is predicted: curves in the model's own prediction and in each input."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from reportgen.plugin import Audit, Dataset
from reportgen.stats.benchmarks.encoding import Category, Encoding, Input, Quantity, learn_encoding
from reportgen.stats.benchmarks.samples import permitted_inputs
from reportgen.stats.scores import Scored

# The inputs have about this many coefficients, over all the outputs.
MOST_COEFFICIENTS = 200
MOST_KNOTS = 12
# A number with no more values than this, such as an hour or a code, may have a step between any two.
FEW_VALUES = 32
# A probability is kept this far from 0 and 1, which forests and nearest neighbours often give.
EDGE = 1e-4
# A number is outside the reference's range once it is this share of that range beyond either end.
MARGIN = 0.1


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of a dataset, with their predictions."""

    data: Dataset
    positions: np.ndarray
    scored: Scored

    @classmethod
    def of(cls, audit: Audit, data: Dataset, positions: np.ndarray) -> Self:
        """Those of the positions that have a prediction."""
        predictions = audit.predictions(data)
        known = positions[~np.isnan(predictions[positions, 0])]
        return cls(data, known, Scored.of(audit.model, data, predictions).take(known))

    def __len__(self) -> int:
        return len(self.positions)

    def take(self, chosen: np.ndarray) -> Self:
        return type(self)(self.data, self.positions[chosen], self.scored.take(chosen))

    def sample(self, size: int, rng: np.random.Generator) -> Self:
        return self if size >= len(self) else self.take(np.sort(rng.choice(len(self), size, replace=False)))


def input_names(audit: Audit, basis: Dataset) -> list[str]:
    return [name for name in permitted_inputs(audit) if name in basis.features]


@dataclass(frozen=True, eq=False)
class Terms:
    """The first two terms are a constant and the prediction. The others fall into `groups`, one for each
    curve. A curve is a sum of ramps, so shrinking its coefficients makes it smooth."""

    encoding: Encoding
    # One for each output, on the link scale.
    predictions: list[Quantity]
    logarithmic: bool
    most_terms: int
    # The lowest and highest value of each numeric input, and then of each prediction.
    ranges: list[tuple[float, float]]

    @classmethod
    def of(cls, basis: Rows, names: list[str]) -> Self:
        scored, outputs = basis.scored, len(basis.scored.model.outputs)
        budget = MOST_COEFFICIENTS // outputs
        inputs = learn_encoding(basis.data, basis.positions, names, 1.0 * scored.observed)[0].inputs[:budget]
        wanted = np.array([_terms_wanted(each) for each in inputs])
        most = next(cap for cap in range(budget, 0, -1) if np.minimum(wanted, cap).sum() <= budget)
        logarithmic = scored.model.task == "regression" and bool(scored.predictions.min() > 0)
        links = _links(scored, logarithmic)
        encoding = Encoding(inputs)
        columns = (
            1.0 * column[np.isfinite(column)]
            for column in (*encoding.read(basis.data, basis.positions), *links)
        )
        ranges = [(column.min(initial=np.inf), column.max(initial=-np.inf)) for column in columns]
        return cls(encoding, [Quantity.of("", link, False) for link in links], logarithmic, most, ranges)

    def design(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """The terms as (outputs, rows, terms), and each term's group. The first two have -1."""
        values = self.encoding.read(rows.data, rows.positions)
        blocks = [_curve(*each, self.most_terms) for each in zip(self.encoding.inputs, values, strict=True)]
        if rows.scored.exposure is not None:
            blocks.append(np.log(rows.scored.exposure)[None])
        sizes = [MOST_KNOTS - 1, *map(len, blocks)]
        design = np.zeros((len(self.predictions), 2 + sum(sizes), len(rows)))
        for terms, prediction, link in zip(
            design, self.predictions, _links(rows.scored, self.logarithmic), strict=True
        ):
            curve = _curve(prediction, link, MOST_KNOTS)
            terms[0], terms[1 : 1 + len(curve)] = 1, curve
            np.concatenate([np.empty((0, len(rows))), *blocks], out=terms[1 + MOST_KNOTS :])
        return design.transpose(0, 2, 1), np.r_[-1, -1, np.repeat(np.arange(len(sizes)), sizes)]

    def outside(self, rows: Rows, basis: Rows) -> Iterator[tuple[str | None, np.ndarray]]:
        """For each input and prediction, the rows whose value is unlike any in the `basis`."""
        values = [*self.encoding.read(rows.data, rows.positions), *_links(rows.scored, self.logarithmic)]
        for each, column, (low, high) in zip(
            [*self.encoding.inputs, *self.predictions], values, self.ranges, strict=True
        ):
            if isinstance(each, Quantity):
                margin = MARGIN * (high - low)
                beyond = (column < low - margin) | (column > high + margin)
                yield each.name or None, beyond | (np.isnan(column) & (not each.has_blanks))
                continue
            # Rare levels share one code. They count only where they have become far more common.
            rare = column == len(each.levels)
            usual = np.mean(each.read(basis.data.frame[each.name].take(basis.positions)) == len(each.levels))
            yield each.name, rare & (rare.mean() > 3 * usual)


def _links(scored: Scored, logarithmic: bool) -> np.ndarray:
    """The predictions as (outputs, rows): log-odds for probabilities, and logarithms for amounts."""
    given = scored.predictions.T
    if scored.model.gives_probabilities:
        return np.asarray(np.log((given + EDGE) / (1 - given + EDGE)))
    return np.log(np.maximum(given, np.finfo(float).tiny)) if logarithmic else given


def _terms_wanted(each: Input) -> int:
    if isinstance(each, Category):
        return len(each.levels)
    return len(each.edges) + 1 if len(each.edges) < FEW_VALUES else MOST_KNOTS


def _curve(each: Input, values: np.ndarray, most: int) -> np.ndarray:
    """(terms, rows). A number has a slope, and ramps whose knots lie closer together in its tails."""
    own = each.terms(values, most).T
    if isinstance(each, Category) or len(each.edges) < 2 or most < 3:
        return own
    known = np.where(np.isnan(values), each.centre, values)
    if len(each.edges) < min(most, FEW_VALUES):
        return np.concatenate([own, known > each.edges[:, None]])
    ranks = (1 - np.cos(np.linspace(0, np.pi, min(most, MOST_KNOTS)))) / 2
    knots = np.unique(each.edges[np.round(ranks * (len(each.edges) - 1)).astype(int)])[:, None]
    ramps = (known.clip(knots[0], knots[-1]) - knots[:-1]) / np.diff(knots, axis=0)
    return np.concatenate([own, ramps.clip(0, 1)])
