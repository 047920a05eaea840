import os
import time
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from reportgen import limits
from reportgen.config.loading import load_config
from reportgen.data.expectations import Expectations, ExpectedColumn
from reportgen.data.loading import read_data
from tests.data.reading import cells, levels, number, read, read_both, refusal

ROLES = "id,a,sex,w,y\n001,1.5,F,2,good\n002,2.5,M,0,\n003,3.5,F,1,bad\n"
CLASSES = {"target": "y", "classes": ("good", "bad")}


def test_each_column_takes_its_role(write):
    config = {"methods": {"fairness": {"groups": ["sex"]}}}
    data = read(write(ROLES), number("a"), weight="w", id="id", config=config, **CLASSES)
    assert data.frame.to_dict("list") == {"a": [1.5, 2.5, 3.5]}
    assert data.others.to_dict("list") == {"id": ["001", "002", "003"], "sex": ["F", "M", "F"]}
    np.testing.assert_array_equal(data.target, [0, np.nan, 1])
    assert data.weight.tolist() == [2, 0, 1]


def test_inputs_default_to_the_columns_with_no_role(write):
    assert list(read(write(ROLES), weight="w", id="id", **CLASSES).frame) == ["a", "sex"]
    assert list(read(write(ROLES), features=["sex", "a"]).frame) == ["sex", "a"]


def test_features_narrow_what_is_explained_but_not_what_the_model_gets(write):
    data = read(write(ROLES), number("w"), number("a"), features=["a"])
    assert (list(data.frame), data.explained) == (["w", "a"], ("a",))
    assert 'data.features[0]: The model does not take "sex"' in refusal(
        write(ROLES), number("a"), features=["sex"]
    )


def test_an_unnamed_model_takes_its_columns_by_position(write):
    model = Expectations((levels("0", "F", "M"), number("1", dtype="float32")), named=False)
    frame = read(write(ROLES), model=model, features=["sex", "a"]).frame
    assert list(frame) == ["sex", "a"] and frame["a"].dtype == "float32"
    assert "takes 2 columns and does not name them, but the data offers 5" in refusal(
        write(ROLES), model=model
    )


def test_names_stored_with_underscores_keep_the_datas_spelling(write):
    path, columns = write("fixed acidity,1st-year\n1,2\n"), (number("_1st_year"), number("fixed_acidity"))
    data, reference = read_both(path, model=Expectations(columns, underscored=True), reference=path)
    assert list(data.frame) == list(reference.frame) == ["1st-year", "fixed acidity"]
    assert "lacks 2 columns" in refusal(path, *columns)


def test_a_column_that_the_model_drops_need_not_be_there(write):
    dropped = [ExpectedColumn(name, optional=True) for name in ("gone", "y", "sex")]
    assert list(read(write(ROLES), number("a"), *dropped, features=["a", "sex"], **CLASSES).frame) == ["a"]


def test_every_name_that_is_no_column_is_listed_at_once(write):
    write(ROLES)
    path = write(
        "data:\n  path: data.csv\n  target: yy\n  labels: {idd: Id}\n"
        "methods:\n  fairness:\n    groups: [sx]\n",
        "a.yaml",
    )
    with pytest.raises(Exception, match="has 3 problems") as caught:
        read_data(load_config(path), Expectations())
    assert str(caught.value).splitlines()[1:] == [
        '  line 3, data.target: "yy" is not a column of data.csv. Did you mean "y"?',
        '  line 4, data.labels.idd: "idd" is not a column of data.csv. Did you mean "id"?',
        '  line 7, methods.fairness.groups[0]: "sx" is not a column of data.csv. Did you mean "sex"?',
    ]


@pytest.mark.parametrize(
    ("labels", "classes", "positions"),
    [
        ("1.0 0.0 ?", ("0", "1"), [1, 0, np.nan]),
        ("TRUE false", ("False", "True"), [1, 0]),
        ("True False", ("0", "1"), [1, 0]),
        ("1 0", ("False", "True"), [1, 0]),
        ("None Mild NA", ("Mild", "None"), [1, 0, np.nan]),
        ("2.5 NA 1e2", (), [2.5, np.nan, 100]),
    ],
)
def test_the_target_is_matched_to_the_classes(write, labels, classes, positions):
    path = write("a,y\n" + "".join(f"1,{label}\n" for label in labels.split()))
    np.testing.assert_array_equal(read(path, target="y", classes=classes).target, positions)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("bad", "bad.", 'row 4, column "y": "bad." is not one of the model\'s classes'),
        ("M,0", "M,-1", 'row 3, column "w": the weight is negative'),
        ("M,0", "M,", 'row 3, column "w": the weight is missing'),
    ],
)
def test_an_unusable_target_or_weight_is_refused(write, old, new, said):
    assert said in refusal(write(ROLES.replace(old, new)), number("a"), weight="w", **CLASSES)


def test_levels_can_be_given_an_order(write):
    path = write("grade,n\nhigh,2\nlow,1\n,3\n")
    data = read(path, levels={"grade": ["low", "mid", "high"], "n": [3, 2, 1]})
    assert data.features["grade"].ordered and data.features["grade"].levels == ("low", "mid", "high")
    assert data.features["n"].levels == (3, 2, 1)
    assert 'data.levels.grade: The data also has "high", first in data.csv, row 2' in refusal(
        path, levels={"grade": ["low"]}
    )
    assert read(path, levels("grade", "low", "high", ordered=True)).features["grade"].levels == (
        "low",
        "high",
    )


