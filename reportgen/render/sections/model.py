"""What the model is, and what it is for."""

from typing import Any

from reportgen.render.run_facts import feature_names
from reportgen.results import Report


def build(report: Report) -> dict[str, Any]:
    return {"features": len(feature_names(report))}
