"""Computing a stored run again. This loads the model that the stored config names, and so runs its code."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from reportgen.archive import kept_inputs, layout
from reportgen.archive.manifest import Manifest
from reportgen.audit.evaluation import evaluate
from reportgen.audit.inputs import open_inputs
from reportgen.commands.input_files import stored_sources
from reportgen.config.loading import load_config
from reportgen.config.schema import Config
from reportgen.config.substitution import escaped, map_texts
from reportgen.errors import ArchiveError, DataError, KeyPath, ModelError
from reportgen.privacy.messages import guarding_log
from reportgen.progress import Progress
from reportgen.results import SCHEMA_VERSION, Report

# Sums taken in another order, or on another processor, differ in their last digits.
RELATIVE_TOLERANCE = 1e-9
ABSOLUTE_TOLERANCE = 1e-12
# A pattern for outcomes of which none had arrived. It matches nothing, since hidden files are passed over.
_NO_FILE = ".none*"


def replay(stored: Report, overrides: Sequence[str], progress: Progress) -> list[str]:
    """How the inputs' hashes differ from the stored ones or, if they do not, how the numbers do."""
    as_of = date.fromisoformat(stored.provenance["as_of"])
    assert stored.folder is not None
    manifest, root = Manifest.read(stored.folder / layout.MANIFEST), stored.folder.parent
    with TemporaryDirectory(prefix="reportgen-") as folder:
        kept = manifest.inputs if (root / layout.KEPT_INPUTS).is_dir() else {}
        places = kept_inputs.restore(kept, root, Path(folder))
        moved = {escaped(old): escaped(str(new)) for old, new in places.items()}
        settings = _settings(stored, moved, overrides, as_of)
        settings.output.keep_queries_in(Path(folder))
        settings.data.replay(was_backfill="rows_after_as_of" in stored.data.options["source"])
        if changed := list(_changed_inputs(stored, settings, as_of)):
            return changed
        with guarding_log(settings.output.include_rows):
            again = evaluate(settings, progress, as_of=as_of, reductions=stored.provenance.get("reductions"))
    then, now = stored.provenance["versions"], again.provenance["versions"]
    upgraded = [name for name in then if now.get(name, then[name]) != then[name]]
    other_release = manifest.schema_version < SCHEMA_VERSION or "reportgen" in upgraded
    # The numbers as they were written, without the blank columns that loading adds to an earlier format.
    written = json.loads((stored.folder / layout.RESULTS).read_bytes())
    differences = list(_changed_numbers(written, _as_stored(again, stored), other_release))
    # Other numbers give other causes, so these are news only where the numbers agree.
    differences = differences or list(_changed_causes(stored, again, other_release))
    if differences and upgraded:
        versions = ", ".join(f"{name} was {then[name]} and is {now[name]}" for name in upgraded)
        differences.append(f"the libraries differ too: {versions}")
    if differences and other_release:
        differences.append(
            "The model and the data are as they were, but another release of reportgen made this run. "
            "Methods are corrected between releases, so replay it with that one to reproduce its numbers."
        )
    return differences


def _as_stored(again: Report, stored: Report) -> Report:
    """The new results through JSON, as the stored ones went. Cells are named after the stored sources."""
    text = again.to_json()
    for key in ("source", "reference"):
        now, then = (
            json.dumps((run.data.options.get(key) or {}).get("name", ""), ensure_ascii=False)[1:-1]
            for run in (again, stored)
        )
        text = text.replace(f"{now}, row ", f"{then}, row ")
    return Report.from_dict(json.loads(text))


def _settings(stored: Report, moved: dict[str, str], overrides: Sequence[str], as_of: date) -> Config:
    """The stored config, less what has no bearing on the numbers and may no longer hold."""

    def relocate(text: str, key: KeyPath) -> str:
        if key[-1] == "callable":
            file, _, name = text.rpartition(":")
            return f"{moved.get(file, file)}:{name}"
        return moved.get(text, text) if {"path", "files", "definitions", "plugins"} & set(key[-2:]) else text

    tree = {key: value for key, value in stored.config.items() if key not in ("notify", "report", "compute")}
    tree = map_texts(tree, relocate)
    # Stored counts, such as "300 loans", are written in the report's unit.
    tree["report"] = {key: value for key, value in stored.config["report"].items() if key == "unit"}
    data = tree["data"] = {key: value for key, value in tree["data"].items() if key != "max_age"}
    sources = {"data": data, "data.reference": data["reference"], "data.outcomes": data.get("outcomes")}
    for key, source in stored_sources(stored).items():
        if "files" in source:
            # The files of that night, and not those that a pattern matches today.
            paths = [escaped(file["path"]) for file in source["files"]]
            sources[key]["path"] = [moved.get(path, path) for path in paths] or _NO_FILE
    if all(f"{key}.query" in moved for key, source in sources.items() if source and source["query"]):
        # The kept rows stand in for the database, whose password may be unknown by now.
        for source in (source for source in sources.values() if source and source["url"]):
            source["url"] = "sqlite://"
    if stored.model["format"] == "in memory" or not (tree["data"]["path"] or tree["data"]["query"]):
        raise ArchiveError(
            "This run was given its model or its data as a Python object, which cannot be loaded again. "
            "Check it without --replay."
        )
    # Pinned, so that a file which has taken the model's place is never unpickled.
    tree["model"] = tree["model"] | {"sha256": stored.provenance["model_sha256"]}
    if tree.get("challenger") and (pin := stored.provenance.get("challenger_sha256")):
        tree["challenger"] = tree["challenger"] | {"sha256": pin}
    return load_config(tree, overrides=overrides, as_of=as_of)


