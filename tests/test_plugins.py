"""Methods and checks from outside the package, and the contract that every method keeps."""

import json
import shutil
import subprocess
import sys
from importlib.metadata import distributions

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import reportgen
from reportgen.cli import app
from reportgen.config.loading import load_config
from reportgen.contract.registry import built_in, split_placeholder
from reportgen.errors import ConfigError
from reportgen.render.html import sections
from tests.render.saved import downloads
from tests.review.test_every_check import TASKS, sound_rows, true_model
from tests.support import ROOT, audit, inapplicable

EXAMPLE = ROOT / "examples" / "plugin" / "house_checks.py"
# The top tenth, 91 to 100, holds this share of the tenth powers.
ROWS = pd.DataFrame({"a": np.arange(1.0, 101)})
TOP_SHARE = sum(n**10 for n in range(91, 101)) / sum(n**10 for n in range(1, 101))
RULES = [
    {"id": "spread", "metric": "concentration.top_share", "max": 0.5},
    {"id": "f", "no_finding": "concentrated"},
]
HEAD = "import pandas as pd\nfrom typing import TypedDict\nfrom reportgen.plugin import *\n"


def run(tmp_path, plugin=None, methods=("concentration",), formats=(), **config):
    if plugin is not None:
        (tmp_path / "ours.py").write_text(plugin)
        config["plugins"] = [str(tmp_path / "ours.py")]
    config = {
        "compute": {"jobs": 1},
        "output": {"formats": list(formats)} | config.pop("output", {}),
    } | config
    return reportgen.run(
        config | {"methods": methods}, model=lambda rows: rows["a"] ** 10, data=ROWS, out=tmp_path / "runs"
    )


def redrawn(report, tmp_path):
    result = CliRunner().invoke(app, ["render", str(report.folder), "--out", str(tmp_path / "again")])
    assert result.exit_code == 0, result.output
    return (tmp_path / "again" / "report.html").read_text(encoding="utf-8")


def assert_the_example_ran(report):
    assert report.metrics["concentration.top_share"].value == pytest.approx(TOP_SHARE)
    assert [verdict.outcome for verdict in report.verdicts] == ["fail", "fail"]
    assert report.verdicts[0].requirement == "Share of the top tenth must be at most 0.5."
    assert f"hold {TOP_SHARE:.0%} of" in report.verdicts[1].message


def test_the_example_is_short():
    assert len(EXAMPLE.read_text().splitlines()) < 40


def test_a_file_is_a_plugin_and_its_run_draws_and_verifies_without_it(tmp_path):
    marker = tmp_path / "was-run"
    report = run(tmp_path, EXAMPLE.read_text() + f"open({str(marker)!r}, 'w').close()\n", policy=RULES)
    assert_the_example_ran(report)
    marker.unlink()
    page = redrawn(report, tmp_path)
    section = page.partition('<section id="concentration"')[2].partition("</section>")[0]
    assert all(
        text in section for text in ("A few rows dominate", "data:image/png", "Share of the top tenth")
    )
    assert CliRunner().invoke(app, ["verify", str(report.folder)]).exit_code == 0
    assert not marker.exists()


def test_an_installed_package_is_a_plugin_and_runs_by_default(tmp_path, monkeypatch):
    source, site = shutil.copytree(EXAMPLE.parent, tmp_path / "source"), tmp_path / "site"
    install = [
        "install",
        "--quiet",
        "--no-index",
        "--no-build-isolation",
        "--no-deps",
        "--target",
        site,
        source,
    ]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    assert [package.name for package in distributions(path=[str(site)])] == ["house-checks"]
    monkeypatch.syspath_prepend(site)
    assert "concentration" in load_config({}).chosen_methods
    report = run(tmp_path, policy=RULES)
    assert_the_example_ran(report)
    assert report.provenance["plugins"] == [{"name": "house-checks", "version": "1.0"}]


def test_one_configs_plugin_is_unknown_to_the_next(tmp_path):
    load_config({"plugins": [str(EXAMPLE)], "policy": RULES})
    with pytest.raises(reportgen.ConfigError, match="names no known metric"):
        load_config({"policy": RULES})


PLAIN = f"""{HEAD}
class Options(MethodOptions):
    top: int = 2

@table("mine.largest", individuals=True)
class Largest(TypedDict):
    who: str
    amount: float

def compute(audit, options):
    top = [Largest(who="<b>x", amount=value) for value in audit.data.frame["a"].nlargest(options.top)]
    return Result({{"count": Metric(len(top))}}, frames({{Largest: top}}))

METHOD = Method("mine", "Mine", compute, Options, {{"count": MetricInfo("Rows kept", "")}})
"""


