"""How wrong the predictions' overall level is, and whether the outcomes at hand can show it."""

import math
from dataclasses import astuple

from reportgen.methods.performance.purpose import (
    as_on_page_one,
)
from reportgen.methods.performance.tables import (
    BlankOutcomes,
    CompletedLevel,
    Level,
    NegativeOutcomes,
)
from reportgen.plugin import (
    Inconclusive,
    Metric,
    Report,
    Severity,
    measured,
    record_statistic,
    rows,
)
from reportgen.plugin.wording import count, fixed, number, quoted
from reportgen.stats.experience import factor_off

NO_PROBABILITIES = "The model gives no probabilities."
# The factors, either way, from which a level is wrong enough to matter, and is gravely wrong.
MATERIAL, MISLEADING, GRAVE = 1.1, 1.25, 1.5
# The same for the odds of a breach. A quantile that was fitted well is often 1.3 times off on new rows.
NOTABLE_ODDS, MATERIAL_ODDS, GRAVE_ODDS = 1.2, 1.5, 2.5


def level_severity(report: Report, row: Level) -> Severity | None:
    """How wrong a level is, if it is so beyond chance."""
    if not row["beyond_chance"]:
        return None
    ratio = row["ratio"]
    if (quantile := report.model["quantile"]) is not None:
        return _breach_severity(ratio, min(quantile, 1 - quantile))
    if factor_off(ratio.value) < MATERIAL:
        return None
    grave = ratio.lower is None or ratio.upper is None or ratio.lower > GRAVE or ratio.upper < 1 / GRAVE
    return "serious" if grave else "caution"


def _breach_severity(breaches: Metric, allowed: float) -> Severity | None:
    def odds_off(ratio: float) -> float:
        return factor_off(ratio * (1 - allowed) / (1 - ratio * allowed)) if ratio * allowed < 1 else math.inf

    surely = odds_off(max(breaches.lower or 0, min(breaches.upper or 0, 1)))
    if surely >= MATERIAL_ODDS:
        return "serious" if surely >= GRAVE_ODDS else "caution"
    return "note" if odds_off(breaches.value or 0) >= NOTABLE_ODDS else None


def wrong_levels(report: Report) -> list[Level]:
    """The worst first. Of two classes only one is given, as the other mirrors it."""
    wrong = [row for row in rows(report, Level, optional=True) if level_severity(report, row)]
    wrong.sort(key=lambda row: -factor_off(row["ratio"].value))
    return wrong[:1] if report.model["task"] == "binary" else wrong


def unexplained_levels(report: Report) -> list[Level]:
    return [row for row in wrong_levels(report) if not row["blanks_could_explain"]]


def possible_severities(report: Report) -> set[Severity | None]:
    """How wrong the level would be if the blank outcomes were all at their lowest, or at their highest."""
    return {level_severity(report, row) for row in rows(report, CompletedLevel, optional=True)}


def blank_outcomes(report: Report) -> BlankOutcomes | None:
    return next(iter(rows(report, BlankOutcomes, optional=True)), None)


def left_open(report: Report, could: str) -> Inconclusive:
    (blanks,) = rows(report, BlankOutcomes)
    return Inconclusive(
        f"The outcome is missing for {report.unit.count(blanks['count'])}, which could {could}."
    )


def level_text(report: Report, row: Level) -> str:
    actual, expected = (number(row["actual"], 1 if row["actual"] % 1 == 0 else 3), number(row["expected"]))
    is_weighted, ratio_name = report.config["data"]["weight"], "an actual-to-expected ratio (A/E)"
    amount = actual if is_weighted else f"{actual} of {count(row['count'])}"
    by_weight = ", by weight," if is_weighted else ""
    if (quantile := report.model["quantile"]) is not None:
        seen = f"{amount} outcomes{by_weight} are {'above' if quantile >= 0.5 else 'below'} the prediction"
        ratio_name = "a breach ratio"
    elif report.model["task"] == "regression":
        left_out = any(not negative["in_level"] for negative in rows(report, NegativeOutcomes, optional=True))
        strays = ", without its negative values," if left_out else ""
        seen = f"the total of {report.label(row['output'])}{strays} is {actual}"
    else:
        outcome = quoted(report.class_name(row["output"]))
        seen = f"{amount} {report.unit.many}{by_weight} had the outcome {outcome}"
    if row["ratio"].value is None:
        return f"{seen}, where the model expects none"
    if abs(row["ratio"].value) >= 1e6:
        return f"{seen}, where the model expects next to none"
    ratio, lower, upper = (fixed(part, 2) for part in astuple(row["ratio"]))
    measure = f"{ratio_name} of {ratio} (95% interval {lower} to {upper})"
    return f"{seen}, where the model expects {expected}: {measure}"


def record_ratios(report: Report, factor: float) -> None:
    """Of two classes, the ratio is that of page one, unless only the other class's is wrong."""
    levels = [as_on_page_one(report, row) for row in rows(report, Level, optional=True)]
    for row in wrong_levels(report) or levels:
        record_statistic("A/E ratio", row["ratio"], above=factor, below=1 / factor)
        if row["ratio"].value is None and row["actual"]:
            record_statistic("Outcomes where none is expected", row["actual"], above=0)


def require_evidence(report: Report) -> None:
    """Raise Inconclusive where blanks could change the level, or a factor of two could have gone unseen."""
    for row in wrong_levels(report):
        if row["blanks_could_explain"]:
            text = level_text(report, as_on_page_one(report, row))
            raise left_open(report, f"explain why, among the other {report.unit.many}, {text}")
    if possible_severities(report) & {"caution", "serious"} and not unexplained_levels(report):
        raise left_open(report, "hide a bias")
    for row in rows(report, Level, optional=True):
        ratio = row["ratio"]
        if ratio.value is None or level_severity(report, row) in ("caution", "serious"):
            continue
        if ratio.upper is None or ratio.upper > 2 or (ratio.lower or 0) < 0.5:
            raise Inconclusive(f"There are too few outcomes to judge: {level_text(report, row)}.")


def rounding(report: Report) -> float:
    """A perfect model's errors are rounding, which may well lean."""
    return 1e-6 * measured(report, "performance.baseline.rmse").value


def has_ties(report: Report) -> bool:
    """Whether ties between outcomes and a predicted quantile move its coverage visibly."""
    plain, adjusted = (
        measured(report, f"performance.{prefix}coverage").value for prefix in ("", "adjusted_")
    )
    return abs(plain - adjusted) >= 0.001
