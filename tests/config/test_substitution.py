import json
from datetime import date

import pytest

from reportgen.config.loading import load_config


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("${as_of}", "2024-03-31"),
        ("${as_of:%Y/%m}/${as_of+1d:%d}", "2024/03/01"),
        ("${as_of - 31d}", "2024-02-29"),
        ("${as_of-1m}", "2024-02-29"),
        ("${as_of-3m:%Y-%m-01}", "2023-12-01"),
        ("A$$ $HOME $${as_of} {x}", "A$$ $HOME ${as_of} {x}"),
    ],
)
def test_dates(load, written, meant):
    config = load(f"title: {written}", as_of=date(2024, 3, 31))
    assert config.title == load_config(config.resolved()).title == meant


@pytest.mark.parametrize("written", ["${as_of-1}", "${A:-b}", "${", "${}", "${as_of-99999m}"])
def test_a_malformed_reference_is_refused(refusal, written):
    assert "line 1, title: " in refusal(f"title: {written}")


def test_a_variable_is_a_value_and_never_yaml(load, monkeypatch):
    monkeypatch.setenv("TEXT", "a\nseed: 9 # ${SEED}")
    monkeypatch.setenv("SEED", "4")
    config = load("title: ${TEXT}\nseed: ${SEED}")
    assert (config.title, config.seed, config.variables) == ("a\nseed: 9 # ${SEED}", 4, ["SEED", "TEXT"])
    monkeypatch.delenv("TEXT")
    assert load_config(config.resolved()).title == config.title


def test_variables_can_be_listed_without_being_set(load):
    config = load(
        "data: {url: '${NO_SUCH_URL}', query: SELECT 1}\nseed: ${NO_SUCH_SEED}", require_variables=False
    )
    assert config.variables == ["NO_SUCH_SEED", "NO_SUCH_URL"]


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("postgresql://me:${WORD}@db/x", "postgresql://me:${WORD}@db/x"),
        ("${ADDRESS}", "${ADDRESS}"),
        ("postgresql://me:hunter2@db/x", "postgresql://me:${REPORTGEN_DATA_PASSWORD}@db/x"),
        ("postgresql://me:hunter2${N}@db/x", "postgresql://me:${REPORTGEN_DATA_PASSWORD}@db/x"),
        (
            "postgresql://db/x?user=me&password=hunter2",
            "postgresql://db/x?user=me&password=${REPORTGEN_DATA_PASSWORD}",
        ),
        ("mssql:///?odbc_connect=PWD%3Dhunter2", "mssql:///?odbc_connect=${REPORTGEN_DATA_ODBC_CONNECT}"),
    ],
)
def test_a_password_is_never_stored(load, monkeypatch, written, stored):
    for name, value in {"WORD": "hunter2", "ADDRESS": "postgresql://me:hunter2@db/x", "N": "3"}.items():
        monkeypatch.setenv(name, value)
    config = load(f"data:\n  url: {written}\n  query: SELECT 1")
    secret = config.data.url.get_secret_value()
    assert "hunter2" in secret and config.resolved()["data"]["url"] == stored
    assert "hunter2" not in json.dumps(config.resolved()) + repr(config) + config.redact(secret)


def test_the_stored_url_connects_again_once_its_variable_is_set(load, monkeypatch):
    config = load("data: {url: 'postgresql://me:a%40b@db/x', query: SELECT 1}")
    monkeypatch.setenv("REPORTGEN_DATA_PASSWORD", "a@b")
    again = load_config(config.resolved())
    assert again.data.url == config.data.url and again.resolved() == config.resolved()


def test_a_secret_variable_stays_a_name_wherever_it_is_used(load, monkeypatch, tmp_path):
    monkeypatch.setenv("CIPHER_KEY", "hunter2")
    monkeypatch.setenv("REGION", "north")
    config = load("data:\n  url: sqlite:///a.db\n  query: SELECT f('${CIPHER_KEY}') FROM ${REGION}")
    assert config.data.query == "SELECT f('hunter2') FROM north"
    assert config.resolved()["data"]["query"] == "SELECT f('${CIPHER_KEY}') FROM north"
    assert config.resolved()["data"]["url"] == f"sqlite:///{tmp_path}/a.db"


def test_a_webhook_is_secret_as_a_whole(load, monkeypatch):
    monkeypatch.setenv("HOOK", "https://example.com/hunter2")
    assert load("notify:\n  webhook: ${HOOK}").resolved()["notify"]["webhook"] == "${HOOK}"
    typed = load("notify:\n  webhook: https://example.com/hunter2")
    assert typed.resolved()["notify"]["webhook"] == "${REPORTGEN_NOTIFY_WEBHOOK}"


@pytest.mark.parametrize(
    "text",
    [
        "data: postgresql://me:hunter2@db/x",
        "data: {path: 'postgresql://me:hunter2@db/x'}",
        "data: {reference: 'postgresql://me:hunter2@db/x'}",
        "data: {url: 'postgresql://me:a@hunter2@db/x', query: SELECT 1}",
        "data: {url: 'postgresql://me:hunter2@db/x' query: SELECT 1}",
        "data: {url:postgresql://me:hunter2@db/x}",
        "data:\n  url:postgresql://me:hunter2@db/x",
        "notify: {email: {password:hunter2}}",
        "notify: {email: {password: my,hunter2}}",
        "notify:\n  email:\n    password:hunter2",
        "seed: ${DB_PASSWORD}",
    ],
)
def test_an_error_never_shows_a_password(refusal, monkeypatch, text):
    monkeypatch.setenv("DB_PASSWORD", "hunter2")
    assert "hunter2" not in refusal(text)
