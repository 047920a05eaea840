"""Rules that something must be absent: a feature's effect, or a finding."""

from collections.abc import Iterator

import pandas as pd

from reportgen.catalogue.fairness import PROXY_STRENGTH
from reportgen.config.policy import Rule
from reportgen.results import Metric, Report
from reportgen.review.findings import CHECKS
from reportgen.review.policy.judgement import NOTHING_EARLIER, Judgement, section_of, why_missing
from reportgen.wording import listing, number, quoted

# These losses can stay exactly the same while predictions move, so a zero proves nothing.
COARSE_LOSSES = ("error_rate", "one_minus_auc")


def judge_unused(report: Report, rule: Rule) -> Judgement:
    name = str(rule.unused)
    label = report.label(name)
    requirement = f"{label} must have no effect on any prediction."
    inputs = report.tables["data.features"].set_index("feature")
    if name not in inputs.index:
        message = f"{label} is not an input of the model."
        # One-hot columns made before the model saw the data would otherwise slip through unremarked.
        if alike := [
            report.label(other) for other in inputs.index if other.startswith((f"{name}_", f"{name}="))
        ]:
            message += f" Check that it does not enter as {listing(alike, conjunction='or')}."
        if proxies := _proxies(report, name):
            message += f" It may still reach the model through {listing(proxies, conjunction='or')}."
            return Judgement("pass", requirement, message, "fairness")
        return Judgement("pass", requirement, message, "data")
    if inputs.loc[name, "distinct"] < 2:
        message = f"{label} is an input, and has one value in this data, so its effect cannot be tested."
        return Judgement("not_run", requirement, message, "data")

    trials = list(_trials(report, name))
    for source, change, sentence in trials:
        if change > 0:
            return Judgement(
                "fail", requirement, f"The model uses {label}: {sentence}.", section_of(report, source)
            )
    if trials:
        message = f"{label} is an input, but changing it moved no prediction that was tried."
        return Judgement("pass", requirement, message, section_of(report, trials[0][0]))
    message = why_missing(report, "pdp", "ale", "importance") or f"No method that could tell covered {label}."
    return Judgement("not_run", requirement, message)


def _proxies(report: Report, name: str) -> list[str]:
    table = report.tables.get("fairness.proxies")
    if table is None:
        return []
    strong = table[(table["attribute"] == name) & (table["strength_lower"] >= PROXY_STRENGTH)]
    return [report.label(feature) for feature in strong["feature"]]


def _trials(report: Report, name: str) -> Iterator[tuple[str, float, str]]:
    """Each method that varied the feature: its name, a size that is 0 only if nothing moved, and a clause."""

    def largest(table: str, *columns: str) -> float | None:
        rows = report.tables.get(table, pd.DataFrame())
        if rows.empty:
            return None
        sizes = rows.loc[rows["feature"] == name, list(columns)].abs().max().max()
        return None if pd.isna(sizes) else float(sizes)

    if (change := largest("pdp.features", "largest_change")) is not None:
        yield "pdp", change, f"changing it alone moves a prediction by up to {number(change)}"
    if (change := largest("ale.curves", "step", "step_lower", "step_upper")) is not None:
        yield "ale", change, "small changes to it move predictions"
    change = largest("importance.features", "difference", "difference_lower", "difference_upper")
    if change or (change == 0 and report.results["importance"].options["loss"] not in COARSE_LOSSES):
        yield "importance", change, "shuffling it changes the model’s errors"


def judge_finding(report: Report, rule: Rule) -> Judgement:
    check = CHECKS[str(rule.no_finding)]
    requirement = f"The report must not raise the finding {quoted(check.title)}."
    for source in check.needs:
        if reason := why_missing(report, source):
            return Judgement("not_run", requirement, reason)
    for found in report.findings:
        if found.code == check.code:
            return Judgement("fail", requirement, found.message, check.section)
    compared = (report.metrics.get(f"changes.{side}.compared") for side in ("previous", "baseline"))
    if check.section == "changes" and Metric(1) not in compared:
        return Judgement("inconclusive", requirement, NOTHING_EARLIER.format("earlier run"), "changes")
    return Judgement("pass", requirement, "It was looked for and not found.", check.section)
