"""Tables as CSV files and as a workbook."""

import csv
import re
import subprocess
from urllib.parse import unquote, unquote_to_bytes

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reportgen
from reportgen.contract.number_format import NUMBER
from reportgen.plugin import PERCENT, Cell, Column, Metric, NumberFormat, Row, Table, Text
from reportgen.render.downloads import csv_uri
from reportgen.render.table_html import sort_orders
from reportgen.stats.bands import levels
from tests.render.saved import downloads, parsed
from tests.support import program


def as_csv(*cells, format=NUMBER):
    return parsed(csv_uri(Table([Column("H", format=format)], [Row.of(cell) for cell in cells])))


def test_a_cell_becomes_its_numbers_and_its_words_stay_beside_them():
    cells = Metric(0.04521, -0.009, 0.125), [1200, "(in use)"], Cell.of(0.0002, shown_as="<0.001"), None
    assert as_csv(*cells) == [
        ["H", "H (lower)", "H (upper)", "H (note)"],
        [0.04521, -0.009, 0.125, ""],
        [1200, "", "", "(in use)"],
        [0.0002, "", "", ""],
        ["", "", "", ""],
    ]


def test_shares_and_points_are_saved_as_fractions_under_their_unit():
    points = NumberFormat("points")
    assert as_csv(0.031, format=points) == [["H (difference of fractions)"], [0.031]]
    assert as_csv(0.9, Cell.of(0.5, format=PERCENT), Cell.of(0.031, format=points)) == [
        ["H", "H (unit)"],
        [0.9, ""],
        [0.5, "fraction"],
        [0.031, "difference of fractions"],
    ]


def test_text_stays_text():
    texts = ["007", '<b>x, "y"', "12", "12e456789012"]
    assert as_csv("=1+1", *texts)[1:] == [["'=1+1"], *([text] for text in texts)]


def test_excel_is_told_the_encoding():
    assert unquote_to_bytes(csv_uri(Table([Column("R²")], [])).partition(",")[2]) == '"R²"\r\n'.encode(
        "utf-8-sig"
    )


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_number_is_saved_exactly(value):
    assert as_csv(value, format=NumberFormat(decimals=1))[1] == [value]


def test_columns_sort_by_what_their_cells_mean():
    rows = [
        Row.of("under 25", 0.06, "B10", "b"),
        Row.of("25 to 40", Cell.of(0, shown_as="none"), "b2", Cell.of("z", sort_key=1)),
        Row.of("over 40", None, "A", Cell.of("a", sort_key=2)),
        Row.of("All", 0.01, "", "", total=True),
    ]
    columns = [Column("Band", ordered=True), Column("Missing"), Column("Grade"), Column("Keyed")]
    assert sort_orders(Table(columns, rows)) == ["0 1 2", "1 0", "2 1 0", "1 2"]


def test_the_workbook_has_each_table_and_figure_of_the_page(stored):
    sheets = pd.read_excel(stored.folder / "report.xlsx", sheet_name=None, header=None, keep_default_na=False)
    listed = sheets["Contents"].iloc[1:]
    shown = [
        sheet
        for sheet, name in zip(listed[0], listed[1], strict=True)
        if name.startswith(("Table", "Figure"))
    ]
    files = downloads(stored.html_path.read_text("utf-8"))
    assert len(files) == len(shown) > 15
    for sheet, name in zip(shown, listed[1][-len(shown) :], strict=True):
        rows = files["-".join(re.findall(r"\w+", name.lower())) + ".csv"]
        cells = [cell.removeprefix("'") if isinstance(cell, str) else cell for row in rows for cell in row]
        for cell, saved in zip(sheets[sheet].to_numpy().ravel(), cells, strict=True):
            assert cell == (saved if isinstance(saved, str) else pytest.approx(saved, rel=1e-14))


def test_the_workbook_opens_in_libreoffice_with_numbers_as_numbers(stored, applicants, tmp_path):
    # Every sheet as CSV, with quotes round text alone.
    to_csv = "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,true,true,false,false,false,-1"
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [
        program("soffice"),
        profile,
        "--headless",
        "--convert-to",
        to_csv,
        stored.folder / "report.xlsx",
    ]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    with (tmp_path / "report-fairness.groups.csv").open(encoding="utf-8") as file:
        header, *rows = csv.reader(line.replace("TRUE", "1").replace("FALSE", "0") for line in file)
        file.seek(0)
        assert f",{applicants[1]['team'].eq('=1+1').sum()}," in file.read()
    assert {row[header.index("group")] for row in rows} == {"=1+1", "<b>x"}


def test_the_workbook_holds_every_table_whole(stored):
    sheets = pd.read_excel(stored.folder / "report.xlsx", sheet_name=None)
    names = dict(zip(sheets["Contents"]["table"], sheets["Contents"]["sheet"], strict=True))
    assert {name: sheets[names[name]].shape for name in stored.tables} == {
        name: table.shape for name, table in stored.tables.items()
    }


def test_without_rows_no_file_has_an_individual(tmp_path):
    frame = pd.DataFrame({"x": np.arange(200) % 4, "name": [f"Person-{at}" for at in range(200)]})
    frame["y"] = np.where(frame.index == 7, 98765, frame["x"])
    config = {
        "data": {"target": "y", "id": "name"},
        "methods": {"performance": {}, "shapley": {"rows": 20, "background": 10}},
        "output": {"formats": ["html", "xlsx"], "include_rows": False},
        "compute": {"jobs": 1},
    }
    report = reportgen.run(config, out=tmp_path, model=lambda rows: rows["x"] + 0.5, data=frame)
    sheets = pd.read_excel(report.folder / "report.xlsx", sheet_name=None).values()
    everything = unquote(report.html_path.read_text("utf-8")) + "".join(sheet.to_csv() for sheet in sheets)
    assert "text/csv" in everything
    assert not any(private in everything for private in ("Person-", "98,765", "98765."))


def test_a_blank_among_words_and_a_note_after_a_name_leave_the_names_in_their_column():
    assert as_csv("a", None) == [["H"], ["a"], [""]]
    assert as_csv(["ROC AUC", Text("How well it ranks", "muted")]) == [
        ["H", "H (note)"],
        ["ROC AUC", "How well it ranks"],
    ]


def test_a_table_takes_a_column_of_dates():
    table = Table.of(pd.DataFrame({"day": pd.to_datetime(["2026-01-02", None])}), Column("Day", "day"))
    assert parsed(csv_uri(table)) == [["Day"], ["2026-01-02"], [""]]


def test_levels_that_name_ranges_are_in_the_order_of_those_ranges():
    names = ["under 25", "25-44", "45 to 100", "over 100", "1,000+"]
    assert levels(pd.Series(names[::-1]), order=sorted(names)).names == names
    assert levels(pd.Series(["A11", "B2"])).names == ["A11", "B2"]
