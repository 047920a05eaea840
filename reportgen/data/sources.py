"""From a file, a query or a DataFrame to a `RawTable`, with the hash that identifies it."""

import hashlib
import json
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from reportgen.config.data import Format, Source
from reportgen.config.patterns import is_pattern, matches
from reportgen.config.schema import Config
from reportgen.data.dataset import level_name
from reportgen.data.formats import arrow, database, delimited, json_lines, workbook
from reportgen.data.formats.text import DECOMPRESSORS
from reportgen.data.stacking import short_names, stack
from reportgen.data.table import ColumnSelection, RawTable, SourceFile, header_names, is_unnamed
from reportgen.data.tidying import Tidying
from reportgen.data.totals import drop_totals_row
from reportgen.errors import DataError, Problem, ReportgenError, suggestion
from reportgen.system.hashing import combined_sha256, file_sha256, folder_sha256
from reportgen.wording import listing, plural

# Each format's name in the report, and its reader.
READERS: dict[Format, tuple[str, Callable[[Path, RawTable], None]]] = {
    "csv": ("CSV", delimited.read),
    "parquet": ("Parquet", arrow.read),
    "feather": ("Feather", arrow.read),
    "excel": ("Excel", workbook.read),
    "jsonl": ("JSON Lines", json_lines.read),
}
SUFFIXES: dict[str, Format] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt"], "csv"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".feather", ".arrow"], "feather"),
    **dict.fromkeys([".xlsx", ".xlsm"], "excel"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
}
_QUERIES = {
    "data": "The query",
    "data.reference": "The reference's query",
    "data.outcomes": "The outcomes' query",
}


def read_table(
    config: Config, options: Source, key: str, wanted: ColumnSelection, frame: pd.DataFrame | None = None
) -> RawTable:
    """The source in the section `key`, such as "data" or "data.reference". A `frame` replaces it."""
    if frame is None and not (options.path or options.query):
        raise config.error([Problem(("data",), "Give the data's path, or a url and a query.")])
    tidying = Tidying(config.output.include_rows)
    table = RawTable("The DataFrame", key, options, wanted, tidying, config.data.missing)
    if frame is None and options.is_several:
        _read_files(config, table)
    else:
        if frame is not None:
            _read_frame(frame, table)
        elif options.paths:
            _read_file(options.paths[0], options.paths[0].name, table)
        else:
            _read_query(config, table)
        _tidy(table)
    if not len(table) and (table.columns or not table.header) and key != "data.outcomes":
        raise table.error("has column names but no rows. Check what made it.", quotes_no_cell=True)
    return table


def _tidy(table: RawTable) -> None:
    table.merge_copies()
    unnamed = sum(is_unnamed(name) and name not in table.columns for name in table.header)
    if table.wanted.everything and unnamed:
        table.tidying.note(f"Skipped in the file: {plural(unnamed, 'column')} with no name.")
    if "sha256" not in table.facts:
        table.facts["sha256"] = _content_hash(table.columns)
    drop_totals_row(table)


def _read_files(config: Config, table: RawTable) -> None:
    table.name = table.facts["name"] = listing(short_names(table.options.paths), 3)
    _check_patterns(config, table)
    paths, parts, cells = table.options.files(), [], 0
    for path, name in zip(paths, short_names(paths), strict=True):
        tidying = Tidying(table.tidying.quotes_values)
        part = RawTable(
            name, table.key, table.options, table.wanted, tidying, table.missing, cells_before=cells
        )
        _read_file(path, name, part)
        _tidy(part)
        parts.append(part)
        cells += len(part) * len(part.columns)
    stack(table, parts)
    record_files(config, table)


def _check_patterns(config: Config, table: RawTable) -> None:
    """Refuse a pattern that matches nothing, or that takes in the file of another source."""
    others = {
        file.resolve(): key
        for key, source in config.data.sources.items()
        if key != table.key
        for file in source.files()
    }
    for pattern in filter(is_pattern, table.options.paths):
        found, message = matches(pattern), None
        if not found and table.key == "data.outcomes":
            table.tidying.note(f"No file matches {pattern.name}.")
        elif not found:
            message = f"No file matches {pattern}. Check {table.key}.path."
        elif taken := next((file for file in found if file.resolve() in others), None):
            message = (
                f"The pattern {pattern.name} in {table.key}.path matches {taken.name}, which "
                f"{others[taken.resolve()]}.path names too. Narrow the pattern, or move the file."
            )
        if message:
            raise DataError(message, without_values=message)


def record_files(config: Config, table: RawTable, *, in_part: bool = False) -> None:
    """Record which of several files the rows came from. Their names are no part of the hash.

    Where a file is used only `in_part`, the number of rows is, so that each day's rows have their own.
    """
    files = [{"path": config.redact(str(file.path)), "sha256": file.sha256} for file in table.files]
    others = files[1:] + [{"sha256": str(len(table))}] * in_part
    digest = combined_sha256(files[0]["sha256"], others) if files else hashlib.sha256().hexdigest()
    table.facts |= {"files": files, "sha256": digest}


