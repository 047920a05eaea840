import os
import shutil
from datetime import date, timedelta

import pandas as pd
import pytest

from reportgen.commands.replay import replay
from reportgen.config.loading import load_config
from reportgen.data.expectations import Expectations
from reportgen.data.loading import read_data
from reportgen.errors import DataError
from reportgen.progress import Progress
from tests.data.feed import DAY, export, findings, loans, run


def read(folder, files, path="d*", **keys):
    for name, text in files.items():
        (folder / name).write_text(text)
    path = [str(folder / each) for each in path] if isinstance(path, list) else str(folder / path)
    settings = load_config({"model": {"path": "m.pkl"}, "data": {"path": path, **keys}})
    return read_data(settings, Expectations()).datasets(())[0]


def test_files_read_as_one_file_of_their_rows_would(tmp_path):
    files = {
        "d10.csv": "when,code,n\n13/02/2024,x1,\n",
        "d2.csv": "n;Code;when\n1;007;01/02/2024\n",
        "d3.csv": "n,code\n",
        "d4.jsonl": '{"n": 2.5, "code": "8", "when": "02/02/2024"}\n',
        "d2.csv.copy.csv": "n;Code;when\n1;007;01/02/2024\n",
        "~$d.xlsx": "",
        ".d.csv": "",
    }
    data = read(tmp_path, files, "*d*")
    whole = "n,Code,when\n1,007,01/02/2024\n2.5,8,02/02/2024\n,x1,13/02/2024\n"
    pd.testing.assert_frame_equal(data.frame, read(tmp_path, {"all.csv": whole}, "all.csv").frame)
    assert data.cell("n", 2) == 'd10.csv, row 2, column "n"'
    assert any("repeats d2.csv exactly" in sentence for sentence in data.tidied)


@pytest.mark.parametrize(("earlier_outcome", "rows"), [("7", 48), ("", 24)])
def test_the_same_inputs_with_other_outcomes_are_other_cases(tmp_path, earlier_outcome, rows):
    files = {
        "d1.csv": "hour,y\n" + "".join(f"{hour},{earlier_outcome}\n" for hour in range(24)),
        "d2.csv": "hour,y\n" + "".join(f"{hour},{hour}\n" for hour in range(24)),
    }
    assert len(read(tmp_path, files, target="y")) == rows


def test_a_list_keeps_its_order_and_reads_a_file_once(tmp_path):
    data = read(tmp_path, {"a.csv": "n\n1\n", "b.csv": "n\n2\n"}, ["b.csv", "a.csv", "*.csv"])
    assert data.frame["n"].tolist() == [2, 1]


def test_parquet_files_may_declare_other_categories_and_types(tmp_path):
    pd.DataFrame({"c": pd.Categorical(["a", None]), "n": [1, 2]}).to_parquet(tmp_path / "d1.parquet")
    pd.DataFrame({"n": [None, 0.5], "c": pd.Categorical(["b", "a"])}).to_parquet(tmp_path / "d2.parquet")
    expected = pd.DataFrame({"c": pd.Categorical(["a", None, "b", "a"]), "n": [1, 2, None, 0.5]})
    pd.testing.assert_frame_equal(read(tmp_path, {}).frame, expected)


def test_names_that_exist_are_no_patterns(tmp_path):
    (folder := tmp_path / "audit [2025]").mkdir()
    files = {"d[1].csv": "n\n1\n", "d1.csv": "n\n2\n"}
    assert read(folder, files, "d[1].csv").frame["n"].tolist() == [1]
    assert read(folder, files, "d?.csv").frame["n"].tolist() == [2]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, r"No file matches .*d\*\. Check data.path"),
        ({"d1.csv": "n,y\n"}, "no rows"),
        ({"d1.csv": "n,y\n1,2\n", "d2.csv": "n\n1\n"}, 'd2.csv lacks the column "y", which d1.csv has'),
        ({"d1.csv": "n\n1\n", "d2.csv": "n,y\n1,2\n"}, 'd1.csv lacks the column "y"'),
        ({"d1.csv": "n,y\n1,2\n", "d2.csv": "n,y\n1,2\n1,inf\n"}, 'd2.csv, row 3, column "y"'),
    ],
)
def test_an_error_names_the_file(tmp_path, files, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, files, target="y")


def test_a_pattern_may_not_take_in_the_reference(tmp_path):
    with pytest.raises(DataError, match=r"matches dev.csv, which data.reference.path names too"):
        read(tmp_path, {"d1.csv": "n\n1\n", "dev.csv": "n\n2\n"}, reference=str(tmp_path / "dev.csv"))


