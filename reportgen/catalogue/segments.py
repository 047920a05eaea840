"""Performance by segment."""

from reportgen.catalogue.declaration import MethodOptions, MetricInfo

TITLE = "Performance by segment"


class Options(MethodOptions):
    """Where the model does worst."""


METRICS: dict[str, MetricInfo] = {}
