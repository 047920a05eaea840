"""The `output` section."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from reportgen.catalogue.declaration import Section
from reportgen.config.paths import ConfigPath


class OutputConfig(Section):
    """What is written, and where."""

    dir: ConfigPath = Field(Path("reports"), validate_default=True)
    """The folder that gets a new folder for each run."""
    formats: list[Literal["html", "pdf"]] = ["html", "pdf"]
    """`[]` writes the numbers only."""
    include_rows: bool = True
    """`false` keeps individuals' values out of every output."""
