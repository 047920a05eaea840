"""A run's folder."""

import csv
import hashlib
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import reportgen
from reportgen.archive.store import write_numbers
from reportgen.archive.verification import verify
from reportgen.errors import ArchiveError
from reportgen.results import Result
from reportgen.results.encoding import table_columns
from reportgen.spreadsheet import write_csv
from tests.archive.nights import approve, cli, compared_with, snapshot


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_the_manifest_holds_the_hash_of_every_file_and_of_the_manifest_before(project):
    project.configure(methods={"performance": {}})
    first, second = project.run(), project.run()
    manifest = json.loads((second.folder / "manifest.json").read_text(encoding="utf-8"))
    names = {"results.json", "config.yaml", "junit.xml", "summary.md"}
    names |= {f"tables/{name}.csv" for name in second.tables}
    assert {path.as_posix() for path in snapshot(second.folder)} == names | {"manifest.json"}
    assert manifest["files"] == {name: sha256(second.folder / name) for name in names}
    assert manifest["previous"] == {"id": first.folder.name, "sha256": sha256(first.folder / "manifest.json")}
    assert (project.root / "latest").readlink() == Path(second.provenance["run_id"])
    assert yaml.safe_load((second.folder / "config.yaml").read_bytes()) == second.config


def test_a_stored_config_runs_again(project):
    first = project.run()
    assert (
        reportgen.run(first.folder / "config.yaml").provenance["config_sha256"]
        == (first.provenance["config_sha256"])
    )


