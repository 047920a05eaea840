"""Each person's cells are markers. They appear only where docs/privacy.md says, and nowhere without rows."""

import json
import re
from fnmatch import fnmatch

import pytest

import reportgen
from reportgen import privacy
from reportgen.privacy import OUTPUTS, Holds
from tests.archive.keys import PASSWORD, make_key
from tests.archive.nights import approve, cli
from tests.privacy.markers import FEATURES, UNREAD, Markers, everything_written, people
from tests.support import ROOT

AUDITED, TRAINING = people(1000), people(5000)
MARKERS = Markers(AUDITED, TRAINING)

MODELS = """
import warnings
import numpy as np

def risk(rows):
    return np.clip(0.1 + 0.8 * (rows.income - 1e6) / 9e6 + 0.03 * (rows.region == "north"), 0.01, 0.99)

def amount(rows):
    warnings.warn(f"An odd row: {rows.iloc[0].to_dict()}")
    return 1.5e6 + rows.income / 2.01 + 1e4 * rows.years

def tiers(rows):
    high = risk(rows).to_numpy()
    return np.column_stack([(1 - high) ** 2, 2 * high * (1 - high), high**2])

def always_fails(rows):
    raise ValueError(f"Cannot score {rows.iloc[0].to_dict()}")

def refuses_one(rows):
    if (refused := rows.employer.astype(str).str.endswith("1000")).any():
        always_fails(rows[refused])
    return risk(rows)

def fails_later(rows):
    if len(rows) > 1000:
        always_fails(rows)
    return risk(rows)
"""
PLUG_IN = """
from reportgen import DataError, plugin

seen = []

def compute(audit, options):
    seen.append(audit.data.frame.iloc[0].to_dict())
    return plugin.Result()

def crash(audit, options):
    raise DataError(f"Cannot use {audit.data.frame.iloc[1].to_dict()}")

def fail(report):
    raise KeyError(str(seen))

LOOKS, CRASHES = plugin.Method("looks", "Looks", compute), plugin.Method("crashes", "Crashes", crash)
CHECK = plugin.check("ours", "Ours")(fail)
"""

BINARY = {"callable": "models.py:risk", "task": "binary", "classes": ["repaid", "defaulted"]}
BINARY |= {"positive_class": "defaulted", "favourable": "repaid"}
EXPLAINED = {"rows": 30, "background": 10, "orderings": 4}
EVERY_METHOD = {
    "others": True,
    "fairness": {"groups": ["sex"]},
    "shapley": EXPLAINED,
    "interaction": {"rows": 20},
}
RULES = [
    {"id": "enough", "metric": "data.rows", "min": 1000},
    {"id": "quiet", "no_finding": "caution"},
]
ON_CURVES = [*RULES, {"id": "falls", "monotonic": "income", "direction": "decreasing"}]
REGRESSION = {
    "model": {"callable": "models.py:amount", "task": "regression", "favourable": "low", "column": "logged"},
    "data": {"target": "claim"},
    "methods": EVERY_METHOD,
    "policy": ON_CURVES,
}
AUDITS = {
    "regression beside its logged predictions": REGRESSION,
    "two classes with adverse reasons": {
        "methods": EVERY_METHOD | {"shapley": EXPLAINED | {"explain": "adverse"}},
        "policy": ON_CURVES,
    },
    "three classes": {
        "model": {
            "callable": "models.py:tiers",
            "task": "multiclass",
            "classes": list("abc"),
            "favourable": "a",
        },
        "data": {"target": "tier"},
        "methods": EVERY_METHOD,
    },
    "recorded scores": {
        "model": BINARY | {"callable": None, "column": "score"},
        "methods": {"others": True, "fairness": {"groups": ["sex"]}},
    },
}

# Which of the manual's outputs each file is. The first pattern to match decides.
KINDS = {
    "*attachment": "PDF attachment",
    "*.pdf": "report.pdf",
    "*/report*.html": "report.html",
    "*.docx": "report.docx",
    "*.xlsx": "report.xlsx",
    "*/results.json": "results.json",
    "*/tables/*.csv": "results.json",
    "*.zip": "packed run",
    "kept-inputs/*": "packed run",
    "*/junit.xml": "junit.xml",
    "*/summary.md": "summary.md",
    "log": "log",
}


def holds(name):
    """Whatever the manual does not list, such as a manifest or the history page, may hold no cell."""
    return OUTPUTS[next((kind for pattern, kind in KINDS.items() if fnmatch(name, pattern)), "notification")]


@pytest.fixture(params=[True, False], ids=["with rows", "without rows"])
def include_rows(request):
    return request.param


