"""Running every check, and ranking what they find."""

from collections.abc import Callable
from dataclasses import replace

from reportgen.contract.check import Check
from reportgen.contract.registry import Registry, built_in, checks_in, registry_of
from reportgen.results import SEVERITIES, Checked, Finding, Report
from reportgen.results.problems import Problem, problems_of
from reportgen.review import run_checks
from reportgen.review.observing import Seen, observe
from reportgen.review.variants import reading_text, readings, unexamined_keys
from reportgen.wording import listing, quoted

_TASKS = {"regression": "regression", "binary": "binary classification", "multiclass": "multiclass models"}


def find(report: Report, registry: Registry | None = None, *, again: bool = False) -> list[Finding]:
    """The findings, most important first. What came of every check is left in `report.checks`.

    `again` says that only the verdicts and `report.changes` are new since the last call, so most checks need
    not look twice.
    """
    checks = (registry or built_in()).checks

    def is_due(check: Check) -> bool:
        may_differ = "changes" in check.needs or check.reads_verdicts or check is run_checks.method_crashed
        return may_differ or not again

    return _look(report, checks, is_due, _run_under_every_reading)


def find_in(variant: Report, report: Report, registry: Registry) -> Report:
    """A variant of the report with its own findings. Only the checks whose evidence differs look again."""
    changed = {name for name, result in variant.results.items() if result is not report.results[name]}
    variant.findings = _look(
        variant, registry.checks, lambda check: not changed.isdisjoint(check.needs), run_check
    )
    return variant


def _look(
    report: Report,
    checks: dict[str, Check],
    is_due: Callable[[Check], bool],
    run: Callable[[Check, Report], Seen],
) -> list[Finding]:
    findings = {finding.code: finding for finding in report.findings}
    earlier = {
        seen.code: Seen(seen.status, seen.reason, findings.get(seen.code), seen.statistics)
        for seen in report.checks
    }
    found: dict[str, Finding] = {}
    # What remains is the record of any function that crashed when a rule called it.
    report.checks = [seen for seen in report.checks if seen.code not in checks and seen.status == "error"]
    # A crash in any other check is among those that `method_crashed` reports.
    for check in sorted(checks.values(), key=lambda check: check is run_checks.method_crashed):
        is_settled = check.code in earlier and not is_due(check)
        status, reason, finding, statistics = earlier[check.code] if is_settled else run(check, report)
        title = report.unit.fill(check.title)
        report.checks.append(
            Checked(check.code, title, check.section, check.about, status, reason, statistics)
        )
        if finding is not None:
            found[check.code] = finding
    # Remedies were tried in the order of the earlier findings, which is kept.
    traced = [code for code, finding in findings.items() if finding.remedy and code in found]
    # A finding about the rules comes after the faults that it may follow from.
    others = sorted(checks, key=lambda code: checks[code].reads_verdicts)
    return ranked([found[code] for code in dict.fromkeys([*traced, *others]) if code in found])


def ranked(findings: list[Finding]) -> list[Finding]:
    """Each cause followed by its symptoms, the gravest problem first.

    Within a severity, the problems with a measured remedy lead, and those that only limit an explanation come
    last. Equals keep their order. A cause also stays ahead of a graver one that was traced after it, if it
    has half of that one's gain: the later problem may then be so grave only because of it.
    """
    problems = problems_of(findings)

    def gain(problem: Problem) -> float:
        return (problem.cause.gain.value or 0) if problem.cause.gain else 0

    def rank(position: int) -> tuple[int, bool, bool]:
        problem, later = problems[position], problems[position + 1 :]
        inflated = (other for other in later if 0 < gain(other) <= 2 * gain(problem))
        gravest = min(SEVERITIES.index(each.severity) for each in (problem, *inflated))
        return gravest, problem.cause.about != "model", not problem.cause.remedy

    order = sorted(range(len(problems)), key=rank)
    return [finding for position in order for finding in problems[position].findings]


def _run_under_every_reading(check: Check, report: Report) -> Seen:
    """A fault is "not found" only if no reading of the open assumptions shows it. One that is found under
    some readings only says so."""
    status, _, finding, _ = seen = run_check(check, report)
    methods = [name for name in check.needs if name in report.results and report.results[name].assumed]
    if not methods or status not in ("found", "not_found") or check.about != "model":
        return seen
    others = {reading: run_check(check, other).status for reading, other in readings(report, methods)}
    keys = unexamined_keys(report, methods)
    if "found" in others.values() and set(others.values()) != {status}:
        keys = list(dict.fromkeys(key for reading in others for key, _ in reading))
    if not keys:
        return seen
    depends = f"depends on {listing(keys)}, which the config does not state."
    if finding is not None:
        return seen._replace(finding=replace(finding, message=f"{finding.message} This finding {depends}"))
    if showing := [reading_text(report, reading) for reading, other in others.items() if other == "found"]:
        depends += f" The finding is raised with {showing[0]}."
    return Seen("not_checked", f"The result {depends}")


def model_findings(report: Report) -> list[Finding]:
    """The findings that need only the model's description, and so are known before any method has run."""
    checks = (check for check in checks_in(run_checks) if check.section == "model" and not check.needs)
    return [finding for check in checks if (finding := run_check(check, report).finding)]


def why_missing(report: Report, *sources: str) -> str | None:
    """A sentence on why none of this evidence was computed, or None if some was."""
    if any(report.ok(source) for source in sources):
        return None
    for source in sources:
        if result := report.evidence.get(source):
            title = registry_of(report).title(source)
            if result.status == "error":
                return f"The method {quoted(title)} crashed."
            return " ".join([f"The method {quoted(title)} did not apply.", *result.notes[:1]])
    if not sources:
        return "No method that measures this is installed."
    return f"{quoted(registry_of(report).title(sources[0]))} is not among the methods that this audit runs."


def run_check(check: Check, report: Report) -> Seen:
    """What came of one check, under the reading that the run used."""
    # Most checks read the description of the data, which a run that timed out may lack.
    lacks_data = report.data.status == "error" and check is not run_checks.method_crashed
    for source in ("data",) if lacks_data else check.needs:
        if reason := why_missing(report, source):
            return Seen("not_checked", reason)
    if (task := report.model["task"]) not in check.tasks:
        return Seen("not_checked", f"Not applicable to {_TASKS[task]}.")
    if "changes" in check.needs and not report.changes.tables:
        return Seen("inconclusive", "There is no earlier run to compare with yet.")
    return observe(check, report)
