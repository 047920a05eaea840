"""How well the predictions match the target, beside a naive baseline and a challenger."""

from dataclasses import replace

import pandas as pd

from reportgen.catalogue.performance import COMPARED, METRICS, Options
from reportgen.methods.audit import Audit
from reportgen.methods.performance import classification
from reportgen.methods.performance.residuals import residual_tables
from reportgen.methods.shared.counted import CountedMetrics, weighting_note
from reportgen.methods.shared.estimates import Estimate, difference
from reportgen.methods.shared.scores import Scored, scored_rows
from reportgen.models.model import Model
from reportgen.results import Metric, Result
from reportgen.wording import plural


def compute(audit: Audit, options: Options) -> Result:
    scored = scored_rows(audit)
    result = Result(
        metrics={"rows": Metric(len(scored))}, notes=[*_left_out(audit), *weighting_note(scored.weight)]
    )
    rivals = {"baseline": scored.baseline()}
    if audit.challenger is not None:
        model, predictions = audit.challenger
        rivals["challenger"] = replace(scored, model=model, predictions=predictions[audit.data.labelled])
    for name in _measures(audit.model):
        own = _estimate(scored, name)
        result.metrics[name] = _metric(own, name)
        for role, rival in rivals.items():
            if name in COMPARED and name in _measures(rival.model):
                result.metrics |= _compared(name, own, role, _estimate(rival, name))
    counts = dict.fromkeys(result.metrics, plural(len(scored), "row"))
    if audit.model.task == "regression":
        result.tables |= residual_tables(audit, scored, options)
    else:
        classification.describe(scored, options, audit.rng("performance"), result)
        counts |= classification.counts(scored)
    result.tables["counts"] = CountedMetrics(result.metrics, counts).table()
    return result


def _measures(model: Model) -> list[str]:
    if model.task == "regression":
        return ["rmse", "mae", "r2", "mape", "mean_error"]
    names = ["roc_auc", "average_precision", "accuracy", "balanced_accuracy", "precision", "recall", "f1"]
    if model.gives_probabilities:
        names += ["log_loss", "brier"]
    if model.task == "binary":
        names += ["specificity", "mean_error"] if model.gives_probabilities else ["specificity"]
    return names


def _estimate(scored: Scored, name: str) -> Estimate:
    return scored.measure("unexplained" if name == "r2" else name)


def _metric(estimate: Estimate, name: str) -> Metric:
    if name != "r2":
        return estimate.metric()
    lower, upper = estimate.limits()
    return Metric(1 - estimate.value, 1 - upper, 1 - lower)


def _compared(name: str, own: Estimate, role: str, rival: Estimate) -> dict[str, Metric]:
    """The rival's figure, and the model's lead over it, which is positive where the model is better."""
    is_loss = name == "r2" or METRICS[name].better == "lower"
    lead = difference(rival, own) if is_loss else difference(own, rival)
    by_definition = role == "baseline" and name in ("r2", "roc_auc", "balanced_accuracy")
    figure = _metric(rival, name)
    return {
        f"{role}.{name}": Metric(figure.value) if by_definition else figure,
        f"over_{role}.{name}": lead.metric(),
    }


def _left_out(audit: Audit) -> list[str]:
    blank = int(pd.isna(audit.data.target).sum())
    weightless = len(audit.data) - len(audit.data.labelled) - blank
    reasons = {"a blank target": blank, "a weight of zero": weightless}
    return [
        f"Left out of the scores for {why}: {plural(rows, 'row')}." for why, rows in reasons.items() if rows
    ]
