"""Tables as CSV files and as a workbook."""

import csv
import io
import subprocess
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reportgen
from reportgen import wording
from reportgen.render.downloads import csv_uri
from reportgen.render.grid import each_table
from tests.support import program


def as_csv(*cells, align="r"):
    rows = "".join(f'<tr><td class="{align}">{cell}</td></tr>' for cell in cells)
    uri = each_table(f'<table><thead><tr><th class="{align}">H</th></tr></thead>{rows}</table>', csv_uri)
    return list(csv.reader(io.StringIO(unquote(uri.partition(",")[2])), quoting=csv.QUOTE_NONNUMERIC))


def test_a_cell_becomes_its_numbers_and_its_words_stay_beside_them():
    assert as_csv(
        '4.5% <span class="interval">(−0.9% to 12.5%)</span>', "1,200 (in use)", "&lt;0.001", "–"
    ) == [
        ["H", "H (lower)", "H (upper)", "H (note)"],
        [0.045, -0.009, 0.125, ""],
        [1200, "", "", "(in use)"],
        ["", "", "", "<0.001"],
        ["", "", "", ""],
    ]


def test_an_unrounded_value_is_used_only_for_the_number_that_shows_it():
    cells = "4.5%<!--exact 0.04521-->", "&lt;1%<!--exact 0.002-->", "4.5<!--exact 0.04521-->"
    assert as_csv(*cells)[1:] == [[0.04521], [0.002], [4.5]]


@pytest.mark.parametrize("code", ["12e456789012", "1e400", "9" * 400])
def test_a_code_that_looks_like_a_huge_number_stays_text(code):
    assert as_csv(code)[1:] == [[code]]


def test_text_stays_text():
    assert as_csv("=1+1", "007", "&lt;b&gt;x, &#34;y&#34;", "12", align="l")[1:] == [
        ["'=1+1"],
        ["007"],
        ['<b>x, "y"'],
        ["12"],
    ]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.floats(-1e20, 1e20))
def test_any_number_is_read_back_to_its_digits(value):
    assert as_csv(wording.number(value, signed=True))[1][0] == pytest.approx(value, rel=5.1e-3)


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
