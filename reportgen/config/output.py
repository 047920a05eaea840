"""The `output` section."""

from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveInt

from reportgen.catalogue.declaration import Name, Section
from reportgen.config.paths import ConfigPath


class OutputConfig(Section):
    """What is written, and where."""

    dir: ConfigPath = Field(Path("reports"), validate_default=True)
    """The folder that gets a new folder for each run. It may be shared, and may hold your own files."""
    formats: list[Literal["html", "pdf"]] = Field(["html", "pdf"])
    """The documents to write. `[]` writes the numbers only."""
    include_rows: bool = True
    """`false` keeps individuals' values out of every output."""
    series: Name | None = Field(None, min_length=1)
    """Runs of one series are compared with one another. Default: the title, else the config file's name."""
    keep_runs: PositiveInt | None = None
    """Remove this series' runs beyond the newest so many. Approved runs always stay. Default: keep all."""
    keep_days: PositiveInt | None = None
    """Remove this series' runs stored over so many days ago. With `keep_runs`, either one keeps a run."""
