"""All that a plug-in needs. These names are kept from release to release; docs/plugins.md shows their use."""

from reportgen.assumptions import Omission
from reportgen.audit.context import Audit
from reportgen.data.expectations import Expectations, ExpectedColumn
from reportgen.engine import Request
from reportgen.errors import NotApplicable
from reportgen.methods.check import Inconclusive, Observation, check, measured
from reportgen.methods.declaration import Gap, Method, MethodOptions, MetricInfo, View
from reportgen.methods.table import frames, rows, table
from reportgen.models.formats import Format
from reportgen.models.predictor import Predictor
from reportgen.render.picture import picture
from reportgen.results import Metric, Report, Result

__all__ = [
    "Audit",
    "Expectations",
    "ExpectedColumn",
    "Format",
    "Gap",
    "Inconclusive",
    "Method",
    "MethodOptions",
    "Metric",
    "MetricInfo",
    "NotApplicable",
    "Observation",
    "Omission",
    "Predictor",
    "Report",
    "Request",
    "Result",
    "View",
    "check",
    "frames",
    "measured",
    "picture",
    "rows",
    "table",
]
