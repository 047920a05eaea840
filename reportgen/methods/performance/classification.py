"""A classifier's own evidence: each class, the confusion matrix, curves, calibration and thresholds."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.methods.performance import Options
from reportgen.methods.performance.distances import calibration_error, kolmogorov_smirnov
from reportgen.plugin import Metric, Result
from reportgen.plugin.wording import count, listing, plural, quoted
from reportgen.stats.bands import quantile_bands, round_edges
from reportgen.stats.clusters import clusters_at
from reportgen.stats.estimates import columns, mean, share
from reportgen.stats.ranking import Ranking
from reportgen.stats.scores import Scored, f1, precision, recall

CURVE_POINTS = 100
THRESHOLD_BANDS = 10


def describe(scored: Scored, options: Options, rng: np.random.Generator, result: Result) -> None:
    """Add to `result` what only a classifier has."""
    model = scored.model
    result.tables |= {
        "confusion": _confusion(scored),
        "classes": pd.DataFrame(_classes(scored, result.metrics)),
    }
    if not model.gives_labels:
        result.tables["curves"] = _curves(scored)
    if model.gives_probabilities:
        result.metrics["calibration_error"], result.tables["calibration"] = _calibration(scored, options, rng)
    elif not model.gives_labels:
        result.notes.append(
            "The model gives scores and not probabilities, so it has no log loss, Brier score or calibration."
        )
    if model.task == "binary" and not model.gives_labels:
        result.metrics["gini"] = gini(result.metrics["roc_auc"])
        result.metrics["ks"] = kolmogorov_smirnov(scored.rankings[0], rng)
        result.tables["thresholds"] = pd.DataFrame(_thresholds(scored, options))
    classes = result.tables["classes"]
    if absent := classes["output"][classes["count"] == 0].tolist():
        result.notes.append(
            f"No row is truly {listing(map(quoted, absent), conjunction='or')}. A measure that needs such "
            "rows is left blank, and a mean over classes covers those for which it exists."
        )


def gini(auc: Metric, shift: float = -1) -> Metric:
    """Twice a ROC AUC, minus 1; or, with no `shift`, twice a difference of two."""
    return Metric(*(x if x is None else 2 * x + shift for x in (auc.value, auc.lower, auc.upper)))


def _confusion(scored: Scored) -> pd.DataFrame:
    names = np.array(scored.model.classes, dtype=object)
    cell = scored.target.astype(int) * len(names) + scored.chosen
    return pd.DataFrame(
        {
            "actual": names.repeat(len(names)),
            "predicted": np.tile(names, len(names)),
            "count": np.bincount(cell, minlength=len(names) ** 2),
            "share": np.bincount(cell, scored.weight, len(names) ** 2) / scored.weight.sum(),
        }
    )


def _classes(scored: Scored, metrics: dict[str, Metric]) -> Iterator[dict[str, object]]:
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
        for measure, metric in measured.items():
            metrics[f"{measure}.{name}"] = metric
            row |= columns(measure, metric)
        yield row if "roc_auc" in row else row | columns("roc_auc", Metric(None))


def counts(scored: Scored) -> Iterator[tuple[str, str]]:
    """The metrics that rest on something other than all the rows, each with its counts."""
    model, right = scored.model, scored.chosen == scored.target
    yield "accuracy", f"{count(right.sum())} of {count(len(right))} rows right"
    sizes = {name: int((scored.target == at).sum()) for at, name in enumerate(model.classes)}
    by_class = "; ".join(
        f"{name}: {plural(sizes[name], 'row')}" for name in sorted(sizes, key=sizes.__getitem__)[:5]
    )
    ranking = () if model.gives_labels else ("roc_auc", "gini", "ks", "average_precision")
    for metric in (*ranking, "balanced_accuracy"):
        if model.task == "binary" or metric not in ("gini", "ks"):
            yield metric, by_class if len(sizes) <= 5 else f"{by_class}; and larger classes"
    for position, name in enumerate(model.classes):
        hits = count((right & (scored.target == position)).sum())
        texts = {
            "precision": f"{hits} of {count((scored.chosen == position).sum())} rows predicted {name}",
            "recall": f"{hits} of {count(sizes[name])} rows that are {name}",
        }
        yield from ((f"{metric}.{name}", text) for metric, text in texts.items())
        if model.task == "binary":
            yield from texts.items() if position == model.positive else [("specificity", texts["recall"])]


def _curves(scored: Scored) -> pd.DataFrame:
    curves = [
        _thinned(ranking).assign(output=output)
        for output, ranking in zip(scored.model.outputs, scored.rankings, strict=True)
        if ranking.has_both_classes
    ]
    names = ["output", "false_positive_rate", "true_positive_rate", "precision"]
    return pd.concat(curves, ignore_index=True)[names] if curves else pd.DataFrame(columns=names)


def _thinned(ranking: Ranking) -> pd.DataFrame:
    """Points evenly spread along the ROC curve, with the one at which KS is measured."""
    true_rate, false_rate, exactness = ranking.rates()
    even = np.searchsorted(true_rate + false_rate, np.linspace(0, 2, CURVE_POINTS))
    kept = np.unique(np.r_[even, np.abs(true_rate - false_rate).argmax()])
    return pd.DataFrame(
        {
            "false_positive_rate": np.r_[0, false_rate[kept]],
            "true_positive_rate": np.r_[0, true_rate[kept]],
            "precision": np.r_[np.nan, exactness[kept]],
        }
    )


def _calibration(scored: Scored, options: Options, rng: np.random.Generator) -> tuple[Metric, pd.DataFrame]:
    """Of the positive class's probability or, with more classes, that of the class chosen."""
    if scored.model.task == "binary":
        probability, happened = scored.predictions[:, 0], scored.observed[:, 0]
    else:
        probability, happened = scored.predictions.max(axis=1), scored.chosen == scored.target
    bands = quantile_bands(probability, options.bins)
    table = pd.DataFrame(
        {
            "count": len(rows),
            "predicted": mean(probability[rows], scored.weight[rows]).value,
            **columns(
                "observed",
                share(happened[rows], scored.weight[rows], clusters_at(scored.cluster, rows)).metric(),
            ),
        }
        for rows in bands.members().values()
    )
    return calibration_error(probability - happened, probability, scored, bands, rng), table


def _thresholds(scored: Scored, options: Options) -> Iterator[dict[str, object]]:
    """What choosing the positive class at or above each threshold would do."""
    model, weight = scored.model, scored.weight
    score, actual = scored.predictions[:, 0], scored.observed[:, 0]
    in_use = model.threshold if model.threshold is not None else 0.5 * model.gives_probabilities
    others = (
        round_edges(score, THRESHOLD_BANDS).tolist() if options.thresholds is None else options.thresholds
    )
    for threshold in sorted({in_use, *others}, reverse=True):
        chosen = scored.chosen == model.positive if threshold == in_use else score >= threshold
        yield {
            "threshold": threshold,
            "in_use": threshold == in_use,
            "count": int(chosen.sum()),
            "selection_rate": share(chosen, weight).value,
            "precision": share(actual, weight * chosen).value,
            "true_positive_rate": share(chosen, weight * actual).value,
            "false_positive_rate": share(chosen, weight * ~actual).value,
            "accuracy": share(chosen == actual, weight).value,
        }
