"""All that a method needs, whether it is built in or a plug-in. These names are kept from release to release.

The names for computing are imported on first use, so that a view loads no model library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reportgen.assumptions import Assumption, Omission
from reportgen.contract.chart import (
    Axis,
    Branch,
    Chart,
    Distribution,
    Grid,
    Guide,
    Individuals,
    Panel,
    Series,
    Tree,
    picture,
)
from reportgen.contract.check import Excused, Inconclusive, Observation, check, measured
from reportgen.contract.declaration import (
    Gap,
    Headline,
    Method,
    MethodOptions,
    MetricInfo,
    PolicyInfo,
    Proposal,
    Rows,
    View,
)
from reportgen.contract.number_format import COUNT, PERCENT, NumberFormat
from reportgen.contract.registry import metric_label, tracking_of
from reportgen.contract.remedy import Remedy
from reportgen.contract.rule_table import rule_table
from reportgen.contract.scale import Scale
from reportgen.contract.section import Name, Section
from reportgen.contract.span import Span, time_before
from reportgen.contract.statistics import record_statistic
from reportgen.contract.stored_table import Counts, frame, frames, rows, table
from reportgen.contract.table import Cell, Column, Row, Table, Text
from reportgen.contract.tracking import Tracking, Trend
from reportgen.errors import KeyPath, NotApplicable, Problem
from reportgen.limits import ANONYMOUS_ROWS
from reportgen.plugin import wording
from reportgen.results import Measured, Metric, Report, Result, Severity
from reportgen.results.cohorts import Cohorts
from reportgen.unit import Unit

if TYPE_CHECKING:
    from reportgen.audit.context import Audit
    from reportgen.config.schema import Config
    from reportgen.data.dataset import Dataset, Feature
    from reportgen.data.expectations import Expectations, ExpectedColumn
    from reportgen.engine import Request
    from reportgen.models.formats import Format
    from reportgen.models.model import Model
    from reportgen.models.predictor import Predictor

__all__ = [
    "ANONYMOUS_ROWS",
    "COUNT",
    "PERCENT",
    "Assumption",
    "Audit",
    "Axis",
    "Branch",
    "Cell",
    "Chart",
    "Cohorts",
    "Column",
    "Config",
    "Counts",
    "Dataset",
    "Distribution",
    "Excused",
    "Expectations",
    "ExpectedColumn",
    "Feature",
    "Format",
    "Gap",
    "Grid",
    "Guide",
    "Headline",
    "Inconclusive",
    "Individuals",
    "KeyPath",
    "Measured",
    "Method",
    "MethodOptions",
    "Metric",
    "MetricInfo",
    "Model",
    "Name",
    "NotApplicable",
    "NumberFormat",
    "Observation",
    "Omission",
    "Panel",
    "PolicyInfo",
    "Predictor",
    "Problem",
    "Proposal",
    "Remedy",
    "Report",
    "Request",
    "Result",
    "Row",
    "Rows",
    "Scale",
    "Section",
    "Series",
    "Severity",
    "Span",
    "Table",
    "Text",
    "Tracking",
    "Tree",
    "Trend",
    "Unit",
    "View",
    "check",
    "frame",
    "frames",
    "measured",
    "metric_label",
    "picture",
    "record_statistic",
    "rows",
    "rule_table",
    "table",
    "time_before",
    "tracking_of",
    "wording",
]

_COMPUTING = {
    "audit.context": ("Audit",),
    "config.schema": ("Config",),
    "data.dataset": ("Dataset", "Feature"),
    "data.expectations": ("Expectations", "ExpectedColumn"),
    "engine": ("Request",),
    "models.formats": ("Format",),
    "models.model": ("Model",),
    "models.predictor": ("Predictor",),
}


def __getattr__(name: str) -> Any:
    for module, names in _COMPUTING.items():
        if name in names:
            return getattr(import_module(f"reportgen.{module}"), name)
    raise AttributeError(f"module 'reportgen.plugin' has no attribute {name!r}")
