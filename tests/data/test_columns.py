import numpy as np
import pandas as pd
import pytest

from reportgen.data.expectations import ExpectedColumn
from tests.data.reading import cells, levels, number, read, refusal

DATE = ExpectedColumn("x", "date")


@pytest.fixture
def column(write):
    return lambda *texts: write("x,other\n" + "".join(f'"{text}",1\n' for text in texts))


@pytest.mark.parametrize(
    ("texts", "expected", "values"),
    [
        (["NA", "EU", ""], levels("x", "EU", "NA"), ["NA", "EU", None]),
        (["NA", "EU", "?"], levels("x", "EU", "US"), [None, "EU", None]),
        (["NA", "EU"], levels("x", "EU", saw_missing=False), ["NA", "EU"]),
        (["None", "EU"], ExpectedColumn("x"), ["None", "EU"]),
        (["007", "010"], levels("x", "007", "010"), ["007", "010"]),
        (["007", "010"], ExpectedColumn("x", "text"), ["007", "010"]),
        (["007", "010"], number("x"), [7, 10]),
        (["7", "10.0", "11"], levels("x", "007", "010"), ["007", "010", "11"]),
        (["7", "07", "007"], levels("x", "07", "007"), ["7", "07", "007"]),
        (["1.10", "1.1"], levels("x", "1.1", "1.10"), ["1.10", "1.1"]),
        (["20", "30.0"], levels("x", 20, 30), [20, 30]),
        (["20", "30"], levels("x", "20", "30"), ["20", "30"]),
        (["Private", "Gov "], levels("x", " Private", " Gov"), [" Private", " Gov"]),
        (["a", "a "], levels("x", "a", "a "), ["a", "a "]),
        (["male", "Male"], levels("x", "Male"), ["male", "Male"]),
        (["1.5", "?", " ", "n/a", "NULL"], number("x"), [1.5, None, None, None, None]),
        (["1e3", "−2.5", "１２", "+.5"], number("x"), [1000.0, -2.5, 12.0, 0.5]),
        (["0,125", "1,234"], number("x"), [0.125, 1.234]),
        (["1,234,567", "1,234"], number("x"), [1234567, 1234]),
        (["1.234", "2.500"], number("x"), [1.234, 2.5]),
        (["TRUE", "false"], number("x"), [True, False]),
        (["True", ""], ExpectedColumn("x"), [True, None]),
        (["yes", "0"], ExpectedColumn("x", "boolean"), [True, False]),
        (["31/01/2024"], ExpectedColumn("x", "text"), ["31/01/2024"]),
        (["1", "2", "3+"], ExpectedColumn("x"), ["1", "2", "3+"]),
        (["31/01/2024", "01/02/2024"], levels("x", "2024-01-31", "2024-02-01"), ["2024-01-31", "2024-02-01"]),
        (["31/01/2024", "01/02/2024"], ExpectedColumn("x"), ["2024-01-31", "2024-02-01"]),
    ],
)
def test_the_model_decides_what_a_text_is(column, texts, expected, values):
    found = cells(read(column(*texts), expected).frame["x"])
    assert [(type(value), value) for value in found] == [(type(value), value) for value in values]


@pytest.mark.parametrize("text", ["10²", "1_000", "1,2,3", "12 34", "5%", "0x1F", "1.2.3", "--1"])
def test_what_only_resembles_a_number_is_refused(column, text):
    assert 'row 3, column "x"' in refusal(column("1", text), number("x"))


def test_one_bad_cell_does_not_turn_measurements_into_levels(column):
    assert '"about 3" is not a number' in refusal(column("1.5", "2.5", "about 3"))
    assert cells(read(column("1.5", "about 3"), categorical=["x"]).frame["x"]) == ["1.5", "about 3"]


def test_codes_keep_their_zeros_where_the_config_calls_them_categories(column):
    assert read(column("007", "12")).tidied == (
        "Codes with leading zeros were read as numbers: 1 cell of “x”, such as “007”.",
    )
    assert cells(read(column("007", "12"), categorical=["x"]).frame["x"]) == ["007", "12"]
    years = read(column("2011", "2012"), categorical=["x"])
    assert cells(years.frame["x"]) == [2011, 2012] and not years.features["x"].is_numeric


