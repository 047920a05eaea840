"""Rules that something must be absent: a feature's effect, or a finding."""

from collections.abc import Iterator

import pandas as pd

from reportgen.config.policy import Rule
from reportgen.contract.registry import registry_of
from reportgen.methods.fairness import PROXY_STRENGTH
from reportgen.results import SEVERITIES, Finding, Report, records
from reportgen.review.findings import why_missing
from reportgen.review.policy.judgement import Judgement, section_of
from reportgen.wording import listing, number, plural, quoted

# These losses can stay exactly the same while predictions move, so a zero proves nothing.
COARSE_LOSSES = ("error_rate", "one_minus_auc")
# With this many rows, an effect on 1% of them is seen 95% of the time.
FEWEST_TRIED = 300
ABOUT_OTHER_RULES = ("verdict_changed", "rows_left_out")


def judge_unused(report: Report, rule: Rule) -> Judgement:
    name = str(rule.unused)
    label = report.label(name)
    requirement = f"{label} must have no effect on any prediction."
    if report.model.get("recorded"):
        message = "Recorded predictions do not show which columns a model uses."
        return Judgement("not_run", requirement, message)
    inputs = report.tables["data.features"].set_index("feature")
    if name not in inputs.index:
        return _judge_non_input(report, name, inputs, requirement)
    if reason := why_missing(report, "data"):
        return Judgement("not_run", requirement, reason)
    if inputs.loc[name, "distinct"] < 2:
        message = f"{label} is an input, and has one value in this data, so its effect cannot be tested."
        return Judgement("not_run", requirement, message, "data")

    trials = list(_trials(report, name))
    for source, change, sentence in trials:
        if change > 0:
            message = f"The model uses {label}: {sentence}."
            return Judgement("fail", requirement, message, section_of(report, source))
    if trials:
        tried = max(report.results[source].options["rows_used"] for source, _, _ in trials)
        message = f"{label} is an input, but changing it moved no prediction in {plural(tried, 'row')}."
        usable = (report.data.metrics["rows"].value or 0) - report.data.options["weightless_rows"]
        if tried < min(FEWEST_TRIED, usable) and not is_proven_unused(report, name):
            message += f" An effect on a part of the rows could hide in fewer than {FEWEST_TRIED}."
            return Judgement("inconclusive", requirement, message, section_of(report, trials[0][0]))
        return Judgement("pass", requirement, message, section_of(report, trials[0][0]))
    uncovered = f"No method that could tell covered {label}. Run importance on it, which tests any input."
    message = why_missing(report, "pdp", "ale", "importance") or uncovered
    return Judgement("not_run", requirement, message)


def is_proven_unused(report: Report, name: str) -> bool:
    """Whether the model is not given a column, or is known to ignore it in every row."""
    inputs = set(report.tables["data.features"]["feature"])
    return name not in inputs or name in report.model.get("unused_columns", ())


def _judge_non_input(report: Report, name: str, inputs: pd.DataFrame, requirement: str) -> Judgement:
    message = f"{report.label(name)} is not an input of the model."
    # One-hot columns made before the model saw the data would otherwise slip through.
    alike = [other for other in inputs.index if other.startswith((f"{name}_", f"{name}="))]
    if alike:
        dummies = listing(map(report.label, alike), conjunction="or")
        message += f" Check that it does not enter as {dummies}."
    if alike and (not report.ok("data") or (inputs.loc[alike, "distinct"] == 2).any()):
        return Judgement("inconclusive", requirement, message, "data")
    if proxies := _proxies(report, name):
        message += f" It may still reach the model through {listing(proxies, conjunction='or')}."
        return Judgement("pass", requirement, message, "fairness")
    return Judgement("pass", requirement, message, "data")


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
    """It passes only where the check ran, on evidence that could have shown the fault."""
    if rule.no_finding in SEVERITIES:
        return _judge_severity(report, rule)
    check = next(check for check in report.checks if check.code == rule.no_finding)
    requirement = f"The report must not raise the finding {quoted(check.title)}."
    if found := barred_findings(report, rule):
        return Judgement("fail", requirement, found[0].message, check.section)
    if check.status == "not_found":
        return Judgement(
            "pass", requirement, check.reason or "It was looked for and not found.", check.section
        )
    if check.status == "inconclusive":
        return Judgement("inconclusive", requirement, check.reason, check.section)
    return Judgement("not_run", requirement, check.reason)


def barred_findings(report: Report, rule: Rule) -> list[Finding]:
    """The findings that break a `no_finding` rule."""
    if rule.no_finding not in SEVERITIES:
        return [found for found in report.findings if found.code == rule.no_finding]
    barred = SEVERITIES[: SEVERITIES.index(rule.no_finding) + 1]
    # Each other rule answers for its own outcome, which may by chance turn inconclusive and back.
    faults = (
        found for found in report.findings if found.about == "model" and found.code not in ABOUT_OTHER_RULES
    )
    return [found for found in faults if found.severity in barred]


def _judge_severity(report: Report, rule: Rule) -> Judgement:
    """No finding of this severity or worse, of those that are about the model or its data."""
    severity = str(rule.no_finding)
    kind = "a serious finding" if severity == "serious" else "a caution or a serious finding"
    requirement = f"The report must not raise {kind} on the model or its data."
    if found := barred_findings(report, rule):
        titles = listing(quoted(of.title) for of in found)
        # A rule on changes is not compared between runs, so it counts as one only if nothing else fails it.
        section = next((of.section for of in found if of.section != "changes"), "changes")
        return Judgement("fail", requirement, f"It raises {titles}.", section)
    if gap := _unexamined(report, severity):
        return Judgement("inconclusive", requirement, f"None was raised, but {gap}", "limits")
    looked = sum(check.status in ("found", "not_found") for check in report.checks)
    message = f"None was raised by the {plural(looked, 'check')} that could be made, of {len(report.checks)}."
    if not report.data.options.get("reference"):
        message += " Drift was not checked, as the config names no reference data."
    return Judgement("pass", requirement, message, "limits")


def _unexamined(report: Report, severity: str) -> str | None:
    """Why a fault could have gone unseen: a search was left out, an input is stuck, or outcomes are few."""
    registry = registry_of(report)
    checks = {code: check for code, check in registry.checks.items() if check.about == "model"}
    searches = {check.needs[0] for check in checks.values() if len(check.needs) == 1}
    # These have nothing to search until the config names groups, or a reference.
    searches -= {"fairness"} if report.data.options.get("reference") else {"fairness", "drift"}
    if left_out := [
        quoted(method.title)
        for name, method in registry.methods.items()
        if name in searches - report.evidence.keys()
        and not (method.needs_model and report.model.get("recorded"))
    ]:
        return f"the audit leaves out {listing(left_out)}. Add `others: true` under methods."
    if reason := why_missing(report, "performance"):
        return f"no prediction was set against its outcome. {reason}"
    features = records(report.tables.get("data.features", pd.DataFrame()))
    if stuck := [report.label(row["feature"]) for row in features if row.get("stuck")]:
        return f"drift was not checked, and every row has the same value of {listing(stuck, 3)}."
    if roles := report.data.options.get("stuck_roles"):
        return f"every row has the same {listing(roles)}, which may be stuck."
    # On small data some search is always too weak, so only a bar on cautions waits for them all.
    needed = {
        code
        for code, check in checks.items()
        if "performance" in check.needs or (severity == "caution" and "changes" not in check.needs)
    }
    if thin := [
        quoted(of.title) for of in report.checks if of.status == "inconclusive" and of.code in needed
    ]:
        return f"the evidence is too thin to rule out {listing(thin, 3, 'or')}."
    return None
