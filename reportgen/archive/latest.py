"""`latest`: the run stored last, and the summaries that CI systems read as tonight's.

From the start of a run until it is stored, `latest` leads to a stand-in. That folder has a junit.xml and a
summary.md of its own, so no earlier night's can be taken for tonight's, and links to the last run's
other files.
"""

import logging
import os
import re
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from reportgen.archive import layout
from reportgen.archive.manifest import Manifest
from reportgen.archive.writing import brief_turn
from reportgen.errors import ArchiveError

logger = logging.getLogger(__name__)

_STAND_IN = "latest-[0-9a-f]{8}"
# Where a stand-in may lie. The second is used where the first is a file or a link of the user's.
_HOMES = (layout.ATTEMPTS, layout.WORK)
_TARGET = rf"(.*[/\\])?{layout.RUN_ID}|({'|'.join(map(re.escape, _HOMES))})[/\\]{_STAND_IN}"
_OWN_FILES = (layout.LAST_RUN, layout.JUNIT, layout.SUMMARY)


def point_latest(run: Path) -> None:
    """Make `latest` a relative link to the run, or a copy of it where there are no links."""
    latest = run.parent / layout.LATEST
    with brief_turn(run.parent) as scratch:
        if _is_ours(latest):
            _point(latest, run, scratch)
        else:
            logger.warning("%s holds something that reportgen did not write, and is left as it is.", latest)


def stand_in(root: Path, summaries: dict[str, bytes]) -> None:
    """Give `latest` these summaries. If they cannot be written, as on a full disk, it is removed."""
    latest, home = root / layout.LATEST, root / layout.ATTEMPTS
    if not _is_ours(latest):
        return
    if home.is_symlink() or home.is_file():
        home = root / layout.WORK
    try:
        with brief_turn(root) as scratch:
            folder = scratch / f"latest-{secrets.token_hex(4)}"
            folder.mkdir()
            run_id = "".join(layout.stored_runs(root)[-1:])
            for name, content in {layout.LAST_RUN: run_id.encode(), **summaries}.items():
                (folder / name).write_bytes(content)
            for file in (root / run_id).iterdir() if run_id else ():
                if file.name not in _OWN_FILES:
                    _link(folder / file.name, Path("..", "..", run_id, file.name), file)
            home.mkdir(exist_ok=True)
            _point(latest, folder.rename(home / folder.name), scratch)
    except ArchiveError:
        # `layout.run_folder` still finds the run stored last.
        with suppress(OSError):
            latest.unlink() if latest.is_symlink() else shutil.rmtree(latest)
        raise


def _point(latest: Path, folder: Path, scratch: Path) -> None:
    root, prepared = latest.parent, scratch / layout.LATEST
    _link(prepared, folder.relative_to(root), folder)
    if os.path.lexists(latest) and not (latest.is_symlink() and prepared.is_symlink()):
        latest.rename(scratch / "superseded")
    prepared.replace(latest)
    for old in [root / home / name for home in _HOMES for name in layout.names_in(root / home, _STAND_IN)]:
        if not (old == folder and latest.is_symlink()) and _is_ours(old):
            old.rename(scratch / old.name)


def _link(link: Path, target: Path, source: Path) -> None:
    """A link to `target` or, where there are no links, a copy of `source`."""
    try:
        link.symlink_to(target, target_is_directory=source.is_dir())
    except OSError:
        if source.is_dir():
            shutil.copytree(source, link, copy_function=shutil.copyfile)
        else:
            shutil.copyfile(source, link)


def _is_ours(latest: Path) -> bool:
    """Whether `latest` is absent, our link, or what a copying tool made of our link."""
    if latest.is_symlink():
        return bool(re.fullmatch(_TARGET, str(latest.readlink())))
    if latest.is_file():
        return latest.stat().st_size < 64 and bool(re.fullmatch(_TARGET, latest.read_text("latin-1")))
    try:
        return not latest.exists() or not differences(latest)
    except ArchiveError:
        return not any(latest.iterdir())


def differences(folder: Path) -> list[str]:
    """How a copy of a run, or a stand-in, differs from the run."""
    own = _OWN_FILES if layout.stands_in_for(folder) is not None else ()
    if own and all(path.name in own or path.is_symlink() for path in folder.iterdir()):
        return []
    found = Manifest.read(folder / layout.MANIFEST).differences(folder)
    return [text for text in found if text.partition(" ")[0] not in own]
