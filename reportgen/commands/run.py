"""`reportgen run`: from a config to a stored report."""

from collections.abc import Sequence
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.commands.recording import Recorder, series_of
from reportgen.config.loading import ConfigSource, load_config
from reportgen.config.schema import Config
from reportgen.notify.notification import notifying
from reportgen.progress import Progress
from reportgen.results import Report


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
    with notifying(config, overrides) as outcome:
        folder = None if out is None else Path(out)
        settings = outcome.settings = load_config(config, overrides=overrides, out=folder, as_of=as_of)
        with Recorder(settings, series_of(settings, config)) as recorder:
            report = _evaluate(settings, progress, as_of=as_of, model=model, data=data)
            with recorder.new_run(report) as pending:
                pending.review()
                pending.write_numbers()
                pending.write_documents(progress)
                pending.keep_inputs()
                stored = outcome.report = pending.commit()
        if pending.fault is not None:
            raise pending.fault
    return stored


def _evaluate(settings: Config, progress: Progress, **inputs: Any) -> Report:
    # The model libraries take seconds to import, which a config with a mistake should not wait for.
    from reportgen.audit.evaluation import evaluate

    return evaluate(settings, progress, **inputs)
