"""Global surrogates: simple models fitted to the audited model's predictions, and not to the labels."""

from functools import partial

import numpy as np
from scipy.special import expit

from reportgen.methods.surrogate import Options
from reportgen.methods.surrogate.additive import fit_additive
from reportgen.methods.surrogate.linear import fit_linear
from reportgen.methods.surrogate.tables import Depth
from reportgen.methods.surrogate.tree import TreeSurrogates, fit_tree
from reportgen.plugin import Audit, Metric, NotApplicable, Result, frames
from reportgen.stats.clusters import Clusters, held_out
from reportgen.stats.coding import coded
from reportgen.stats.estimates import mean, ratio, share

FEWEST_ROWS = 20


def compute(audit: Audit, options: Options) -> Result:
    data, unit = audit.sample(options.rows), audit.config.unit
    if len(data) < FEWEST_ROWS:
        raise NotApplicable(f"A surrogate needs at least {unit.count(FEWEST_ROWS)}.")
    predictions = audit.predictions(data)
    imitated = audit.on_scale(predictions)
    # Sorted, so that the order of the columns breaks no tie between equally good splits.
    names = sorted(feature.name for feature in audit.features(options.features))
    columns = [column for name in names if len((column := coded(audit, data, name)).values) > 1]
    if not columns or not np.ptp(imitated, axis=0).any():
        raise NotApplicable("The predictions or the features are constant, so no surrogate can be fitted.")

    kept_out = held_out(len(data), data.cluster, options.holdout, audit.rng("surrogate"))
    if kept_out.all():
        raise NotApplicable(f"The {unit.many} fall into too few clusters to hold some out of the fit.")
    # A weight of zero keeps a row out of the fit, or out of the measure.
    fitting = data.weight * ~kept_out
    measuring = data.weight * kept_out if kept_out.any() else data.weight
    trees = TreeSurrogates(columns, imitated, fitting)
    by_tree, tables = fit_tree(audit, trees, options.max_depth)
    by_line, tables["coefficients"] = fit_linear(audit, columns, imitated, fitting)
    additive = fit_additive(audit, columns, imitated, fitting)
    r2 = partial(_r2, imitated, weight=measuring, cluster=data.cluster)
    depths = [
        Depth(depth=depth, leaves=leaves, r2=r2(by_tree if depth == options.max_depth else imitation))
        for depth, leaves, imitation in trees.by_depth()
    ]
    tables |= frames({Depth: depths}) | {"shapes": additive.shapes, "terms": additive.terms}

    model, metrics = audit.model, {"main_effects_r2": r2(additive.without_pairs)}
    for kind, imitation in (("tree", by_tree), ("linear", by_line), ("additive", additive.imitation)):
        metrics[f"{kind}_r2"] = r2(imitation)
        if model.classes:
            chosen = model.decide(predictions)
            agrees = model.decide(expit(imitation) if audit.scale == "log_odds" else imitation) == chosen
            for position, name in enumerate(model.classes):
                agreement = share(agrees, measuring * (chosen == position), data.cluster)
                metrics[f"{kind}_agreement.{name}"] = agreement.metric()
    used = {"rows_fitted": int((fitting > 0).sum()), "rows_measured": int((measuring > 0).sum())}
    return Result(metrics=metrics, tables=tables, options={**used, "link": additive.link.name})


def _r2(imitated: np.ndarray, imitation: np.ndarray, weight: np.ndarray, cluster: Clusters) -> Metric:
    """1 − squared error / variance, each summed over the outputs."""
    deviations = imitated - np.average(imitated, axis=0, weights=weight)
    errors, spread = (np.square(part).sum(axis=1) for part in (imitated - imitation, deviations))
    unexplained = ratio(mean(errors, weight, cluster=cluster), mean(spread, weight, cluster=cluster))
    low, high = unexplained.limits()
    return Metric(1 - unexplained.value, 1 - high, 1 - low)
