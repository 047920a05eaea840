"""The `data` section."""

import re
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    PositiveInt,
    PrivateAttr,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from reportgen.config.paths import IN_OWN_FOLDER, ConfigPaths, config_folder
from reportgen.config.patterns import is_pattern, matches
from reportgen.contract.section import Name, Section, matching
from reportgen.contract.span import Span, SpanOrZero
from reportgen.limits import MAX_LEVELS

Format = Literal["csv", "parquet", "feather", "excel", "jsonl"]
Spelling = Literal["tidied", "pandas", "written"]

_SQLITE_FILE = re.compile(r"(sqlite(?:\+\w+)?:///)(?!file:|:memory:)(.+)")

DatePattern = Annotated[str, matching("(?s).*%.*", 'Write a pattern such as "%d/%m/%Y"')]


def _database_url(url: SecretStr, info: ValidationInfo) -> SecretStr:
    text = url.get_secret_value()
    if file := _SQLITE_FILE.fullmatch(text):
        return SecretStr(f"{file[1]}{config_folder(info) / file[2]}")
    if not re.match(r"[\w+]+://|\$\{", text):
        raise ValueError("Write a URL such as postgresql://user:${PASSWORD}@host/database or sqlite:///a.db")
    if text.count("@") > 1:
        raise ValueError("Write each @ within a user name or password as %40")
    return url


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("Name an encoding, such as utf-8, windows-1252 or shift_jis") from None
    return name


