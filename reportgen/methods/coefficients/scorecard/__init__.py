"""The scorecard: each binned input's counts, weights of evidence and points, in development and today."""

import math

from pydantic import PositiveFloat

from reportgen.plugin import MetricInfo, Section

# A pair of bins counts as reversed where the model's difference between them is this far from the outcomes':
# on a log or logit scale, or else in standard deviations of the outcome.
MATERIAL_REVERSAL = 0.2


class Points(Section):
    """How the log-odds of the favourable outcome are turned into points."""

    score: float = 600
    """The score at the stated odds."""
    odds: PositiveFloat = 50
    """The odds of the favourable outcome at that score: 50 means 50 to 1."""
    pdo: PositiveFloat = 20
    """The points that double the odds."""


METRICS = {
    "information_value.FEATURE": MetricInfo(
        "Information value of {}",
        "How well the feature's bins separate the two classes: the model's own bins, or else standard bands.",
        "higher",
        (0, math.inf),
    ),
    "reference.information_value.FEATURE": MetricInfo(
        "Information value of {} in development",
        "The same on the labelled reference, or else from the counts that the model stores.",
        "higher",
        (0, math.inf),
    ),
}
