"""How missing outcomes could affect the findings on calibration, for the finding `blank_targets`."""

from reportgen.methods.performance.level_checks import blanks_explain_mean_error
from reportgen.methods.performance.level_evidence import (
    blank_outcomes,
    level_severity,
    possible_severities,
    wrong_levels,
)
from reportgen.methods.performance.miscalibration import blanks_explain_bands, miscalibration
from reportgen.methods.performance.purpose import as_on_page_one
from reportgen.methods.performance.skill_checks import blanks_explain_lack_of_skill, lacks_skill
from reportgen.methods.performance.tables import CompletedLevel, Level
from reportgen.plugin import Inconclusive, NotApplicable, Observation, Report, measured, rows
from reportgen.plugin.wording import fixed, number, quoted


def effects_of_blanks(report: Report) -> list[Observation]:
    """What the blanks leave open, each as severe as the finding that they displace."""
    if not blank_outcomes(report):
        return []
    return [effect for effect in (_on_level(report), _on_bands(report), _on_skill(report)) if effect]


def _on_level(report: Report) -> Observation | None:
    wrong = wrong_levels(report)
    for row in wrong:
        if row["blanks_could_explain"]:
            message = f"{_span(report, row)}, so the overall calibration cannot be judged."
            return Observation(level_severity(report, row) or "caution", message)
    if not wrong and blanks_explain_mean_error(report):
        error = number(measured(report, "performance.mean_error").value, signed=True)
        message = (
            f"The missing outcomes could explain the mean error of {error} in the other {report.unit.many}."
        )
        return Observation("caution", message)
    seen = {level_severity(report, row) for row in wrong}
    if "serious" not in possible_severities(report) or "serious" in seen:
        return None
    # Without the blanks a caution might have been serious, and no other check stands in the way of a pass.
    grave = {
        row["output"] for row in rows(report, CompletedLevel) if level_severity(report, row) == "serious"
    }
    row = next(row for row in (*wrong, *rows(report, Level)) if row["output"] in grave)
    message = f"{_span(report, row)}, so they could hide a serious bias."
    return Observation("serious" if "caution" in seen else "caution", message)


def _on_bands(report: Report) -> Observation | None:
    try:
        seen = miscalibration(report) if blanks_explain_bands(report) else None
    except (Inconclusive, NotApplicable):
        return None
    message = f"The missing outcomes could explain the miscalibration in the other {report.unit.many}."
    return seen and Observation(seen.severity, message)


def _on_skill(report: Report) -> Observation | None:
    seen = lacks_skill(report) if blanks_explain_lack_of_skill(report) else None
    message = "The missing outcomes could explain the bias that keeps the model from beating the baseline."
    return seen and Observation(seen.severity, message)


def _span(report: Report, row: Level) -> str:
    what, row = "The A/E ratio", as_on_page_one(report, row)
    if report.model["quantile"] is not None:
        what = "The breach ratio"
    elif report.model["task"] != "regression":
        what += f" for {quoted(report.class_name(row['output']))}"
    ends = [end for end in rows(report, CompletedLevel) if end["output"] == row["output"]]
    known, low, high = (fixed(level["ratio"].value, 2) for level in (row, *ends))
    return f"{what} is {known} without them, and could be from {low} to {high} with them"
