"""Parquet, as a file or a folder, and Feather."""

from pathlib import Path

import pandas as pd

from reportgen.data.cells import EXACT_FLOATS
from reportgen.data.table import RawTable
from reportgen.extras import import_extra

_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Apache Hudi", "*.metadata.json": "Apache Iceberg"}


def read(path: Path, table: RawTable) -> None:
    arrow = import_extra("pyarrow", "parquet", f"Reading {table.name}")
    datasets = import_extra("pyarrow.dataset", "parquet", f"Reading {table.name}")
    if log := next((name for name in _LOGS if path.is_dir() and any(path.rglob(name))), None):
        raise table.error(
            f"holds {log}, so it is a table of {_LOGS[log]}, which keeps the files of rows that were deleted "
            "or replaced. Export its current rows as Parquet, or query it through data.url."
        )
    how = {"format": table.facts["format"].lower(), "partitioning": "hive" if path.is_dir() else None}
    found = datasets.dataset(path, **how)
    if not found.files:
        raise table.error("is a folder with no Parquet files in it.")
    names = list(table.choose([name for name in found.schema.names if not name.startswith("__index_level_")]))
    if repeated := [name for name in names if found.schema.names.count(name) > 1]:
        raise table.error(f'has several columns called "{repeated[0]}". Rename all but one.')
    parts = {Path(part.path): part.physical_schema for part in found.get_fragments()}
    stored = {name for schema in parts.values() for name in schema.names}.intersection(names)
    for part, schema in parts.items():
        if lacking := stored.difference(schema.names):
            raise table.error(
                f'has a file, {part.name}, that lacks the column "{min(lacking)}". Export it again.'
            )
    if len(found.files) > 1:
        # Left alone, Arrow would force every file into the types of the first.
        schema = arrow.unify_schemas([found.schema, *parts.values()], promote_options="permissive")
        found = datasets.dataset(path, schema=schema, **how)
    table.check_size(found.count_rows() * len(names))
    stored_table = found.to_table(columns=names)
    table.columns = dict(stored_table.to_pandas(ignore_metadata=True, date_as_object=False).items())
    for name, column in table.columns.items():
        # A null turns whole numbers into floats, which round a long id.
        rounded = column.dtype.kind == "f" and arrow.types.is_integer(stored_table[name].type)
        if rounded and column.abs().max() >= EXACT_FLOATS:
            table.columns[name] = pd.Series(stored_table[name].to_pylist(), dtype=object)
