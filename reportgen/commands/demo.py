"""Setting up one of the shipped examples."""

import logging
import runpy
from pathlib import Path

from reportgen.archive.writing import writing_to
from reportgen.errors import ReportgenError, suggestion
from reportgen.resources import shipped_folder

logger = logging.getLogger(__name__)

EXAMPLES = ("bike", "census", "claims", "credit", "wine")


def prepare_example(name: str, folder: Path) -> Path:
    """Write an example's data, trained model and config under `folder`, and return the config's path."""
    if name not in EXAMPLES:
        raise ReportgenError(
            f'There is no example "{name}".{suggestion(name, EXAMPLES)} '
            f"The examples are {', '.join(EXAMPLES)}."
        )
    shipped = (shipped_folder("configs") / f"{name}.yaml").read_bytes()
    config = folder / f"{name}.yaml"
    with writing_to(folder):
        runpy.run_path(str(shipped_folder("examples") / name / "train.py"))["prepare"](folder / name)
        if not config.exists():
            config.write_bytes(shipped)
        elif config.read_bytes() != shipped:
            logger.info("Keeping your edited %s. Delete it to start again from the example's own.", config)
    return config
