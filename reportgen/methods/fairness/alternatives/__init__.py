"""The search for a less discriminatory alternative to the model.

`search.py` fits the candidates and chooses among them, once in a run. `compute.py` measures them on other
rows, and `verdict.py` says what that shows.
"""

from typing import Literal

from reportgen.plugin import MetricInfo

# The `benchmark` has every permitted input, and a `refit` is that benchmark without some of them.
Kind = Literal["model", "challenger", "cutoff", "benchmark", "refit"]

# A smaller rise in the impact ratio is not material.
MATERIAL_GAIN = 0.05
# The non-inferiority margin: the loss of ROC AUC that must be ruled out for a candidate to cost nothing.
MARGIN = 0.01

METRICS = {
    "alternative_gain.ATTRIBUTE": MetricInfo(
        "Gain in the impact ratio by {} from an alternative",
        "The impact ratio of the candidate that the search chose, minus the model's, at the same acceptance "
        "rate. It needs `alternatives`.",
        "lower",
    ),
    "alternative_cost.ATTRIBUTE": MetricInfo(
        "ROC AUC lost by the alternative for {}",
        "The model's ROC AUC minus that of the same candidate. It is negative where that ranks better.",
        "higher",
    ),
}