def test_the_example_has_a_chart_with_its_numbers(tmp_path):
    report = run(tmp_path, EXAMPLE.read_text(), formats=["html"])
    [rows] = [
        rows for rows in downloads(report.html_path.read_text("utf-8")).values() if rows[0][0] == "Tenth"
    ]
    assert rows[:2] == [["Tenth", "Share (fraction)"], [1, pytest.approx(TOP_SHARE)]]
    assert redrawn(report, tmp_path) == report.html_path.read_text("utf-8")


def test_the_example_of_the_last_release_still_runs_and_draws_its_picture(tmp_path):
    released = (ROOT / "tests/stored/plugin-of-version-3.py").read_text()
    assert_the_example_ran(report := run(tmp_path, released, policy=RULES, formats=["html"]))
    section = report.html_path.read_text("utf-8").partition('<section id="concentration"')[2]
    assert '<img src="data:image/png' in section.partition("</section>")[0]


def test_a_plugin_reaches_page_one_and_the_clause_maps_as_a_built_in_method_does(tmp_path):
    declared = """
VIEW = plugin.View(
    "concentration", view, drivers=lambda report: [("a", 0.75)],
    headlines=lambda report: [plugin.Headline("Top tenth", "64%", prominence="lead")],
    clause_evidence={"drift": ("our own measure of drift", None)},
)"""
    report = run(tmp_path, EXAMPLE.read_text() + declared, report={"frameworks": ["sr_26_2"]})
    page = redrawn(report, tmp_path)
    assert all(text in page.partition("</header>")[0] for text in ("Top tenth", "75%"))
    assert 'href="#concentration">our own measure of drift' in page


def test_options_are_checked_and_a_method_with_no_view_gets_a_plain_section(tmp_path):
    with pytest.raises(reportgen.ConfigError, match=r"methods\.mine\.top.*whole number"):
        run(tmp_path, PLAIN, {"mine": {"top": "many"}})
    report = run(tmp_path, PLAIN, {"mine": {"top": 3}}, ["html"])
    assert report.tables["mine.largest"]["amount"].tolist() == [100, 99, 98]
    assert "&lt;b&gt;x" in report.html_path.read_text(encoding="utf-8")


def test_a_table_of_individuals_is_dropped_by_its_declaration(tmp_path):
    assert run(tmp_path, PLAIN, ["mine"], output={"include_rows": False}).results["mine"].tables == {}


def test_a_plugins_own_template_is_stored_with_the_run(tmp_path):
    template = "{% call ui.section('mine', 'Ours') %}<p>{{ view.said }} it is.</p>{% endcall %}"
    view = f"VIEW = View('mine', lambda report: {{'said': '<so>'}}, template={template!r})"
    assert "<p>&lt;so&gt; it is.</p>" in redrawn(run(tmp_path, PLAIN + view, ["mine"]), tmp_path)


@pytest.mark.parametrize(
    "body",
    [
        "raise SystemExit",
        "return Result(tables={'stray': pd.DataFrame({'a': [1]})})",
        "return Result(options={'when': pd.Timestamp(0)})",
        "return None",
    ],
)
def test_a_plugins_method_crashes_alone(tmp_path, body):
    plugin = f"{HEAD}def compute(audit, options):\n    {body}\nMETHOD = Method('mine', 'Mine', compute)"
    report = run(tmp_path, plugin, ["mine", "ale"])
    assert (report.crashed, report.exit_status, report.results["ale"].status) == (["mine"], 3, "ok")


def test_a_check_that_crashes_passes_no_rule(tmp_path):
    plugin = f"{HEAD}@check('ours', 'Ours')\ndef ours(report):\n    return report.metrics['absent']"
    report = run(tmp_path, plugin, [], policy=[{"id": "r", "no_finding": "ours"}])
    assert (report.verdicts[0].outcome, report.exit_status) == ("not_run", 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("M = Method('drift', 'Mine', print)", 'name "drift" is taken'),
        ("C = check('few_rows', 'Mine')(print)", 'name "few_rows" is taken'),
        ("M = Method('a.b', 'Mine', print)", "letters, digits"),
        ("C = check('ours', 'Mine', needs=('drfit',))(print)", '"drfit"'),
        ("import absent_library", "absent_library"),
        ("raise SystemExit", "SystemExit"),
    ],
)
def test_a_plugin_that_cannot_be_used_is_refused_by_name(tmp_path, text, message):
    with pytest.raises(reportgen.ConfigError, match=rf"ours\.py.*{message}"):
        run(tmp_path, HEAD + text, [])


def test_a_stored_method_that_this_installation_lacks_shows_its_tables(tmp_path):
    report = run(tmp_path, methods=["ale"])
    stored = json.loads((report.folder / "results.json").read_text(encoding="utf-8"))
    stored["results"]["later"] = stored["results"]["ale"] | {
        "tables": {"things": {"name": ["a later thing"]}}
    }
    report.folder = tmp_path / "edited"
    report.folder.mkdir()
    (report.folder / "results.json").write_text(json.dumps(stored), encoding="utf-8")
    assert "a later thing" in redrawn(report, tmp_path)


