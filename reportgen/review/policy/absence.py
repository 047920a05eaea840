"""Rules that something must be absent: a feature's effect, or a finding."""

from collections.abc import Set

import pandas as pd

from reportgen.config.policy import Rule
from reportgen.contract.declaration import Method, imported
from reportgen.contract.registry import Registry, built_in
from reportgen.results import SEVERITIES, Finding, Report
from reportgen.review.findings import why_missing
from reportgen.review.policy.contributions import answers
from reportgen.review.policy.judgement import Judgement, section_of
from reportgen.review.policy.needs import awaiting_rows
from reportgen.wording import listing, plural, quoted

# With this many rows, an effect on 1% of them is seen 95% of the time.
FEWEST_TRIED = 300


def judge_unused(report: Report, rule: Rule, registry: Registry) -> Judgement:
    name = str(rule.unused)
    label = report.label(name)
    if report.model.get("recorded"):
        message = "Recorded predictions do not show which columns a model uses."
        return Judgement("not_run", message)
    inputs = report.tables["data.features"].set_index("feature")
    if name not in inputs.index:
        return _judge_non_input(report, registry, name, inputs)
    if reason := why_missing(report, "data"):
        return Judgement("not_run", reason)
    if inputs.loc[name, "distinct"] < 2:
        message = f"{label} is a feature with only one value in this data, so its effect cannot be tested."
        return Judgement("not_run", message, "data")

    trials = answers(report, registry, "trial", name)
    for source, (change, sentence) in trials.items():
        if change > 0:
            message = f"The model uses {label}: {sentence}."
            return Judgement("fail", message, section_of(report, source))
    if trials:
        tried = max(report.results[source].options.get("rows_used", 0) for source in trials)
        section = section_of(report, next(iter(trials)))
        tested = report.unit.count(tried)
        message = f"{label} is a model input, but varying it changed no prediction for the {tested} tested."
        usable = (report.data.metrics["rows"].value or 0) - report.data.options["weightless_rows"]
        if tried < min(FEWEST_TRIED, usable) and not is_proven_unused(report, name):
            message += f" A sample of fewer than {FEWEST_TRIED} could miss an effect on a small segment."
            return Judgement("inconclusive", message, section)
        return Judgement("pass", message, section)
    uncovered = f"No method tested whether the model uses {label}. Include it in methods.importance."
    message = why_missing(report, *registry.offering("trial")) or uncovered
    return Judgement("not_run", message)


def is_proven_unused(report: Report, name: str) -> bool:
    """Whether the model is not given a column, or is known to ignore it in every row."""
    return name not in report.features or name in report.model.get("unused_columns", ())


def _judge_non_input(report: Report, registry: Registry, name: str, inputs: pd.DataFrame) -> Judgement:
    message = f"{report.label(name)} is not a model input."
    # One-hot columns made before the model saw the data would otherwise slip through.
    alike = [other for other in inputs.index if other.startswith((f"{name}_", f"{name}="))]
    if alike:
        dummies = listing(map(report.label, alike), conjunction="or")
        message += f" Check that it does not enter the model encoded as {dummies}."
    if alike and (not report.ok("data") or (inputs.loc[alike, "distinct"] == 2).any()):
        return Judgement("inconclusive", message, "data")
    for source, proxies in answers(report, registry, "proxies", name).items():
        message += f" {listing(map(report.label, proxies), 4, 'or')} may act as a proxy for it."
        return Judgement("pass", message, section_of(report, source))
    return Judgement("pass", message, "data")


def judge_finding(report: Report, rule: Rule, registry: Registry) -> Judgement:
    """It passes only where the check ran, on evidence that could have shown the fault."""
    if rule.no_finding in SEVERITIES:
        return _judge_severity(report, rule, registry)
    check = next(check for check in report.checks if check.code == rule.no_finding)
    if found := barred_findings(report, rule):
        return Judgement("fail", found[0].message, check.section)
    if check.status == "not_found":
        return Judgement(
            "pass", check.reason or "The test was run, and did not raise this finding.", check.section
        )
    if check.status == "inconclusive":
        return Judgement("inconclusive", check.reason, check.section)
    return Judgement("not_run", check.reason)


