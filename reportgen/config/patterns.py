"""The files that a path, a pattern or a list of them stands for."""

import re
from pathlib import Path

# Hidden files, and the lock files that Excel keeps beside an open workbook.
_PASSED_OVER = (".", "~$")


def is_pattern(path: Path) -> bool:
    """A name that exists is never a pattern, whatever characters it has."""
    return re.search(r"[*?]|\[.+]", str(_split(path)[1])) is not None


def _split(path: Path) -> tuple[Path, Path]:
    """The longest start of a path that exists, and the rest."""
    try:
        start = next((step for step in (path, *path.parents) if step.exists()), path)
    except OSError:
        # Reading it gives the cause.
        start = path
    return start, path.relative_to(start)


def matches(path: Path) -> list[Path]:
    """The path itself; or the files and Parquet folders that it matches, with day-2 before day-10."""
    if not is_pattern(path):
        return [path]
    folder, pattern = _split(path)
    found = {
        match
        for match in folder.glob(re.sub(r"(?<=[^/])\*\*+|\*\*+(?=[^/])", "*", pattern.as_posix()))
        if not any(part.startswith(_PASSED_OVER) for part in match.relative_to(folder).parts)
        and (not match.is_dir() or any(match.glob("*.parquet")))
    }
    return sorted((match for match in found if found.isdisjoint(match.parents)), key=_natural_order)


def _natural_order(path: Path) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(30), str(path)), str(path)
