"""A date given as text, and a level that XML cannot hold."""

import zipfile
from datetime import date, datetime
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest
import yaml

import reportgen
from tests.archive.nights import table

DAY = "2026-12-01"


@pytest.mark.parametrize(
    "as_of", [DAY, date(2026, 12, 1), datetime(2026, 12, 1, 9, 30), pd.Timestamp(DAY), np.datetime64(DAY)]
)
def test_the_runs_date_in_any_usual_form(project, as_of):
    assert reportgen.run(project.config, as_of=as_of).provenance["as_of"] == DAY


@pytest.mark.parametrize("as_of", ["01/12/2026", "", 5, pd.NaT])
def test_what_is_no_date_is_refused_by_name(project, as_of):
    with pytest.raises(reportgen.ConfigError, match="as_of must be a date"):
        reportgen.run(project.config, as_of=as_of)


def test_characters_that_xml_forbids(tmp_path):
    rows = table().assign(**{"kind\ufffe": ["low\uffffest", "high\x0best"] * 60})
    config = {
        "title": "Title\uffff",
        "model": {"task": "regression"},
        "data": {"target": "y"},
        "methods": ["pdp"],
        "policy": [{"id": "rule\uffff", "metric": "data.rows", "min": 1000}],
        "compute": {"jobs": 1},
        "output": {"formats": ["xlsx"]},
    }
    folder = reportgen.run(config, model=lambda rows: rows["a"], data=rows, out=tmp_path).folder
    with zipfile.ZipFile(folder / "report.xlsx") as book:
        assert all(ElementTree.fromstring(book.read(name)).tag for name in book.namelist())
    cells = {
        cell for row in openpyxl.load_workbook(folder / "report.xlsx")["pdp.curves"].values for cell in row
    }
    assert {"kind ", "low est", "high est"} <= cells
    assert ElementTree.parse(folder / "junit.xml").find(".//testcase").get("name") == "rule "
    assert yaml.safe_load((folder / "config.yaml").read_text(encoding="utf-8"))["title"] == "Title\uffff"
