"""`reportgen.load`: a stored run, with any rejection that came after it."""

from os import PathLike

from reportgen.archive import store
from reportgen.archive.standing import read_standing
from reportgen.results import Report


def load(run: str | PathLike[str]) -> Report:
    """The report stored in a run's folder. Nothing in the folder is executed."""
    report = store.load(run)
    report.review_warning = read_standing(report).warning
    return report
