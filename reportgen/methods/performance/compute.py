"""How well the predictions match the target, beside a naive baseline, a challenger and the reference."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.methods.performance import COMPARED, METRICS, SET_AGAINST_REFERENCE, Options, classification
from reportgen.methods.performance.causes import missing_metrics
from reportgen.methods.performance.levels import level_metrics, level_tables
from reportgen.methods.performance.recorded import reconcile
from reportgen.methods.performance.residuals import residual_tables
from reportgen.methods.performance.tables import Threshold
from reportgen.plugin import Audit, Metric, Result, frames
from reportgen.plugin.wording import percentile
from reportgen.stats.estimates import Estimate, difference
from reportgen.stats.intervals import metric_change
from reportgen.stats.quantiles import pinball_losses, weighted_quantile
from reportgen.stats.result_builder import ResultBuilder, weighting_note
from reportgen.stats.scores import (
    COMPLEMENTS,
    Scored,
    challenger_rows,
    reference_rows,
    score_metric,
    scored_rows,
)

NO_DEVIANCE = "some prediction is negative, or is 0 where the outcome is not"


def compute(audit: Audit, options: Options) -> Result:
    reconciled = reconcile(audit)
    if reconciled.metrics and not len(audit.data.labelled):
        return replace(
            reconciled, notes=["No outcome is known yet, so performance is not measured.", *reconciled.notes]
        )
    scored, rng = scored_rows(audit), audit.rng("performance")
    names = _measures(scored, options)
    own = {name: _estimate(scored, name, options) for name in names}
    result = _sample_result(scored, own, options, rng)
    result.notes[:0] = [*_left_out(audit), *weighting_note(scored.weight), *_challenger_note(audit)]
    result.tables |= level_tables(audit, scored, options.bins)
    samples = {"": scored}
    for role, rival in {"baseline": scored.baseline(), "challenger": challenger_rows(audit)}.items():
        if rival is not None:
            samples[role] = rival
            result.metrics |= _against(own, role, rival, options)
    for name, metric in result.metrics.items():
        is_undefined = "deviance" in name and metric.value is None
        result.counts[name] = NO_DEVIANCE if is_undefined else audit.config.unit.count(len(scored))
    if audit.model.task == "regression":
        result.tables |= residual_tables(audit, scored, options)
        result.options |= _bias_details(scored) | _ignored_exposure(scored)
    else:
        result.counts |= classification.counts(scored, audit.config.unit)
    if audit.model.task == "binary" and not audit.model.gives_labels:
        result.tables |= frames({Threshold: classification.threshold_table(audit, scored, options)})
    if (reference := reference_rows(audit)) is not None:
        earlier = {name: _estimate(reference, name, options) for name in names}
        result.metrics |= _beside(result.metrics, _sample_result(reference, earlier, options, rng).metrics)
        samples["reference"] = reference
    if audit.model.task == "regression":
        result.counts |= missing_metrics(audit, samples, result.metrics)
    result.metrics |= reconciled.metrics
    result.notes += reconciled.notes
    result.tables |= reconciled.tables
    return result.build()


def _sample_result(
    scored: Scored, estimates: dict[str, Estimate], options: Options, rng: np.random.Generator
) -> ResultBuilder:
    """Everything that one sample shows by itself."""
    result = ResultBuilder(
        {"rows": Metric(len(scored))} | {name: score_metric(estimates[name], name) for name in estimates}
    )
    if scored.model.task != "regression":
        classification.describe(scored, options, rng, result)
    if scored.has_experience:
        result.metrics |= level_metrics(scored)
    return result


def _bias_details(scored: Scored) -> dict[str, float]:
    """For a model of the mean, the quantile that it would be right for. For a quantile, the share of its
    loss that adding a constant would remove."""
    if scored.model.quantile is None:
        # Any prediction covers the zeros of a count, so where it covers little else the share says nothing.
        covered, above_zero = scored.errors >= 0, scored.target != 0
        is_zeros = scored.looks_like_counts and 4 * (covered & above_zero).sum() < above_zero.sum()
        return {} if is_zeros and not above_zero.all() else {"share_covered": scored.share(covered).value}
    shift = weighted_quantile(-scored.errors, scored.weight, scored.quantile)
    shifted = scored.mean(pinball_losses(-scored.errors, np.array(shift), scored.quantile)).value
    loss = scored.measure("pinball_loss").value
    return {"loss_due_to_level": 1 - shifted / loss if loss else 0.0}


def _ignored_exposure(scored: Scored) -> dict[str, bool]:
    """Whether the outcomes follow the predicted rates alone, as they do if the target is itself a rate."""
    if scored.exposure is None or scored.model.quantile is not None:
        return {}
    return {"outcomes_ignore_exposure": scored.follows_rates_alone()}


def _measures(scored: Scored, options: Options) -> list[str]:
    model = scored.model
    if model.quantile is not None:
        of_quantile = ["coverage", "adjusted_coverage", "pinball_loss", "d2_pinball"]
        return [*of_quantile, "rmse", "mae", "r2", "mape", "mean_error"]
    if model.task == "regression":
        return ["rmse", "mae", "r2", "mape", "mean_error", "shrinkage", *_count_measures(scored, options)]
    names = [] if model.gives_labels else ["roc_auc", "average_precision"]
    names += ["accuracy", "balanced_accuracy", "precision", "recall", "f1"]
    if model.gives_probabilities:
        names += ["log_loss", "brier", "shrinkage"]
    if model.task == "binary":
        names += ["specificity", "mean_error"] if model.gives_probabilities else ["specificity"]
    return names


def _count_measures(scored: Scored, options: Options) -> list[str]:
    """The Lorenz curve's Gini, and each deviance that suits the target."""
    asked = options.tweedie_power is not None
    if not (scored.predicts_counts or (asked and scored.has_expectations)):
        return []
    whole, positive = scored.has_whole_targets, bool(scored.target.min() > 0)
    suits = {
        "poisson_deviance": whole or scored.exposure is not None,
        "gamma_deviance": positive,
        "tweedie_deviance": asked or not (whole or positive),
    }
    return [*(name for name, suited in suits.items() if suited), "lorenz_gini"]


