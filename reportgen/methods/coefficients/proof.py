"""Rebuilding the predictions from the stored tables, and comparing them with the model's own."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.methods.coefficients.design import joined
from reportgen.methods.coefficients.links import predicted
from reportgen.methods.coefficients.shapes import SHAPES
from reportgen.methods.coefficients.tables import Code, Term
from reportgen.plugin import Audit, Dataset, NotApplicable
from reportgen.plugin.wording import number
from reportgen.stats.bands import level_names

# The difference allowed, as shares of the predictions' range and of their size: a model in single precision.
OF_RANGE, OF_SIZE = 1e-5, 1e-6


@dataclass(frozen=True, eq=False)
class Comparison:
    """The model's predictions for some rows, and what it takes to get them from a linear predictor."""

    predictions: np.ndarray
    # Each (rows, 1). The predictor gives a total for this many `units` of exposure.
    offset: np.ndarray
    units: np.ndarray

    @classmethod
    def of(cls, audit: Audit, data: Dataset, predictions: np.ndarray, sign: int) -> "Comparison":
        facts, offset, units = audit.model.description, np.zeros(len(data)), np.ones(len(data))
        if audit.model.offset and facts["offset"]["scale"]:
            offset = sign * data.numbers(audit.model.offset)
        if data.exposure is not None and facts["exposure"]["returns"] == "totals":
            units = data.exposure
        return cls(predictions, offset[:, None], units[:, None])

    def difference(self, rebuilt: np.ndarray) -> float:
        if rebuilt.shape != self.predictions.shape:
            return np.inf
        kept = self.units[:, 0] > 0
        gaps = np.abs(rebuilt[kept] / self.units[kept] - self.predictions[kept])
        return float(gaps.max(initial=0)) if np.isfinite(gaps).all() else np.inf

    def verified(self, link: str, linear: np.ndarray) -> float:
        """The largest difference from the model's predictions. If it matters, the method does not apply."""
        gap = self.difference(predicted(link, linear + self.offset))
        if gap > OF_RANGE * np.ptp(self.predictions) + OF_SIZE * np.abs(self.predictions).max():
            size = f" by up to {number(gap, 2)}" if np.isfinite(gap) else ""
            raise NotApplicable(
                f"The model has coefficients, but predictions rebuilt from them differ from its own{size}. "
                "It does more than add up its terms, such as clipping or calibrating the result."
            )
        return gap


def is_self_contained(term: Term, coded: set[str | None]) -> bool:
    """Whether the stored tables alone give the term's value."""
    if term["kind"] in ("indicator", "encoded"):
        return term["term"] in coded
    return term["kind"] not in ("other", "unlisted")


def rebuilt(terms: Sequence[Term], coding: Sequence[Code], outputs: list[str], data: Dataset) -> np.ndarray:
    """(rows, outputs): the sum of these self-contained terms."""
    linear, by_term = np.zeros((len(data), len(outputs))), defaultdict(list)
    levels: dict[str, tuple[pd.Categorical, list[str | None]]] = {}
    for code in coding:
        by_term[code["term"]].append(code)
        if code["covers"] == "level":
            if code["feature"] not in levels:
                levels[code["feature"]] = level_names(data.frame[code["feature"]]), []
            levels[code["feature"]][1].append(code["level"])
    for term in terms:
        values = _formula(term, data)
        for code in by_term[term["term"]]:
            values[_covered(code, data, levels)] = code["value"]
        linear[:, outputs.index(term["output"])] += (term["estimate"].value or 0) * values
    return linear


def _formula(term: Term, data: Dataset) -> np.ndarray:
    feature = str(term["feature"])
    if term["kind"] in SHAPES:
        return SHAPES[term["kind"]](data.numbers(feature).copy())
    if term["kind"] == "product":
        first = next(
            name for name in data.features if feature.removeprefix(joined([name, ""])) in data.features
        )
        return np.asarray(data.numbers(first) * data.numbers(feature.removeprefix(joined([first, ""]))))
    return np.full(len(data), float(term["kind"] == "intercept"))


def _covered(
    code: Code, data: Dataset, levels: dict[str, tuple[pd.Categorical, list[str | None]]]
) -> np.ndarray:
    if code["covers"] == "blank":
        return np.asarray(data.frame[code["feature"]].isna())
    if code["covers"] == "range":
        numbers = data.numbers(code["feature"])
        low, high = (
            edge if edge is not None else end
            for edge, end in ((code["low"], -np.inf), (code["high"], np.inf))
        )
        is_above = numbers > low if code["above_low"] else numbers >= low
        return np.asarray(is_above & (numbers <= high if code["up_to_high"] else numbers < high))
    names, listed = levels[code["feature"]]
    is_match = (
        names.categories == code["level"] if code["covers"] == "level" else ~names.categories.isin(listed)
    )
    return np.asarray(np.r_[is_match, False][names.codes])
