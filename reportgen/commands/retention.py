"""`reportgen retention`: what the next run would remove."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from reportgen.archive.history import read_entries
from reportgen.archive.retention import expired
from reportgen.commands.recording import series_of
from reportgen.config.loading import load_config
from reportgen.wording import plural


def dry_run(config: Path, overrides: Sequence[str]) -> list[str]:
    """A line for each run that a run started now would remove, and one that sums up. Nothing is changed."""
    settings = load_config(config, overrides=overrides, require_variables=False)
    entries, series = read_entries(settings.output.dir), series_of(settings, config)
    summaries = {entry.run_id: entry.manifest.summary for entry in entries if entry.manifest}
    dates = {run_id: summary.as_of for run_id, summary in summaries.items() if summary.series == series}
    removed = expired(entries, series, date.today(), settings.output)
    return [
        *(f"{run_id}  as of {dates[run_id]}" for run_id in removed),
        f"The next run would remove {len(removed):,} of this series' {plural(len(dates), 'run')}. "
        "Nothing was removed now.",
    ]
