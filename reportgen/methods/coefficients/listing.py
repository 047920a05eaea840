"""The rows of the stored tables."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

from reportgen.methods.coefficients.binning import Binning, edge_of
from reportgen.methods.coefficients.inference import Inference, wald_p_value
from reportgen.methods.coefficients.linear import OTHER_TERMS, Linear, feature_name
from reportgen.methods.coefficients.tables import Code, FeatureTerms, Opposes, Term
from reportgen.plugin import Audit, Metric
from reportgen.stats.bands import MISSING

# The links under which the exponential of an estimate is a ratio, and the largest estimate that is given one.
RATIO_LINKS = ("log", "logit", "multinomial logit")
LARGEST_EXPONENT = 20
# The ratio for one unit says little where a slope is outside these limits.
SMALLEST_SLOPE, LARGEST_SLOPE = 0.05, 2


def term_rows(
    audit: Audit, linear: Linear, inference: Inference, signs: Mapping[int, Opposes]
) -> Iterator[Term]:
    estimates, covariance = linear.estimates, inference.covariance
    variances = np.zeros(estimates.size) if covariance is None else np.diag(covariance.matrix)
    variances = variances.reshape(estimates.T.shape).T
    freedom = np.inf if covariance is None else covariance.freedom
    quantile, spreads = stdtrit(freedom, 0.975), _spreads(linear)
    vif = np.full(linear.design.width, np.nan) if inference.vif is None else inference.vif

    def row(position: int, output: int) -> dict[str, Any]:
        value, is_separated = float(estimates[position, output]), bool(inference.separated[position])
        error = None
        if 0 < variances[position, output] < np.inf and not is_separated:
            error = float(np.sqrt(variances[position, output]))
        limits = [value] if error is None else [value, value - quantile * error, value + quantile * error]
        has_ratio = position and linear.link in RATIO_LINKS and not is_separated
        return {
            "estimate": Metric(*limits),
            "std_error": error,
            "p_value": error and float(2 * stdtr(freedom, -abs(value) / error)),
            "ratio": Metric(*np.exp(limits))
            if has_ratio and np.abs(limits).max() < LARGEST_EXPONENT
            else Metric(None),
            "separated": is_separated,
        }

    for output, name in enumerate(audit.model.outputs[-estimates.shape[1] :]):
        common: Any = dict.fromkeys(Term.__annotations__) | {"output": name, "columns": 1, "collinear": False}
        if linear.has_intercept or estimates[0].any():
            yield common | row(0, output) | {"term": linear.reading.intercept_name, "kind": "intercept"}
        for inputs, columns in linear.groups.items():
            feature = feature_name(inputs)
            for column in (column for column in columns if linear.is_listed[column]):
                shape = linear.shapes[column]
                yield (
                    common
                    | row(1 + column, output)
                    | {
                        "term": linear.names[column],
                        "feature": feature,
                        "kind": shape.kind,
                        "band": shape.band,
                        "base": shape.base,
                        "spread": float(spreads[column]),
                        "step": _step(linear, column, estimates[1 + column, output], spreads[column]),
                        "vif": None if np.isnan(vif[column]) else float(vif[column]),
                        "collinear": inference.vif is not None and bool(np.isnan(vif[column])),
                        "opposes": signs.get(column),
                    }
                )
            if hidden := [1 + column for column in columns if not linear.is_listed[column]]:
                yield common | {
                    "term": f"{feature}, not listed" if feature else OTHER_TERMS,
                    "feature": feature,
                    "kind": "unlisted",
                    "columns": len(hidden),
                    "estimate": Metric(None),
                    "ratio": Metric(None),
                    "separated": bool(inference.separated[hidden].any()),
                }


def _step(linear: Linear, column: int, estimate: float, spread: float) -> float:
    shape = linear.shapes[column]
    if shape.kind != "linear" or not spread or linear.link not in RATIO_LINKS:
        return 1.0
    step = 10.0 ** math.floor(math.log10(spread))
    if step < 1 and abs(estimate) > LARGEST_SLOPE and np.any(np.mod(linear.design.values(*shape.inputs), 1)):
        return step
    return step if step > 1 and abs(estimate) < SMALLEST_SLOPE else 1.0


def _spreads(linear: Linear) -> np.ndarray:
    matrix, weight = linear.design.matrix[: len(linear.sample)], linear.sample.weight
    share = weight / (weight.sum() or 1)
    variance = share @ matrix.power(2) - (share @ matrix) ** 2
    return np.asarray(np.sqrt(np.maximum(variance, 0)) / np.abs(linear.scales))


def coding_rows(linear: Linear) -> Iterator[Code]:
    for binning in linear.binnings:
        if binning.withholds or not linear.is_listed[binning.columns].all():
            continue
        values = linear.coded(binning)
        for position, cover in _covers(binning):
            terms = [
                (linear.names[binning.columns[at]], values[position, at])
                for at in np.flatnonzero(values[position])
            ]
            for term, value in terms or [(None, 0.0)]:  # type: ignore[list-item]
                yield _code(binning.feature, binning.bands[position], term, value) | cover
    for name, shape in zip(linear.names, linear.shapes, strict=True):
        if shape.blank is not None:
            yield _code(shape.inputs[0], MISSING, name, shape.blank)


def _code(feature: str, band: str, term: str | None, value: float) -> Code:
    return Code(
        feature=feature,
        band=band,
        covers="blank",
        level=None,
        low=None,
        high=None,
        above_low=False,
        up_to_high=False,
        term=term,
        value=float(value),
    )


def _covers(binning: Binning) -> Iterator[tuple[int, Any]]:
    """Each bin's position, with the fields that say which values fall in it."""
    for level, position in binning.levels.items():
        yield position, {"covers": "level", "level": level}
    if binning.starts is not None:
        edges = [edge_of(start) for start in binning.starts]
        ends = zip([(None, True), *edges], [*edges, (None, False)], strict=True)
        for position, ((low, holds_low), (high, next_holds)) in enumerate(ends):
            sides = {"above_low": not holds_low, "up_to_high": not next_holds}
            yield position, {"covers": "range", "low": low, "high": high, **sides}
    for covers, special in (("unseen", binning.unseen), ("blank", binning.blank)):
        if special is not None:
            yield special, {"covers": covers}


def feature_rows(audit: Audit, linear: Linear, inference: Inference) -> Iterator[FeatureTerms]:
    columns: dict[str, list[int]] = {name: [] for name in audit.data.features}
    for inputs, own in linear.groups.items():
        for name in inputs:
            columns[name] += own
    for name, own in columns.items():
        if own:
            yield FeatureTerms(
                feature=name,
                columns=len(own),
                p_value=wald_p_value(linear, inference, own),
                explained=inference.explained.get(name),
                separated=bool(inference.separated[1:][own].any()),
            )