@pytest.fixture
def audit(project, hook, mailbox, include_rows):
    """Write the people, the models and a config with these keys changed, and run it."""

    def run(rows=AUDITED, model=BINARY, data=None, output=None, **keys):
        rows.to_csv(project.folder / "data.csv", index=False)
        TRAINING.to_csv(project.folder / "train.csv", index=False)
        (project.folder / "models.py").write_text(MODELS)
        (project.folder / "house.py").write_text(PLUG_IN)
        roles = {"target": "outcome", "id": "customer", "timestamp": "applied", "features": FEATURES}
        project.configure(
            model=model | {"path": None},
            data=roles | {"reference": "train.csv"} | (data or {}),
            output={"include_rows": include_rows} | (output or {}),
            notify={"when": "always", "webhook": "${HOOK}", "email": mailbox.settings},
            **{"policy": RULES} | keys,
        )
        return cli("run", project.config)

    return run


@pytest.fixture
def search(project, hook, mailbox, include_rows):
    """Hold each output against what it may hold, and give the markers found in each."""

    def searching(*results, more=None):
        assert (len(hook.posts), len(mailbox.messages)) >= (1, 1)
        texts = everything_written(project.root, results, hook, mailbox) | (more or {})
        found = {name: MARKERS.found_in(text) for name, text in texts.items()}
        reports = [reportgen.load(run) for run in project.runs()]
        excess = {name: markers - allowed(name, markers, reports) for name, markers in found.items()}
        assert {name: sorted(markers)[:5] for name, markers in excess.items() if markers} == {}
        return found

    def allowed(name, markers, reports):
        level = holds(name) if include_rows else Holds.NO_CELL
        read = {marker for marker in markers if marker[0] not in UNREAD}
        if level is Holds.SENTENCES:
            # An error may quote any cell that was read, but only in the log.
            said = [of.message for report in reports for of in (*report.findings, *report.verdicts)]
            return read if name == "log" else MARKERS.found_in(" ".join(said))
        if level is Holds.PAGES:
            decisions = [report.tables.get("shapley.decisions", {"id": []}) for report in reports]
            explained = {person for table in decisions for person in table["id"]}
            return {marker for marker in read if marker[0] != "customer" or marker[1] in explained}
        return {Holds.NO_CELL: set(), Holds.TABLES: read, Holds.FILES: markers}[level]

    return searching


def columns(found, pattern):
    return {column for name, markers in found.items() if fnmatch(name, pattern) for column, _ in markers}


@pytest.mark.parametrize("name", AUDITS)
def test_every_method_of_each_task(audit, search, project, include_rows, name):
    result = audit(**AUDITS[name])
    assert result.exit_code == 1, result.output
    attached = privacy.attachments(reportgen.load(project.root / "latest"))
    found = search(result, more={f"{name} attachment": file.decode() for name, file in attached.items()})
    # The search does find what is there.
    assert columns(found, "*/results.json") >= ({"income"} if include_rows else set())


def test_the_documents_the_signed_review_and_the_packed_run(
    audit, search, project, include_rows, tmp_path, monkeypatch
):
    monkeypatch.setenv("REPORTGEN_KEY_PASSWORD", PASSWORD)
    output = {"formats": ["html", "pdf", "docx", "xlsx"], "keep_inputs": True if include_rows else ["model"]}
    ran = audit(methods={"shapley": EXPLAINED | {"explain": "adverse"}}, output=output)
    (run,) = project.runs()
    approved = approve(run, "--key", make_key(tmp_path / "reviewer")[0])
    packed = cli("pack", run, "--out", project.root / "packed.zip")
    assert [result.exit_code for result in (ran, approved, packed)] == [1, 0, 0], approved.output
    found = search(ran, approved, packed)

    pdfs = [name for name in found if name.endswith(".pdf")]
    assert len(pdfs) == 4  # the run's, the mail's, the signed copy and the reviewed one
    for name in pdfs:
        assert found[f"{name} attachment"] <= found[name]
    words = [name for name in found if name.endswith(".docx")]
    assert len(words) == 2  # the run's and the reviewed one
    assert all(found[name] == found[f"{run.name}/report.pdf"] for name in words)
    if include_rows:
        shown, stored = (
            {cell for column, cell in found[f"{run.name}/{name}"] if column == "customer"}
            for name in ("report.pdf", "results.json")
        )
        assert 0 < len(shown) < 10 and len(stored) > 100
        assert columns(found, "*.xlsx") >= {"customer", "income"} and columns(found, "*.zip") >= UNREAD
        assert "whole copy of data.csv, including " in packed.output
        assert all(f"“{name}”" in packed.output for name in UNREAD) and "“income”" not in packed.output


def spoiled(column, text):
    return AUDITED.astype({column: object}).assign(**{column: lambda rows: [*rows[column][:-1], text]})


