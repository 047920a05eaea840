"""What the curves tell a rule that a feature must be unused."""

from reportgen.plugin import Report
from reportgen.plugin.wording import number
from reportgen.stats.tidy import largest_size


def pdp_trial(report: Report, feature: str) -> tuple[float, str] | None:
    if (change := largest_size(report.tables.get("pdp.features"), feature, "largest_change")) is None:
        return None
    return change, f"changing it alone moves a prediction by up to {number(change)}"


def ale_trial(report: Report, feature: str) -> tuple[float, str] | None:
    change = largest_size(report.tables.get("ale.curves"), feature, "step", "step_lower", "step_upper")
    return None if change is None else (change, "small changes to it move predictions")
