"""Rows, cells and files that need a decision, each against the value that it plainly stands for."""

import gzip
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from reportgen.data.expectations import ExpectedColumn
from reportgen.data.formats import grid
from tests.data.reading import cells, levels, number, read, refusal
from tests.data.test_formats import workbook
from tests.support import audit, finding

RNG = np.random.default_rng(0)
FIRMS = pd.DataFrame(
    {"firm": [f"f{n}" for n in range(40)], "a": RNG.normal(5, 2, 40).round(2), "y": RNG.integers(1, 99, 40)}
)
LONG_IDS = [2**53 + 1, None, 2**53 + 3, *range(2**60, 2**60 + 30)]


def outcomes(write, labels):
    return write("a,y\n" + "".join(f"{n % 2},{label}\n" for n, label in enumerate(labels)))


def test_a_stray_outcome_is_left_out_and_counted_and_the_inputs_keep_their_zeros(write):
    data = read(outcomes(write, [0, *[1, 2] * 30]), target="y", classes=("1", "2"))
    np.testing.assert_array_equal(data.target, [np.nan, *[0, 1] * 30])
    assert data.source["unknown_class_rows"] == 1 and data.frame["a"].isna().sum() == 0


@pytest.mark.parametrize("labels", [[0] * 9 + [1, 2] * 30, [0, 0] + [1] * 500], ids=["many", "a rare class"])
def test_more_are_refused_and_the_advice_blanks_no_other_column(write, labels):
    path, options = outcomes(write, labels), {"target": "y", "classes": ("1", "2")}
    assert 'data.missing: {"y": [...]}' in refusal(path, **options)
    data = read(path, missing={"Y": ["0"]}, **options)
    assert np.isnan(data.target).sum() == labels.count(0) and data.frame["a"].isna().sum() == 0
    assert 'data.missing.yy: "yy" is not a column' in refusal(path, missing={"yy": ["0"]}, **options)


def test_a_class_in_another_letter_case_is_that_class(write):
    assert read(outcomes(write, ["Yes", "NO", "yes"]), target="y", classes=("no", "yes")).target.tolist() == [
        1,
        0,
        1,
    ]


def test_an_outcome_too_young_to_count_may_be_anything(write):
    path = write("a,at,y\n1,2001-01-01,1.5\n2,2200-01-01,pending\n")
    assert cells(pd.Series(read(path, target="y", timestamp="at", outcome_window="1y").target)) == [1.5, None]


@pytest.mark.parametrize("label", ["", "Summe", "Total", "合計"])
@pytest.mark.parametrize("decimal", ".,")
def test_a_row_of_sums_is_known_by_its_arithmetic(write, label, decimal):
    table = pd.concat(
        [FIRMS, pd.DataFrame([{"firm": label, "a": round(FIRMS.a.sum(), 1), "y": FIRMS.y.sum()}])]
    )
    data = read(write(table.to_csv(index=False, sep=";", decimal=decimal)), number("a"), target="y")
    assert data.frame["a"].tolist() == FIRMS.a.tolist() and data.target.tolist() == FIRMS.y.tolist()
    assert "Row 42, the last, holds totals" in " ".join(data.tidied)


@pytest.mark.parametrize("row", ["Total,5.5,50", "Total,900.5,70000", "Sum,,50"])
def test_a_firm_called_total_is_kept(write, row):
    assert len(read(write(f"{FIRMS.to_csv(index=False)}{row}\n"), target="y")) == 41


def test_a_total_of_columns_that_are_not_read_is_left_out(write):
    assert len(read(write("k,a,b,c\nx,1,2,5\ny,4,4,6\nTotal,,,11\n"), number("a"), number("b"))) == 2


@pytest.mark.parametrize("separator", ",;")
def test_rows_of_separators_are_empty(write, separator):
    text = "a,b,c,d\nx,y,z,w\n".replace(",", separator) + ";;;,,,\n" * 2
    assert read(write(text)).frame.to_numpy().tolist() == [["x", "y", "z", "w"]]


def test_psqls_own_layout_is_read(write):
    text = " a | city \n---+------\n 1 | Bonn\n 2 | Ulm\n(2 rows)\n\n"
    data = read(write(text), number("a"), levels("city", "Bonn", "Ulm"))
    assert data.frame.to_dict("list") == {"a": [1, 2], "city": ["Bonn", "Ulm"]}
    assert read(write("a,b\n1,2\n(1 row)\n")).frame.to_dict("list") == {"a": [1], "b": [2]}


def test_a_quoted_field_may_follow_a_space(write):
    text = "n, x\n" + "1, a\n" * 200 + '2, "b, c"\n'
    assert cells(read(write(text)).frame["x"])[-2:] == ["a", "b, c"]


def test_one_word_that_reads_alike_in_two_code_pages_confirms_neither(write):
    towns = ["Plzeň", "Děčín", "Tábor"]
    path = write("\n".join(["town", *towns, ""]).encode("cp1250"))
    assert "data.encoding" in refusal(path, levels("town", *towns))
    assert cells(read(path, levels("town", *towns), encoding="cp1250").frame["town"]) == towns
    assert "data.encoding" in refusal(write("název\nPlzeň\n".encode("cp1250")), features=["název"])
    western = write("town\nKöln\nSão Paulo\n".encode("cp1252"))
    assert cells(read(western, levels("town", "Köln")).frame["town"]) == ["Köln", "São Paulo"]


