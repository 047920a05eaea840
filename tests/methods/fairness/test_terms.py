"""A rate has one name in the whole report, and a rule leads to the figure that it quotes."""

import re
from html import unescape

import pandas as pd
import pytest

from reportgen.methods.fairness.view import build
from reportgen.privacy import released
from reportgen.render.html import report_draft
from tests.methods.fairness.applicants import applicants, run

STANDARD_NAMES = re.compile(r"true positive|false positive|precision\b", re.IGNORECASE)
GAPS = ("selection_gap", "true_positive_gap", "false_positive_gap", "equalized_odds_gap", "precision_gap")
TWO = ("Female", 600, 240), ("Male", 800, 640)
THREE = *TWO, ("Other", 60, 27)


def judged(folder, groups, metrics, favourable="0", **options):
    policy = [
        {"id": name, "metric": f"fairness.{name}.sex"} | ({"min": 0.8} if "ratio" in name else {"max": 0.01})
        for name in metrics
    ]
    methods = {"fairness": {"groups": ["sex"], **options}}
    frame = applicants(*groups)
    # A quarter default, so that a rate differs from its mirror image.
    frame["default"] = (frame.index % 4 == 0).astype(int)
    return run(folder, frame, methods, favourable=favourable, policy=policy, report={"unit": "loan"}), frame


def text_of(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def column(table, title):
    position = [column.title for column in table.columns].index(title)
    return [row.cells[position].number.value for row in table.rows]


def test_rates_of_the_negative_class_do_not_take_the_standard_names(tmp_path):
    report, frame = judged(tmp_path, TWO, GAPS)
    assert {"unequal_selection", "unequal_errors"} <= {finding.code for finding in report.findings}
    html = report_draft(report).filled.html
    page = text_of(re.sub(r"<(script|style).*?</\1>", "", html, flags=re.DOTALL))
    assert not STANDARD_NAMES.search(page)
    terms = "equal opportunity", "equalised odds", "demographic parity", "adverse impact ratio", "four-fifths"
    assert [term for term in terms if term not in page.lower()] == []
    accepted = (frame["debt"] == 0)[frame["default"] == 1].groupby(frame["sex"]).mean()
    errors = build(report).attributes[0].errors
    assert column(errors, "Selection rate if “1”") == pytest.approx(list(accepted))


def test_rates_of_the_positive_class_keep_the_standard_names(tmp_path):
    report, frame = judged(tmp_path, TWO, GAPS, favourable="1")
    flagged = (frame["debt"] == 1)[frame["default"] == 0].groupby(frame["sex"]).mean()
    assert column(build(report).attributes[0].errors, "False positive rate") == pytest.approx(list(flagged))


@pytest.mark.parametrize(
    ("groups", "options", "pair", "row_name"),
    [
        (TWO, {}, "Female against Male", "Female"),
        (THREE, {}, "Female against Male", "Lowest: Female against Male"),
        (THREE, {"compare_with": {"sex": "Female"}}, "Other against Female", "Lowest: Other against Female"),
    ],
)
def test_a_rule_names_its_groups_and_a_notification_does_not(tmp_path, groups, options, pair, row_name):
    report, _ = judged(tmp_path, groups, ["impact_ratio"], **options)
    assert report.verdicts[0].message.startswith(f"Impact ratio by sex ({pair}) is ")
    assert "Female" not in repr(released(report, "notification").verdicts)
    (row,) = (row for row in build(report).attributes[0].table.rows if row.evidence)
    rates = {name: accepted / size for name, size, accepted in groups}
    low, base = pair.split(" against ")
    assert row.cells[0].text == row_name
    assert row.cells[-1].number.value == pytest.approx(rates[low] / rates[base])


def test_each_rule_leads_to_a_row_with_its_own_value_and_interval(tmp_path):
    report, _ = judged(tmp_path, THREE, ["impact_ratio", *GAPS, "proxy_strength", "proxy_auc"])
    view = build(report)
    lines = [*view.attributes[0].table.rows, *view.proxies.rows, *view.gaps[0][0].rows]
    for verdict in report.verdicts:
        (check,) = verdict.checks
        row = next(row for row in lines if check["metric"] in row.evidence)
        shown = [
            (cell.number.value, cell.number.lower, cell.number.upper) for cell in row.cells if cell.number
        ]
        assert (check["value"], check["lower"], check["upper"]) in shown, verdict.id


def test_the_statistic_of_adverse_impact_is_the_ratio_against_four_fifths(tmp_path):
    report, _ = judged(tmp_path, TWO, [])
    (statistic,) = next(check for check in report.checks if check.code == "unequal_selection").statistics
    assert statistic.value.value == pytest.approx((240 / 600) / (640 / 800))
    assert (statistic.below, statistic.subject) == (0.8, "sex")


def test_the_equalised_odds_gap_is_bold_only_if_the_larger_of_its_parts_is(tmp_path):
    # Those who repay are selected at 80% and 70% of 2,000; those who default, at 50% and 30% of 20.
    repay = applicants(("a", 2000, 1600), ("b", 2000, 1400)).assign(default=0)
    default = applicants(("a", 20, 10), ("b", 20, 6)).assign(default=1)
    report = run(tmp_path, pd.concat([repay, default], ignore_index=True), {"fairness": {"groups": ["sex"]}})
    cells = {row.cells[0].text: row.cells[1] for row in build(report).gaps[0][0].rows}
    assert cells["Equalised odds gap"].number.value == pytest.approx(0.2)
    assert cells["Equal opportunity gap"].strong and not cells["Equalised odds gap"].strong
