"""The level of the predictions as a whole: actual over expected, for each class or for the target."""

import pandas as pd

from reportgen.results import Metric
from reportgen.stats.scores import Scored

# A model's own level carries the error of its training sample, so chance gets a wide berth.
LEVEL_TAIL = 0.001


def level_table(scored: Scored, metrics: dict[str, Metric]) -> pd.DataFrame:
    """The table `levels`. Its ratios are added to `metrics`."""
    model = scored.model
    if model.task == "regression":
        totals = {model.outputs[0]: scored.experience().overall()}
    else:
        totals = {name: scored.class_experience(at).overall() for at, name in enumerate(model.classes)}
    if model.task == "multiclass":
        metrics |= {f"actual_over_expected.{name}": total.metric() for name, total in totals.items()}
    else:
        metrics["actual_over_expected"] = totals[model.outputs[0]].metric()
    tail = LEVEL_TAIL / len(model.outputs)
    return pd.DataFrame(
        {"output": name, **total.cells(), "beyond_chance": total.differs_from(1, tail)}
        for name, total in totals.items()
    )