def test_a_delta_table_is_refused_by_name(tmp_path):
    FIRMS.to_parquet(tmp_path / "part-0.parquet")
    (tmp_path / "_delta_log").mkdir()
    assert "holds _delta_log, so it is a table of Delta Lake" in refusal(tmp_path)


@pytest.mark.parametrize("form", ["int64", "decimal", "csv", "csv with decimals", "frame"])
def test_long_ids_are_exact(tmp_path, write, form):
    source = tmp_path / "a.parquet"
    if form == "frame":
        source = pd.DataFrame({"id": pd.array(LONG_IDS, dtype="int64[pyarrow]"), "a": 1})
    elif "csv" in form:
        end = ".0" * ("decimals" in form)
        source = write("id,a\n" + "".join(f"{n}{end},1\n" if n else ",1\n" for n in LONG_IDS))
    else:
        ids = LONG_IDS if form == "int64" else [n and Decimal(n) for n in LONG_IDS]
        pq.write_table(pa.table({"id": ids, "a": [1] * len(ids)}), source)
    assert [n and Decimal(n) for n in cells(read(source, id="id").others["id"])] == LONG_IDS


def test_durations_stay_durations(tmp_path):
    frame = pd.DataFrame(
        {"wait": pd.to_timedelta(np.arange(60) % 12, unit="h"), "y": np.arange(60) % 12 * 1.5}
    )
    frame.to_parquet(tmp_path / "a.parquet")
    data = {"path": tmp_path / "a.parquet", "target": "y"}
    report = audit(lambda rows: rows.wait.dt.seconds / 2400, None, {"performance": {}, "pdp": {}}, data=data)
    assert report.metrics["performance.r2"].value == pytest.approx(1)
    assert report.tables["pdp.curves"]["estimate"].tolist() == pytest.approx(np.arange(12) * 1.5)


def test_a_spreadsheets_error_is_no_level(tmp_path, write):
    book = workbook(tmp_path, s=[["x", "n"], ["a", 1], ["#REF!", 2]])
    assert cells(read(book, levels("x", "a")).frame["x"]) == cells(read(book).frame["x"]) == ["a", None]
    assert 'row 3, column "x": "#REF!"' in refusal(write("x\na\n#REF!\n"), levels("x", "a"))


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["(0.238)", "1.5-", "(2)"], [-0.238, -1.5, -2]),
        (["-98.0%", "0.7 %", "0"], [-0.98, 0.007, 0]),
        (["$1,234.50", "($3.00)", "-$4", "5"], [1234.5, -3, -4, 5]),
        (["1.234,5 €", "2,25 €"], [1234.5, 2.25]),
    ],
)
def test_a_spreadsheets_number_formats_are_read(write, texts, values):
    assert cells(read(write("x\tz\n" + "\t1\n".join([*texts, ""])), number("x")).frame["x"]) == values


@pytest.mark.parametrize("texts", ["5% 7", "$5 €5", "(-5) 1"])
def test_formats_that_leave_a_doubt_are_refused(write, texts):
    assert 'row 2, column "x"' in refusal(write("\n".join(["x", *texts.split(), ""])), number("x"))


def test_date_serials_are_dates(write):
    days = read(write("x\n45292\n45323.5\n"), ExpectedColumn("x", "date")).frame["x"]
    assert days.tolist() == [pd.Timestamp("2024-01-01"), pd.Timestamp("2024-02-01 12:00")]


def test_a_json_array_is_read(write):
    text = json.dumps([{"a": 1, "b": "007"}, {"a": 2.5, "b": "x"}], indent=2)
    assert read(write(text, "a.json")).frame.to_dict("list") == {"a": [1, 2.5], "b": ["007", "x"]}
    assert "cut short" in refusal(write(text[:-3], "a.json"))


@pytest.mark.parametrize(("row", "column"), [("1e308,1", "a"), ("1,-1e308", "y"), ("1,1e90", "y")])
def test_a_number_too_large_to_compute_with_is_named(write, row, column):
    assert f'row 3, column "{column}": the number is too large' in refusal(
        write(f"a,y\n1,1\n{row}\n"), target="y"
    )


def test_tiny_equal_weights_give_the_unweighted_result():
    frame = FIRMS[["a", "y"]].assign(w=1e-200)
    report = audit(lambda rows: rows.a, frame, {"performance": {}}, data={"target": "y", "weight": "w"})
    assert report.metrics["performance.mae"].value == pytest.approx((FIRMS.y - FIRMS.a).abs().mean())
    assert finding(report, "ambiguous_spelling") is None


def test_a_file_past_the_limit_is_refused_before_it_is_all_parsed(write, monkeypatch):
    for module in ("table", "formats.delimited"):
        monkeypatch.setattr(f"reportgen.data.{module}.MAX_CELLS", 100_000)
    monkeypatch.setattr(grid, "CELLS_AT_ONCE", 400)
    broken_early = "a,b\n" + "1,2\n" * 500 + "1\n" + "1,2\n" * 60_000
    assert "limit of 100,000 cells" in refusal(write(gzip.compress(broken_early.encode()), "a.csv.gz"))
    assert len(read(write("a,b\n" + '1,"two\n\n\n\nlines"\n' * 25_000))) == 25_000


@pytest.mark.parametrize("above", [0, 300])
def test_an_overlong_field_is_named_by_row_and_column(write, above):
    text = "a,memo,z\n" + '1,"x\ny",2\n' * above + f'1,"{"long, " * 30_000}",2\n'
    assert f'row {above + 2}, column "memo": the field is longer' in refusal(write(text), number("a"))
