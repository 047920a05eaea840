"""`reportgen run`: from a config to a stored report."""

from collections.abc import Sequence
from datetime import date, datetime
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.commands.attempting import attempting
from reportgen.config.loading import ConfigSource, load_config
from reportgen.errors import ConfigError
from reportgen.notify.notification import Notifier, notifying
from reportgen.privacy.messages import guarding_log
from reportgen.progress import Progress
from reportgen.results import Report
from reportgen.system.deadline import time_limit


def run(
    config: ConfigSource,
    *,
    out: str | PathLike[str] | None = None,
    model: Any = None,
    data: pd.DataFrame | None = None,
    overrides: Sequence[str] = (),
    as_of: date | str | None = None,
    progress: Progress | None = None,
    backfill: bool = False,
) -> Report:
    """Audit a model, store the run in a new folder, and return it.

    `as_of` is the run's date, as a date or as text such as "2026-12-01". Default: today.
    A `backfill` notifies nobody.
    If the HTML or the PDF cannot be made, the numbers are stored all the same, and then that error is raised.
    """
    progress, as_of = progress or Progress(), _run_date(as_of)

    def audit() -> Report:
        # The model libraries take seconds to import, which a config with a mistake should not wait for.
        from reportgen.audit.evaluation import evaluate

        return evaluate(settings, progress, as_of=as_of, model=model, data=data)

    folder = None if out is None else Path(out)
    # The attempt ends first, so that the notifications find it in the record.
    with (
        notifying(Notifier(config, overrides, folder, as_of, silent=backfill)) as notifier,
        attempting(config, overrides, folder, as_of, backfill=backfill) as attempt,
    ):
        # The renderer takes a while to import, and a kill meanwhile must find the attempt begun.
        from reportgen.commands.recording import new_run

        settings = load_config(config, overrides=overrides, out=folder, as_of=as_of)
        attempt.configured(settings)
        notifier.begin(settings)
        with (
            guarding_log(settings.output.include_rows),
            time_limit(settings.compute.timeout_seconds, settings.compute.timeout),
            new_run(settings, audit) as pending,
        ):
            pending.review()
            pending.write_numbers()
            pending.write_documents(progress)
            pending.keep_inputs()
            attempt.storing(pending.folder.name)
            stored = notifier.report = pending.commit()
        if pending.fault is not None:
            raise pending.fault
    return stored


def _run_date(given: object) -> date:
    """A plain date. A datetime is a date too, but would be stored with its time of day."""
    if given is None:
        return date.today()
    try:
        return datetime.fromisoformat(str(given).strip()).date()
    except ValueError:
        raise ConfigError(f'as_of must be a date such as "2026-12-01", and is {given!r}.') from None
