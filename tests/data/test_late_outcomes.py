import sqlite3
from contextlib import closing
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from reportgen.archive.runs import inputs_sha256
from reportgen.commands.replay import replay
from reportgen.config.loading import load_config
from reportgen.data.expectations import Expectations
from reportgen.data.loading import read_data
from reportgen.errors import ConfigError, DataError
from reportgen.progress import Progress
from tests.data.feed import ACCURATE, DAY, config, export, findings, loans, run

LONG = 1234567890123456789


def joined(folder, ours, theirs, labels=None, own=None, output=(), classes=(), **keys):
    """The ids are in a CSV file, unless they are a Series: that keeps its type in a Parquet file."""
    paths = []
    rows = {"x": 1} | ({} if own is None else {"y": own})
    for name, ids, more in (("data", ours, rows), ("labels", theirs, {"y": labels or range(len(theirs))})):
        is_typed = isinstance(ids, pd.Series)
        frame = pd.DataFrame({"id": ids if is_typed else pd.Series(ids, dtype=object), **more})
        paths.append(str(folder / f"{name}.{'parquet' if is_typed else 'csv'}"))
        (frame.to_parquet if is_typed else frame.to_csv)(paths[-1], index=False)
    data = {"path": paths[0], "outcomes": paths[1], "id": "id", "target": "y", **keys}
    settings = load_config({"model": {"path": "m.pkl"}, "data": data, "output": dict(output)})
    return read_data(settings, Expectations()).datasets(classes)[0]


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        (["007", "7", "8"], pd.Series(["7", "007"]), [1, 0, None]),
        (["007", "7"], ["7"], [None, 0]),
        (["007", "010", "100"], pd.Series([100, 7]), [1, None, 0]),
        (["12", "13"], pd.Series([13.0, None, 12.0]), [2, 0]),
        (["12.0", " a "], ["a", "12"], [1, 0]),
        ([LONG, LONG + 1, LONG + 2], pd.Series([LONG + 1, None, LONG], dtype="Int64"), [2, 0, None]),
        (["", "NA", "a"], ["", "NA", "a"], [None, None, 2]),
        (["a", "b", "a"], ["b", "a"], [1, 0, 1]),
        ([f"1.{n}" for n in range(1, 40)], ["1.10"], [0 if n == 10 else None for n in range(1, 40)]),
    ],
)
def test_ids_match_as_people_save_them(tmp_path, ours, theirs, expected):
    np.testing.assert_array_equal(joined(tmp_path, ours, theirs).target, np.array(expected, dtype=float))


@pytest.mark.parametrize(
    ("ours", "theirs", "cause"),
    [
        ([LONG], pd.Series([float(LONG)]), "floating-point"),
        ([LONG], ["1.23457E+18"], "floating-point"),
        ([2**24 + 1], pd.Series([2**24 + 1], dtype="float32"), "floating-point"),
        (["007", "7"], pd.Series([7]), "leading zeros"),
        (["007", "07"], ["7"], "leading zeros"),
    ],
)
def test_an_id_that_could_match_wrongly_is_refused(tmp_path, ours, theirs, cause):
    with pytest.raises(DataError, match=rf'labels\.\w+, row \d, column "id".*{cause}'):
        joined(tmp_path, ours, theirs)


def test_every_kind_of_unmatched_or_repeated_id_is_counted(tmp_path):
    data = joined(tmp_path, ["a", "b", "", "c"], ["a", "a", "", "x", "y", "c"], [1, "1.0", 0, 0, 1, ""])
    expected = {"matched_rows": 1, "unmatched_rows": 3, "blank_ids": 1}
    expected |= {"unmatched_outcomes": 2, "blank_outcome_ids": 1, "repeated_outcome_ids": 1}
    assert (data.source | data.source["outcomes"]).items() >= expected.items()
    assert data.unlabelled.tolist() == [1, 2, 3]


def test_conflicting_outcomes_name_both_rows_and_where_allowed_the_id(tmp_path):
    with pytest.raises(DataError, match=r'labels.csv, row 4.*labels.csv, row 2.*"ann"') as caught:
        joined(tmp_path, ["ann"], ["ann", "bob", "ann"], [0, 1, 1])
    assert "ann" not in caught.value.without_values.replace("cannot", "")
    with pytest.raises(DataError, match=r"data.csv, row 3.*labels.csv, row 2") as caught:
        joined(tmp_path, ["al", "bob"], ["bob"], [1], own=[0, 0], output={"include_rows": False})
    assert "bob" not in str(caught.value)


def test_outcomes_are_tidied_like_a_target_and_complete_the_datas_own(tmp_path):
    ids, labels, own = list("abcd"), [" YES", "open", "", "no"], ["yes", "", "No", ""]
    data = joined(tmp_path, ids, ids, labels, own, classes=("no", "yes"), missing={"y": ["open"]})
    np.testing.assert_array_equal(data.target, [1, np.nan, 0, 0])
    assert [data.cell("y", row)[:17] for row in (2, 3)] == ["data.csv, row 4, ", "labels.csv, row 5"]


