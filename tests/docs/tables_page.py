"""docs/tables.md, from the tables' declarations."""

from pathlib import Path

from reportgen.contract.registry import built_in

PAGE = Path(__file__).parents[2] / "docs" / "tables.md"
HEAD = """\
# Tables

A table is `{column: [values]}` in results.json, a DataFrame in `Report.tables`, and `tables/NAME.csv` in the
run's folder, where text that a spreadsheet would take for a formula starts with an apostrophe.

`output` is a class, or a regression's target. `value` is a number, a level, or null for "missing". `row` is a
0-based position in the data as read. `lower` and `upper` are a 95% interval, and ± marks a column that has
one, as `NAME_lower` and `NAME_upper`. A curve's `step` is its change from the point before.
`output.include_rows: false` drops the tables marked †. A run has the tables and columns that apply to it.
`make docs` writes this page.

| Table | A row is | Columns |
|---|---|---|
"""


def _columns(names):
    bounds = {f"{name}_{end}" for name in names for end in ("lower", "upper")}
    return ", ".join(f"`{name}`" + "±" * (f"{name}_lower" in names) for name in names if name not in bounds)


def page():
    order = list(built_in().evidence)
    tables = sorted(built_in().tables.values(), key=lambda table: order.index(table.name.partition(".")[0]))
    return HEAD + "".join(
        f"| `{table.name}`{' †' * table.individuals} | {' '.join((table.row.__doc__ or '').split())} "
        f"| {_columns(table.columns())} |\n"
        for table in tables
    )
