"""Computing a stored run again. This loads the model that the stored config names, and so runs its code."""

import math
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

from reportgen.config.loading import load_config
from reportgen.config.schema import Config
from reportgen.errors import ArchiveError, DataError, ModelError
from reportgen.evaluation import evaluate
from reportgen.inputs import open_inputs
from reportgen.progress import Progress
from reportgen.results import Report

# Sums taken in another order, or on another processor, differ in their last digits.
RELATIVE_TOLERANCE = 1e-9
ABSOLUTE_TOLERANCE = 1e-12


def replay(stored: Report, overrides: Sequence[str], progress: Progress) -> list[str]:
    """How the inputs' hashes differ from the stored ones or, if they do not, how the numbers do."""
    as_of = date.fromisoformat(stored.provenance["as_of"])
    settings = _settings(stored, overrides, as_of)
    if changed := list(_changed_inputs(stored, settings, as_of)):
        return changed
    # Through JSON, as the stored numbers went.
    again = Report.from_json(evaluate(settings, progress, as_of=as_of).to_json())
    differences = list(_changed_numbers(stored, again))
    then, now = stored.provenance["versions"], again.provenance["versions"]
    moved = [
        f"{name} was {then[name]} and is {now[name]}"
        for name in then
        if now.get(name, then[name]) != then[name]
    ]
    return differences + ([f"the libraries differ too: {', '.join(moved)}"] if differences and moved else [])


def _settings(stored: Report, overrides: Sequence[str], as_of: date) -> Config:
    """The stored config, less what has no bearing on the numbers and may no longer hold."""
    tree = {key: value for key, value in stored.config.items() if key not in ("notify", "report", "compute")}
    tree["data"] = {key: value for key, value in tree["data"].items() if key != "max_age"}
    if stored.model["format"] == "in memory" or not (tree["data"]["path"] or tree["data"]["query"]):
        raise ArchiveError(
            "This run was given its model or its data as a Python object, which cannot be loaded again. "
            "Check it without --replay."
        )
    # Pinned, so that a file which has taken the model's place is never unpickled.
    tree["model"] = tree["model"] | {"sha256": stored.provenance["model_sha256"]}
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
    }
    for name, found in hashes.items():
        if found != (expected := stored.provenance[f"{name}_sha256"]):
            key = "data.path" if name == "data" else "data.reference.path"
            yield (
                f"the {name} was changed: its SHA-256 was {expected} and is {found}. "
                f"If you kept the old file, name it with --set {key}=FILE"
            )


def _changed_numbers(stored: Report, again: Report) -> Iterator[str]:
    """The comparison with earlier runs is left out: it follows from these numbers and theirs."""
    for method, result in {"data": stored.data, **stored.results}.items():
        then = result.to_dict()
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
                yield f"the {part} of {method}.{name} was {metric[part]} and is {found.get(part)}"
        for name, table in then["tables"].items():
            columns = now["tables"].get(name, {})
            if unlike := [column for column, cells in table.items() if not _same(cells, columns.get(column))]:
                yield f"the table {method}.{name} differs in {', '.join(unlike)}"


def _same(then: Any, now: Any) -> bool:
    if isinstance(then, list) and isinstance(now, list):
        return len(then) == len(now) and all(map(_same, then, now))
    if isinstance(then, float) and isinstance(now, int | float):
        return math.isclose(then, now, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)
    return bool(then == now)