FAILURES = {
    "a number that is text": (2, {"rows": spoiled("claim", "ZQE1239"), **REGRESSION}),
    "a date that is text": (2, {"rows": spoiled("applied", "ZQE1239")}),
    "classes that the model lacks": (2, {"rows": AUDITED.assign(outcome=AUDITED["employer"])}),
    "an input that is text": (2, {"rows": spoiled("income", "ZQE1239")}),
    "a weight that is text": (2, {"rows": spoiled("logged", "ZQE1239"), "data": {"weight": "logged"}}),
    "a score that is no probability": (
        2,
        {
            "rows": spoiled("score", AUDITED["logged"][0]),
            "model": AUDITS["recorded scores"]["model"] | {"returns": "probabilities"},
        },
    ),
    "a target that is no outcome": (
        2,
        {"model": {"callable": "models.py:risk", "task": "binary"}, "data": {"target": "claim"}},
    ),
    "a misspelt level": (
        2,
        {"methods": {"robustness": {"scenarios": {"s": {"employer": {"set": "ZQE100"}}}}}},
    ),
    "data that is too old": (2, {"data": {"max_age": "1d"}}),
    "a model that always fails": (2, {"model": BINARY | {"callable": "models.py:always_fails"}}),
    "a model that refuses one row": (2, {"model": BINARY | {"callable": "models.py:refuses_one"}}),
    "a model that fails in a method": (
        3,
        {"model": BINARY | {"callable": "models.py:fails_later"}, "methods": ["pdp"]},
    ),
    "a plug-in that fails": (3, {"plugins": ["house.py"], "methods": ["looks", "crashes"]}),
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_run_that_fails(audit, search, include_rows, name):
    status, keys = FAILURES[name]
    result = audit(**keys)
    assert result.exit_code == status, result.output
    # With rows, the log quotes the cell, so there was one to withhold from everything else.
    assert bool(search(result)["log"]) == include_rows, result.output


@pytest.mark.parametrize("include_rows", [False])
def test_the_computing_process_of_a_timeout_is_guarded_too(audit, search, capfd):
    model = REGRESSION["model"]
    keys = {"plugins": ["house.py"], "methods": ["crashes"], "compute": {"timeout": "1h"}}
    result = audit(model=model, data={"target": "claim"}, **keys)
    search(result, more={"the child's own output": "".join(capfd.readouterr())})
    assert all(text in result.output for text in ("UserWarning", "DataError", "in crash", "withheld"))


@pytest.mark.parametrize("include_rows", [False])
def test_a_private_run_copies_nothing_from_an_earlier_one(audit, project):
    methods = {
        "pdp": {},
        "ale": {},
        "importance": {},
        "performance": {},
        "fairness": {"groups": ["employer"]},
    }
    audit(methods=methods, output={"include_rows": True})
    approve(project.runs()[0])
    audit(methods=methods, rows=people(9000), model=BINARY | {"threshold": 0.4})
    private = reportgen.load(project.runs()[1])
    assert private.metrics["changes.baseline.compared"].value == 1
    assert MARKERS.found_in(private.to_json()) == set()


@pytest.mark.parametrize("include_rows", [False])
def test_validate_is_as_discreet_as_run(audit, search, project):
    audit(model=BINARY | {"callable": "models.py:always_fails"})
    result = cli("validate", project.config)
    assert (result.exit_code, "ValueError" in result.stderr, search(result)["log"]) == (2, True, set())


@pytest.mark.parametrize("include_rows", [True])
def test_a_notification_says_which_cell_and_which_rule(audit, hook):
    audit(rows=spoiled("applied", "ZQE1239"))
    assert re.search(r'data\.csv, row 24\d, column "applied"', hook.posts[0]["text"])
    audit()
    assert "must be at least 1,000. It is 240." in hook.posts[1]["text"]


@pytest.mark.parametrize("include_rows", [True])
def test_an_attachment_has_the_verdict_and_says_that_it_cannot_be_drawn(audit, project, tmp_path):
    audit(methods=["performance"])
    stored = reportgen.load(project.root / "latest")
    (tmp_path / "results.json").write_bytes(privacy.attachments(stored)["results.json"])
    attached = reportgen.load(tmp_path)
    assert (attached.metrics, attached.verdicts, attached.tables) == (stored.metrics, stored.verdicts, {})
    result = cli("render", tmp_path, "--out", tmp_path / "drawn")
    assert (result.exit_code, "Name the run's own folder" in result.stderr) == (2, True)
    assert json.loads((stored.folder / "results.json").read_bytes())["results"]["performance"]["tables"]


def test_the_manual_says_the_same_as_the_code():
    page = (ROOT / "docs" / "privacy.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `?([^|`]+)`? \| \*\*([^*]+)\*\* \|", page, re.MULTILINE)
    assert {name.lower(): level for name, level in rows} == {
        name.lower(): level.value for name, level in OUTPUTS.items()
    }
