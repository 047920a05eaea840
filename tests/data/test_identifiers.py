"""Columns that identify people are no features by default, and their values are never stored."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import reportgen
from reportgen.data.identifiers import identifier_kind
from reportgen.errors import ModelError
from tests.support import shared_table

ROWS = 120
RNG = np.random.default_rng(0)
N = np.arange(ROWS)
# Each person has six rows, so that no value is rare or unique.
WHO = N // 6


def people():
    x = np.random.default_rng(1).normal(size=ROWS)
    identifiers = {"email": [f"zq{n}@example.com" for n in WHO], "ssn": 731_550_101 + 7 * WHO}
    return pd.DataFrame({"x": x, "kind": np.tile(["a", "b"], ROWS // 2), **identifiers, "y": x + WHO / 5})


def run(folder, frame, function=None, *, formats=(), data=None, **config):
    frame.to_csv(path := folder / "people.csv", index=False)
    output = {"dir": str(folder / "out"), "formats": list(formats)}
    data = {"path": str(path), "reference": str(path), "target": "y", **(data or {})}
    return reportgen.run({"data": data, "output": output, "compute": {"jobs": 1}, **config}, model=function)


def leaks(folder):
    written = (file for file in (folder / "out").rglob("*") if file.suffix in (".json", ".csv", ".html"))
    marks = ("@example.com", r"\b731550\d{3}\b", "731,550")
    return {(file.name, mark) for file in written for mark in marks if re.search(mark, file.read_text())}


def test_beside_recorded_scores_they_are_left_out_and_listed(tmp_path):
    frame = people().assign(score=lambda rows: expit(rows["x"]), y=lambda rows: 1 * (rows["y"] > 2))
    report = run(tmp_path, frame, formats=["html"], model={"column": "score"})
    assert report.tables["data.features"]["feature"].tolist() == ["x", "kind"]
    assert leaks(tmp_path) == set()
    page = next((tmp_path / "out").rglob("report.html")).read_text()
    assert "email (email addresses), ssn (national identity numbers)." in page


@pytest.mark.parametrize(("filled", "blank"), [(8, ""), (8, "n/a"), (1, "")])
def test_free_text_is_left_out_though_most_of_its_cells_are_blank(tmp_path, filled, blank):
    remarks = [f"Zq{n} is in hospital" if n < filled else blank for n in N]
    frame = people().assign(score=lambda rows: rows["x"], remarks=remarks)
    report = run(tmp_path, frame, model={"column": "score", "task": "regression"}, methods=["performance"])
    assert report.tables["data.features"]["feature"].tolist() == ["x", "kind"]
    assert "hospital" not in report.to_json()


def test_a_function_is_not_given_them_and_is_told_how_to_ask(tmp_path):
    def model(rows):
        return rows["x"] + rows["email"].str.len()

    with pytest.raises(ModelError, match=r"identify people: .email. and .ssn.\. .* in data.features"):
        run(tmp_path, people(), model, methods=["performance"])
    report = run(tmp_path, people(), model, methods=["performance"], data={"features": ["x", "email"]})
    assert report.tables["data.features"]["feature"].tolist() == ["x", "email"]
    assert leaks(tmp_path) == set()


def test_a_model_that_takes_them_is_audited_with_their_values_withheld(tmp_path):
    frame = people()
    encode = make_column_transformer((OneHotEncoder(), ["email", "kind"]), remainder="passthrough")
    model = make_pipeline(encode, LinearRegression()).fit(frame.drop(columns="y"), frame["y"])
    rules = [{"id": "blind", "unused": "email"}]
    methods = {"others": True, "pdp": {"features": ["x", "email", "ssn"]}, "shapley": {"rows": 10}}
    report = run(tmp_path, frame, model, formats=["html"], policy=rules, methods=methods)
    assert not report.crashed
    assert report.verdicts[0].outcome == "fail"
    assert leaks(tmp_path) == set()


def test_a_model_fitted_on_an_array_of_them_all_still_gets_them(tmp_path):
    frame = people()[["x", "ssn", "y"]]
    model = LinearRegression().fit(frame[["x", "ssn"]].to_numpy(), frame["y"])
    report = run(tmp_path, frame, model, methods=["performance"])
    assert report.metrics["performance.r2"].value == pytest.approx(1)
    assert leaks(tmp_path) == set()


def test_the_config_settles_a_doubt(tmp_path):
    data = {"identifiers": {"ssn": False, "kind": True}}
    report = run(tmp_path, people(), lambda rows: rows["x"], methods=["performance"], data=data)
    assert report.tables["data.features"]["feature"].tolist() == ["x", "ssn"]


def card(number):
    stem = f"4{number:014}"
    total = sum(sum(divmod(int(digit) * (2 - place % 2), 10)) for place, digit in enumerate(stem))
    return int(f"{stem}{-total % 10}")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("c", [f"write to p{n}@mail.org" for n in WHO]),
        ("c", [f"078-05-{1120 + n}" for n in WHO]),
        ("c", [f"(415) 555-{1000 + n}" for n in WHO]),
        ("c", [f"+4930123456{n}" for n in WHO]),
        ("c", [f"DE89 3704 0044 0532 0130 {n:02}" for n in WHO]),
        ("c", [card(977 * n) for n in WHO]),
        ("c", [f"{n + 1} Elm Street, Leeds" for n in WHO]),
        ("c", [f"10.0.3.{n}" for n in WHO]),
        ("c", [f"free text {n}" for n in N]),
        ("c", RNG.integers(10**8, 10**9, ROWS)),
        ("c", RNG.integers(2 * 10**9, 10**10, ROWS)),
        ("LastName", [f"Name{n}" for n in WHO]),
        ("name", ["Ann Lee", "Bo Chen", "Cy Diaz", "Di Roy"]),
        ("home_phone", 5_550_000 + WHO),
        ("Account No.", 880_000 + WHO),
        ("customerID", WHO),
        ("loan_id", N),
        ("date_of_birth", [f"19{50 + n}-03-04" for n in WHO]),
    ],
)
def test_identifiers_are_known_by_name_or_content(name, values):
    assert identifier_kind(name, pd.Series(values))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("income", RNG.integers(20_000, 900_000, ROWS)),
        ("price", RNG.integers(100_000, 999_999, ROWS) * 1000),
        ("balance", [f"+{1_234_567 + n}.89" for n in N]),
        ("balance", [f"1.234.567.{100 + n}" for n in N]),
        ("rate", [f"{n},5%" for n in N]),
        ("seen", 1_700_000_000 + 86_401 * N),
        ("opened", pd.date_range("2020", periods=ROWS).astype(str)),
        ("opened", pd.date_range("2020", periods=ROWS).strftime("%d/%m/%y")),
        ("opened", pd.date_range("2020", periods=ROWS, freq="MS").strftime("%Y-%m")),
        ("telephone", np.tile(["yes", "no"], 60)),
        ("address", N % 30),
        ("email_domain", [f"host{n}.com" for n in WHO]),
        ("city_name", [f"City {n}" for n in WHO]),
        ("store_id", WHO),
        ("flag", ["Y"] + [""] * 119),
        ("arrears", ["in arrears", "written off"] * 4 + [""] * 112),
        ("closed", ["2020-01-05", "2020-03-09", "2021-07-01"] + [""] * 117),
        ("recovered", ["1 200", "350", "47"] + [""] * 117),
        ("postcode", 10_000 + N % 60),
    ],
)
def test_ordinary_features_are_not(name, values):
    assert identifier_kind(name, pd.Series(values)) is None


@pytest.mark.parametrize("name", ["adult.csv", "hour.csv", "south_german_credit.csv"])
def test_public_tables_have_none(name):
    assert [key for key, column in shared_table(name).items() if identifier_kind(key, column)] == []
