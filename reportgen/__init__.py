"""Turn a config, a model and its data into an audit report.

The public names are imported on first use, so that `reportgen --help` loads no heavy library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reportgen.errors import ConfigError, DataError, ModelError, ReportgenError

if TYPE_CHECKING:
    from reportgen.commands.load import load
    from reportgen.commands.run import run
    from reportgen.commands.status import status
    from reportgen.results import Report

__all__ = ["ConfigError", "DataError", "ModelError", "Report", "ReportgenError", "load", "run", "status"]

_HOMES = {
    "run": "reportgen.commands.run",
    "load": "reportgen.commands.load",
    "status": "reportgen.commands.status",
    "Report": "reportgen.results",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("reportgen")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