def _one_character(separator: str) -> str:
    separator = {"tab": "\t", "\\t": "\t"}.get(separator, separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise ValueError('Write one character in quotes, such as ";", or the word tab')
    return separator


def _each_once(levels: list[str]) -> list[str]:
    if len(set(levels)) < len(levels):
        raise ValueError("List each level once")
    return levels


class Source(Section):
    """A file or a query, and how to read it."""

    path: ConfigPaths | None = None
    """A CSV, TSV, Parquet, Feather, Excel, JSON or JSON Lines file, or a folder of Parquet files. A pattern
    such as `scored-*.csv`, or a list, is read as one table."""
    url: Annotated[SecretStr, AfterValidator(_database_url), IN_OWN_FOLDER] | None = None
    """A database's SQLAlchemy URL. The reference and the outcomes inherit `data.url`."""
    query: str | None = None
    """The SQL that selects the rows."""
    format: Format | None = None
    """The kind of file; `csv` covers TSV. Default: what the file's name says."""
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    """A text file's encoding, where it is neither UTF-8 nor UTF-16."""
    separator: Annotated[str, AfterValidator(_one_character)] | None = None
    """The character between fields, or `tab`. Default: the comma, semicolon, tab or bar in the header."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for numbers such as 1,234 that can be read either way."""
    date_format: DatePattern | None = None
    """How dates are spelled, such as `"%d/%m/%Y"`, for those that can be read either way."""
    header_row: PositiveInt | None = None
    """The row that holds the column names, counting from 1. Default: found by those names."""
    sheet: Name | None = None
    """A workbook's sheet. Default: the one that has the columns needed."""

    @property
    def paths(self) -> list[Path]:
        return self.path if isinstance(self.path, list) else [self.path] if self.path else []

    @property
    def is_several(self) -> bool:
        """Whether `path` is a list or a pattern, however many files it has today."""
        return isinstance(self.path, list) or any(map(is_pattern, self.paths))

    def files(self) -> list[Path]:
        """The files that `path` stands for now, in the order of reading."""
        return [file for path in self.paths for file in matches(path)]

    @model_validator(mode="after")
    def _file_or_query(self) -> Self:
        if self.path and self.query:
            raise ValueError("Give either path or query, but not both")
        if self.url and not self.query and not self.path:
            raise ValueError("A url needs a query, such as SELECT * FROM scores")
        return self


class DataConfig(Source):
    """The rows on which the model is audited."""

    reference: Source | None = None
    """The data that drift is measured against, usually the training data: a path, or a source's keys."""
    outcomes: Source | None = None
    """Outcomes that arrive later, in a table that holds `id` and `target`: a path, or a source's keys."""
    target: Name | None = None
    """The column of true outcomes. Without it, the methods that need labels do not apply."""
    features: Annotated[list[Name], Field(min_length=1)] | None = None
    """The features to explain; for a model that does not name its inputs, those inputs in order. Default:
    the model's own, or else every column that has no other role and does not identify people."""
    identifiers: dict[Name, bool] = {}
    """Whether a column identifies people, where its name and values mislead: `{ticket: true, sku: false}`.
    Such a column is no feature by default, and its values are withheld if the model takes it."""
    categorical: list[Name] = []
    """Columns to treat as categories, in addition to those inferred."""
    levels: dict[Name, Annotated[list[Name], Field(max_length=MAX_LEVELS), AfterValidator(_each_once)]] = {}
    """For each feature whose levels have an order, those levels from lowest to highest."""
    dates: list[Name] = []
    """Columns to give the model as dates and not as text, where it does not say so itself."""
    weight: Name | None = None
    """The column of row weights. A weight of 0 leaves its row out."""
    id: Name | None = None
    """The column that identifies a row to its reader."""
    exposure: Name | None = None
    """The column of exposures, such as years insured. The target is then a count or an amount, and the
    model gives a rate. A row with an exposure of 0 is left out of the scores."""
    cluster: Name | None = None
    """The column whose value is shared by rows that are not independent, such as those of one customer."""
    timestamp: Name | None = None
    """The column of each row's date or time. It gives the periods of a back-test, and the data's age."""
    outcome_window: SpanOrZero | None = None
    """How long after `timestamp` an outcome is known, such as `90d` or `12 months`. Rows that are younger
    on the run's day count as unlabelled."""
    window: Span | None = None
    """Audit only the rows of this length of time, such as `90d`, counted back from the newest day whose
    outcomes are due, and all later rows. Default: all rows."""
    max_age: SpanOrZero | None = None
    """The age past which the data is refused, such as `90min`, `26h`, `2d` or `1w`."""
    missing: list[Name] | dict[Name, list[Name]] = []
    """Texts that mean "missing", besides an empty cell: a list for each column, as in `{status: ["0"]}`, or
    one list for all."""
    spelling: dict[Name, Spelling] = {}
    """For an input whose type the model does not state, how it gets the cells: as `written`, as `pandas`
    reads them, or `tidied`. Default: found by trying the model on each."""
    labels: dict[Name, Name] = {}
    """What the report calls a column. Put the unit in brackets: `Age (years)`."""
    class_names: dict[Name, Name] = {}
    """What the report calls a class: `{"1": default}`. Metrics, tables and rules keep the class itself."""
    description: str | None = None
    """Where the data came from, for the report's reader."""

    _was_backfill: bool | None = PrivateAttr(None)

    @property
    def sources(self) -> dict[str, Source]:
        """This source and those within it, by their keys."""
        named = {"data": self, "data.reference": self.reference, "data.outcomes": self.outcomes}
        return {key: source for key, source in named.items() if source}

    def is_backfill(self, as_of: date) -> bool:
        """Whether the run is for another day than the one on which it is made, or was first made."""
        return as_of != date.today() if self._was_backfill is None else self._was_backfill

    def replay(self, *, was_backfill: bool) -> None:
        self._was_backfill = was_backfill

    @field_validator(
        "reference", "outcomes", mode="before", json_schema_input_type=Source | str | list[str] | None
    )
    @classmethod
    def _bare_path(cls, source: Any) -> Any:
        return {"path": source} if isinstance(source, str | PathLike | list) else source

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.query and not self.url:
            raise ValueError("A query needs a url, such as sqlite:///scores.db")
        for name, source in (("The reference", self.reference), ("The outcomes table", self.outcomes)):
            if source and not (source.path or source.query):
                raise ValueError(f"{name} needs a path or a query")
            if source and source.query and not (source.url or self.url):
                raise ValueError(f"{name}'s query needs a url")
        if self.outcomes and not (self.id and self.target):
            raise ValueError("Outcomes are joined by id, so they need data.id and data.target")
        if self.max_age and self.query and not self.timestamp:
            raise ValueError("A query has no file time, so max_age needs timestamp: a column of dates")
        if self.target is not None and self.target in (self.weight, self.id, *(self.features or ())):
            raise ValueError(f'"{self.target}" is the target, and cannot also be a feature, weight or id')
        if self.target is not None and self.target in (self.exposure, self.cluster):
            raise ValueError(f'"{self.target}" is the target, and cannot also be the exposure or cluster')
        if (self.outcome_window or self.window) and not self.timestamp:
            key = "An outcome_window" if self.outcome_window else "A window"
            raise ValueError(f"{key} needs timestamp: a column of dates")
        return self