def _changed_inputs(stored: Report, settings: Config, as_of: date) -> Iterator[str]:
    try:
        inputs = open_inputs(settings, as_of=as_of)
    except (ModelError, DataError) as error:
        pin = stored.provenance["model_sha256"]
        key = "model.callable=FILE:FUNCTION" if settings.model.callable else "model.path=FILE"
        changed = (
            f"the model's file has changed since this run: its SHA-256 is no longer {pin}, so it was not "
            f"loaded. If you kept the old one, name it with --set {key}"
        )
        yield changed if pin in str(error) else f"an input is not as it was: {error}"
        return
    hashes = {
        "data": inputs.data.source["sha256"],
        "reference": None if inputs.reference is None else inputs.reference.source["sha256"],
        "outcomes": inputs.data.source.get("outcomes", {}).get("sha256"),
    }
    for name, found in hashes.items():
        if found != (expected := stored.provenance.get(f"{name}_sha256")):
            changed = "outcomes were changed: their" if name == "outcomes" else f"{name} was changed: its"
            key = "data.path" if name == "data" else f"data.{name}.path"
            yield (
                f"the {changed} SHA-256 was {expected} and is {found}. "
                f"If you kept the old file, name it with --set {key}=FILE"
            )


def _changed_numbers(written: dict[str, Any], again: Report, other_release: bool) -> Iterator[str]:
    """The comparison with earlier runs is left out: it follows from these numbers and theirs."""
    for method, then in {"data": written["data"], **written["results"]}.items():
        if method not in again.evidence:
            yield f"{method} was {then['status']} and is absent"
            continue
        now = again.evidence[method].to_dict()
        if then["status"] != now["status"]:
            yield f"{method} was {then['status']} and is {now['status']}"
            continue
        for name, metric in then["metrics"].items():
            found = now["metrics"].get(name, {})
            if part := next((part for part in metric if not _same(metric[part], found.get(part))), None):
                yield f"the {part} of {method}.{name} was {metric[part]} and is {found.get(part, 'absent')}"
        for name, table in then["tables"].items():
            columns = now["tables"].get(name, {})
            if other_release and _has_rows(columns, table):
                continue
            if unlike := [column for column, cells in table.items() if not _same(cells, columns.get(column))]:
                yield f"the table {method}.{name} differs in {', '.join(unlike)}"


def _changed_causes(stored: Report, again: Report, other_release: bool) -> Iterator[str]:
    """Each finding's cause, or its remedy and gain. A later release may find causes that this did not."""
    then, now = (
        {
            finding.code: {"cause": finding.cause, "remedy": finding.remedy}
            | {"gain": finding.gain and list(astuple(finding.gain))}
            for finding in report.findings
            if finding.cause or finding.remedy
        }
        for report in (stored, again)
    )
    for code in then if other_release else then | now:
        for key in ("cause", "remedy", "gain"):
            was, found = (traced.get(code, {}).get(key) for traced in (then, now))
            if not _same(was, found):
                yield f"the {key} of the finding {code} was {was or 'absent'} and is {found or 'absent'}"


def _has_rows(table: dict[str, list[Any]], wanted: dict[str, list[Any]]) -> bool:
    """Whether the wanted rows stand in the table. A later release may add rows and columns, or move rows."""
    found = list(zip(*(table.get(column, ()) for column in wanted), strict=False))
    exact, in_turn = set(found), iter(found)
    # Those that differ in their last digits are sought in order, which takes one pass.
    inexact = (row for row in zip(*wanted.values(), strict=True) if row not in exact)
    return all(any(all(map(_same, row, other)) for other in in_turn) for row in inexact)


def _same(then: Any, now: Any) -> bool:
    if isinstance(then, list) and isinstance(now, list):
        return len(then) == len(now) and all(map(_same, then, now))
    if isinstance(then, float) and isinstance(now, int | float):
        return math.isclose(then, now, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)
    return bool(then == now)
