"""A query, through SQLAlchemy. Nothing is ever committed."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.data.formats import query_rows
from reportgen.data.formats.pieces import joined
from reportgen.data.table import RawTable, header_names
from reportgen.extras import import_extra, missing_extra

ROWS_AT_ONCE = 20_000
CONNECT_SECONDS = 30
_SMALLEST_SQLITE_PAGE = 512


def read(address: str, query: str, table: RawTable, copy: Path | None = None) -> None:
    """Run the query. With a `copy`, its rows are written to that file, or read from it if it holds them."""
    sqlalchemy = import_extra("sqlalchemy", "sql", "Reading from a database")
    try:
        url = sqlalchemy.make_url(address)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        raise table.error(f"cannot be run: {table.key}.url is not a database URL.") from None
    database = Path(url.database or "").name
    table.facts |= {"name": f"{url.get_backend_name()} database {database}".strip()}
    if copy is not None and copy.exists():
        header, kept = query_rows.columns(copy)
        if set((chosen := table.choose(header)).values()) <= set(kept):
            _fetch(query_rows.batches(copy), chosen, table)
            return
    try:
        engine = sqlalchemy.create_engine(_for_reading(url, table), poolclass=sqlalchemy.NullPool)
        # Without parameters, a % or a : in the query is plain SQL.
        with engine.connect().execution_options(no_parameters=True, postgresql_readonly=True) as connection:
            result = connection.exec_driver_sql(query)
            header = header_names(result.keys())
            chosen, batches = table.choose(header), result.partitions(ROWS_AT_ONCE)
            _fetch(query_rows.copying(batches, header, chosen, copy) if copy else batches, chosen, table)
    except ModuleNotFoundError as error:
        if error.name == "psycopg":
            raise missing_extra("psycopg", "postgresql", "Reading from PostgreSQL") from None
        raise table.error(f"needs the database driver {error.name}. Install it with pip.") from None
    except sqlalchemy.exc.SQLAlchemyError as error:
        reason = table.reason(getattr(error, "orig", error))
        raise table.error(f"failed: {reason}. Check {table.key}.url and {table.key}.query.") from None


def _for_reading(url: Any, table: RawTable) -> Any:
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    if url.drivername.startswith("postgresql+psycopg"):
        return url.set(query={"connect_timeout": str(CONNECT_SECONDS), **url.query})
    if url.get_backend_name() == "sqlite" and Path(url.database or "").is_absolute():
        if not Path(url.database).is_file():
            raise table.error(f"cannot be run: there is no file {url.database}. Check {table.key}.url.")
        # SQLite would fill a last page that is cut short with zeros.
        if Path(url.database).stat().st_size % _SMALLEST_SQLITE_PAGE:
            raise table.error(f"cannot be run: {url.database} is cut short, or is not an SQLite database.")
        return url.set(database=Path(url.database).as_uri(), query={**url.query, "mode": "ro", "uri": "true"})
    return url


def _fetch(batches: Iterable[query_rows.Batch], chosen: dict[str, int], table: RawTable) -> None:
    pieces: dict[str, list[pd.Series]] = {name: [] for name in chosen}
    rows = 0
    for batch in batches:
        rows += len(batch)
        table.check_size(rows * len(chosen))
        for name, place in chosen.items():
            pieces[name].append(pd.Series([row[place] for row in batch], dtype=object).infer_objects())
    table.columns = {name: joined(parts) for name, parts in pieces.items()}
