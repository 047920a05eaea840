"""Why a regression lacks a metric, for the table `counts`, from which a rule's message quotes it."""

from collections.abc import Iterator

import numpy as np

from reportgen.methods.performance import DEVIANCES, METRICS, OF_QUANTILES
from reportgen.plugin import Audit, Dataset, Metric
from reportgen.plugin.wording import percentile
from reportgen.stats.obstacles import negative_outcomes, outcome_cells
from reportgen.stats.scores import Scored

OF_TOTALS = ("actual_over_expected", *DEVIANCES, "lorenz_gini")


def missing_metrics(audit: Audit, samples: dict[str, Scored], metrics: dict[str, Metric]) -> dict[str, str]:
    """The cause for each metric that is absent or blank. `samples` go by role, and the model's is empty."""
    own, found = dict(_causes(audit, audit.data, samples[""])), {}
    for role, scored in samples.items():
        data = audit.reference if role == "reference" and audit.reference else audit.data
        causes = own | dict(_causes(audit, data, scored)) if role else own
        for name, cause in causes.items():
            for full in (f"{role}.{name}", f"over_{role}.{name}") if role else (name,):
                if full in METRICS and metrics.get(full, Metric(None)).value is None:
                    # An absent metric's cause is quoted as a sentence, and a blank one's as a clause.
                    found[full] = cause[0].lower() + cause[1:] if full in metrics else cause
    return found


def _causes(audit: Audit, data: Dataset, scored: Scored) -> Iterator[tuple[str, str]]:
    """Of two causes for one metric, the later counts."""
    assert data.target is not None
    target = data.target[data.labelled]

    def needs(what: str, faulty: np.ndarray, fault: str) -> str:
        return f"It needs {what}, but {outcome_cells(audit, data, faulty, fault)}."

    if (zero := target == 0).any():
        yield "mape", needs("outcomes other than zero", zero, "zero")
        yield "gamma_deviance", needs("outcomes above zero", zero, "zero")
    if (quantile := scored.model.quantile) is not None:
        cause = f"It is for a model of the mean, and this one predicts the {percentile(quantile)}."
        cause += " To judge it as a mean, set model.quantile: mean."
        yield from ((name, cause) for name in (*OF_TOTALS, "shrinkage"))
        return
    yield from ((name, "It is for a quantile model: set model.quantile.") for name in OF_QUANTILES)
    if scored.predicts_counts and data.exposure is None and (fractional := target % 1 != 0).any():
        yield "poisson_deviance", needs("counts or an exposure", fractional, "not a whole number")
    predicted = scored.predictions[:, 0]
    impossible = (predicted < 0) | ((predicted == 0) & (scored.target > 0))
    if impossible.any() and scored.predicts_counts and len(predicted) == len(target):
        cell = data.cell(str(audit.config.data.target), data.labelled[impossible.argmax()])
        cause = f"Some prediction is negative, or is 0 where the outcome is not, as for {cell}."
        yield from ((name, cause) for name in DEVIANCES if name != "gamma_deviance" or not zero.any())
    if negative := negative_outcomes(audit, data):
        yield from ((name, negative) for name in OF_TOTALS)