PLACED = """
def compute(audit, options):
    return Result({"earlier": Metric(len(audit.results))})
"""


def test_a_method_runs_and_is_shown_after_the_one_that_it_names(tmp_path):
    plugin = HEAD + PLACED + 'LATE = Method("late", "Late", compute, needs=("early", "ale"), after="pdp")\n'
    plugin += 'EARLY = Method("early", "Early", compute, after="pdp")\n'
    plugin += 'LOOSE = Method("loose", "Loose", compute)\n'
    plugin += 'VIEW = View("early", lambda report: {}, after="policy")\n'
    report = run(tmp_path, plugin, ["loose", "late", "ale", "early", "pdp"])
    assert list(report.results) == ["pdp", "early", "ale", "late", "loose"]
    assert report.metrics["late.earlier"].value == 2
    shown = [view.name for view in sections(report)]
    assert shown[shown.index("policy") + 1] == "early"
    assert shown[shown.index("drift") : shown.index("limits")] == ["drift", "late", "loose", "changes"]


@pytest.mark.parametrize(
    ("declarations", "message"),
    [
        (
            'A = Method("a", "A", compute, after="b")\nB = Method("b", "B", compute, needs=("a",))',
            "a follows b",
        ),
        ('A = Method("a", "A", compute, order=5)', "replace order= by after="),
        ('A = Method("a", "A", compute, priority=5)', "replace order= by after="),
        ('A = View("a", compute, order=5)', "replace order= by after="),
        ('A = Method("a", "A", compute, after="perfomance")', 'no method or section.*"performance"\\?$'),
        ('A = Method("a", "A", compute, findings_after="drift")', "remove priority= and findings_after="),
        ('A = Method("a", "A", compute)\nB = View("a", compute, after="efects")', '"efects".*"effects"'),
    ],
)
def test_a_place_that_is_a_cycle_or_a_number_is_refused(tmp_path, declarations, message):
    with pytest.raises(ConfigError, match=message):
        run(tmp_path, HEAD + PLACED + declarations, ["pdp"])


@pytest.mark.parametrize("task", TASKS)
def test_every_method_keeps_the_contract(task, tmp_path):
    """Its tables are as declared, which `audit` asserts; and so are its metrics. It needs no other method."""
    sound_rows(task, 1, 300).to_csv(tmp_path / "train.csv", index=False)
    classes = {"binary": [0, 1], "multiclass": [0, 1, 2]}.get(task)
    config = {
        "plugins": [str(EXAMPLE)],
        "model": {"task": task, "classes": classes},
        "data": {"target": "y", "features": ["a", "b", "kind"], "reference": str(tmp_path / "train.csv")},
    }
    registry, rows = load_config(config).registry, sound_rows(task, 2, 300)
    options = {name: {} for name in registry.methods} | {"fairness": {"groups": ["group"]}}
    together = audit(true_model(task), rows, options, **config)
    assert [name for name in together.metrics if not registry.find_metric(name)] == []
    assert [
        name
        for name, table in together.tables.items()
        if "row" in table and not registry.tables[name].individuals
    ] == []
    for name, method in registry.methods.items():
        assert together.results[name].status == ("not_applicable" if name in inapplicable(task) else "ok"), (
            name
        )
        running = list(registry.evidence)
        assert set(method.needs) <= set(running[: running.index(name)])
        for metric, info in method.metrics.items():
            assert ("{}" in info.label) == bool(split_placeholder(metric)[1]), metric
    for name in ("concentration", "robustness", "importance", "drift"):
        alone = audit(true_model(task), rows, {name: options[name]}, **config)
        assert alone.results[name].to_dict() == together.results[name].to_dict(), name


def test_every_check_says_what_it_is_and_names_what_exists():
    registry = built_in()
    checks = registry.checks
    for code, check in checks.items():
        assert check.observe.__doc__, code
        assert check.advice or check.about == "explanation", code
        assert not check.evidence or check.evidence in registry.tables, code
        assert set(check.needs) <= set(registry.evidence), code


CONTRIBUTING = """
def compute(audit, options):
    return Result()

@check("seen", "Seen")
def seen(report):
    return Observation("note", "It was seen.")

def remarks(report):
    return [Observation("note", "It is slight."), Observation("serious", "It is grave.")]

def trial(report, feature):
    return 1.0, "our probe moved a prediction"

PROBE = Method("probe", "Probe", compute, policy=PolicyInfo(trial=trial), remarks={"seen": remarks})
"""


