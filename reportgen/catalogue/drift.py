"""Drift."""

from reportgen.catalogue.declaration import MethodOptions, MetricInfo

TITLE = "Drift"


class Options(MethodOptions):
    """How far the data has moved from the reference."""


METRICS: dict[str, MetricInfo] = {}
