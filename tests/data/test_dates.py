"""Dates that cannot be true, and dates in other forms, through a whole run."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.errors import DataError
from tests.data.reading import read
from tests.support import finding

AS_OF = date(2024, 6, 30)
LEVEL = {"id": "level", "metric": "performance.actual_over_expected", "max": 1.3}


def loans():
    """Six months of 100 loans, predicted to default at 10%. Twice as many do."""
    days = np.repeat([f"2023-{month:02}-15" for month in range(1, 7)], 100)
    return pd.DataFrame({"p": np.tile([0.05, 0.15], 300), "y": np.tile([0, 0, 0, 0, 1], 120), "at": days})


def run(folder, frame, *, as_of=AS_OF, policy=(LEVEL,), output=None, **data):
    frame.to_csv(folder / "loans.csv", index=False)
    config = {
        "model": {"column": "p", "favourable": "0"},
        "data": {"path": str(folder / "loans.csv"), "target": "y", "timestamp": "at", **data},
        "methods": ["performance", "backtest"],
        "policy": list(policy),
        "output": {"dir": str(folder / "out"), "formats": [], **(output or {})},
    }
    return reportgen.run(config, as_of=as_of)


def test_one_date_in_9999_is_not_the_latest_period(tmp_path):
    frame = loans()
    frame.loc[0, "at"] = "9999-12-31"
    rule = {"id": "latest", "metric": "backtest.latest_period_ratio", "max": 1.2}
    report = run(tmp_path, frame, policy=[rule])
    assert report.metrics["backtest.latest_period_ratio"].value == pytest.approx(2)
    assert report.verdicts[0].outcome == "fail"
    assert report.data.options["source"]["last_date"] == "2023-06-15"
    found = finding(report, "unusable_dates")
    assert found.severity == "caution" and "after the run’s date (2024-06-30) for 1 row" in found.message


@pytest.mark.parametrize("day", ["9999-12-31", "31/12/2099", "1900-01-01", "1970-01-01", "0001-01-01", ""])
def test_misdating_the_defaults_does_not_hide_them(tmp_path, day):
    frame = loans()
    frame.loc[frame["y"] == 1, "at"] = day
    report = run(tmp_path, frame, outcome_window="12 months")
    assert report.metrics["performance.actual_over_expected"].value == pytest.approx(2)
    assert report.verdicts[0].outcome == "fail"
    assert "120 rows" in finding(report, "unusable_dates").message
    assert finding(report, "unusable_dates").severity == "caution"


def test_a_backfill_does_not_count_the_provisional_outcomes_of_later_rows(tmp_path):
    later = loans().assign(y=0, at="2024-09-01")
    report = run(tmp_path, pd.concat([loans(), later]), outcome_window="12 months")
    assert report.metrics["performance.actual_over_expected"].value == pytest.approx(2)
    assert report.verdicts[0].outcome != "pass"
    assert "outcomes of 600 later rows" in finding(report, "unusable_dates").message


def test_later_rows_do_not_make_a_backfill_fresh(tmp_path):
    frame = pd.concat([loans(), loans().assign(at="2024-07-01")])
    with pytest.raises(DataError, match="newest row is dated 2023-06-15"):
        run(tmp_path, frame, max_age="2d")


def test_only_rows_that_lose_no_evidence_are_excused():
    frame = pd.DataFrame(
        {
            "a": 1,
            "at": ["2024-06-01", "2024-07-05", "2020-01-01", "2020-01-01", "2020-01-01", "9999-12-31"],
            "years": [1, 1, 0, 0, 1, 1],
            "y": [0, 0, 0, 2, None, 3],
        }
    )
    data = read(frame, target="y", timestamp="at", exposure="years", outcome_window="90d", as_of=AS_OF)
    assert data.excused.tolist() == [True, False, True, False, False, False]
    assert data.labelled.tolist() == [5]
    assert data.take(np.array([1, 2])).excused.tolist() == [False, True]


def test_a_long_history_has_no_placeholder_and_another_zone_no_future():
    census = pd.DataFrame({"a": 1, "at": [f"{year}-01-01" for year in range(1960, 2021, 10)]})
    assert read(census, timestamp="at").source["last_date"] == "2020-01-01"
    yearly = pd.DataFrame({"a": 1, "at": [f"{year}-01-01" for year in range(1900, 2021)]})
    assert not np.isnat(read(yearly, timestamp="at").timestamp).any()
    tokyo = pd.DataFrame({"a": 1, "at": ["2024-07-01T08:00+09:00", "2024-07-01T22:00+09:00"]})
    assert np.isnat(read(tokyo, timestamp="at", as_of=AS_OF).timestamp).tolist() == [False, True]


@pytest.mark.parametrize("per_second", [1, 1000, 1.0])
def test_unix_times_are_read(tmp_path, per_second):
    frame = loans()
    seconds = (pd.to_datetime(frame["at"]) - pd.Timestamp("1970-01-01")) // pd.Timedelta(seconds=1)
    report = run(tmp_path, frame.assign(at=(seconds * per_second).mask(frame.index == 0, 0)))
    source = report.data.options["source"]
    assert (source["first_date"], source["last_date"]) == ("2023-01-15", "2023-06-15")
    assert source["placeholder_date_rows"] == 1
    assert report.tables["backtest.periods"]["rows"].tolist() == [99, *[100] * 5]


def test_placeholders_among_a_spreadsheets_day_numbers_are_known():
    source = read(pd.DataFrame({"a": 1, "at": [45292, 2958465, 1]}), timestamp="at").source
    assert source["first_date"] == source["last_date"] == "2024-01-01"
    assert source["future_date_rows"] == source["placeholder_date_rows"] == 1


def test_digits_that_spell_a_date_are_no_unix_time():
    data = read(pd.DataFrame({"a": 1, "at": [202401311230, 202402011230]}), timestamp="at")
    assert data.source["first_date"] == "2024-01-31"


def test_without_rows_no_rows_own_date_is_stored(tmp_path):
    frame = loans()
    frame.loc[0, "at"], frame.loc[599, "at"] = "2022-11-23", "2023-06-27"
    report = run(tmp_path, frame, output={"include_rows": False})
    source = report.data.options["source"]
    assert (source["first_date"], source["last_date"]) == ("2022", "2023-06")
    assert "2022-11-23" not in report.to_json() and "2023-06-27" not in report.to_json()


@pytest.mark.parametrize("cell", [9999, None])
def test_rows_with_no_score_are_left_out_and_counted(tmp_path, cell):
    frame = loans()
    frame["p"] = frame["p"].mask(frame.index % 10 == 4, cell)
    report = run(tmp_path, frame, missing={"p": ["9999"]})
    scored = loans()[frame.index % 10 != 4]
    ratio = report.metrics["performance.actual_over_expected"].value
    assert ratio == pytest.approx(scored["y"].sum() / scored["p"].sum())
    assert "missing for 60 of 600 rows" in finding(report, "unscored_rows").message
    whole = read(tmp_path / "loans.csv", missing=["9999"], config={"model": {"column": "p"}}).with_unscored
    assert np.isnan(whole.recorded["model"]).sum() == 60
