"""What the model is, and what it is for."""

from typing import Any

from reportgen.results import Report


def build(report: Report) -> dict[str, Any]:
    return {"features": len(report.data.tables["features"])}
