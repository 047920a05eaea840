"""The summaries in earlier releases' manifests, completed from their runs' other files.

What takes a whole results.json to work out is left until it is asked for.
"""

import json
import mmap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from reportgen.archive import layout
from reportgen.archive.manifest import Manifest
from reportgen.archive.runs import inputs_sha256, reservations
from reportgen.archive.store import intact_report
from reportgen.config.policy import Rule
from reportgen.results import Finding, Verdict
from reportgen.results.breach import Breach
from reportgen.review.policy.breaches import open_breaches
from reportgen.review.policy.waivers import Scope, scopes_of_older_runs


def with_current_summary(manifest: Manifest, folder: Path, *, is_intact: bool) -> Manifest:
    if manifest.schema_version >= 3:
        return manifest
    # It does not record why the run failed, so a comparison may have been the cause.
    added = {"failed_on_changes": manifest.summary.verdict == "fail"}
    if is_intact and "exceptions" not in manifest.summary.model_fields_set:
        # From the end of results.json, which spares reading the tables.
        with (
            suppress(OSError, ValueError, LookupError, TypeError),
            (folder / layout.RESULTS).open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text,
        ):
            stored = json.loads(b"{" + text[text.rfind(b'"findings":[', 0, text.rfind(b'],"verdicts":[')) :])
            verdicts = [Verdict(**verdict) for verdict in stored["verdicts"]]
            added |= reservations(verdicts, [Finding(**finding) for finding in stored["findings"]])
    return manifest.model_copy(update={"summary": manifest.summary.model_copy(update=added)})


def inputs_of(root: Path, run: Manifest) -> str | None:
    """The run's `inputs_sha256`, which versions 1 and 2 did not record."""
    report = None if run.summary.inputs_sha256 else intact_report(root, run)
    return inputs_sha256(report) if report else run.summary.inputs_sha256


def breaches_of(root: Path, runs: Sequence[Manifest]) -> list[Breach]:
    """The breaches that were open after the first of these runs of one series, which come newest first.

    Before version 8 only the failed rules were recorded, so a part counts from when its rule began to fail.
    """
    if not runs or runs[0].summary.breaches is not None:
        return list(runs[0].summary.breaches or ()) if runs else []
    breaches = [Breach(rule, "", "", "") for rule in runs[0].summary.failed_rules]
    if breaches and (report := intact_report(root, runs[0])):
        # Unchecked, since a rule may name a plug-in's metric. The verdicts say what the waivers did.
        rules = (Rule.model_construct(**rule | {"waiver": None}) for rule in report.config["policy"])
        breaches = open_breaches(report, rules, ())

    def began(rule: str) -> str:
        unbroken = takewhile(lambda run: rule in run.summary.failed_rules, runs)
        return min((run.summary.as_of for run in unbroken), default=runs[0].summary.as_of).isoformat()

    return [replace(breach, since=began(breach.rule)) for breach in breaches]


def scopes_of(root: Path, runs: list[Manifest], rules: Sequence[Rule]) -> list[Scope]:
    """The `waiver_scopes` of the last of these runs to record any, or else those that their verdicts show."""
    for run in reversed(runs):
        if run.summary.waiver_scopes is not None:
            return run.summary.waiver_scopes
    waivers = {(rule.id, "waived") for rule in rules if rule.waiver and not rule.waiver.covers}
    waived = (run for run in runs if waivers & run.summary.exceptions.items())
    return scopes_of_older_runs(filter(None, (intact_report(root, run) for run in waived)), rules)
