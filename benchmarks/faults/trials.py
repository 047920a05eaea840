"""Which cases are tried, and how each is scored."""

import time
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from benchmarks.faults.auditing import audited
from benchmarks.faults.cases import Case, families, ordinary, well_fitted
from benchmarks.faults.datasets import HALVES
from benchmarks.faults.incidents import INCIDENTS, Dropped, Incident
from benchmarks.faults.planting import KINDS
from reportgen.errors import ReportgenError
from reportgen.results import Finding

SAME_FAULT = {"miscalibrated": ("miscalibrated", "biased_predictions")}
# Each kind of incident is planted this many times at each strength, since many plantings are dropped.
INCIDENT_REPEATS = 2
# The share audited as recorded scores, of the incidents in which those could show the cause.
RECORDED = 1 / 3


@dataclass(frozen=True)
class Trial:
    part: Literal["faults", "incidents", "sound"]
    # A key of KINDS or INCIDENTS; or "true" or "fitted".
    kind: str
    data: str
    seed: int
    # From 1, the weakest, to 3. A sound model has none.
    strength: int = 0
    # Picks the family, from those that the trial may use.
    turn: int = 0

    def random_numbers(self, purpose: str = "planting") -> np.random.Generator:
        return np.random.default_rng(zlib.crc32(repr((self, purpose)).encode()))

    @property
    def description(self) -> str:
        if self.part == "faults":
            _, strengths, unit = KINDS[self.kind]
        elif self.part == "incidents":
            strengths, unit = INCIDENTS[self.kind].strengths, INCIDENTS[self.kind].unit
        else:
            return ""
        return unit.format(strengths[self.strength - 1])


def trials(half: str, seed: int) -> Iterator[Trial]:
    """Data sets and families take turns, and each seed goes on from where the one before it stopped."""
    data_sets = HALVES[half]
    plain = [name for name, data_set in data_sets.items() if data_set.is_plain]
    for place, kind in enumerate(KINDS):
        for turn in range(3 * seed, 3 * seed + 3):
            yield Trial(
                "faults", kind, plain[(place + turn + seed) % len(plain)], seed, turn % 3 + 1, place + turn
            )
    for place, (kind, incident) in enumerate(INCIDENTS.items()):
        names = [name for name, data_set in data_sets.items() if incident.applies(data_set)]
        for strength in (1, 2, 3):
            for turn in range(INCIDENT_REPEATS * seed, INCIDENT_REPEATS * (seed + 1)):
                name = names[(place + INCIDENT_REPEATS * strength + turn) % len(names)]
                yield Trial("incidents", kind, name, seed, strength, place + strength + turn)
    for name in data_sets:
        for turn in range(len(families(name))):
            yield from (Trial("sound", kind, name, seed, turn=turn) for kind in ("true", "fitted"))


def build(trial: Trial) -> Case:
    choices = families(trial.data)
    if trial.part == "incidents":
        only = INCIDENTS[trial.kind].family
        if not (choices := [name for name in well_fitted(trial.data, trial.seed) if only in (None, name)]):
            raise Dropped("not well fitted")
    case, rng = ordinary(trial.data, choices[trial.turn % len(choices)], trial.seed), trial.random_numbers()
    if trial.part == "incidents":
        incident = INCIDENTS[trial.kind]
        return incident.plant(case, incident.strengths[trial.strength - 1], rng)
    if trial.part == "faults":
        plant, strengths, _ = KINDS[trial.kind]
        return plant(case, strengths[trial.strength - 1], rng)
    return case.made_true(rng) if trial.kind == "true" else case


def names_it(finding: Finding, codes: tuple[str, ...], blamed: tuple[str, ...]) -> bool:
    return finding.code in codes and (not blamed or not set(blamed).isdisjoint(finding.subjects))


def leads_with_cause(findings: list[Finding], incident: Incident, blamed: tuple[str, ...]) -> bool:
    """Whether the first finding names the cause, and is more than a note.

    A harmless change may be a note among others, but nothing else may lead and nothing may be serious.
    """
    severities = {finding.severity for finding in findings}
    if incident.is_harmless:
        leading = findings if severities == {"note"} else findings[:1]
        return "serious" not in severities and any(
            names_it(first, incident.codes, blamed) for first in leading
        )
    return any(names_it(first, incident.codes, blamed) and first.severity != "note" for first in findings[:1])


def passes(trial: Trial, case: Case, findings: list[Finding]) -> bool:
    if trial.part == "incidents":
        return leads_with_cause(findings, INCIDENTS[trial.kind], case.blamed)
    raised = [finding for finding in findings if finding.severity != "note"]
    if trial.part == "sound":
        return not raised
    codes = SAME_FAULT.get(trial.kind, (trial.kind,))
    return any(names_it(finding, codes, case.blamed) for finding in raised)


def _is_recorded(trial: Trial, case: Case) -> bool:
    if trial.part != "incidents" or INCIDENTS[trial.kind].needs_model or case.data_set.task == "multiclass":
        return False
    return bool(trial.random_numbers("recording").random() < RECORDED)


def _in_brief(finding: Finding) -> str:
    subjects = f" on {', '.join(finding.subjects)}" if finding.subjects else ""
    cause = f", from {finding.cause}" if finding.cause else ""
    return f"{finding.code}{subjects} ({finding.severity}{cause})"


def _in_full(finding: Finding) -> str:
    return f"- {_in_brief(finding)}: {finding.message} {finding.advice}".rstrip()


def run_trial(trial: Trial, *, is_dry_run: bool = False) -> dict[str, Any]:
    """The trial's row of results. An audit that is refused, or in which anything crashes, does not pass."""
    warnings.simplefilter("ignore")
    began = time.process_time()
    row = asdict(trial) | {
        "description": trial.description,
        "dropped": "",
        "passed": False,
        "well_fitted": False,
    }
    row |= {
        "family": "",
        "rows": 0,
        "recorded": False,
        "blamed": "",
        "harm": None,
        "raised": "",
        "findings": "",
    }
    try:
        case = build(trial)
    except Dropped as reason:
        return row | {"dropped": str(reason), "seconds": time.process_time() - began}
    row |= {"family": case.family, "rows": len(case.test), "recorded": _is_recorded(trial, case)}
    row |= {"blamed": ", ".join(case.blamed), "harm": case.harm}
    row["well_fitted"] = case.family in well_fitted(trial.data, trial.seed)
    if not is_dry_run:
        row |= _outcome(trial, case, is_recorded=row["recorded"])
    return row | {"seconds": time.process_time() - began}


def _outcome(trial: Trial, case: Case, *, is_recorded: bool) -> dict[str, Any]:
    try:
        report = audited(case, is_recorded=is_recorded, is_ranked=trial.part == "incidents")
    except ReportgenError as error:
        return {"raised": f"refused: {error}"}
    crashed = [*report.crashed, *(check.code for check in report.checks if check.status == "error")]
    raised = [_in_brief(finding) for finding in report.findings if finding.severity != "note"]
    return {
        "passed": not crashed and passes(trial, case, report.findings),
        "raised": "; ".join([*(f"{name} crashed" for name in dict.fromkeys(crashed)), *raised]),
        "findings": "\n".join(map(_in_full, report.findings)),
    }