def test_outcomes_need_an_id_and_a_target(tmp_path):
    with pytest.raises(ConfigError, match=r"need data\.id and data\.target"):
        load_config(config(tmp_path, {"outcomes": "labels.csv", "id": None}))


def test_performance_is_that_of_the_mature_rows_and_new_outcomes_are_no_new_rows(tmp_path):
    frame = loans()
    keys = {"data": {"outcomes": [str(tmp_path / "labels*.csv")], "outcome_window": "3d"}}
    keys |= {"output": {"keep_inputs": ["data"]}, "policy": [ACCURATE]}
    export(tmp_path, frame, frame[:600].sample(frac=1, random_state=0))
    first = run(tmp_path, **keys)
    expected = roc_auc_score(frame.bad[:600], frame.score[:600])
    assert first.metrics["performance.roc_auc"].value == pytest.approx(expected)
    assert (first.verdicts[0].outcome, first.metrics["data.unmatched_rows"].value) == ("pass", 400)
    assert not findings(first).keys() & {"blank_targets", "unmatched_outcomes"}
    export(tmp_path, frame[::-1], frame[:800])
    second = run(tmp_path, DAY + timedelta(1), **keys)
    assert "data_repeated" in findings(second)
    export(tmp_path, frame[::-1], frame)
    assert inputs_sha256(run(tmp_path, DAY + timedelta(1), **keys)) != inputs_sha256(second)
    assert replay(first, [], Progress()) == []


@pytest.mark.parametrize(
    ("outcomes", "window", "respell", "severity"),
    [
        ("labels.csv", "30d", None, None),
        ("none-*.csv", "30d", None, None),
        ("labels.csv", "3d", None, "serious"),
        ("labels.csv", None, str.upper, "serious"),
        ("labels.csv", "30d", lambda loan: loan.replace("x", "-x"), "caution"),
    ],
)
def test_a_run_without_outcomes_is_inconclusive_and_not_quiet(tmp_path, outcomes, window, respell, severity):
    frame = loans(each=30)
    export(tmp_path, frame, frame.assign(loan=frame.loan.map(respell)) if respell else frame[:0])
    report = run(
        tmp_path, data={"outcomes": str(tmp_path / outcomes), "outcome_window": window}, policy=[ACCURATE]
    )
    assert report.verdicts[0].outcome == "inconclusive"
    assert getattr(findings(report).get("unmatched_outcomes"), "severity", None) == severity
    assert replay(report, [], Progress()) == []


def test_no_rule_passes_on_the_outcomes_that_flatter_the_model(tmp_path):
    frame = loans().assign(bad=np.random.default_rng(1).integers(2, size=1000))
    export(tmp_path, frame, frame[(frame.score > 0.5) == frame.bad])
    report = run(tmp_path, data={"outcomes": str(tmp_path / "labels.csv")}, policy=[ACCURATE])
    assert report.metrics["performance.roc_auc"].value == 1
    assert report.verdicts[0].outcome == "inconclusive"
    assert "blank_targets" in findings(report)


def test_the_outcomes_of_a_query_are_kept_and_replayed(tmp_path):
    frame = loans(each=30)
    export(tmp_path, frame, frame[:0])
    with closing(sqlite3.connect(tmp_path / "risk.db")) as connection:
        frame.to_sql("labels", connection)
    outcomes = {"url": f"sqlite:///{tmp_path}/risk.db", "query": "SELECT loan, bad FROM labels"}
    report = run(tmp_path, data={"outcomes": outcomes}, output={"keep_inputs": ["data"]})
    (tmp_path / "risk.db").unlink()
    assert report.metrics["data.matched_rows"].value == 150
    assert replay(report, [], Progress()) == []


def test_the_secrets_of_the_outcomes_are_not_stored(tmp_path, monkeypatch):
    monkeypatch.setenv("SHARE_TOKEN", "hunter2")
    for outcomes in (
        {"url": "postgresql://me:hunter2@localhost/a", "query": "SELECT 1"},
        ["${SHARE_TOKEN}/a.csv"],
    ):
        assert "hunter2" not in str(load_config(config(tmp_path, {"outcomes": outcomes})).resolved())


@pytest.mark.parametrize("rows", [5, 200])
def test_amounts_written_in_full_are_numbers_and_agree_with_themselves(tmp_path, rows):
    amounts, ids = list(np.random.default_rng(0).normal(size=rows) / 100), list(range(rows))
    data = joined(tmp_path, pd.Series(ids), ids, amounts, own=amounts)
    np.testing.assert_array_equal(data.target, amounts)
    data = {
        "path": str(tmp_path / "data.parquet"),
        "outcomes": str(tmp_path / "labels.csv"),
        "timestamp": None,
    }
    settings = load_config(config(tmp_path, data | {"id": "id", "target": "y"}, model={"path": "m.pkl"}))
    assert read_data(settings, Expectations()).target.dtype == float
