"""Earlier releases' runs open whole, and their configs work. Nothing in tests/stored is rewritten."""

import io
import json
import re
import shutil
from dataclasses import asdict
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
import yaml

import reportgen
from reportgen.config.loading import load_config
from reportgen.config.schema import Config
from reportgen.contract.registry import built_in
from reportgen.render.html import report_draft, section_views
from tests.archive.nights import cli
from tests.support import ROOT

STORED = ROOT / "tests" / "stored"


@pytest.fixture(params=[path.name for path in STORED.glob("version-*")])
def record(request, tmp_path):
    """An approved run, and a later one whose model has a reversed effect."""
    folder = shutil.copytree(STORED / request.param, tmp_path / "reports")
    return folder, *sorted(path.parent for path in folder.glob("*/results.json"))


def test_every_number_is_read_back(record):
    for run in record[1:]:
        stored, report = json.loads((run / "results.json").read_bytes()), reportgen.load(run)
        for method, result in stored["results"].items():
            assert result["status"] == "ok"
            for name, metric in result["metrics"].items():
                assert report.metrics[f"{method}.{name}"].value == metric["value"]
            for name, table in result["tables"].items():
                loaded = report.results[method].to_dict()["tables"][name]
                assert {column: loaded[column] for column in table} == table
                assert all(cell is None for column in loaded.keys() - table.keys() for cell in loaded[column])


def test_an_earlier_run_has_todays_columns_and_settings(record):
    report, defaults = reportgen.load(record[2]), Config().resolved()
    for name, table in report.tables.items():
        assert [fault for fault in built_in().tables[name].mismatches(table) if "no column" in fault] == []
    for section in ("model", "data", "compute", "output", "notify", "report"):
        assert report.config[section].keys() == defaults[section].keys()


def test_a_run_that_stored_no_checks_gains_none():
    report = reportgen.load(max(STORED.glob("version-1/2*")))
    assert report.checks == []
    assert {finding.code: finding.evidence for finding in report.findings}[
        "effect_reversed"
    ] == "changes.effects"


@pytest.mark.parametrize("version", [2, 3, 4])
def test_a_cause_that_was_never_measured_folds_nothing(version):
    run = max(STORED.glob(f"version-{version}/2*"))
    stored, report = json.loads((run / "results.json").read_bytes())["findings"], reportgen.load(run)
    assert any(finding["cause"] for finding in stored)
    assert [(problem.cause.code, problem.cause.cause, problem.symptoms) for problem in report.problems] == [
        (finding["code"], finding["cause"], ()) for finding in stored
    ]
    assert not re.search("is a symptom of|also resolves", report_draft(report).filled.html)


def test_a_stored_cause_keeps_its_remedy_and_its_symptoms():
    run = max(STORED.glob("version-5/2*"))
    stored, report = json.loads((run / "results.json").read_bytes())["findings"], reportgen.load(run)
    problem = report.problems[0]
    assert (problem.cause.code, problem.cause.remedy) == ("wrong_sign", stored[0]["remedy"])
    assert asdict(problem.cause.gain) == stored[0]["gain"]
    symptoms = [finding["code"] for finding in stored if finding["cause"] == "wrong_sign"]
    assert [symptom.code for symptom in problem.symptoms] == symptoms
    assert report_draft(report).filled.html.count("This is a symptom of") >= len(symptoms) > 1


def test_stored_text_keeps_its_picture_and_its_quoted_metric():
    report = reportgen.load(min(STORED.glob("version-6/2*")))
    page = report_draft(report).filled.html
    scope = re.search(r'<section[^>]* id="[^"]*scope".*?</section>', page, re.DOTALL)[0]
    assert "This review covers 600 made-up loans." in re.sub("<[^>]*>", "", scope)
    assert 'alt="The lending process"' in scope and 'src="data:image/png;base64,' in scope
    (statistic,) = next(check for check in report.checks if check.code == "few_rows").statistics
    assert (statistic.value.value, statistic.below) == (600, 99)


def test_a_stored_figure_of_a_plug_in_keeps_its_picture_and_its_numbers(tmp_path):
    (run,) = STORED.glob("plugin-of-version-3/2*")
    assert cli("verify", run).exit_code == 0
    assert cli("render", run, "--out", tmp_path).exit_code == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    section = re.search(r'<section[^>]* id="concentration".*?</section>', page, re.DOTALL)[0]
    stored = json.loads((run / "results.json").read_bytes())
    ((figure, _),) = stored["plugins"]["concentration"]["view"]["figures"]
    assert f'src="{figure["src"]}"' in section
    cells = [row["cells"][0] for row in figure["tables"][0]["rows"]]
    assert re.findall(r'data-at="([^"]*)">([^<]*)<', section) == [(place, text) for text, _, place in cells]
    saved = pd.read_csv(
        io.StringIO(unquote(re.search(r'href="data:text/csv;charset=utf-8,([^"]*)', section)[1]))
    )
    shares = stored["results"]["concentration"]["tables"]["tenths"]["share"]
    assert saved.iloc[:, 1].tolist() == pytest.approx(shares, abs=5e-5)


