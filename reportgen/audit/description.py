"""What a run records of its data: a few facts that all the rest relies on, and the method `data`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.audit.context import Audit
from reportgen.contract.declaration import imported
from reportgen.errors import NotApplicable
from reportgen.results import Metric, Result


def basic_facts(audit: Audit, result: Result) -> Result:
    """The result, with what page one and the next run's comparison need. It asks the model nothing."""
    data, reference = audit.data, audit.reference
    kinds = [(feature.name, feature.kind) for feature in data.features.values()]
    options = {
        "source": data.source,
        "reference": reference and reference.source | {"rows": len(reference)},
        "weightless_rows": int((data.weight == 0).sum()),
    }
    return replace(
        result,
        metrics={"rows": Metric(len(data))} | result.metrics,
        tables={"features": pd.DataFrame(kinds, columns=["feature", "kind"])} | result.tables,
        options=options | result.options,
    )


def describe_data(audit: Audit) -> Result:
    """The result of the method `data`, with the basic facts and the spread of the predictions."""
    method = audit.config.registry.evidence["data"]
    assert method.compute is not None
    try:
        result = imported(method.compute)(audit, method.options())
    except NotApplicable as reason:
        result = Result(status="not_applicable", notes=[str(reason)])
    predictions, weight = audit.on_scale(audit.predictions()), audit.data.weight
    deviations = predictions - np.average(predictions, axis=0, weights=weight)
    spread = np.sqrt(np.average(np.square(deviations).mean(axis=1), weights=weight))
    return basic_facts(audit, replace(result, metrics={"prediction_sd": Metric(spread)} | result.metrics))
