"""A plug-in that hangs, returns nonsense or redeclares a table costs no more than its own part of the run."""

import subprocess
import sys
from importlib import import_module

import pytest

import reportgen
from reportgen.contract.registry import built_in
from tests.archive.nights import cli

HEAD = "import threading\nfrom typing import TypedDict\nfrom reportgen.plugin import *\n"
SOUND = "SOUND = check('sound', 'Sound')(lambda report: Observation('note', 'It ran.'))\n"
METHOD = "METHOD = Method('mine', 'Mine', lambda audit, options: Result())\n"
NEVER = "threading.Event().wait()"
WEBHOOK = {"webhook": "${HOOK}"}


def configure(project, plugin, **keys):
    (project.folder / "house.py").write_text(HEAD + plugin)
    project.configure(plugins=["house.py"], **keys)


def statuses(project):
    return {check.code: check.status for check in reportgen.load(project.root / "latest").checks}


@pytest.fixture
def no_time_left(monkeypatch):
    """The computing is done at once in this process, and the deadline has passed when the checks begin."""

    def at_once(stages, config, progress, deadline):
        return list(stages(config, progress))[-1]

    # So that a sound plug-in has nothing left to import.
    import_module("reportgen.plugin")
    built_in().declared_checks()
    monkeypatch.setattr("reportgen.audit.evaluation.within_timeout", at_once)
    monkeypatch.setattr("reportgen.system.deadline.GRACE_SECONDS", 1)
    return {"timeout": "0.01s"}


@pytest.mark.parametrize(
    "returned",
    [
        "'The model is bad'",
        "False",
        "[]",
        "Observation('warning', 'Look.')",
        "Observation(['serious'], 'Look.')",
        "Observation('serious', None)",
        "Observation('serious', 'Look.', ['a'])",
        "Observation('serious', 'Look.', {'a': object()})",
    ],
)
def test_a_malformed_answer_is_an_error_of_that_check_alone(project, returned):
    plugin = f"OURS = check('ours', 'Ours')(lambda report: {returned})\n{SOUND}"
    configure(project, plugin, policy=[{"id": "r", "no_finding": "ours"}])
    result = cli("run", project.config)
    assert result.exit_code == 3, result.output
    assert (statuses(project)["ours"], statuses(project)["sound"]) == ("error", "found")
    assert reportgen.load(project.root / "latest").verdicts[0].outcome == "not_run"
    assert "ours crashed: The check " in result.stdout


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        ("@table('ice.curves')\nclass Row(TypedDict):\n    row: int", '"ice.curves" is declared already'),
        ("@table('ice.more')\nclass Row(TypedDict):\n    row: int", "one of the plug-in's own methods"),
        ("@table('mine.../up')\nclass Row(TypedDict):\n    row: int", "METHOD.TABLE"),
        (
            "@table('mine.rows', individuals=True)\nclass Row(TypedDict):\n    row: int\n"
            "@table('mine.rows')\nclass Again(TypedDict):\n    row: int",
            '"mine.rows" is declared already',
        ),
        ("C = check('ours', None)(print)", "title of a check must be text"),
        ("C = check('ours', 'Ours', about='data')(print)", "Set about to"),
        ("C = check('ours', 'Ours', tasks='binary')(print)", "must be a tuple"),
    ],
)
def test_a_declaration_that_is_refused(project, plugin, message):
    configure(project, METHOD + plugin, output={"include_rows": False})
    result = cli("run", project.config)
    assert (result.exit_code, message in result.stderr, project.runs()) == (2, True, []), result.output


def test_a_plugin_may_import_a_built_in_table_to_read_it(project):
    plugin = "from reportgen.methods.effects.tables import IcePoint\n"
    configure(project, plugin, methods=["ice"], output={"include_rows": False})
    assert {"ice.curves", "ice.spread"} & set(project.run().tables) == {"ice.spread"}


def test_an_import_that_hangs(project, hook, no_time_left):
    configure(project, NEVER, compute=no_time_left, notify=WEBHOOK)
    assert cli("run", project.config).exit_code == 3
    assert "compute.timeout (0.01s) in the import of house.py" in hook.posts[0]["text"]


@pytest.mark.parametrize("body", [NEVER, "while True: pass"])
def test_a_check_that_hangs(project, no_time_left, body):
    configure(
        project, f"@check('ours', 'Ours')\ndef ours(report):\n    {body}\n{SOUND}", compute=no_time_left
    )
    result = cli("run", project.config)
    assert (result.exit_code, statuses(project)["ours"], statuses(project)["sound"]) == (3, "error", "found")
    assert "compute.timeout (0.01s) in the check ours" in result.stdout


@pytest.mark.parametrize("view", [NEVER, "'some text'"])
def test_a_view_that_hangs_or_is_malformed(project, no_time_left, view):
    configure(
        project, f"{METHOD}VIEW = View('mine', lambda report: {view})", compute=no_time_left, methods=["mine"]
    )
    assert cli("run", project.config).exit_code == 3
    assert reportgen.load(project.root / "latest").plugins["mine"]["crashed"]


def test_a_check_can_use_a_connection_that_its_import_opened(project, no_time_left):
    plugin = "import sqlite3\ndb = sqlite3.connect(':memory:')\n"
    plugin += "OURS = check('ours', 'Ours')(lambda report: db.execute('select 1 where 0').fetchone())"
    configure(project, plugin, compute={"timeout": "1h"})
    assert (cli("run", project.config).exit_code, statuses(project)["ours"]) == (0, "not_found")


@pytest.mark.skipif(sys.platform != "linux", reason="Only there does the command watch over its audit.")
def test_native_code_that_holds_the_interpreter_ends_the_command(project, hook):
    configure(project, "", compute={"timeout": "0.01s"}, notify=WEBHOOK)
    (project.folder / "house.py").write_text("import ctypes\nctypes.PyDLL(None).sleep(600)")
    script = "from reportgen import cli\nfrom reportgen.system import deadline\n"
    script += "deadline.GRACE_SECONDS = 1\ncli.main()"
    command = [sys.executable, "-c", script, "run", project.config]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode, hook.posts[0]["reportgen"]["exit_status"]) == (3, 3)
    assert 'house.py", line 2' in done.stderr
