"""The way from a config to a stored report."""

from collections.abc import Mapping, Sequence
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.archive.store import load, write_numbers
from reportgen.archive.writing import check_writable
from reportgen.config.loading import ConfigSource, load_config
from reportgen.config.schema import Config
from reportgen.progress import Progress
from reportgen.recording import drafting
from reportgen.render import fonts, workers
from reportgen.render.branding import read_branding
from reportgen.render.documents import write_documents
from reportgen.results import Report
from reportgen.review.findings import find
from reportgen.review.policy import judge
from reportgen.watching import notifying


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
    """Audit a model, store the run in a new folder, and return it.

    If the HTML or the PDF cannot be made, the numbers are stored all the same, and then that error is raised.
    """
    progress, as_of = progress or Progress(), as_of or date.today()
    with notifying(config, overrides) as reached:
        folder = None if out is None else Path(out)
        settings = reached.settings = load_config(config, overrides=overrides, out=folder, as_of=as_of)
        check_writable(settings.output.dir)
        formats, jobs = settings.output.formats, settings.compute.jobs
        if formats:
            workers.prepare_to_draw(jobs)
        branding = read_branding(settings)
        # Only now, so that the workers start up while these libraries load.
        from reportgen.evaluation import evaluate

        report = evaluate(settings, progress, as_of=as_of, model=model, data=data)
        report.branding = branding
        if "pdf" in formats:
            workers.prepare_to_set(jobs)
        with drafting(settings.output, _series(settings, config)) as draft:
            report.provenance |= {"run_id": draft.folder.name, "series": draft.series}
            report.provenance["undrawable"] = fonts.coverage(report.texts).undrawable
            # Twice, because verdicts are among the things compared, and rules may name the changes.
            _review(report, settings)
            report.changes = draft.changes(report)
            _review(report, settings)
            write_numbers(report, draft.folder)
            stored = load(draft.folder)
            with draft.surviving_faults():
                write_documents(stored, draft.folder, formats, progress, jobs=jobs)
            stored.folder = draft.commit(stored)
            reached.stored = stored
        if draft.fault is not None:
            raise draft.fault
    return stored


def _review(report: Report, settings: Config) -> None:
    report.findings = find(report)
    report.verdicts = judge(report, settings)


def _series(settings: Config, source: ConfigSource) -> str:
    """The name under which runs are compared. Two configs with no title must not be taken for one."""
    if "title" in settings.model_fields_set or isinstance(source, Mapping):
        return settings.output.series or settings.title
    return settings.output.series or Path(source).stem
