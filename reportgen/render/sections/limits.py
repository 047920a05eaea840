"""What was not measured."""

from typing import Any

from reportgen import catalogue
from reportgen.results import Report

# The sections whose findings are about an explanation's reliability, and not about the model.
EXPLANATIONS = ("importance", "effects", "interaction", "surfaces", "surrogate", "shapley")


def build(report: Report) -> dict[str, Any]:
    absent = [
        {
            "title": method.TITLE,
            "status": result.status if result else "not_chosen",
            "notes": result and result.notes,
        }
        for name, method in catalogue.METHODS.items()
        if (result := report.results.get(name)) is None or result.status != "ok"
    ]
    return {
        "absent": [method for method in absent if method["status"] != "not_chosen"],
        "not_chosen": [method["title"] for method in absent if method["status"] == "not_chosen"],
        "doubts": [found for found in report.findings if found.section in EXPLANATIONS],
    }
