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
    """Write an example's data, model, texts and config under `folder`, and return the config's path."""
    if name not in EXAMPLES:
        raise ReportgenError(
            f'There is no example "{name}".{suggestion(name, EXAMPLES)} '
            f"The examples are {', '.join(EXAMPLES)}."
        )
    example, config = shipped_folder("examples") / name, folder / f"{name}.yaml"
    with writing_to(folder):
        runpy.run_path(str(example / "train.py"))["prepare"](folder / name)
        _copy_unless_edited(shipped_folder("configs") / config.name, config)
        for file in (*example.glob("*.md"), *example.glob("*.yaml")):
            _copy_unless_edited(file, folder / name / file.name)
    return config


def _copy_unless_edited(shipped: Path, copy: Path) -> None:
    if not copy.exists():
        copy.write_bytes(shipped.read_bytes())
    elif copy.read_bytes() != shipped.read_bytes():
        logger.info("Keeping your edited %s. Delete it to start again from the example's own.", copy)
