"""A classifier's own evidence: each class, the confusion matrix, curves, calibration and thresholds."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from reportgen.methods.performance import Options
from reportgen.methods.performance.distances import calibration_error, kolmogorov_smirnov, spread_along_curve
from reportgen.methods.performance.tables import Calibration, ClassScores, Confusion, CurvePoint, Threshold
from reportgen.plugin import Audit, Metric, Result, Unit, frames
from reportgen.plugin.wording import count, listing, quoted
from reportgen.stats.bands import quantile_bands, round_edges
from reportgen.stats.cutoffs import Cuts, converted
from reportgen.stats.estimates import share
from reportgen.stats.scores import Scored, f1, precision, recall

CURVE_POINTS = 100
THRESHOLD_BANDS = 10


def describe(scored: Scored, options: Options, rng: np.random.Generator, result: Result) -> None:
    """Add to `result` what only a classifier has."""
    model, classes = scored.model, list(_classes(scored, result.metrics))
    result.tables |= frames({Confusion: _confusion(scored), ClassScores: classes})
    if not model.gives_labels:
        result.tables |= frames({CurvePoint: _curves(scored)})
    if model.gives_probabilities:
        result.metrics["calibration_error"], bands = _calibration(scored, options, rng)
        result.tables |= frames({Calibration: bands})
    elif not model.gives_labels:
        result.notes.append(
            "The model gives scores and not probabilities, so it has no log loss, Brier score or calibration."
        )
    if model.task == "binary" and not model.gives_labels:
        result.metrics["gini"] = gini(result.metrics["roc_auc"])
        result.metrics["ks"] = kolmogorov_smirnov(scored.rankings[0], rng)
    if absent := [row["output"] for row in classes if not row["count"]]:
        result.notes.append(
            f"The outcome is never {listing(map(quoted, absent), conjunction='or')}. A metric that needs "
            "such outcomes has no value, and a macro average covers only the classes that have a value."
        )


def gini(auc: Metric, shift: float = -1) -> Metric:
    """Twice a ROC AUC, minus 1; or, with no `shift`, twice a difference of two."""
    return Metric(*(part if part is None else 2 * part + shift for part in (auc.value, auc.lower, auc.upper)))


def _confusion(scored: Scored) -> Iterator[Confusion]:
    names = scored.model.classes
    cell = scored.target.astype(int) * len(names) + scored.chosen
    sizes, weights = (np.bincount(cell, weight, len(names) ** 2) for weight in (None, scored.weight))
    shares = weights / scored.weight.sum()
    for (actual, predicted), size, part in zip(product(names, names), sizes, shares, strict=True):
        yield Confusion(actual=actual, predicted=predicted, count=size, share=part)


def _classes(scored: Scored, metrics: dict[str, Metric]) -> Iterator[dict[str, Any]]:
    for position, name in enumerate(scored.model.classes):
        measured = {
            "precision": precision(scored, position).metric(),
            "recall": recall(scored, position).metric(),
            "f1": f1(scored, position).metric(),
        }
        if not scored.model.gives_labels:
            ranking = scored.rankings[position if scored.model.task == "multiclass" else 0]
            measured["roc_auc"] = ranking.roc_auc().metric()
        actual = scored.target == position
        row = {"output": name, "count": int(actual.sum()), "share": share(actual, scored.weight).value}
        metrics |= {f"{measure}.{name}": metric for measure, metric in measured.items()}
        yield row | measured


def counts(scored: Scored, unit: Unit) -> Iterator[tuple[str, str]]:
    """The metrics that rest on something other than all the rows, each with its counts."""
    model, right = scored.model, scored.chosen == scored.target
    yield "accuracy", f"{count(right.sum())} of {unit.count(len(right))} classified correctly"
    sizes = {name: int((scored.target == at).sum()) for at, name in enumerate(model.classes)}
    by_class = "; ".join(
        f"{unit.count(sizes[name])} with the outcome {name}"
        for name in sorted(sizes, key=sizes.__getitem__)[:5]
    )
    ranking = () if model.gives_labels else ("roc_auc", "gini", "ks", "average_precision")
    for metric in (*ranking, "balanced_accuracy"):
        if model.task == "binary" or metric not in ("gini", "ks"):
            yield metric, by_class if len(sizes) <= 5 else f"{by_class}; and larger classes"
    for position, name in enumerate(model.classes):
        hits = count((right & (scored.target == position)).sum())
        texts = {
            "precision": f"{hits} of {unit.count((scored.chosen == position).sum())} predicted as {name}",
            "recall": f"{hits} of {unit.count(sizes[name])} with the outcome {name}",
        }
        yield from ((f"{metric}.{name}", text) for metric, text in texts.items())
        if model.task == "binary":
            yield from texts.items() if position == model.positive else [("specificity", texts["recall"])]


def _curves(scored: Scored) -> Iterator[dict[str, Any]]:
    """Points evenly spread along each ROC curve, with the one at which KS is measured."""
    for output, ranking in zip(scored.model.outputs, scored.rankings, strict=True):
        if ranking.has_both_classes:
            true_rate, false_rate, precisions = ranking.rates()
            yield {"output": output, "false_positive_rate": 0.0, "true_positive_rate": 0.0}
            for at in spread_along_curve(true_rate, false_rate, np.linspace(0, 2, CURVE_POINTS)):
                rates = {"false_positive_rate": false_rate[at], "true_positive_rate": true_rate[at]}
                yield {"output": output, **rates, "precision": precisions[at]}


def _calibration(scored: Scored, options: Options, rng: np.random.Generator) -> tuple[Metric, list[Any]]:
    """Of the positive class's probability or, with more classes, that of the class chosen."""
    if scored.model.task == "binary":
        probability, happened = scored.predictions[:, 0], scored.observed[:, 0]
    else:
        probability, happened = scored.predictions.max(axis=1), scored.chosen == scored.target
    bands = quantile_bands(probability, options.bins)
    table = list(scored.calibration_bands(probability, happened, bands))
    return calibration_error(probability - happened, probability, scored, bands, rng), table


def threshold_table(audit: Audit, scored: Scored, options: Options) -> Iterator[Threshold]:
    """What choosing the positive class at or above each threshold would do."""
    model = scored.model
    in_use = model.threshold if model.threshold is not None else 0.5 * model.gives_probabilities
    named = options.thresholds
    others = round_edges(scored.rates, THRESHOLD_BANDS) if named is None else converted(audit, named)
    edges = {threshold: threshold for threshold in sorted({in_use, *others.tolist()}, reverse=True)}
    if model.decide(np.array([in_use])) != model.positive:
        edges[in_use] = np.nextafter(in_use, np.inf)
    cuts = Cuts(scored, list(edges.values()))
    for threshold, edge in edges.items():
        chosen = cuts.chosen(edge)
        yield Threshold(
            threshold=threshold,
            in_use=threshold == in_use,
            count=cuts.count(chosen),
            selection_rate=cuts.rate(chosen, cuts.known),
            precision=cuts.rate(cuts.positive, chosen),
            true_positive_rate=cuts.rate(chosen, cuts.positive),
            false_positive_rate=cuts.rate(chosen, cuts.negative),
            accuracy=cuts.rate(chosen == cuts.positive, cuts.known),
        )
