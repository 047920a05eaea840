"""Removing old runs, where the config asks for it.

The run that removes others names them in its manifest, and their manifests stay in removed/. So the
chain still verifies, and a run that was deleted in any other way still shows as missing.
"""

import logging
import shutil
from datetime import UTC, datetime
from pathlib import Path

from reportgen.archive import layout
from reportgen.archive.history import Entry
from reportgen.archive.writing import publish
from reportgen.config.output import OutputConfig

logger = logging.getLogger(__name__)


def expired(entries: list[Entry], series: str, output: OutputConfig) -> list[str]:
    """The runs to remove once one more is stored."""
    if output.keep_runs is None and output.keep_days is None:
        return []
    # By the folder's name alone: a damaged approval still protects its run.
    approved = {layout.approved_run(name) for name in layout.approval_names(output.dir)}
    manifests = [e.manifest for e in entries if e.manifest and e.manifest.summary.series == series]
    manifests.sort(key=lambda manifest: (manifest.summary.as_of, layout.run_number(manifest.run_id)))
    now = datetime.now(UTC)
    removable = []
    for manifest in reversed(manifests[::-1][(output.keep_runs or 1) - 1 :]):
        if manifest.run_id in approved or (
            output.keep_days and (now - manifest.created).days < output.keep_days
        ):
            continue
        folder = output.dir / manifest.run_id
        if differences := manifest.differences(folder):
            logger.warning("The old run %s is kept, because %r.", folder, differences[0])
        else:
            removable.append(manifest.run_id)
    return removable


def remove(root: Path, run_ids: list[str], scratch: Path) -> None:
    for run_id in run_ids:
        kept = scratch / f"{run_id}.json"
        shutil.copyfile(root / run_id / layout.MANIFEST, kept)
        publish(kept, root / layout.REMOVED / kept.name)
        # One rename, so that a kill leaves no half-deleted run. The scratch folder is then cleared.
        (root / run_id).rename(scratch / run_id)
        logger.info("Removed the old run %s.", run_id)
