"""Fairness."""

from reportgen.catalogue.declaration import MethodOptions, MetricInfo

TITLE = "Fairness"


class Options(MethodOptions):
    """How groups of people fare."""


METRICS: dict[str, MetricInfo] = {}