def test_the_limit_on_cells_holds_for_the_sum(tmp_path, monkeypatch):
    monkeypatch.setattr("reportgen.data.table.MAX_CELLS", 3)
    with pytest.raises(DataError, match=r"d2.csv has, with the files before it, more than"):
        read(tmp_path, {"d1.csv": "n\n1\n2\n", "d2.csv": "n\n3\n4\n"})


def test_only_a_file_with_new_rows_keeps_the_data_young(tmp_path):
    read(tmp_path, {"d1.csv": "n\n1\n"})
    os.utime(tmp_path / "d1.csv", (1e9, 1e9))
    with pytest.raises(DataError, match="too old"):
        read(tmp_path, {"d0.csv": "n\n1\n", "d2.csv": "n\n"}, max_age="1d")
    assert len(read(tmp_path, {"d3.csv": "n\n2\n"}, max_age="1d")) == 2


def test_a_backfill_equals_the_run_of_that_night(tmp_path):
    frame, day = loans(each=40), date(2025, 3, 3)
    export(tmp_path, frame[:120])
    then = run(tmp_path, day)
    export(tmp_path, frame)
    filled = run(tmp_path, day)
    assert filled.provenance["data_sha256"] == then.provenance["data_sha256"]
    assert filled.results["performance"].metrics == then.results["performance"].metrics
    assert "unusable_dates" not in findings(filled)


def test_a_backfill_cuts_a_file_that_runs_past_its_day(tmp_path):
    frame = loans(each=40)
    frame.loc[0, "day"] = "9999-12-31"
    frame.to_csv(tmp_path / "scored-march.csv", index=False)
    report = run(tmp_path, date(2025, 3, 3))
    assert report.metrics["data.rows"].value == 120
    assert "for 1 row" in findings(report)["unusable_dates"].message
    assert replay(report, [], Progress()) == []
    assert "data_repeated" not in findings(run(tmp_path, date(2025, 3, 4)))


@pytest.mark.parametrize("kept", [[], ["data"]])
def test_a_replay_reads_the_files_of_that_night(tmp_path, kept):
    frame = loans(each=40)
    export(tmp_path, frame[40:])
    report = run(tmp_path, output={"keep_inputs": kept}, report={"unit": "loan"})
    export(tmp_path, frame[:40])
    if kept:
        (tmp_path / "scored-2025-03-03.csv").unlink()
    assert replay(report, [], Progress()) == []


def test_a_feed_that_stops_growing_is_a_caution(tmp_path):
    frame = loans(each=40)
    for night, rows in enumerate((160, 200)):
        export(tmp_path, frame[:rows])
        assert "data_repeated" not in findings(run(tmp_path, DAY + timedelta(night)))
    shutil.copy(tmp_path / "scored-2025-03-05.csv", tmp_path / "scored-2025-03-06.csv")
    assert findings(run(tmp_path, DAY + timedelta(2)))["data_repeated"].severity == "caution"


def rolling(folder, frame, length=3):
    days = list(frame["day"].unique())
    for end, day in enumerate(days, 1):
        frame[frame["day"].isin(days[max(end - length, 0) : end])].to_csv(
            folder / f"scored-{day}.csv", index=False
        )


@pytest.mark.parametrize("lacking", [(), ("id",), ("timestamp",), ("id", "timestamp")])
def test_rolling_exports_count_each_row_once(tmp_path, lacking):
    frame, keys = loans(each=40), {"features": ["x", "z"], **dict.fromkeys(lacking)}
    export(tmp_path, frame)
    plain = run(tmp_path, data=keys)
    rolling(tmp_path, frame)
    report = run(tmp_path, data=keys)
    assert report.results["performance"].metrics == plain.results["performance"].metrics
    assert report.data.options["source"]["rows_in_newer_files"] == 40 * (1 + 2 + 3 + 3 + 3) - 200
    assert replay(report, [], Progress()) == []


def test_the_newest_files_copy_wins_and_a_files_own_repeats_stay(tmp_path):
    files = {
        "d1.csv": "k,t,n\na,2024-01-01,5\nb,2024-01-03,6\nb,2024-01-03,6\n",
        "d2.csv": "k,t,n\na,2024-01-01,1\na,2024-01-02,2\n",
    }
    assert read(tmp_path, files, id="k", timestamp="t").frame["n"].tolist() == [5, 6, 6, 2]


def test_rows_that_match_by_chance_or_by_their_number_are_no_copies(tmp_path):
    frame = loans(days=1, each=600).round(0).assign(loan=list(range(200)) * 3)
    for part in range(3):
        frame[200 * part :][:200].to_csv(tmp_path / f"scored-{part}.csv", index=False)
    assert run(tmp_path).metrics["data.rows"].value == 600


def test_a_whole_day_of_coarse_rows_is_a_copy(tmp_path):
    rolling(tmp_path, loans().round(0))
    assert run(tmp_path, data={"id": None, "features": ["x"]}).metrics["data.rows"].value == 1000
