"""The audited predictions are those that pandas and the user's own model give."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from reportgen.audit.inputs import open_inputs
from reportgen.config.loading import load_config
from reportgen.errors import DataError
from tests.data.planted import faulty
from tests.support import audit, finding

DAYS = pd.Series(pd.date_range("2017-01-01", periods=120, freq="3D"))
HOURS = pd.Series(pd.date_range("2024-03-29", periods=96, freq="h", tz="Europe/Berlin"))


@pytest.fixture
def opened(write):
    def opened(model, columns, separator=",", **data):
        path = write(pd.DataFrame(columns).assign(pad=1).to_csv(index=False, sep=separator))
        return open_inputs(
            load_config({"model": {"task": "regression"}, "data": {"path": path, **data}}), model=model
        )

    return opened


def predicted(inputs, sample="data"):
    return inputs.model.predict(getattr(inputs, sample).frame)[:, 0].tolist()


def disputes(inputs):
    return [(d["column"], d["audited"], d["other"]) for d in inputs.data.source.get("spellings", [])]


def month(pattern, errors="raise"):
    return lambda rows: pd.to_datetime(rows["x"], format=pattern, errors=errors).dt.month.fillna(0)


def looked_up(table, default=0.0, blank=-1.0):
    return lambda rows: [blank if pd.isna(cell) else table.get(cell, default) for cell in rows["x"]]


@pytest.mark.parametrize("keys", [{}, {"date_format": "%d/%m/%Y"}])
def test_a_pipeline_that_parses_its_own_dates_gets_them_as_written(write, keys):
    table = pd.DataFrame({"x": DAYS.dt.strftime("%d/%m/%Y"), "y": DAYS.dt.month * 2.0})
    parse = FunctionTransformer(lambda rows: month("%d/%m/%Y", "coerce")(rows).to_frame())
    model = make_pipeline(parse, Ridge(alpha=1e-9)).fit(table[["x"]], table.y)
    path = write(table.to_csv(index=False))
    data = {"path": path, "reference": path, "target": "y", **keys}
    report = audit(model, None, {"performance": {}, "drift": {}}, data=data)
    assert report.metrics["performance.r2"].value == pytest.approx(1)
    assert report.metrics["drift.psi.x"].value == pytest.approx(0)
    assert 'data.spelling: {"x": tidied}' in finding(report, "ambiguous_spelling").message


def test_a_model_that_needs_iso_dates_gets_them(opened):
    inputs = opened(month("%Y-%m-%d"), {"x": DAYS.dt.strftime("%d.%m.%Y")})
    assert predicted(inputs) == DAYS.dt.month.tolist() and not disputes(inputs)


def test_the_key_gives_the_other_form(opened):
    model, columns = month("%Y-%m-%d", "coerce"), {"x": DAYS.dt.strftime("%d/%m/%Y")}
    own = opened(model, columns)
    assert set(predicted(own)) == {0} and disputes(own) == [("x", "pandas", "tidied")]
    assert not any("converted" in sentence for sentence in own.data.tidied)
    stated = opened(model, columns, spelling={"x": "tidied"})
    assert predicted(stated) == DAYS.dt.month.tolist() and not disputes(stated)


def test_a_date_that_reads_two_ways_needs_a_key_only_if_it_must_be_respelled(opened):
    columns = {"x": ["01/02/2024", "03/04/2024"]}
    assert predicted(opened(month("%d/%m/%Y"), columns)) == [2, 4]
    with pytest.raises(DataError, match="day first or month first"):
        opened(month("%Y-%m-%d"), columns)


def test_a_reference_in_another_spelling_is_respelled_like_the_data(opened, write):
    reference = write("x,pad\n31/01/2024,1\n", "train.csv")
    inputs = opened(month("%Y-%m-%d"), {"x": ["2024-01-31"]}, reference=reference)
    assert inputs.reference.frame["x"].tolist() == ["2024-01-31"]


@pytest.mark.parametrize("times", [HOURS[:24], HOURS], ids=["one offset", "two offsets"])
def test_times_keep_their_own_clock_and_their_instant(opened, times):
    columns = {"x": times.map(pd.Timestamp.isoformat)}
    local = opened(lambda rows: rows["x"].dt.hour, columns, dates=["x"])
    assert predicted(local) == times.dt.hour.tolist() and disputes(local) == [("x", "written", "tidied")]
    instants = opened(lambda rows: pd.to_datetime(rows["x"], utc=True).dt.hour, columns, dates=["x"])
    assert predicted(instants) == times.dt.tz_convert("UTC").dt.hour.tolist() and not disputes(instants)
    stated = opened(lambda rows: rows["x"].dt.hour, columns, dates=["x"], spelling={"x": "tidied"})
    assert predicted(stated) == predicted(instants)


@pytest.mark.parametrize(
    ("texts", "model", "data", "expected"),
    [
        ([" a", "a ", "a"], looked_up({" a": 1, "a ": 2, "a": 3}), {}, [1, 2, 3]),
        (["a ", "b"], lambda rows: rows["x"].map({"a": 1, "b": 2}), {}, [1, 2]),
        (["NA", "EU"], looked_up({"NA": 1, "EU": 2}), {}, [1, 2]),
        (["NA", "EU"], looked_up({"EU": 2}), {}, [-1, 2]),
        (["007", "120"], looked_up({"007": 1, "120": 2}), {"categorical": ["x"]}, [1, 2]),
        (["007", "120"], looked_up({7: 1, 120: 2}), {"categorical": ["x"]}, [1, 2]),
        (["007", "120"], looked_up({7: 1, 120: 2}), {}, [1, 2]),
        (["007", "120"], lambda rows: rows["x"].str.len(), {}, [3, 3]),
        (["1.5", "?"], lambda rows: (rows["x"] == "?") * 1.0, {}, [0, 1]),
        (["1.5", "?"], lambda rows: rows["x"].astype(float).fillna(9), {}, [1.5, 9]),
        (["13.5%", "7%"], lambda rows: rows["x"].str.rstrip("%").astype(float), {}, [13.5, 7]),
        (["13.5%", "7%"], lambda rows: rows["x"] + 0.0, {}, [0.135, 0.07]),
        (["1.5", "<1", "2.5"], looked_up({"1.5": 1, "<1": 2, "2.5": 3}), {}, [1, 2, 3]),
        (["a ", "zz", "b"], looked_up({"a ": 1, "zz": 2, "b": 3}), {"missing": ["zz"]}, [1, -1, 3]),
    ],
)
def test_a_function_gets_the_cells_that_it_knows(opened, texts, model, data, expected):
    assert predicted(opened(model, {"x": texts}, **data)) == expected


@pytest.mark.parametrize("rows", [3, 60])
@pytest.mark.parametrize(
    "model",
    [
        lambda rows: rows["x"].str.replace(",", ".").astype(float),
        lambda rows: pd.to_numeric(rows["x"], errors="coerce").fillna(0),
    ],
)
def test_decimal_commas_reach_a_model_as_it_can_read_them(opened, model, rows):
    texts = [f"{n},25" for n in range(rows)]
    assert predicted(opened(model, {"x": texts}, ";")) == [n + 0.25 for n in range(rows)]


def test_a_stray_text_among_numbers_is_named_unless_the_model_knows_it(opened):
    with pytest.raises(DataError, match='row 3, column "x": "about 3" is not a number'):
        opened(lambda rows: pd.to_numeric(rows["x"], errors="coerce").fillna(0), {"x": ["1.5", "about 3"]})


@pytest.mark.parametrize("known", [{"a": 1, "b": 2}, {" a": 1, " b": 2}])
def test_a_space_after_every_comma_may_or_may_not_belong_to_the_cell(write, known):
    config = load_config({"data": {"path": write("n, x\n1, a\n2, b\n")}})
    assert predicted(open_inputs(config, model=looked_up(known))) == [1, 2]


def test_each_input_gets_its_own_form(opened):
    def model(rows):
        return month("%d/%m/%Y")(rows) + pd.to_datetime(rows["z"], format="%Y-%m-%d").dt.day + rows["n"]

    columns = {"x": ["31/01/2024"], "z": ["30/01/2024"], "n": ["1,000.5"]}
    assert predicted(opened(model, columns)) == [1 + 30 + 1000.5]


def test_one_changed_prediction_among_thousands_is_found(opened):
    texts = [f"v{n} " for n in range(3000)] + ["v0 "] * 1000
    inputs = opened(looked_up({"v1234 ": 5}), {"x": texts})
    assert sum(predicted(inputs)) == 5


def test_a_model_that_draws_at_random_raises_no_dispute(opened):
    rng = np.random.default_rng(0)
    assert not disputes(opened(lambda rows: rng.normal(size=len(rows)), {"x": ["a ", "b"] * 100}))


def test_a_step_that_fills_gaps_is_given_the_gaps_that_pandas_finds(write):
    path = write("x,y\n" + "a,1\nNA,5\nb,2\n" * 5)
    table = pd.read_csv(path)
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["x"]))
    model = make_pipeline(FunctionTransformer(lambda rows: rows.fillna("none")), encoder, Ridge())
    model.fit(table[["x"]], table.y)
    inputs = open_inputs(load_config({"data": {"path": path, "target": "y"}}), model=model)
    np.testing.assert_allclose(predicted(inputs), model.predict(table[["x"]]))


def test_a_frames_mixed_column_is_audited_as_it_is():
    frame = pd.DataFrame({"x": pd.Series([1, "1", 2.5, "b"] * 20, dtype=object), "y": [1, 2, 3, 4.0] * 20})
    model = looked_up({1: 1, "1": 2, 2.5: 3, "b": 4})
    inputs = open_inputs(
        load_config({"model": {"task": "regression"}, "data": {"target": "y"}}), model=model, data=frame
    )
    assert predicted(inputs) == frame.y.tolist()


def test_what_was_decided_in_reading_is_a_finding():
    report = next(faulty("binary"))
    assert finding(report, "ambiguous_spelling").message == (
        "The model was given x as it is written. It also accepts this column after cleaning, and its "
        "predictions then differ by up to 1.00. "
        'To audit that format instead, set data.spelling: {"x": tidied}.'
    )
    assert "for 1 row in the audited data" in finding(report, "unknown_outcomes").message
