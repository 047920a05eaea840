"""`keep_inputs` with a query, and when it cannot copy."""

import errno
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from reportgen.archive.verification import verify
from reportgen.data.formats import query_rows
from tests.archive.nights import cli, table


def query_config(project, **more):
    with closing(sqlite3.connect(project.folder / "scores.db")) as database:
        table().assign(email="someone@example.com").to_sql("tonight", database, index=False)
        table(1).to_sql("train", database, index=False)
    data = {"path": None, "url": "sqlite:///scores.db", "query": "SELECT * FROM tonight"}
    data["reference"] = {"query": "SELECT * FROM train"}
    project.configure(
        data=data, methods={"performance": {}, "drift": {}}, output={"keep_inputs": True}, **more
    )


@pytest.mark.parametrize("timeout", [None, "5min"])
def test_a_querys_rows_are_kept_and_replay_without_the_database(project, tmp_path, timeout):
    query_config(project, compute={"timeout": timeout})
    project.run()
    kept = [path.read_bytes() for path in (project.root / "kept-inputs").iterdir()]
    assert (len(kept), any(b"someone@" in content for content in kept)) == (3, False)
    assert cli("pack", project.root / "latest", "--out", tmp_path / "run.zip").exit_code == 0
    shutil.rmtree(project.folder)
    result = cli("verify", tmp_path / "run.zip", "--replay")
    assert result.exit_code == 0, result.output


def test_the_values_that_drivers_give_come_back_as_they_were(tmp_path):
    moment = datetime(2024, 7, 1, 2, 3, 4, 5, UTC)
    row = [None, True, 2**70, 0.1, "é\n", Decimal("1.10"), date(2024, 1, 2), time(1, 2), timedelta(1, 2, 3)]
    row += [
        moment,
        moment.replace(tzinfo=None),
        moment.astimezone(ZoneInfo("Europe/Oslo")),
        b"\0",
        ["a"],
        {"a": 1},
    ]
    chosen = {str(place): place for place in range(len(row))}
    assert list(query_rows.copying([[row]], list(chosen), chosen, tmp_path / "copy")) == [[row]]
    ((read,),) = query_rows.batches(tmp_path / "copy")
    assert list(map(repr, read.values())) == list(map(repr, row))


def test_a_run_whose_inputs_cannot_be_kept_removes_nothing(project, monkeypatch):
    project.configure(output={"keep_inputs": True, "keep_runs": 1})
    first = project.run(day=1).folder
    kept = set((project.root / "kept-inputs").iterdir())
    project.train(3, 2)
    table(1).to_csv(project.folder / "data.csv", index=False)

    def copy_only_the_model(source, destination, copy=shutil.copyfile):
        if source.name == "data.csv":
            raise OSError(errno.ENOSPC, "No space left on device")
        return copy(source, destination)

    monkeypatch.setattr(shutil, "copyfile", copy_only_the_model)
    result = cli("run", project.config)
    assert (result.exit_code, "No space left" in result.stderr) == (2, True)
    assert (project.runs()[0], len(project.runs())) == (first, 2)
    assert (set((project.root / "kept-inputs").iterdir()), verify(project.root).differences) == (kept, [])
