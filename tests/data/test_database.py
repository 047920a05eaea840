import json
import sqlite3
import traceback
from contextlib import closing
from datetime import date
from urllib.parse import quote

import pandas as pd
import psycopg
import pytest
from typer.testing import CliRunner

from reportgen.cli import app
from reportgen.config.loading import load_config
from reportgen.data.expectations import ExpectedColumn
from reportgen.data.formats import database
from reportgen.errors import DataError
from tests.data.reading import cells, levels, number, read, read_both, refusal

SETUP = (
    "CREATE TABLE loans (n integer, amount numeric(8,3), rate double precision, zip text, day date)",
    "INSERT INTO loans VALUES (1, 1.234, 0.30000000000000004, '007', '2024-01-02'),"
    "(2, NULL, 2, '5%:x', '2024-01-03'), (3, 7, NULL, NULL, '2024-01-03')",
)


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path, monkeypatch):
    if request.param == "sqlite":
        with closing(sqlite3.connect(tmp_path / "my loans.db")) as connection:
            connection.executescript(";".join(SETUP))
        monkeypatch.chdir(tmp_path)
        return "sqlite:///my loans.db"
    address, password = request.getfixturevalue("postgres")
    with psycopg.connect(f"postgresql://auditor@{address}/postgres", password=password) as connection:
        for statement in ("DROP TABLE IF EXISTS loans", *SETUP):
            connection.execute(statement)
    monkeypatch.setenv("DB_LOGIN", password)
    return f"postgresql://auditor:${{DB_LOGIN}}@{address}/postgres"


def test_a_query_gives_exact_typed_values(url, monkeypatch):
    monkeypatch.setattr(database, "ROWS_AT_ONCE", 2)
    model = (number("Amount"), number("rate"), levels("zip", "007"), ExpectedColumn("day", "date"))
    data = read(None, *model, url=url, query="SELECT * FROM loans ORDER BY n")
    assert cells(data.frame["Amount"]) == [1.234, None, 7]
    assert cells(data.frame["rate"]) == [0.1 + 0.2, 2, None]
    assert cells(data.frame["zip"]) == ["007", "5%:x", None]
    assert data.frame["day"][0] == pd.Timestamp(2024, 1, 2)
    assert (data.source["format"], data.source["query"]) == ("SQL", "SELECT * FROM loans ORDER BY n")


def test_the_reference_is_a_query_on_the_same_database(url):
    query, reference = "SELECT n FROM loans WHERE zip LIKE '%:x'", {"query": "SELECT n FROM loans ORDER BY n"}
    data, earlier = read_both(None, url=url, query=query, reference=reference)
    assert (cells(data.frame["n"]), cells(earlier.frame["n"])) == ([2], [1, 2, 3])
    assert data.source["sha256"] != earlier.source["sha256"]


def test_a_querys_age_comes_from_its_rows(url):
    options = {"url": url, "query": "SELECT n, day FROM loans", "timestamp": "day", "max_age": "12h"}
    assert len(read(None, as_of=date(2024, 1, 4), **options)) == 3
    assert "too old" in refusal(None, as_of=date(2024, 1, 5), **options)


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("SELECT * FROM lones", "lones"),
        ("SELECT * FROM loans WHERE n > 9", "no rows"),
        ("SELECT n, n + 1 AS n FROM loans", '2 columns called "n"'),
        ("DELETE FROM loans RETURNING n", "read"),
        ("DROP TABLE loans", "read"),
    ],
)
def test_a_bad_query_gets_a_message_and_changes_nothing(url, query, said):
    assert said in refusal(None, url=url, query=query)
    assert len(read(None, url=url, query="SELECT n FROM loans")) == 3


def test_a_missing_database_is_not_created(tmp_path):
    assert "there is no file" in refusal(None, url=f"sqlite:///{tmp_path}/a.db", query="SELECT 1")
    assert list(tmp_path.iterdir()) == []


def test_a_database_that_is_cut_short_is_refused(tmp_path):
    path = tmp_path / "a.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(";".join(SETUP))
    path.write_bytes(path.read_bytes()[:-8])
    assert "cut short" in refusal(None, url=f"sqlite:///{path}", query="SELECT * FROM loans")


def test_a_typed_password_works_and_is_not_kept(postgres):
    address, password = postgres
    source = {
        "url": f"postgres://auditor:{quote(password, safe='')}@{address}/postgres",
        "query": "SELECT 1 AS a",
    }
    data, config = read(None, **source), load_config({"data": source})
    assert cells(data.frame["a"]) == [1]
    assert "s3cr" not in json.dumps([data.source, config.resolved(), repr(config)])


def test_a_refused_login_does_not_show_the_password(postgres):
    url = f"postgresql://auditor:hunter2@{postgres[0]}/postgres"
    with pytest.raises(DataError, match="password authentication failed") as caught:
        read(None, url=url, query="SELECT 1")
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("from_variable", [True, False])
def test_a_whole_run_writes_and_says_no_password(from_variable, postgres, tmp_path, monkeypatch, caplog):
    address, password = postgres
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DB_LOGIN", password)
    written = "${DB_LOGIN}" if from_variable else quote(password, safe="")
    (tmp_path / "scoring.py").write_text("def predict(frame):\n    return frame.n / 2\n")
    config = {
        "model": {"callable": "scoring.py:predict"},
        "data": {
            "url": f"postgresql://auditor:{written}@{address}/postgres",
            "query": "SELECT n, n % 7 AS y FROM generate_series(1, 40) AS n",
            "target": "y",
        },
        "methods": ["performance"],
        "compute": {"jobs": 1},
        "output": {"formats": ["html"]},
    }
    (tmp_path / "audit.yaml").write_text(json.dumps(config))
    caplog.set_level("DEBUG")
    runs = [
        CliRunner().invoke(app, ["run", "audit.yaml", *more])
        for more in ([], ["--set", "data.query=SELECT * FROM absent"])
    ]
    assert [run.exit_code for run in runs] == [0, 2], runs[0].output
    stored = {path.name: path.read_bytes() for path in (tmp_path / "reports").rglob("*") if path.is_file()}
    assert {"report.html", "results.json", "config.yaml"} <= set(stored)
    said = caplog.text + "".join(run.output for run in runs)
    for form in (password, quote(password, safe="")):
        assert form not in said
        assert not [name for name, content in stored.items() if form.encode() in content]