def written_table(project, tmp_path, frame):
    report = project.run()
    report.results["pdp"] = Result(tables={"curves": frame})
    write_numbers(report, tmp_path)
    with (tmp_path / "tables" / "pdp.curves.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_text_is_inert_in_a_spreadsheet(project, tmp_path):
    formulas = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t=1", "-1+2", "＝1"]
    harmless = ["-1", "+2.5", "a=b", 'say "x", y', "two\nlines", "年龄", "007"]
    rows = written_table(project, tmp_path, pd.DataFrame({"=name": formulas + harmless}))
    assert rows == [[cell] for cell in ["'=name", *(f"'{text}" for text in formulas), *harmless]]


def test_numbers_stay_exact(project, tmp_path):
    rng = np.random.default_rng(0)
    numbers = (rng.normal(size=200) * 10.0 ** rng.integers(-300, 300, 200)).tolist()
    frame = pd.DataFrame({"value": pd.Series([2**63 - 1, None, *numbers], dtype=object), "n": -1})
    _, whole, missing, *rest = written_table(project, tmp_path, frame)
    assert (whole, missing) == (["9223372036854775807", "-1"], ["", "-1"])
    assert [float(row[0]) for row in rest] == numbers


def test_tables_read_back_as_the_standard_library_would_write_them(project, tmp_path):
    rng = np.random.default_rng(1)
    numbers = [*(rng.normal(size=97) * 10.0 ** rng.integers(-30, 30, 97)).tolist(), 1.0, -0.0, None]
    mixed = [[1, 1.0, True, "1", None, 'a "b", c', "null"][at] for at in rng.integers(0, 7, 100)]
    columns = {"estimate": numbers, "count": list(range(100)), "value": mixed}
    report = project.run()
    report.data.tables = {"t": pd.DataFrame(columns | {"value": pd.Series(mixed, dtype=object)})}
    assert repr(json.loads(report.to_json())["data"]["tables"]["t"]) == repr(columns)

    write_csv(ours := io.StringIO(), list(columns), table_columns(report.data.tables["t"]).values())
    writer = csv.writer(theirs := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([list(columns), *zip(*columns.values(), strict=True)])
    own, expected = ([line.split(",", 1) for line in of.getvalue().split("\r\n")] for of in (ours, theirs))
    assert [line[1:] for line in own] == [line[1:] for line in expected]
    assert [float(line[0]) for line in own[1:-2]] == numbers[:-1]
    assert own[-2][0] == '""'


@pytest.mark.parametrize("odd", [2.5, 10**30, 1e-7, "1,5", np.nan, np.inf, -np.inf, None])
def test_a_column_of_whole_numbers_and_fractions_keeps_each_as_it_is(project, odd):
    report = project.run()
    report.data.tables = {"t": pd.DataFrame({"value": pd.Series([1, 1.0, -0.0, odd], dtype=object)})}
    expected = [1, 1.0, -0.0, None if str(odd) in ("nan", "inf", "-inf") else odd]
    assert repr(json.loads(report.to_json())["data"]["tables"]["t"]["value"]) == repr(expected)
    write_csv(file := io.StringIO(), ["value"], table_columns(report.data.tables["t"]).values())
    _, *rows = csv.reader(file.getvalue().splitlines(), quoting=csv.QUOTE_NONNUMERIC)
    assert rows == [
        [float(cell) if isinstance(cell, int) else "" if cell is None else cell] for cell in expected
    ]


@pytest.mark.parametrize("text", ["", "{", "[]", '{"schema_version": 1}', '{"schema_version": "1"}'])
def test_damaged_results_get_one_message(project, text):
    folder = project.run().folder
    (folder / "results.json").write_text(text)
    with pytest.raises(ArchiveError, match="is damaged, or was not written by reportgen"):
        reportgen.load(folder)


def test_the_record_is_not_taken_for_a_run(project):
    project.run()
    with pytest.raises(ArchiveError, match=r"holds no results.json. .* such as .*reports/latest"):
        reportgen.load(project.root)


def test_an_unusable_output_dir_is_refused_before_the_work(project, monkeypatch):
    monkeypatch.setattr("reportgen.audit.evaluation.evaluate", None)
    project.root.write_text("mine")
    with pytest.raises(ArchiveError, match="is not a folder that you can write to"):
        project.run()


@pytest.mark.parametrize("link", ["followed", "dropped", "text"])
def test_a_copy_without_links_is_whole_and_goes_on(project, tmp_path, link):
    approve(project.run().folder)
    newest = project.run().folder.name
    ignore = None if link == "followed" else shutil.ignore_patterns("latest", ".*")
    copied = shutil.copytree(project.root, tmp_path / "copy", ignore=ignore)
    shutil.rmtree(project.root)
    if link == "text":
        (copied / "latest").write_text(newest)
    assert verify(copied).differences == []
    assert reportgen.load(copied / "latest").provenance["run_id"] == newest
    following = reportgen.run(project.config, out=copied)
    assert compared_with(following)["previous"] == newest
    assert (copied / "latest").resolve() == following.folder
    assert verify(copied).differences == []


def test_latest_is_a_copy_where_there_are_no_links(project, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(1, "Operation not permitted")

    monkeypatch.setattr(Path, "symlink_to", refuse)
    project.run()
    newest = project.run().folder
    assert snapshot(project.root / "latest") == snapshot(newest)
    assert approve(project.root / "latest").exit_code == 0
    assert verify(project.root).differences == []
    (project.root / "latest" / "summary.md").write_text("edited")
    assert verify(project.root).differences == ["latest: summary.md was changed"]


def test_the_users_own_files_are_left_alone(project, caplog):
    mine = {
        Path(name): b"mine" for name in ("index.html", "latest/a", "2023/results.json", "approvals/a.txt")
    }
    for name, content in mine.items():
        (project.root / name).parent.mkdir(parents=True, exist_ok=True)
        (project.root / name).write_bytes(content)
    project.configure(output={"keep_runs": 1})
    project.run()
    newest = project.run().folder
    assert mine.items() <= snapshot(project.root).items()
    assert newest.name in (project.root / "reportgen-history.html").read_text(encoding="utf-8")
    assert "latest holds something that reportgen did not write" in caplog.text
    assert cli("verify", project.root).exit_code == 0
