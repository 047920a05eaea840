"""Runs stored by earlier releases open whole. The folders in tests/stored are never rewritten."""

import json
import shutil

import pytest

import reportgen
from reportgen.render.html import SECTIONS, section_views
from reportgen.results import SCHEMA_VERSION
from tests.archive.nights import cli
from tests.support import ROOT

STORED = ROOT / "tests" / "stored"


@pytest.fixture(params=range(1, SCHEMA_VERSION + 1))
def record(request, tmp_path):
    """An approved run, and a later one whose model has a reversed effect."""
    folder = shutil.copytree(STORED / f"version-{request.param}", tmp_path / "reports")
    return folder, *sorted(path.parent for path in folder.glob("*/results.json"))


def test_every_number_is_read_back(record):
    for run in record[1:]:
        stored, report = json.loads((run / "results.json").read_bytes()), reportgen.load(run)
        for method, result in stored["results"].items():
            assert result["status"] == "ok"
            for name, metric in result["metrics"].items():
                assert report.metrics[f"{method}.{name}"].value == metric["value"]
            for name, table in result["tables"].items():
                assert report.results[method].to_dict()["tables"][name] == table


def test_the_record_verifies_and_lists(record):
    folder, approved, faulty = record
    assert cli("verify", folder).exit_code == 0
    listed = cli("history", folder).output
    assert approved.name in listed
    assert faulty.name in listed


def test_every_section_is_drawn(record, tmp_path):
    views, crashed = section_views(reportgen.load(record[2]))
    assert (list(views), crashed) == (list(SECTIONS), [])
    assert cli("render", record[2], "--out", tmp_path / "drawn").exit_code == 0
    assert "An effect has reversed" in (tmp_path / "drawn" / "report.html").read_text(encoding="utf-8")


def test_the_runs_can_be_compared(record, tmp_path):
    result = cli("compare", *record[1:], "--out", tmp_path / "compared")
    assert result.exit_code == 0, result.output
    assert "reversed" in next((tmp_path / "compared").glob("*.html")).read_text(encoding="utf-8")
