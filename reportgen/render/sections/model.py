"""What the model is, and what it is for."""

from typing import Any

from reportgen.results import Report


def build(report: Report) -> dict[str, Any]:
    assumed = {key for result in report.results.values() for key in result.assumed}
    return {
        "features": len(report.features),
        # One that has no value, and on which no figure depends, assumes nothing.
        "assumptions": [each for each in report.assumptions if each.value is not None or each.key in assumed],
    }
