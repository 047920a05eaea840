import json
import os
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

from reportgen.data.expectations import ExpectedColumn
from tests.data.reading import cells, levels, number, read, refusal
from tests.support import ROOT

FRAME = pd.DataFrame(
    {
        "age": [31, 45, 28],
        "rate": [1 / 8, np.nan, -2.5e-9],
        "zip": ["007", "NA", "007"],
        "owner": [True, False, True],
        "day": pd.to_datetime(["2024-01-02", "2024-03-04", "2024-05-06"]),
    }
)
MODEL = (
    number("age"),
    number("rate"),
    levels("zip", "007", "NA"),
    number("owner"),
    ExpectedColumn("day", "date"),
)
WRITERS = {
    "a.csv": lambda frame, path: frame.to_csv(path, index=False),
    "a.parquet": lambda frame, path: frame.set_axis([10, 3, 7]).to_parquet(path),
    "a.feather": lambda frame, path: frame.to_feather(path),
    "a.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "a.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "a.ndjson.gz": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
}


def saved(folder, name):
    WRITERS[name](FRAME, folder / name)
    return folder / name


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_frame(tmp_path, name):
    data = read(saved(tmp_path, name), *MODEL)
    assert {column: cells(data.frame[column]) for column in FRAME} == {c: cells(FRAME[c]) for c in FRAME}
    assert [dtype.kind for dtype in data.frame.dtypes] == list("ifObM")
    assert data.tidied == ()
    assert json.loads(json.dumps(data.source))["columns"] == list(FRAME)


@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_empty_or_wrong_kind_file_gets_a_message(tmp_path, name):
    whole = saved(tmp_path, name).read_bytes()
    others = [saved(tmp_path, other).read_bytes() for other in WRITERS if other != name]
    for content in (b"", whole[: len(whole) - 20], whole[:9], *others):
        (tmp_path / name).write_bytes(content)
        message = refusal(tmp_path / name, *MODEL)
        assert name in message and message.replace("\n", "").isprintable()


def test_a_files_name_can_be_overruled(tmp_path):
    path = saved(tmp_path, "a.parquet").rename(tmp_path / "export.bin")
    assert "data.format" in refusal(path)
    assert len(read(path, format="parquet")) == 3
    assert 'Did you mean "export.bin"?' in refusal(tmp_path / "exprot.bin")


def test_a_parquet_folder_gives_its_partitions_as_columns(tmp_path):
    FRAME.to_parquet(tmp_path / "rows", partition_cols=["age"])
    first = read(tmp_path / "rows", *MODEL)
    assert cells(first.frame["age"]) == [28, 31, 45]
    (tmp_path / "rows" / "_SUCCESS").touch()
    assert read(tmp_path / "rows").source["sha256"] == first.source["sha256"]
    FRAME.head(1).assign(age=99).to_parquet(tmp_path / "rows", partition_cols=["age"])
    assert read(tmp_path / "rows").source["sha256"] != first.source["sha256"]


def test_the_files_of_a_folder_may_differ_in_type_but_not_in_columns(tmp_path):
    pd.DataFrame({"a": [1], "b": [1]}).to_parquet(tmp_path / "1.parquet")
    pd.DataFrame({"a": [1.5]}).to_parquet(tmp_path / "2.parquet")
    assert cells(read(tmp_path, number("a")).frame["a"]) == [1, 1.5]
    assert '2.parquet, that lacks the column "b"' in refusal(tmp_path)


@pytest.mark.parametrize(
    ("line", "said"),
    [("[1]", "line 2: it is not an object"), ('{"a": 1, "a": 2}', "key twice"), ('{"a": [1]}', "Flatten")],
)
def test_json_lines_that_are_not_rows_are_refused(write, line, said):
    assert said in refusal(write(f'{{"a": 1}}\n{line}\n', "a.jsonl"))


def test_json_keys_may_come_late_or_be_left_out(write):
    data = read(write('{"a": 1}\n\n{"b": "x", "a": 0.30000000000000004}\n', "a.jsonl"))
    assert cells(data.frame["a"]) == [1, 0.1 + 0.2] and cells(data.frame["b"]) == [None, "x"]
    assert data.tidied == ("A key that a line lacks was read as missing: 1 cell of “b”.",)


def workbook(path, merge=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    book.save(path / "a.xlsx")
    return path / "a.xlsx"


def test_the_sheet_and_the_header_are_found_by_the_models_names(tmp_path):
    rows = [["Export"], [], [None, "A", "zip"], [None, 1.234, 7], [], [None, "2,5", "010"], [None, "?", 7]]
    data = read(workbook(tmp_path, Notes=[["Read me"]], Rows=rows), number("a"), levels("zip", "007", "010"))
    assert cells(data.frame["a"]) == [1.234, 2.5, None] and cells(data.frame["zip"]) == ["007", "010", "007"]
    assert data.source["sheet"] == "Rows"


def test_two_sheets_that_fit_need_the_key(tmp_path):
    path = workbook(tmp_path, train=[["a"], [1]], test=[["a"], [2]])
    assert "“train” and “test”. Set data.sheet." in refusal(path, number("a"))
    assert cells(read(path, sheet="Test").frame["a"]) == [2]
    assert 'Did you mean "test"?' in refusal(path, sheet="tests")


def test_cells_that_only_seem_empty_are_refused(tmp_path):
    formula = workbook(tmp_path, s=[["a", "b"], [1, 2], [1, "=A3*2"]])
    assert 'row 3, column "b": the formula has no stored result' in refusal(formula)
    merged = workbook(tmp_path, merge="A2:A3", s=[["a", "b"], ["x", 2], [None, 3]])
    assert 'row 3, column "a": the cell is merged' in refusal(merged)


def test_a_frames_hash_follows_its_content_alone():
    frame = pd.DataFrame({"a": [1.5, None], "b": ["x", "y"]})
    digest = read(frame).source["sha256"]
    script = (
        "import pandas; from tests.data.reading import read;"
        "print(read(pandas.DataFrame({'a': [1.5, None], 'b': ['x', 'y']}, index=[7, 3])).source['sha256'])"
    )
    elsewhere = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": "1"}, cwd=ROOT
    )
    assert elsewhere.decode().strip() == digest
    for changed in (frame.assign(a=[1.5, 0]), frame.assign(b=["y", "x"]), frame.rename(columns={"a": "c"})):
        assert read(changed).source["sha256"] != digest
