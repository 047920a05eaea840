"""The `output` section."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, PrivateAttr, model_validator

from reportgen.config.paths import ConfigPath
from reportgen.contract.section import Name, Section
from reportgen.contract.span import Span


def _kinds(kinds: Any) -> Any:
    """`keep_inputs` as a list: `true` is both kinds, and `false` neither."""
    if not isinstance(kinds, str | bool):
        return kinds
    return {"true": ["model", "data"], "false": []}.get(str(kinds).lower(), [kinds])


def _web_folder(address: str) -> str:
    if not re.fullmatch(r"https?://[^\s/@?#<>|]+(/[^\s?#<>|]*)?", address):
        raise ValueError("Give the http:// or https:// address of a folder, with no user name and no query")
    return address.rstrip("/")


class OutputConfig(Section):
    """What is written, and where."""

    dir: ConfigPath = Field(Path("reports"), validate_default=True)
    """The folder that gets a new folder for each run. It may be shared, and may hold your own files."""
    formats: list[Literal["html", "pdf", "docx", "xlsx"]] = Field(["html", "pdf"])
    """The documents to write. `docx` is a Word file, and `xlsx` a workbook of the tables.
    `[]` writes the numbers only."""
    include_rows: bool = True
    """`false` keeps individuals' values out of every output."""
    series: Name | None = Field(None, min_length=1)
    """Runs of one series are compared with one another. Default: the title, else the config file's name."""
    expected_every: Span | None = None
    """How often the audit is meant to run, such as `1d`. `reportgen status` says when a run is late."""
    url: Annotated[str, AfterValidator(_web_folder)] | None = None
    """The web address at which `dir` is published. Notifications and `status` link to the reports there."""
    keep_runs: PositiveInt | None = None
    """Remove this series' runs beyond the newest so many. Approved runs always stay. Default: keep all."""
    keep_days: PositiveInt | None = None
    """Remove this series' runs stored over so many days ago. A run stays if any of these keys keeps it."""
    keep_months: PositiveInt | None = None
    """Keep the last run of each of the newest so many months that have a run."""
    keep_inputs: Annotated[list[Literal["model", "data"]], BeforeValidator(_kinds)] = []
    """`true`, `[model]` or `[data]` keeps a copy of those files in the record, once for each hash.
    For a query it keeps the rows that were read."""

    _query_folder: Path | None = PrivateAttr(None)

    def keep_queries_in(self, folder: Path) -> None:
        """From now on a query's rows are copied into this folder, and read from there once they are."""
        self._query_folder = folder

    def query_copy(self, key: str) -> Path | None:
        """The file for the rows of the query under `key`, such as "data" or "data.reference"."""
        return self._query_folder and self._query_folder / f"{key}.query"

    @model_validator(mode="after")
    def _no_rows_kept(self) -> Self:
        if "data" in self.keep_inputs and not self.include_rows:
            raise ValueError("With include_rows: false the data cannot be kept. Write keep_inputs: [model]")
        return self
