"""Whatever a small table holds, the audit predicts as the model that pandas' reading of it was fitted on."""

import csv
import re

import lightgbm
import numpy as np
import pandas as pd
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

from reportgen.audit.inputs import open_inputs
from reportgen.config.loading import load_config
from reportgen.errors import DataError

ROWS = 12
WORDS = [
    "a",
    " a",
    "a ",
    "A",
    "é",
    "e\u0301",
    "a\xa0b",
    "a b",
    "a,b",
    'say "x"',
    "two\nlines",
    "Total",
    "#REF!",
]
BLANKS = ["", "", " ", "NA", "None", "null", "n/a", "?", "-", "none"]
CELLS = {
    "words": WORDS,
    "codes": ["007", "7", "7.0", "010", "12", " 12", "9007199254740993"],
    "numbers": ["1.5", "-2", "0", "1e-300", "3e37", "0.1", "2.50", "+4", "1e3"],
    "formatted": ["1,234", "1,5", "12%", "(3)", "$4", "1.234,5", "１２"],
    "dates": ["01/02/2024", "31/01/2024", "03/04/2024", "2024-01-31", "5 May 2024"],
    "times": ["2024-01-01T00:30+01:00", "2024-07-01T00:30+02:00", "31/01/2024 00:30+01:00"],
    "truths": ["True", "False", "TRUE", "false"],
}


@st.composite
def columns(draw):
    """The cells of one kind, with a few blanks and sometimes one of another kind."""
    pool = draw(st.lists(st.sampled_from(CELLS[draw(st.sampled_from(list(CELLS)))]), min_size=2, max_size=5))
    pool += draw(st.lists(st.sampled_from(BLANKS), max_size=2))
    pool += draw(st.lists(st.sampled_from([cell for kind in CELLS.values() for cell in kind]), max_size=1))
    return [pool[place % len(pool)] for place in draw(st.permutations(range(ROWS)))]


def pipeline(rows, y):
    numeric = [name for name in rows if rows[name].dtype.kind in "iuf"]
    encoder = make_column_transformer(
        (SimpleImputer(keep_empty_features=True), numeric),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), [n for n in rows if n not in numeric]),
    )
    model = make_pipeline(encoder, DecisionTreeRegressor(random_state=0)).fit(rows, y)
    return model, model.predict(rows)


def own_steps(rows, y):
    as_texts = FunctionTransformer(
        lambda frame: frame.astype(object).map(lambda v: repr(v) if pd.notna(v) else "")
    )
    model = make_pipeline(
        as_texts, OneHotEncoder(handle_unknown="ignore"), DecisionTreeRegressor(random_state=0)
    )
    return model.fit(rows, y), model.predict(rows)


def function(rows, y):
    model, predictions = pipeline(rows, y)
    # pandas 2 reads a missing text from Parquet as None, which the encoder tells from NaN.
    return lambda frame: model.predict(frame.where(frame.notna(), np.nan)), predictions


def booster(rows, y):
    rows = rows.astype({name: "category" for name in rows if rows[name].dtype.kind == "O"})
    options = {"min_child_samples": 1, "min_data_in_bin": 1, "min_data_per_group": 1, "max_cat_to_onehot": 20}
    model = lightgbm.LGBMRegressor(n_estimators=3, n_jobs=1, verbose=-1, **options).fit(rows, y)
    return model, model.predict(rows)


@settings(
    max_examples=20, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(st.lists(columns(), min_size=1, max_size=3), st.sampled_from([pipeline, own_steps, function, booster]))
@example([["31/01/2024", "01/02/2024"] * 6, [" a", "a", "NA"] * 4], function)
@example([["1,234", "1.234,5", "NA"] * 4, [" ", "007", "NA"] * 4], function)
@example([["01/02/2024", "5 May 2024", "n/a"] * 4], function)
@example([["$4", "1,5", "NA"] * 4], own_steps)
def test_predictions_are_the_models_own_or_a_cell_is_named(tmp_path_factory, table, fit):
    folder = tmp_path_factory.mktemp("table")
    names = [f"x{place}" for place in range(len(table))]
    with (folder / "a.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([[*names, "y"], *zip(*table, np.arange(ROWS) ** 1.5, strict=True)])
    frame = pd.read_csv(folder / "a.csv", float_precision="round_trip")
    frame.to_parquet(folder / "a.parquet")
    model, expected = fit(frame[names], frame["y"])
    for path, given_frame in ((folder / "a.csv", None), (folder / "a.parquet", None), (None, frame)):
        config = load_config({"data": {"path": path, "reference": path, "target": "y"}})
        try:
            inputs = open_inputs(config, model=model, data=given_frame)
        except DataError as error:
            assert re.search(r'row \d+, column "x\d"', str(error))
        else:
            for sample in filter(None, (inputs.data, inputs.reference)):
                np.testing.assert_allclose(
                    inputs.model.predict(sample.frame)[:, 0], expected, err_msg=str(path)
                )