def test_an_ambiguous_number_is_settled_by_the_key_or_by_another_column(column, write):
    assert refusal(column("5", "1,234"), number("x")) == (
        'data.csv, row 3, column "x": "1,234" can be read as thousands or as decimals. '
        'Set data.decimal to "." or ",", whichever this file writes before the decimals.'
    )
    assert cells(read(column("1,234"), decimal=",").frame["x"]) == [1.234]
    assert cells(read(column("1,234"), decimal=".").frame["x"]) == [1234]
    assert "data.decimal" in refusal(write("x;z\n1.234;1\n"))
    assert cells(read(write("x;z\n1.234;1,5\n")).frame["x"]) == [1234]
    assert cells(read(write("x;z\n1.234;1.5\n")).frame["x"]) == [1.234]
    assert "data.decimal" in refusal(write("x\tz\n1.234\t1,5\n"))
    assert "data.decimal" in refusal(column("1.5", "2,5"))


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%Y/%m/%d",
        "%d %b %Y",
        "%B %d, %Y",
        "%d-%b-%Y",
        "%Y%m%d",
    ],
)
def test_dates_in_any_spelling(column, pattern):
    days = pd.to_datetime(["2024-05-02", "2024-01-31", "2023-12-01"])
    data = read(column(*days.strftime(pattern), "?"), DATE)
    assert cells(data.frame["x"]) == [*days, None]
    assert data.features["x"].levels == tuple(sorted(days))
    assert data.features["x"].reported(days[0]) == "2024-05-02"


def test_a_date_that_reads_two_ways_needs_its_format(column):
    path = column("01/01/2024", "01/02/2024")
    assert refusal(path, DATE) == (
        'data.csv, row 3, column "x": "01/02/2024" can be read day first or month first. '
        'Set data.date_format to "%d/%m/%Y" or "%m/%d/%Y".'
    )
    assert read(path, dates=["x"], date_format="%d/%m/%Y").frame["x"][1] == pd.Timestamp(2024, 2, 1)
    assert read(path, DATE, date_format="%m/%d/%Y").frame["x"][1] == pd.Timestamp(2024, 1, 2)
    assert "data.date_format" in refusal(path, DATE, date_format="%Q")


@pytest.mark.parametrize("text", ["19700", "2024-02-30", "soon", "today", "01/02/24", "2024"])
def test_what_is_not_plainly_a_date_is_refused(column, text):
    assert f'row 2, column "x": "{text}"' in refusal(column(text), DATE)


def test_times_with_different_offsets_keep_their_instants(column):
    times = read(column("2024-01-01T12:00:00+01:00", "2024-07-01 12:00:00+02:00"), DATE).frame["x"]
    assert times.tolist() == [pd.Timestamp("2024-01-01 11:00Z"), pd.Timestamp("2024-07-01 10:00Z")]


def test_a_clock_time_that_moves_to_utc_is_noted(column):
    data = read(column("2024-01-01 00:30+01:00", "2024-01-01 12:00+00:00", "2024-01-01 13:00Z"), DATE)
    assert data.tidied == (
        "Times with an offset were converted to UTC: 1 cell of “x”, such as “2024-01-01 00:30+01:00”.",
    )


@pytest.mark.parametrize(
    ("texts", "dtype", "result", "values"),
    [
        (["1.0", "2"], "int64", "int64", [1, 2]),
        (["1", ""], "int64", "float64", [1, None]),
        (["1", ""], "Int64", "Int64", [1, None]),
        (["1.5", "2"], "int64", "float64", [1.5, 2]),
        (["300", "2"], "int8", "float64", [300, 2]),
        (["0.5", "2"], "float32", "float32", [0.5, 2]),
    ],
)
def test_the_fitted_type_is_given_wherever_it_loses_nothing(column, texts, dtype, result, values):
    typed = read(column(*texts), number("x", dtype=dtype)).frame["x"]
    assert (typed.dtype, cells(typed)) == (result, values)