def barred_findings(report: Report, rule: Rule) -> list[Finding]:
    """The findings that break a `no_finding` rule."""
    if rule.no_finding not in SEVERITIES:
        return [found for found in report.findings if found.code == rule.no_finding]
    barred = SEVERITIES[: SEVERITIES.index(rule.no_finding) + 1]
    # Each other rule answers for its own outcome, which may by chance turn inconclusive and back.
    on_rules = built_in().checks_on_rules
    faults = (found for found in report.findings if found.about == "model" and found.code not in on_rules)
    return [found for found in faults if found.severity in barred]


def _judge_severity(report: Report, rule: Rule, registry: Registry) -> Judgement:
    """No finding of this severity or worse, of those that are about the model or its data."""
    if found := barred_findings(report, rule):
        titles = listing(quoted(finding.title) for finding in found)
        # A rule on changes is not compared between runs, so it counts as one only if nothing else fails it.
        section = next((finding.section for finding in found if finding.section != "changes"), "changes")
        return Judgement("fail", f"The audit raised {titles}.", section)
    if gap := _unexamined(report, str(rule.no_finding), registry):
        return Judgement("inconclusive", f"No such finding was raised, but {gap}", "limits")
    looked = sum(check.status in ("found", "not_found") for check in report.checks)
    message = f"No such finding was raised. {looked} of {plural(len(report.checks), 'test')} could be run."
    if not report.data.options.get("reference"):
        message += " Drift was not checked, because the config names no reference data."
    return Judgement("pass", message, "limits")


def waits_only_for(methods: Set[str], report: Report, severity: str) -> bool:
    """Whether a bar on this severity lacks evidence, and would not if there were no such methods."""
    gaps = (_unexamined(report, severity, built_in(), ignored) for ignored in (frozenset(), methods))
    return [gap is not None for gap in gaps] == [True, False]


def _unexamined(
    report: Report, severity: str, registry: Registry, ignored: Set[str] = frozenset()
) -> str | None:
    """Why a fault could have gone unseen: a search was left out, an input is stuck, or outcomes are few."""
    if missing := [quoted(method.title) for method in registry.not_installed]:
        return f"this installation lacks {listing(missing)}."
    checks = {
        code: check
        for code, check in built_in().checks.items()
        if check.about == "model" and ignored.isdisjoint(check.needs)
    }
    searches = {check.needs[0] for check in checks.values() if len(check.needs) == 1} - report.evidence.keys()
    left_out = [
        quoted(method.title)
        for name, method in registry.methods.items()
        if name in searches and _could_have_searched(method, report, severity)
    ]
    scoring = registry.offering("scores_outcomes").keys()
    # Where there are no outcomes to score, it would not help to add methods.
    if (reason := why_missing(report, *scoring)) and (scoring & report.evidence.keys() or not left_out):
        return f"the predictions were not compared with outcomes. {reason}"
    if left_out:
        return f"the audit did not run {listing(left_out)}. Add `others: true` under methods."
    for name, reason in awaiting_rows(report).items():
        return f"{quoted(registry.title(name))} could not be judged. {reason}"
    if blind_spots := answers(report, registry, "blind_spot"):
        return str(next(iter(blind_spots.values())))
    # On small data some search is always too weak, so only a bar on cautions waits for them all.
    needed = {
        code
        for code, check in checks.items()
        if scoring & set(check.needs) or (severity == "caution" and "changes" not in check.needs)
    }
    unsettled = (check for check in report.checks if check.status == "inconclusive" and check.code in needed)
    if thin := [quoted(check.title) for check in unsettled]:
        return f"there is too little evidence to rule out {listing(thin, 3, 'or')}."
    return None


def _could_have_searched(method: Method, report: Report, severity: str) -> bool:
    """Whether a method that was not chosen could, at its defaults, have raised a finding of this severity."""
    if (
        severity == "serious"
        and method.policy.could_be_serious
        and not method.policy.could_be_serious(report)
    ):
        return False
    lacks_model = method.needs_model and report.model.get("recorded")
    lacks_reference = method.policy.needs_reference and not report.data.options.get("reference")
    is_ruled_out = method.policy.could_run is not None and not imported(method.policy.could_run)(report)
    return not (lacks_model or lacks_reference or is_ruled_out or method.options().lacking())