def test_the_reference_is_typed_like_the_data_and_may_lack_the_target(write):
    path = write("doors,a,y\n2,1.5,good\n5+,2.5,bad\n")
    data, reference = read_both(path, reference=write("A;doors\n0,5;2\n1,5;4\n", "train.csv"), **CLASSES)
    assert reference.frame.to_dict("list") == {"doors": ["2", "4"], "a": [0.5, 1.5]}
    assert reference.target is None and reference.features == data.features
    assert data.tidied == () and len(reference.tidied) == 3
    doubtful = write("doors;a\n2;1,500\n", "train.csv")
    assert "data.reference.decimal" in refusal(path, reference=doubtful, **CLASSES)
    _, reference = read_both(path, reference={"path": doubtful, "decimal": ","}, **CLASSES)
    assert cells(reference.frame["a"]) == [1.5]


def test_a_challenger_gets_its_own_columns_in_its_own_types(write):
    config = load_config({"data": {"path": write(ROLES), "target": "y"}})
    challenger = Expectations((number("w"), number("a", dtype="float32")))
    reading = read_data(config, Expectations((number("a"),)), challenger=challenger)
    assert reading.frame("model").dtypes.to_dict() == {"a": "float64"}
    assert reading.frame("challenger").dtypes.to_dict() == {"w": "int64", "a": "float32"}
    assert cells(reading.target) == ["good", None, "bad"]


def test_an_index_serves_as_a_column_where_the_config_names_it():
    frame = pd.DataFrame({"a": [1, 2]}, index=pd.Index(["x", "y"], name="customer"))
    assert list(read(frame).frame) == ["a"]
    assert cells(read(frame, id="customer").others["customer"]) == ["x", "y"]


def test_limits(write):
    many = range(limits.MAX_COLUMNS + 1)
    wide = write(",".join(f"c{n}" for n in many) + "\n" + ",".join(map(str, many)) + "\n")
    assert "5,001 columns to read, and the limit is 5,000" in refusal(wide)
    assert cells(read(wide, number("c7")).frame["c7"]) == [7]
    names = pd.DataFrame({"item": [f"n{n // 2}" for n in range(2 * limits.MAX_LEVELS + 2)], "a": 1})
    assert '5,001 categories in the column "item"' in refusal(names)
    assert read(names.head(240)).features["item"].kind == "categorical"
    times = read(names.assign(item=pd.date_range("2024", periods=len(names), freq="h")))
    assert (list(times.frame), times.explained) == (["item", "a"], ("a",))


def test_an_old_file_does_not_pass_as_todays(write):
    path = write("a\n1\n")
    os.utime(path, (time.time() - 30 * 3600,) * 2)
    assert "30.0 hours before this run, and data.max_age is 26h" in refusal(path, max_age="26h")
    assert len(read(path, max_age="2d")) == 1


def test_a_backfill_measures_age_from_its_own_day(write):
    path = write("a\n1\n")
    os.utime(path, (datetime(2024, 3, 1, 23).timestamp(),) * 2)
    for day in (date(2024, 2, 1), date(2024, 3, 2)):
        assert len(read(path, max_age="2h", as_of=day)) == 1
    assert "too old" in refusal(path, max_age="2h", as_of=date(2024, 3, 3))


def test_a_timestamp_column_outranks_the_files_time(write):
    def export(days_ago):
        return write(f"a,day\n1,2020-01-01\n2,{date.today() - timedelta(days=days_ago)}\n")

    assert list(read(export(1), max_age="26h", timestamp="day").frame) == ["a"]
    assert "its newest row is dated" in refusal(export(3), max_age="26h", timestamp="day")
    frame = pd.DataFrame({"a": [1], "at": [pd.Timestamp.now("Asia/Tokyo") - pd.Timedelta(hours=2)]})
    assert len(read(frame, max_age="3h", timestamp="at")) == 1
    assert "too old" in refusal(frame, max_age="90min", timestamp="at")
    assert "needs data.timestamp" in refusal(frame, max_age="3h")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_too_many_cells_are_refused(suffix, tmp_path, monkeypatch):
    monkeypatch.setattr("reportgen.data.table.MAX_CELLS", 10)
    path = tmp_path / f"data.{suffix}"
    getattr(pd.DataFrame({"a": range(6), "b": 1}), f"to_{suffix}")(path, index=False)
    assert "limit of 10 cells" in refusal(path)
    assert len(read(path, number("a"))) == 6


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_a_date_in_the_future_does_not_keep_old_data_young(zone):
    def rows(*days):
        return pd.DataFrame({"a": 1, "at": pd.Timestamp.now(zone) + pd.to_timedelta(days, "D")})

    options = {"max_age": "26h", "timestamp": "at"}
    assert "too old" in refusal(rows(-30, 3650), **options)
    assert "no past date" in refusal(rows(3650), **options)
    assert read(rows(0, 3650), **options).source["future_date_rows"] == 1