def test_a_method_can_settle_a_rule_and_add_to_a_finding(tmp_path):
    report = run(tmp_path, HEAD + CONTRIBUTING, ["probe"], policy=[{"id": "r", "unused": "a"}])
    [verdict] = report.verdicts
    assert (verdict.outcome, verdict.message) == ("fail", "The model uses a: our probe moved a prediction.")
    [finding] = [finding for finding in report.findings if finding.code == "seen"]
    assert (finding.severity, finding.message) == ("serious", "It was seen. It is grave.")


def contributing(body, declaration):
    return f"""{HEAD}
def function(report, *question):
    {body}

@check("seen", "Seen")
def seen(report):
    return Observation("serious", "It was seen.")

PROBE = Method("probe", "Probe", lambda audit, options: Result(), {declaration})
"""


@pytest.mark.parametrize("body", ["raise KeyError('a')", "raise SystemExit", "return float('nan'), 7"])
@pytest.mark.parametrize(
    ("declaration", "rule", "part"),
    [
        ("policy=PolicyInfo(trial=function)", {"unused": "a"}, "probe.trial"),
        ("policy=PolicyInfo(shares=function)", {"max_importance_share": 0.5}, "probe.shares"),
        ("remarks={'seen': function}", {"no_finding": "seen"}, "seen"),
    ],
)
def test_a_contribution_that_crashes_passes_no_rule(tmp_path, body, declaration, rule, part):
    report = run(tmp_path, contributing(body, declaration), ["probe"], policy=[{"id": "r"} | rule])
    assert (report.verdicts[0].outcome, report.crashed, report.exit_status) == ("not_run", [part], 3)
    assert "method_crashed" in [finding.code for finding in report.findings]


def test_the_report_names_a_contribution_that_crashed(tmp_path):
    plugin = contributing("raise KeyError", "policy=PolicyInfo(trial=function)")
    report = run(tmp_path, plugin, ["probe"], ["html"], policy=[{"id": "r", "unused": "a"}])
    assert "The trial function of “Probe”" in report.html_path.read_text(encoding="utf-8")


@pytest.mark.parametrize("error", ["NotApplicable", "Inconclusive", "Excused"])
def test_a_remark_that_does_not_apply_leaves_the_finding(tmp_path, error):
    plugin = contributing(f"raise {error}('No.')", "remarks={'seen': function}")
    report = run(tmp_path, plugin, ["probe"], policy=[{"id": "r", "no_finding": "seen"}])
    assert (report.verdicts[0].outcome, report.verdicts[0].message) == ("fail", "It was seen.")


def test_a_blind_spot_that_crashes_is_a_serious_finding(tmp_path):
    (tmp_path / "ours.py").write_text(
        f"{HEAD}M = Method('probe', 'Probe', lambda *_: Result(), policy=PolicyInfo(blind_spot=float))"
    )
    config = {
        "plugins": [str(tmp_path / "ours.py")],
        "data": {"target": "y"},
        "policy": [{"id": "r", "no_finding": "serious"}],
        "compute": {"jobs": 1},
        "output": {"formats": []},
    }
    rows = sound_rows("regression", 0, 150)[["a", "b", "y"]]
    report = reportgen.run(
        config, model=lambda rows: 10 + rows.a - rows.b / 2, data=rows, out=tmp_path / "runs"
    )
    assert (report.verdicts[0].outcome, report.crashed, report.exit_status) == (
        "fail",
        ["probe.blind_spot"],
        3,
    )


@pytest.mark.parametrize(
    "declared",
    [
        'lambda report: {"figures": [view(report)["figures"][0][0]]}',
        'lambda report: {"figures": [(report.tables["concentration.tenths"], "A caption.")]}',
        'view, headlines=lambda report: [plugin.Headline("Share", 0.045)]',
    ],
)
def test_a_malformed_view_costs_only_its_own_section(tmp_path, declared):
    with pytest.raises(RuntimeError, match="lacks the section concentration, which"):
        run(
            tmp_path,
            EXAMPLE.read_text() + f'VIEW = plugin.View("concentration", {declared})',
            formats=["html"],
        )
    assert "Sign-off" in (tmp_path / "runs/latest/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("metric", "status", "exit_status"), [("z.nope", "error", 3), ("performance.rmse", "not_checked", 1)]
)
def test_a_check_that_asks_for_an_undeclared_metric_crashes(tmp_path, metric, status, exit_status):
    plugin = f"{HEAD}@check('ours', 'Ours')\ndef ours(report):\n    measured(report, '{metric}')"
    report = run(tmp_path, plugin, [], policy=[{"id": "r", "no_finding": "ours"}])
    [checked] = [check for check in report.checks if check.code == "ours"]
    assert (checked.status, report.verdicts[0].outcome, report.exit_status) == (
        status,
        "not_run",
        exit_status,
    )
    assert metric in checked.reason
