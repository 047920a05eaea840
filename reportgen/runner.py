"""The way from a config to a stored report."""

from collections.abc import Sequence
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.archive import layout, runs
from reportgen.archive.store import load, write_numbers
from reportgen.archive.writing import check_writable, exclusive, point_latest
from reportgen.config.loading import ConfigSource, load_config
from reportgen.evaluation import evaluate
from reportgen.progress import Progress
from reportgen.render.branding import read_branding
from reportgen.render.documents import write_documents
from reportgen.results import Report
from reportgen.review.findings import find
from reportgen.review.policy import judge


def run(
    config: ConfigSource,
    *,
    out: str | PathLike[str] | None = None,
    model: Any = None,
    data: pd.DataFrame | None = None,
    overrides: Sequence[str] = (),
    as_of: date | None = None,
    progress: Progress | None = None,
) -> Report:
    """Audit a model, store the run in a new folder, and return it."""
    progress = progress or Progress()
    as_of = as_of or date.today()
    settings = load_config(config, overrides=overrides, out=None if out is None else Path(out), as_of=as_of)
    root = settings.output.dir
    check_writable(root)
    branding = read_branding(settings)
    report = evaluate(settings, progress, as_of=as_of, model=model, data=data)
    report.branding = branding
    with exclusive(root) as scratch:
        folder = scratch / layout.next_run_id(root)
        report.provenance |= {"run_id": folder.name, "series": settings.title}
        report.findings = find(report)
        report.verdicts = judge(report, settings)
        folder.mkdir()
        write_numbers(report, folder)
        stored = load(folder)
        write_documents(stored, folder, settings.output.formats, progress, jobs=settings.compute.jobs)
        stored.folder = runs.commit(folder, root, runs.summarise(stored, documents_failed=False), [])
        point_latest(stored.folder, scratch)
    return stored
