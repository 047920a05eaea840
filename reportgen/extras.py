"""Importing the optional dependencies."""

from importlib import import_module
from types import ModuleType

from reportgen.errors import ReportgenError


def missing_extra(module: str, extra: str, purpose: str) -> ReportgenError:
    return ReportgenError(
        f"{purpose} needs {module}, which is not installed. "
        f'In reportgen\'s source folder, run: pip install ".[{extra}]"'
    )


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say which extra brings it. `purpose` starts the sentence: "Reading a.xlsx"."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise missing_extra(module, extra, purpose) from error