@pytest.mark.parametrize(("known", "texts", "unseen"), [(("b", "a"), "a c", "c"), ((20, 10), "10 30", 30)])
def test_a_category_has_the_models_levels_first_and_loses_no_other(column, known, texts, unseen):
    typed = read(column(*texts.split(), ""), levels("x", *known, dtype="category")).frame["x"]
    assert [(type(c), c) for c in typed.cat.categories] == [(type(c), c) for c in (*known, unseen)]
    assert typed.cat.codes.tolist() == [1, 2, -1]


def test_a_missing_code_is_matched_as_a_number_in_any_source(column):
    for source in (column("-999", "-999.0", "1"), pd.DataFrame({"x": [-999, -999, 1]})):
        data = read(source, number("x"), missing=[-999])
        assert cells(data.frame["x"]) == [None, None, 1]
        assert "data.missing were read as missing: 2 cells" in data.tidied[0]


def test_a_frame_keeps_its_own_types_and_is_never_changed():
    frame = pd.DataFrame(
        {
            "whole": pd.array([1, None, 3, 4], dtype="Int64"),
            "small": np.float32([0.1, 0.2, 0.3, 0.4]),
            "flag": pd.array([True, None, False, True], dtype="boolean"),
            "grade": pd.Categorical(["low", "high", None, "low"], ["low", "mid", "high"], ordered=True),
            "code": pd.Categorical([20, 10, 20, 10]),
            "band": pd.cut([1, 2, 3, 4], 2),
            "zip": ["007", "12", "12", "007"],
            "day": pd.to_datetime(["2024-01-01"] * 4),
            "arrow": pd.array([1.5, None, 2, 3], dtype="double[pyarrow]"),
            7: [True, False, True, True],
        },
        index=[10, 3, 7, 42],
    )
    before = frame.copy(deep=True)
    data = read(frame)
    expected = before.reset_index(drop=True).rename(columns={7: "7"}).assign(arrow=[1.5, np.nan, 2, 3])
    pd.testing.assert_frame_equal(data.frame, expected, check_column_type=False)
    assert [name for name, feature in data.features.items() if feature.is_numeric] == [
        "whole",
        "small",
        "arrow",
    ]
    assert data.features["grade"].levels == ("low", "mid", "high")
    assert data.row.tolist() == [0, 1, 2, 3] and data.tidied == ()
    data.frame.iloc[0, 1] = 9
    pd.testing.assert_frame_equal(frame, before)


def test_no_sentence_or_message_quotes_a_value_when_rows_are_private(column):
    private = {"config": {"output": {"include_rows": False}}}
    assert "71,234.5" in read(column("71,234.5")).tidied[0]
    assert read(column("71,234.5"), **private).tidied == (
        "Separators between thousands were ignored: 1 cell of “x”.",
    )
    assert "Smith" not in refusal(column("Smith"), number("x"), **private)


def test_a_no_break_space_does_not_make_a_new_level(write):
    data = read(write("city\nSão\xa0Paulo\nLima\n"), levels("city", "Lima", "São Paulo"))
    assert cells(data.frame["city"]) == ["São Paulo", "Lima"]
    assert "the model's own spelling" in data.tidied[0]


def test_a_serial_number_is_not_a_new_level_of_a_date(write):
    assert cells(read(write("day\n45296\n"), levels("day", "2024-01-05")).frame["day"]) == ["2024-01-05"]


def test_a_short_year_is_offered_both_orders_of_day_and_month(tmp_path):
    (path := tmp_path / "a.csv").write_text("x\n11/28/24\n1/2/24\n")
    assert '"%d/%m/%y" or "%m/%d/%y"' in refusal(path, DATE)
    assert read(path, DATE, date_format="%m/%d/%y").frame["x"][1] == pd.Timestamp(2024, 1, 2)
