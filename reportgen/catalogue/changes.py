"""Changes since earlier runs."""

from reportgen.catalogue.declaration import MetricInfo

TITLE = "Changes since earlier runs"


METRICS: dict[str, MetricInfo] = {}
