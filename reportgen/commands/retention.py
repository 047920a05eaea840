"""`reportgen retention`: what the next run would remove."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from reportgen.archive.retention import expired
from reportgen.archive.series import series_before_running
from reportgen.config.loading import load_config
from reportgen.wording import plural


def dry_run(config: Path, overrides: Sequence[str]) -> list[str]:
    """A line for each run that a run started now would remove, and one that sums up. Nothing is changed."""
    settings = load_config(config, overrides=overrides, require_variables=False)
    series = series_before_running(settings)
    dates = {run.run_id: run.summary.as_of for run in series.runs}
    removed = expired(series, date.today(), settings.output)
    return [
        *(f"{run_id}  as of {dates[run_id]}" for run_id in removed),
        f"The next run would remove {len(removed):,} of this series' {plural(len(dates), 'run')}. "
        "Nothing was removed now.",
    ]