def _estimate(scored: Scored, name: str, options: Options) -> Estimate:
    if name == "tweedie_deviance":
        return scored.deviance(options.tweedie_power or 1.5)
    return scored.measure(COMPLEMENTS.get(name, name))


def _is_loss(name: str) -> bool:
    return METRICS[name].better == "lower"


def _against(own: dict[str, Estimate], role: str, rival: Scored, options: Options) -> dict[str, Metric]:
    """The rival's figures, and the model's leads over it, which are positive where the model is better."""
    metrics = {}
    shared = own if rival.model.task == "regression" else _measures(rival, options)
    for name in (name for name in own if name in COMPARED and name in shared):
        other = _estimate(rival, name, options)
        falls = name in COMPLEMENTS or _is_loss(name)
        lead = difference(other, own[name]) if falls else difference(own[name], other)
        exact = ["roc_auc", "balanced_accuracy", "lorenz_gini", "d2_pinball"]
        exact += ["r2"] if rival.exposure is None and rival.model.quantile is None else []
        figure = score_metric(other, name)
        metrics[f"{role}.{name}"] = Metric(figure.value) if role == "baseline" and name in exact else figure
        metrics[f"over_{role}.{name}"] = lead.metric()
    if rival.model.task == "binary" and f"{role}.roc_auc" in metrics:
        metrics[f"{role}.gini"] = classification.gini(metrics[f"{role}.roc_auc"])
        metrics[f"over_{role}.gini"] = classification.gini(metrics[f"over_{role}.roc_auc"], shift=0)
    if role == "challenger" and rival.has_expectations and rival.model.task != "multiclass":
        metrics["challenger.actual_over_expected"] = rival.experience().overall().metric()
    if role == "challenger" and rival.model.quantile is not None:
        metrics["challenger.coverage"] = rival.measure("coverage").metric()
    return metrics


def _challenger_note(audit: Audit) -> list[str]:
    own, rival = audit.model.quantile, audit.challenger and audit.challenger[0].quantile
    if rival is None or rival == own:
        return []
    judged = "mean" if own is None else percentile(own)
    return [f"The challenger predicts the {percentile(rival)}, but is scored as a model of the {judged}."]


def _beside(own: dict[str, Metric], reference: dict[str, Metric]) -> dict[str, Metric]:
    """The reference's figures, and by how much the audited rows' are better, with both samples' errors."""
    metrics = {f"reference.{name}": metric for name, metric in reference.items()}
    for name in (name for name in SET_AGAINST_REFERENCE if name in own):
        before, after = (own[name], reference[name]) if _is_loss(name) else (reference[name], own[name])
        metrics[f"over_reference.{name}"] = metric_change(before, after)
    return metrics


def _left_out(audit: Audit) -> list[str]:
    data = audit.data
    blank = int(pd.isna(data.target).sum())
    why_blank = (
        "an outcome that is not yet known" if data.source.get("too_young_rows") else "a missing outcome"
    )
    why_blank += " or no exposure" if data.source.get("zero_exposure_rows") else ""
    reasons = {why_blank: blank, "a weight of zero": len(data) - len(data.labelled) - blank}
    return [
        f"Left out of the metrics for {why}: {audit.config.unit.count(rows)}."
        for why, rows in reasons.items()
        if rows
    ]
