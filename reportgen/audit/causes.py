"""Telling causes from symptoms: apply each finding's remedy, look again, and see what else has gone."""

import logging
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from typing import get_args

from reportgen.audit.context import Audit
from reportgen.audit.running import run_method
from reportgen.contract.declaration import imported
from reportgen.contract.remedy import IDENTIFIED, Remedy, RemedyKind
from reportgen.errors import ModelError, NotApplicable
from reportgen.results import Checked, Finding, Metric, Report
from reportgen.review.findings import find, ranked, run_check
from reportgen.wording import quoted

logger = logging.getLogger(__name__)

# Remedies are tried on at most this many rows.
TRIAL_ROWS = 60_000
# The shares of a larger remedy's gain that count as most of it, and as nearly all. See `_does_as_well`.
HALF, MOST, NEARLY_ALL = 0.5, 2 / 3, 0.8
_RECALIBRATIONS = ("level", "recalibration")


def find_causes(audit: Audit, report: Report) -> list[Finding]:
    """The report's findings, each with its remedy or its cause, and the leading cause first."""
    findings = {finding.code: finding for finding in find(report, audit.config.registry)}
    report.findings = list(findings.values())
    trial = _Trial(audit, report)
    offered = list(trial.remedies())
    recalibration = max((_gain(remedy) for remedy in offered if remedy.kind in _RECALIBRATIONS), default=0.0)
    remedies = [remedy for remedy in offered if remedy.code in findings]
    for remedy in reversed(remedies):
        findings[remedy.code] = replace(findings[remedy.code], advice=remedy.advice)
    # A note is no problem, so it is the cause of nothing.
    untried = [remedy for remedy in remedies if remedy.applied and findings[remedy.code].severity != "note"]
    traced: dict[str, Finding] = {}
    while untried := [remedy for remedy in untried if remedy.code not in traced]:
        remedy = _simplest(untried, recalibration)
        cause = findings.pop(remedy.code)
        advice = remedy.advice
        if remedy.gain and (first := next(filter(_changes_predictions, traced.values()), None)):
            advice += f" The gain may be much smaller once {quoted(first.title)} is resolved."
        traced[cause.code] = replace(cause, advice=advice, remedy=remedy.kind, gain=remedy.gain)
        for code in _symptoms(trial, remedy, untried, findings):
            traced[code] = replace(findings.pop(code), cause=remedy.code, advice="")
    return ranked([*traced.values(), *findings.values()])


def _symptoms(
    trial: "_Trial", remedy: Remedy, others: list[Remedy], findings: dict[str, Finding]
) -> list[str]:
    """The codes of those findings that the remedy accounts for."""
    restated = (code for code in remedy.removes if code in findings)
    symptoms = list(dict.fromkeys([*trial.removed_by(remedy, findings.values()), *restated]))
    # Correcting the model makes drift harmless, but the drift that a change of mix brought belongs to that
    # change.
    for mix in others:
        if mix.kind == "mix" and mix.code in findings and mix.code not in symptoms:
            drift = [
                findings[code] for code in symptoms if findings[code].section == findings[mix.code].section
            ]
            of_mix = trial.removed_by(mix, drift)
            symptoms = [code for code in symptoms if code not in of_mix]
    return symptoms


def _changes_predictions(cause: Finding) -> bool:
    return cause.gain is not None or cause.remedy == "data"


def _gain(remedy: Remedy) -> float:
    return max(remedy.gain.value or 0.0, 0.0) if remedy.gain else 0.0


def _simplest(remedies: list[Remedy], recalibration: float) -> Remedy:
    """One that corrects an identified fault; or else the simplest that gets most of every other's gain."""
    sufficient = (
        remedy
        for remedy in remedies
        if remedy.kind in IDENTIFIED or all(_does_as_well(remedy, other, recalibration) for other in remedies)
    )
    return min(sufficient, key=lambda remedy: (get_args(RemedyKind).index(remedy.kind), -_gain(remedy)))


def _does_as_well(remedy: Remedy, other: Remedy, recalibration: float) -> bool:
    """Whether a remedy gets most of the other's gain. `recalibration` is the gain of the level and slope."""
    own, rival = _gain(remedy), _gain(other)
    if own >= rival:
        return True
    if remedy.kind in _RECALIBRATIONS:
        # A wrong slope is often a sign of poor fitting. A wrong level is a fault of its own.
        is_level = remedy.kind == "level" and other.kind != "recalibration"
        return own >= (HALF if is_level else MOST) * rival
    # Every larger remedy includes a recalibration, and is judged by what it adds to that.
    added, most_added = own - recalibration, rival - recalibration
    if other.kind == "refit":
        # A refit also mends every small fault that a real model has.
        return added >= min(HALF * rival, NEARLY_ALL * most_added)
    return added >= MOST * most_added


