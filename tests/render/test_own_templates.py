"""Users' own templates: what the manual promises of them, and copies of an earlier release's."""

import re
import zipfile
from dataclasses import replace

import pytest

import reportgen
from reportgen.render.html import report_draft
from reportgen.render.paper import for_paper
from reportgen.render.stale_templates import stale_templates
from reportgen.resources import shipped_folder
from tests.render.saved import downloads
from tests.support import ROOT

REPLACED = "was written for an earlier release"


def release(version):
    with zipfile.ZipFile(ROOT / f"tests/stored/templates-of-version-{version}.zip") as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def page(report, templates):
    draft = report_draft(replace(report, branding=report.branding | {"templates": templates}))
    assert draft.failures == []
    return draft.filled.html


def run_with(templates, applicants, folder):
    for name, text in templates.items():
        (folder / "house" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "house" / name).write_text(text, encoding="utf-8")
    config = {
        "data": {"target": "y"},
        "methods": ["performance"],
        "report": {"templates": str(folder / "house")},
        "output": {"formats": ["html"]},
        "compute": {"jobs": 1},
    }
    return reportgen.run(config, out=folder / "reports", model=applicants[0], data=applicants[1])


@pytest.mark.parametrize("copied", ["", "macros", "base|report", "sections|appendices|methods", "parts"])
@pytest.mark.parametrize("version", [1, 3])
def test_a_stored_run_renders_whatever_it_copied_from_its_release(version, copied):
    report = reportgen.load(max((ROOT / f"tests/stored/version-{version}").glob("*/results.json")).parent)
    html = page(report, {name: text for name, text in release(version).items() if re.match(copied, name)})
    # An earlier frame has no glossary, and earlier macros give each method an appendix of its own.
    unknown = {"": "supporting glossary", "base|report": "supporting glossary", "macros": "supporting"}
    sections = re.findall('<section id="([^"]*)"', page(report, {}))
    expected = [name for name in sections if name not in unknown.get(copied, "").split()]
    assert re.findall('<section id="([^"]*)"', html) == expected
    assert "Sign-off" in for_paper(html)
    assert html.count("<figure") == page(report, {}).count("<figure") > 3
    assert (REPLACED in html) == (copied in ("", "sections|appendices|methods"))


def test_only_the_stale_template_of_a_stored_run_is_replaced():
    report = reportgen.load(max((ROOT / "tests/stored/version-3").glob("*/results.json")).parent)
    name = "sections/performance.html.j2"
    html = page(report, {name: release(3)[name], "sections/sign-off.html.j2": "<p>Our own approval.</p>"})
    assert html.count(REPLACED) == 1
    assert f"template {name} {REPLACED}" in html
    assert "Our own approval." in html


@pytest.mark.parametrize(
    "name", sorted(name for name in release(3) if re.match("sections/|appendices/", name))
)
def test_each_section_of_the_last_release_is_refused_before_any_work_or_still_works(name, stored):
    copied = {name: release(3)[name]}
    if name not in stale_templates(copied):
        assert REPLACED not in page(stored, copied)


def test_a_new_run_refuses_a_stale_copy_and_says_what_to_do(applicants, tmp_path):
    name = "sections/performance.html.j2"
    with pytest.raises(reportgen.ConfigError, match=f"(?s){name} .*copied afresh"):
        run_with({name: release(3)[name]}, applicants, tmp_path)
    assert not list(tmp_path.glob("reports/*/results.json"))


def test_fresh_copies_of_every_template_work(applicants, tmp_path):
    shipped = shipped_folder("templates")
    copies = {path.relative_to(shipped).as_posix(): path.read_text("utf-8") for path in shipped.rglob("*.j2")}
    assert REPLACED not in run_with(copies, applicants, tmp_path).html_path.read_text("utf-8")


def test_a_table_of_a_template_is_saved_with_its_exact_numbers(stored):
    own = """{% set auc = report.evidence.performance.metrics.roc_auc %}
    {{ ui.table("Ours", ["Name", "Share", "AUC"], [["=<b>", 0.00123 | percent, ui.estimate(auc)]]) }}
    {% call ui.table("Called", ["Rows"]) %}{{ ui.row([1234.5 | count]) }}{% endcall %}"""
    html = page(stored, {"sections/sign-off.html.j2": own})
    assert re.search(r">=&lt;b&gt;</td>\s*<td class=\"r\">&lt;1%<", html)
    files, auc = list(downloads(html).values()), stored.metrics["performance.roc_auc"]
    assert [
        ["Name", "Share", "AUC", "AUC (lower)", "AUC (upper)"],
        ["'=<b>", 0.00123, auc.value, auc.lower, auc.upper],
    ] in files
    assert [["Rows"], [1234.5]] in files


def test_own_macros_set_the_built_in_tables_and_figures_too(stored):
    html, plain = (
        page(stored, {"macros.html.j2": release(3)["macros.html.j2"].replace("<b>", "<b>House ")}),
        page(stored, {}),
    )
    assert html.count("House Figure") == plain.count('data-name="Figure') > 3
    assert html.count("House Table") == plain.count('data-name="Table')
    tables = [rows for name, rows in downloads(plain).items() if name.startswith("table")]
    assert [rows for name, rows in downloads(html).items() if name.startswith("table")] == tables
    assert downloads(html).keys() == downloads(plain).keys()
