"""Global surrogates: simple models fitted to the audited model's predictions, and not to the labels."""

import numpy as np
from scipy.special import expit

from reportgen.catalogue.surrogate import Options
from reportgen.errors import NotApplicable
from reportgen.methods.audit import Audit
from reportgen.methods.shared.coding import coded
from reportgen.methods.shared.estimates import mean, ratio
from reportgen.methods.shared.intervals import share_metric
from reportgen.methods.surrogate.linear import fit_linear
from reportgen.methods.surrogate.tree import fit_tree
from reportgen.results import Metric, Result

FEWEST_ROWS = 20


def compute(audit: Audit, options: Options) -> Result:
    data = audit.sample(options.rows)
    if len(data) < FEWEST_ROWS:
        raise NotApplicable(f"A surrogate needs at least {FEWEST_ROWS} rows.")
    predictions = audit.predictions(data)
    imitated = audit.on_scale(predictions)
    # Sorted, so that the order of the columns breaks no tie between equally good splits.
    names = sorted(feature.name for feature in audit.features(options.features))
    columns = [column for name in names if len((column := coded(audit, data, name)).values) > 1]
    if not columns or not np.ptp(imitated, axis=0).any():
        raise NotApplicable(
            "The predictions or the features are the same in every row, so there is nothing to imitate."
        )

    held_out = audit.rng("surrogate").permutation(len(data)) < round(options.holdout * len(data))
    # A weight of zero keeps a row out of the fit, or out of the measure.
    fitting = data.weight * ~held_out
    measuring = data.weight * held_out if held_out.any() else data.weight
    by_tree, tables = fit_tree(audit, columns, imitated, fitting, options.max_depth)
    by_line, tables["coefficients"] = fit_linear(audit, columns, imitated, fitting)

    metrics = {}
    for kind, imitation in (("tree", by_tree), ("linear", by_line)):
        metrics[f"{kind}_r2"] = _r2(imitated, imitation, measuring)
        if audit.model.classes:
            chosen = audit.model.decide(predictions)
            agrees = (
                audit.model.decide(expit(imitation) if audit.scale == "log_odds" else imitation) == chosen
            )
            for position, name in enumerate(audit.model.classes):
                metrics[f"{kind}_agreement.{name}"] = share_metric(agrees, measuring * (chosen == position))
    used = {"rows_fitted": int((fitting > 0).sum()), "rows_measured": int((measuring > 0).sum())}
    return Result(metrics=metrics, tables=tables, options=used)


def _r2(imitated: np.ndarray, imitation: np.ndarray, weight: np.ndarray) -> Metric:
    """1 − squared error / variance, each summed over the outputs."""
    deviations = imitated - np.average(imitated, axis=0, weights=weight)
    errors, spread = (np.square(part).sum(axis=1) for part in (imitated - imitation, deviations))
    unexplained = ratio(mean(errors, weight), mean(spread, weight))
    low, high = unexplained.limits()
    return Metric(1 - unexplained.value, 1 - high, 1 - low)
