"""Adding a run to the chain."""

import hashlib
import json
from collections.abc import Iterator
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from reportgen.archive import layout
from reportgen.archive.manifest import Approval, Link, Manifest, Summary, hash_files
from reportgen.archive.writing import publish
from reportgen.contract.registry import built_in, repeats_a_failed_rule
from reportgen.results import Finding, Report, Verdict
from reportgen.results.problems import Problem, problems_of
from reportgen.results.status import FEED_FAULTS
from reportgen.wording import listing, quoted

# The history plots the leading few features; keeping more lets a line go on when the leaders change.
_FEATURES_KEPT = 12


def commit(prepared: Path, root: Path, summary: Summary, removes: list[str], inputs: dict[str, str]) -> Path:
    """Seal a prepared folder, named by its run's id, and move it into `root`. The caller holds the lock."""
    chain = layout.manifest_paths(root)
    newest = next(reversed(chain), None)
    Manifest(
        run_id=prepared.name,
        created=datetime.now(UTC).replace(microsecond=0),
        previous=Manifest.link(newest, chain[newest]) if newest else None,
        approval=newest_approval(root),
        removes=removes,
        files=hash_files(prepared),
        sizes={path.name: path.stat().st_size for path in sorted(prepared.iterdir()) if path.is_file()},
        summary=summary,
        inputs=inputs,
    ).write(prepared)
    publish(prepared, root / prepared.name)
    return root / prepared.name


def newest_approval(root: Path) -> Link | None:
    names = layout.approval_names(root)
    return Approval.link(names[-1], layout.approval_path(root, names[-1])) if names else None


def summarise(report: Report, *, documents_failed: bool) -> Summary:
    metrics = {name: (m.value, m.lower, m.upper) for name, m in report.metrics.items() if m.value is not None}
    registry = built_in()
    scoring = {name.partition(".")[0] for name in registry.tracking.headlines}
    kept = [name for name in metrics if name.rpartition(".")[0] in scoring] + ["data.rows"]
    kept += registry.tracking.estimates
    columns = []
    for trend in registry.trends:
        names = [name for name in metrics if name.startswith(trend.stem)]
        names.sort(key=lambda name: metrics[name][0], reverse=not trend.lowest_first)
        kept += [*trend.overall, *names[:_FEATURES_KEPT]]
        columns += [name.removeprefix(trend.stem) for name in names[:_FEATURES_KEPT]]
    return Summary(
        series=report.provenance["series"],
        as_of=report.provenance["as_of"],
        verdict=report.verdict,
        failed_rules=[verdict.id for verdict in report.verdicts if verdict.blocking],
        crashed=report.crashed + ["documents"] * documents_failed,
        changes=list(_changes(report)),
        model_sha256=report.provenance["model_sha256"],
        metrics={name: metrics[name] for name in kept if name in metrics},
        labels={column: report.label(column) for column in columns if report.label(column) != column},
        breaches=report.breaches,
        kind=report.config["report"]["kind"],
        model_changed=metrics.get("changes.previous.model_changed", (0,))[0] == 1,
        cohorts=report.cohorts,
        inputs_sha256=inputs_sha256(report),
        **reservations(report.verdicts, report.findings),
    )


def feed_faults(report: Report, before: list[Manifest]) -> dict[str, tuple[str, date]]:
    """A summary's `feed_faults`. `before` has the series' earlier runs, newest first."""
    began = {code: since for run in before[:1] for code, (_, since) in run.summary.feed_faults.items()}
    return {
        finding.code: (finding.title, began.get(finding.code, date.fromisoformat(report.provenance["as_of"])))
        for finding in report.findings
        if finding.code in FEED_FAULTS and finding.severity != "note"
    }


def inputs_sha256(report: Report) -> str:
    """A hash of the model, its predictions for made-up rows, the data and outcomes. A repeat has the same."""
    parts = [report.provenance.get(key) for key in ("model_sha256", "probe", "data_sha256")]
    parts += filter(None, [report.provenance.get("outcomes_sha256")])
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _changes(report: Report) -> Iterator[str]:
    """The findings on changes, grouped by what they are changes from. The first of each group says which."""
    groups: dict[str, list[str]] = {"": []}
    for finding in report.findings:
        if finding.section == "changes" and finding.severity != "note":
            sides = " and ".join(finding.against)
            labels = list(map(report.label, finding.subjects))
            is_in_title = len(labels) == 1 and f" {labels[0]} " in finding.title
            subjects = "" if is_in_title else listing(labels, most=3)
            groups.setdefault(sides, []).append(f"{finding.title}: {subjects}" if subjects else finding.title)
    for sides, remarks in groups.items():
        yield from ([f"Since {sides} – {remarks[0]}", *remarks[1:]] if sides else remarks)


def reservations(verdicts: list[Verdict], findings: list[Finding]) -> dict[str, Any]:
    """A summary's `exceptions` and `serious`: the rules unmet without failing, and the serious problems."""
    unmet = (verdict for verdict in verdicts if verdict.outcome != "pass" and not verdict.blocking)
    return {
        "exceptions": {
            v.id: "warning" if v.warning_only and v.outcome != "waived" else v.outcome for v in unmet
        },
        "serious": [
            _title(problem)
            for problem in problems_of(findings)
            if problem.severity == "serious" and not repeats_a_failed_rule(problem.cause)
        ],
    }


def _title(problem: Problem) -> str:
    serious = [quoted(symptom.title) for symptom in problem.symptoms if symptom.severity == "serious"]
    symptoms = f", which causes {listing(serious, len(serious))}" if serious else ""
    return problem.cause.title + symptoms
