"""Interaction strength."""

from reportgen.catalogue.declaration import MethodOptions, MetricInfo

TITLE = "Interaction strength"


class Options(MethodOptions):
    """How far features act together."""


METRICS: dict[str, MetricInfo] = {}
