"""The finding about how the outcomes have moved from the reference."""

from reportgen.methods.drift import MODERATE_PSI, RATE_RATIO, tables
from reportgen.methods.drift.checks import GROSS_RATIO, movement, output_row, rule_out_a_shift
from reportgen.methods.drift.scope import drift_check
from reportgen.methods.drift.tables import Rate, has_shifted
from reportgen.plugin import (
    Inconclusive,
    Observation,
    Report,
    record_statistic,
    rows,
)
from reportgen.plugin.wording import fixed, number, percent, quoted


def _factor(rate: Rate) -> float:
    """The higher of the two samples' rates over the lower."""
    lower, higher = sorted((rate["reference"], rate["current"]))
    return higher / lower if lower else float("inf")


def _level_follows(report: Report, moved: set[str]) -> bool:
    """Whether it does so for each output whose rate has moved; with none, for the one that moved most."""
    levels = sorted(rows(report, tables.Level, optional=True), key=lambda row: -abs(row["shift"]))
    judged = [row for row in levels if row["output"] in moved] or levels[:1]
    return bool(judged) and all(row["follows"] for row in judged)


@drift_check(
    "target_drift",
    "Target drift",
    advice="Check that the target is defined as before, and that the model is still calibrated.",
    evidence="drift.rates",
    of_outcomes=True,
)
def target_drift(report: Report) -> Observation | None:
    """A class's share, or the mean of a target that is never negative, has changed by a factor of 1.25; or
    the target's PSI is 0.1 or more. Either must be statistically significant. With an exposure, only the rate
    is judged.

    It is only a note where the mean prediction is shown to have moved with the outcomes.
    """
    row, rates = output_row(report, "target"), rows(report, Rate)
    by_rate_alone = bool(report.config["data"]["exposure"] and rates)
    for rate in rates:
        record_statistic(
            "Outcome rate ÷ reference rate", rate["ratio"], above=RATE_RATIO, below=1 / RATE_RATIO
        )
    if undefined := sum(rate["ratio"].value is None and rate["beyond_chance"] for rate in rates):
        record_statistic("Outcomes absent from one sample", undefined, above=1, kind="count")
    if not by_rate_alone:
        record_statistic("PSI", row["psi"], above=MODERATE_PSI)
    if moved := [rate for rate in rates if rate["beyond_chance"] and _factor(rate) >= RATE_RATIO]:
        most = max(moved, key=_factor)
        regression = report.model["task"] == "regression"
        was, now = (
            number(rate) if regression else percent(rate, 1) for rate in (most["reference"], most["current"])
        )
        what = "The outcome rate" if by_rate_alone else "The mean outcome"
        what = what if regression else f"The share of {quoted(report.class_name(most['output']))}"
        times = "" if most["ratio"].value is None else f", {fixed(most['ratio'].value, 2)} times as much"
        message = f"{what} went from {was} in the reference data to {now}{times}."
    elif has_shifted(row) and not by_rate_alone:
        message = f"The distribution of the target differs from the reference data ({movement(row)})."
    else:
        if not by_rate_alone:
            rule_out_a_shift(report, row, "target_psi", "the target")
        # Of many classes, the rarest seldom have the rows; two are both to be judged.
        for rate in sorted(rates, key=lambda rate: -rate["reference"])[:2]:
            lower, upper = rate["ratio"].lower or 0, rate["ratio"].upper or float("inf")
            if lower <= 1 / GROSS_RATIO or upper >= GROSS_RATIO:
                raise Inconclusive(
                    "There are too few outcomes to rule out that a rate has doubled or halved."
                )
        return None
    subjects = {report.config["data"]["target"] or "target": message}
    if _level_follows(report, {rate["output"] for rate in moved}):
        return Observation("note", f"{message} The predictions have moved with the outcomes.", subjects)
    return Observation("caution", message, subjects)