class _Trial:
    """The rows on which remedies are tried: those with an outcome, if there are any."""

    def __init__(self, audit: Audit, report: Report) -> None:
        self.whole, self.report, self.registry = audit, report, audit.config.registry
        self._unremedied: dict[str, Finding | None] = {}

    @cached_property
    def audit(self) -> Audit:
        whole = self.whole
        return whole.on_sample(whole.sample(whole.scaled(TRIAL_ROWS), labelled=len(whole.data.labelled) > 0))

    def remedies(self) -> Iterator[Remedy]:
        if all(finding.severity == "note" for finding in self.report.findings):
            return
        for name, method in self.registry.evidence.items():
            if method.remedies and self.report.ok(name):
                try:
                    yield from map(_checked, imported(method.remedies)(self.audit, self.report))
                except (NotApplicable, ModelError):
                    # The model may refuse the altered rows of a remedy, which is then not offered.
                    continue
                except (Exception, SystemExit) as error:
                    self._record_crash(name, error)

    def removed_by(self, remedy: Remedy, findings: Collection[Finding]) -> list[str]:
        """The codes of the findings that are gone after the remedy, or have fallen to a note."""
        try:
            return self._removed_by(remedy, list(filter(self._can_look_again, findings)))
        except ModelError:
            return []
        except (Exception, SystemExit) as error:
            self._record_crash(remedy.code, error)
            return []

    def _removed_by(self, remedy: Remedy, findings: list[Finding]) -> list[str]:
        assert remedy.applied is not None
        findings = [finding for finding in findings if remedy.section in (None, finding.section)]
        if not findings or (remedied := remedy.applied()) is self.audit:
            return []
        after, features = self._look(remedied, [finding.code for finding in findings]), self.report.features
        removed = [
            finding
            for finding in findings
            if finding.code in after and _is_gone(finding, after[finding.code], features)
        ]
        if self.audit.data is self.whole.data or remedy.section:
            return [finding.code for finding in removed]
        # On a sample, a finding may be gone merely because the rows are fewer.
        if unknown := [finding.code for finding in removed if finding.code not in self._unremedied]:
            self._unremedied |= dict.fromkeys(unknown) | self._look(self.audit, unknown)
        return [
            finding.code
            for finding in removed
            if not _is_gone(finding, self._unremedied[finding.code], features)
        ]

    def _can_look_again(self, finding: Finding) -> bool:
        """Whether its evidence comes from predictions alone. The model itself cannot be given a remedy."""
        needs, methods = self.registry.checks[finding.code].needs, self.registry.methods
        return bool(needs) and all(name in methods and not methods[name].needs_model for name in needs)

    def _look(self, audit: Audit, codes: list[str]) -> dict[str, Finding | None]:
        """What each check finds on this audit. One that cannot tell is left out."""
        needed = {name for code in codes for name in self.registry.checks[code].needs}
        for name in reversed(self.registry.methods):
            needed |= set(self.registry.methods[name].needs if name in needed else ())
        # If the model refuses these rows, that must show here, and not as the crash of a method.
        audit.predictions()
        audit = replace(audit, results=self.report.results | {"data": self.report.data}, is_trial=True)
        for name, options in audit.config.chosen_methods.items():
            if name in needed and not (method := self.registry.methods[name]).needs_model:
                audit.results[name] = replace(run_method(method, audit, options), assumed=[])
                if audit.results[name].status == "error" and self.report.ok(name):
                    raise RuntimeError(f"The method {name} crashed.")
        report = replace(self.report, results={name: audit.results[name] for name in self.report.results})
        seen = {code: run_check(self.registry.checks[code], report) for code in codes}
        # These rows did show the fault. Only with far fewer can a check be undecided merely for want of rows.
        has_enough = len(audit.data) >= MOST * len(self.audit.data)
        settled = ("found", "not_found", "inconclusive") if has_enough else ("found", "not_found")
        return {code: outcome.finding for code, outcome in seen.items() if outcome.status in settled}

    def _record_crash(self, name: str, error: BaseException) -> None:
        logger.exception("The remedy for %s crashed.", name)
        reason = f"The remedy crashed ({type(error).__name__})."
        crash = Checked(f"remedy for {name}", f"The remedy for {name}", "limits", "model", "error", reason)
        self.report.checks.append(crash)


def _checked(remedy: Remedy) -> Remedy:
    """A plug-in's remedy that could not be ranked or stored is a crash of that plug-in alone."""
    has_texts = isinstance(remedy.code, str) and isinstance(remedy.advice, str)
    if not (has_texts and remedy.kind in get_args(RemedyKind) and isinstance(remedy.gain, Metric | None)):
        raise TypeError("A remedy needs a code and advice as text, a known kind, and a Metric as its gain.")
    return remedy


def _is_gone(before: Finding, after: Finding | None, features: list[str]) -> bool:
    """Whether nothing is left of what the finding said. The check may now name other features."""
    if after is None or (after.severity == "note" and before.severity != "note"):
        return True
    named = before.subjects.keys() | after.subjects.keys()
    is_of_features = bool(before.subjects and after.subjects) and named <= set(features)
    return is_of_features and before.subjects.keys().isdisjoint(after.subjects)
