"""Shapley values."""

from reportgen.catalogue.declaration import MethodOptions, MetricInfo

TITLE = "Shapley values"


class Options(MethodOptions):
    """What each feature adds to single predictions."""


METRICS: dict[str, MetricInfo] = {}
