from datetime import date

import pandas as pd
import pytest

from reportgen.errors import ConfigError
from tests.data.feed import DAY, STABLE, export, findings, loans, run


def windowed(folder, frame, window="1d", as_of=DAY, data=(), policy=(STABLE,), **keys):
    export(folder, frame.assign(day=frame.day.str[:10], time=frame.day))
    loans(seed=1).to_csv(folder / "train.csv", index=False)
    data = {"reference": str(folder / "train.csv"), "timestamp": "time", "features": ["x", "z"], **dict(data)}
    methods = {"performance": {}, "drift": {"window": window}}
    return run(folder, as_of, data=data, methods=methods, policy=list(policy), **keys)


def shifted():
    frame = loans()
    frame.loc[800:, "z"] += 1.5
    return frame


def test_the_window_gives_the_drift_of_its_rows_alone(tmp_path):
    (tmp_path / "alone").mkdir()
    report, alone = windowed(tmp_path, shifted()), windowed(tmp_path / "alone", shifted()[800:], None)
    assert report.results["drift"].metrics == alone.results["drift"].metrics
    assert report.verdicts[0].outcome == "fail"
    assert not report.crashed


def test_outcomes_from_before_the_window_are_said_to_be_so(tmp_path):
    frame = shifted()
    frame.loc[:300, "bad"] = 1
    keys = {"data": {"outcome_window": "3d"}, "output": {"formats": ["html"]}}
    report = windowed(tmp_path, frame, **keys)
    page = " ".join((report.folder / "report.html").read_text().split())
    assert "newest 200 rows, dated 2025-03-05 (a window of 1d)" in page
    assert "600 earlier rows, dated 2025-03-01 to 2025-03-03" in page
    assert "Used for rows dated 2025-03-01 to 2025-03-03" in page
    assert "nothing newer" not in page
    assert "the 600 rows with outcomes" in findings(report)["target_drift"].message
    message = findings(report)["feature_drift"].message
    assert "performance holds" not in message
    assert "the newest 200 rows" in message


def test_a_fault_in_the_window_is_no_cause_of_the_mature_rows_errors(tmp_path):
    frame = loans()
    frame.loc[800:, ["x", "score"]] = 3, 0.9975
    frame.loc[:300, "bad"] = 1
    found = findings(windowed(tmp_path, frame, data={"outcome_window": "3d"}))
    assert "Restore the values of x" in found["feature_drift"].advice
    assert {each.section for each in found.values() if each.cause == "feature_drift"} == {"drift"}


def test_a_window_counts_back_from_the_newest_time_and_says_when_that_is_old(tmp_path):
    frame = loans().assign(day=pd.date_range("2025-03-01", periods=1000, freq="6min").astype(str))
    drift = windowed(tmp_path, frame, "12h", date(2025, 3, 20)).results["drift"]
    assert drift.tables["samples"]["count"].tolist() == [1000, 120]
    assert drift.options["newest"]["is_old"]


def test_too_few_rows_are_inconclusive(tmp_path):
    bars = [{"id": code, "no_finding": code} for code in ("feature_drift", "serious")]
    report = windowed(tmp_path, loans()[:805], policy=[STABLE, *bars])
    assert {verdict.outcome for verdict in report.verdicts} == {"inconclusive"}
    assert all("holds 5 rows" in verdict.message for verdict in report.verdicts[:2])


def test_a_window_needs_dates(tmp_path):
    with pytest.raises(ConfigError, match=r"needs data\.timestamp"):
        windowed(tmp_path, loans(each=10), data={"timestamp": None})


@pytest.mark.parametrize(("shift", "outcome"), [(0, "pass"), (1.5, "inconclusive")])
def test_undated_rows_may_belong_to_the_window(tmp_path, shift, outcome):
    frame = loans(each=400)
    frame.loc[1600:, "z"] += shift
    frame.loc[1600:, "day"] = ""
    assert windowed(tmp_path, frame).verdicts[0].outcome == outcome


@pytest.mark.parametrize(
    ("window", "every", "limit", "is_old"),
    [
        ("2d", None, None, True),
        ("7d", None, None, False),
        ("7d", "1d", None, True),
        ("2d", "1d", "5d", False),
    ],
)
def test_a_window_is_old_once_newer_rows_are_due(tmp_path, window, every, limit, is_old):
    keys = {"data": {"max_age": limit}, "output": {"expected_every": every}}
    found = findings(windowed(tmp_path, loans(each=40), window, date(2025, 3, 9), **keys))
    assert ("drift_window_old" in found) == is_old