def _read_frame(frame: pd.DataFrame, table: RawTable) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise DataError(f"The data must be a pandas DataFrame, and is a {type(frame).__name__}.")
    table.facts |= {"name": "DataFrame", "format": "DataFrame"}
    header = header_names(frame.columns)
    # An id or a date often serves as the index. It counts as a column only where something names it.
    index = [
        n for n in frame.index.names if isinstance(n, str) and n not in header and n in table.wanted.names
    ]
    chosen = table.choose(header + index)
    table.check_size(len(frame) * len(chosen))
    for name, place in chosen.items():
        column = frame.index.get_level_values(name) if name in index else frame.iloc[:, place]
        table.columns[name] = pd.Series(column.array.copy(), dtype=column.dtype)


def _read_query(config: Config, table: RawTable) -> None:
    url, query = table.options.url or config.data.url, table.options.query
    assert url is not None and query is not None
    table.name = _QUERIES[table.key]
    stored = config.resolved()["data"]
    section = stored if table.key == "data" else stored[table.key.removeprefix("data.")]
    table.facts |= {"format": "SQL", "query": section["query"]}
    try:
        database.read(url.get_secret_value(), query, table, config.output.query_copy(table.key))
    except DataError as error:
        raise DataError(
            config.redact(str(error)), without_values=config.redact(error.without_values)
        ) from None


def _read_file(path: Path, name: str, table: RawTable) -> None:
    table.name = name
    try:
        before = _sizes_and_times(path, table)
        label, read = READERS[table.options.format or _format_of(path, table)]
        table.facts |= {"name": path.name, "format": label}
        read(path, table)
        table.facts["sha256"] = _file_hash(path)
    except (ReportgenError, MemoryError):
        raise
    except PermissionError:
        message = f"{path} cannot be opened. Give this user permission to read it."
        raise DataError(message, without_values=message) from None
    except UnicodeError:
        raise table.error(
            f"is not {table.facts['encoding']} text. Set {table.key}.encoding to the encoding that it was "
            f"saved in or, if it is not text at all, set {table.key}.format.",
            quotes_no_cell=True,
        ) from None
    except Exception as error:
        # Each library has its own errors for a damaged file, and some let built-in ones through.
        reason = table.reason(error)
        raise table.error(
            f"cannot be read as {table.facts.get('format', 'data')}: {reason}. If it is cut short or "
            f"damaged, export it again; if it is of another kind, set {table.key}.format."
        ) from error
    if _sizes_and_times(path, table) != before:
        raise table.error(
            "changed while it was being read. Run again when its export has finished.", quotes_no_cell=True
        )
    table.files = [SourceFile(name, path, table.facts["sha256"], max(time for _, time in before) / 1e9)]


def _format_of(path: Path, table: RawTable) -> Format:
    if path.is_dir():
        return "parquet"
    suffixes = [suffix for suffix in map(str.lower, path.suffixes) if suffix not in DECOMPRESSORS]
    if suffixes and suffixes[-1] in SUFFIXES:
        return SUFFIXES[suffixes[-1]]
    if path.suffix.lower() in DECOMPRESSORS:
        return "csv"
    raise table.error(
        "is not named like a file that can be read. Save it as .csv, .tsv, .parquet, .feather, .xlsx or "
        f".jsonl or, if it is one of these, set {table.key}.format."
    )


def files_of(path: Path) -> list[Path]:
    """The file itself, or those in a folder that hold data: not markers such as _SUCCESS."""
    if not path.is_dir():
        return [path]
    inside = (file for file in sorted(path.rglob("*")) if file.is_file())
    return [f for f in inside if not any(part.startswith((".", "_")) for part in f.relative_to(path).parts)]


def _sizes_and_times(path: Path, table: RawTable) -> list[tuple[int, int]]:
    if not path.exists():
        message = f"There is no file {path}. {_advice_on_missing(path, table.key)}"
        raise DataError(message, without_values=message)
    return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, files_of(path))]


def _advice_on_missing(path: Path, key: str) -> str:
    """Another day's export is no misspelling of this one, and must not be offered in its place."""
    beside = [file.name for file in path.parent.glob("*")]
    if any(re.split(r"\d+", name) == re.split(r"\d+", path.name) for name in beside):
        return f"Check the job that exports it, and {key}.path."
    return f"Check {key}.path.{suggestion(path.name, beside)}"


def _file_hash(path: Path) -> str:
    if path.is_dir():
        return folder_sha256(path, (file.relative_to(path).as_posix() for file in files_of(path)))
    return file_sha256(path)


def _content_hash(columns: dict[str, pd.Series]) -> str:
    """Of the names and values that were read, in a form that depends on no library's version."""
    digest = hashlib.sha256()
    for name, column in columns.items():
        if column.dtype.kind == "f":
            texts, numbers = [], column.to_numpy(dtype="<f8", na_value=np.nan)
            numbers = np.where(np.isnan(numbers), np.nan, numbers)
        else:
            hashable = column.map(str, na_action="ignore") if column.dtype == object else column
            codes, values = pd.factorize(hashable)
            texts, numbers = [level_name(value) for value in values], codes.astype("<i8")
        digest.update(json.dumps([name, texts]).encode() + numbers.tobytes())
    return digest.hexdigest()
