"""The summaries in earlier releases' manifests, completed from their runs' other files."""

import json
import mmap
from contextlib import suppress
from pathlib import Path

from reportgen.archive import layout
from reportgen.archive.manifest import Manifest
from reportgen.archive.runs import reservations
from reportgen.results import Finding, Verdict


def with_current_summary(manifest: Manifest, folder: Path, *, is_intact: bool) -> Manifest:
    if manifest.schema_version >= 3:
        return manifest
    # It does not record why the run failed, so a comparison may have been the cause.
    added = {"failed_on_changes": manifest.summary.verdict == "fail"}
    if is_intact and "exceptions" not in manifest.summary.model_fields_set:
        # From the end of results.json, which spares reading the tables.
        with (
            suppress(OSError, ValueError, LookupError, TypeError),
            (folder / layout.RESULTS).open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text,
        ):
            stored = json.loads(b"{" + text[text.rfind(b'"findings":[', 0, text.rfind(b'],"verdicts":[')) :])
            verdicts = [Verdict(**verdict) for verdict in stored["verdicts"]]
            added |= reservations(verdicts, [Finding(**finding) for finding in stored["findings"]])
    return manifest.model_copy(update={"summary": manifest.summary.model_copy(update=added)})
