"""The way from a config to a stored report."""

from collections.abc import Sequence
from datetime import UTC, date, datetime
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.archive.store import load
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
    branding = read_branding(settings)
    report = evaluate(settings, progress, as_of=as_of, model=model, data=data)
    report.branding = branding
    report.provenance["run_id"] = datetime.now(UTC).strftime("%Y%m%dT%H%M%S%fZ")
    report.findings = find(report)
    report.verdicts = judge(report, settings)
    folder = settings.output.dir / report.provenance["run_id"]
    folder.mkdir(parents=True)
    (folder / "results.json").write_text(report.to_json(), encoding="utf-8")
    stored = load(folder)
    write_documents(stored, folder, settings.output.formats, progress, jobs=settings.compute.jobs)
    return stored
