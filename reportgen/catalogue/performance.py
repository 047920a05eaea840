"""Performance."""

from reportgen.catalogue.declaration import MethodOptions, MetricInfo

TITLE = "Performance"


class Options(MethodOptions):
    """How well the predictions match the target."""


METRICS: dict[str, MetricInfo] = {}