def test_a_stored_monitoring_record_keeps_its_failed_night_and_its_owed_alerts(tmp_path):
    root = shutil.copytree(STORED / "monitoring-of-version-8", tmp_path / "reports")
    assert cli("verify", root).exit_code == 0
    page = report_draft(reportgen.load(max(root.glob("2*")))).filled.html
    assert "New since the run of 2026-01-01" in page
    config = {"output": {"series": "loans"}, "notify": {"webhook": "${UNSET_WEBHOOK}"}}
    (tmp_path / "audit.yaml").write_text(yaml.safe_dump(config))
    (row,) = json.loads(cli("status", tmp_path / "audit.yaml", "--json").stdout)
    assert {item["kind"]: item["since"] for item in row["problems"] if item["needs_attention"]} == {
        "attempt": "2026-01-03",
        "breach": "2026-01-02",
        "undelivered": "2026-01-02",
    }


def test_the_record_verifies_and_lists(record):
    folder, approved, faulty = record
    assert cli("verify", folder).exit_code == 0
    listed = cli("history", folder).output
    assert approved.name in listed
    assert faulty.name in listed


def test_every_section_is_drawn(record, tmp_path):
    views, crashed = section_views(reportgen.load(record[2]))
    shown = (
        "summary policy model data performance segments importance effects surrogate shapley fairness drift"
    )
    assert ({*shown.split(), "changes", "limits", "provenance"} - set(views), crashed) == (set(), [])
    assert cli("render", record[2], "--out", tmp_path / "drawn").exit_code == 0
    (title,) = (
        found.title for found in reportgen.load(record[2]).findings if found.code == "effect_reversed"
    )
    assert "has reversed" in title and title in (tmp_path / "drawn" / "report.html").read_text("utf-8")


def test_the_runs_can_be_compared(record, tmp_path):
    result = cli("compare", *record[1:], "--out", tmp_path / "compared")
    assert result.exit_code == 0, result.output
    found = json.loads((tmp_path / "compared" / "comparison.json").read_bytes())["findings"]
    assert "config_changed" not in [finding["code"] for finding in found]
    assert "reversed" in next((tmp_path / "compared").glob("*.html")).read_text(encoding="utf-8")


def values(tree, key=()):
    """Each single value in a config, by its key."""
    if not isinstance(tree, dict | list):
        return {key: tree}
    branches = tree.items() if isinstance(tree, dict) else enumerate(tree)
    return {at: value for name, branch in branches for at, value in values(branch, (*key, name)).items()}


@pytest.mark.parametrize("name", ["bike", "census", "nightly", "wine"])
def test_the_example_configs_of_version_1_ask_for_what_they_did(name):
    path = STORED / "configs-of-version-1" / f"{name}.yaml"
    written, config = yaml.safe_load(path.read_bytes()), load_config(path)
    assert [rule.id for rule in config.policy] == [rule["id"] for rule in written["policy"]]
    assert config.chosen_methods.keys() >= written.get("methods", {}).keys() - {"others"}


def test_a_config_with_every_key_of_version_1_runs_and_keeps_its_values(tmp_path):
    text = min(STORED.glob("version-1/*/config.yaml")).read_text(encoding="utf-8")
    text = text.replace("/srv/audits", tmp_path.as_posix())
    (tmp_path / "audit.yaml").write_text(text, encoding="utf-8")
    (tmp_path / "scoring.py").write_text("def predict(rows):\n    return 1 - rows.debt\n")
    rng = np.random.default_rng(0)
    loans = pd.DataFrame({"income": rng.uniform(20, 90, 200), "debt": rng.uniform(size=200)})
    loans["home"], loans["region"] = rng.choice(["own", "rent"], 200), rng.choice(["north", "south"], 200)
    loans["outcome"] = np.where(rng.uniform(size=200) < loans.debt, "default", "repaid")
    for name in ("night.csv", "train.csv"):
        loans.to_csv(tmp_path / name, index=False)

    report = reportgen.run(tmp_path / "audit.yaml")
    written = yaml.safe_load(text)
    assert {name: of.status for name, of in report.results.items()} == dict.fromkeys(written["methods"], "ok")
    assert [verdict.outcome for verdict in report.verdicts] == ["pass"] * 3
    assert values(written).items() <= values(report.config).items()
