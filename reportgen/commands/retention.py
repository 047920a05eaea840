"""`reportgen retention`: what the next run would remove."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from reportgen.archive.history import read_entries
from reportgen.archive.ownership import maker_of_config
from reportgen.archive.retention import expired
from reportgen.archive.series import series_of_config
from reportgen.config.loading import load_config
from reportgen.wording import plural


def dry_run(config: Path, overrides: Sequence[str]) -> list[str]:
    """A line for each run that a run started now would remove, and one that sums up. Nothing is changed."""
    settings = load_config(config, overrides=overrides, require_variables=False)
    root = settings.output.dir
    record, maker = read_entries(root), maker_of_config(settings)
    # No model is loaded here, so the next run is taken to have that of the last.
    summaries = [entry.manifest.summary for entry in record if entry.manifest]
    models = [summary.model_sha256 for summary in summaries if summary.series == maker.series]
    series = series_of_config(root, record, replace(maker, model_sha256=models[-1] if models else None))
    dates = {run.run_id: run.summary.as_of for run in series.runs}
    removed = expired(series, date.today(), settings.output)
    return [
        *(f"{run_id}  as of {dates[run_id]}" for run_id in removed),
        f"The next run would remove {len(removed):,} of this series' {plural(len(dates), 'run')}. "
        "Nothing was removed now.",
    ]
