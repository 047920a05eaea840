"""Reading a stored run."""

from os import PathLike
from pathlib import Path

from reportgen.results import Report


def load(run: str | PathLike[str]) -> Report:
    """The report stored in a run's folder."""
    folder = Path(run)
    return Report.from_json((folder / "results.json").read_text(encoding="utf-8"), folder)
