"""A run says where a house rule was overridden, and needs the house file no more."""

import hashlib
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.commands.replay import replay
from reportgen.commands.validate import validate
from reportgen.config.loading import load_config
from reportgen.progress import Progress
from reportgen.results.override import override_text

HOUSE = """\
methods: {performance: , fairness: {groups: [sex, age]}}
policy:
  - {id: ranks, metric: performance.roc_auc, min: 0.7, inconclusive: fail}
  - {id: fair, metric: "fairness.impact_ratio.*", min: 0.8}
"""
WAIVER = "waiver: {owner: Risk, reason: Known, expires: 2030-01-31}"


@pytest.fixture
def overrides(load, tmp_path):
    def overrides(own, *options):
        (tmp_path / "house.yaml").write_text(HOUSE)
        return load(f"extends: house.yaml\n{own}", *options).origin.house_overrides

    return overrides


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("min: 0.70, warning_only: false, judge_by: interval, metric: performance.roc_auc", {}),
        ("min: 0.6", {"min": "loosened"}),
        ("min: 0.8", {"min": "tightened"}),
        ("min: null, max: 0.99", {"min": "loosened", "max": "tightened"}),
        ("inconclusive: allow", {"inconclusive": "loosened"}),
        ("warning_only: true", {"warning_only": "loosened"}),
        (WAIVER, {"waiver": "loosened"}),
        ("exclude: [performance.brier]", {"exclude": "loosened"}),
        ("judge_by: point", {"judge_by": "changed"}),
        (
            "metric: performance.accuracy, min: 0.9",
            dict.fromkeys(["metric", "min", "inconclusive"], "changed"),
        ),
    ],
)
def test_each_changed_key_of_a_house_rule_is_recorded(overrides, keys, expected):
    found = overrides(f"policy: [{{id: own, unused: age}}, {{id: ranks, {keys}}}]")
    assert set(found) <= {"ranks"}
    assert {change["key"]: change["effect"] for change in found.get("ranks", ())} == expected


@pytest.mark.parametrize(
    "option", ["policy.0.min=0.6", "policy.ranks.min=0.6", "policy=[{id: ranks, min: 0.6}]"]
)
def test_set_overrides_a_house_rule_in_the_open(overrides, option):
    assert override_text(overrides("", option)["ranks"]) == (
        "This house rule was loosened: min is 0.6 (--set) instead of 0.7 (house.yaml, line 3)."
    )


@pytest.mark.parametrize("option", ["policy.0.id=other", "policy.0={id: other, unused: age}"])
def test_set_cannot_remove_a_house_rule(overrides, option):
    with pytest.raises(reportgen.ConfigError, match='The house rule "ranks" cannot be removed'):
        overrides("", option)


def test_narrowing_or_omitting_a_method_overrides_the_rules_that_read_it(overrides):
    assert overrides("methods: {fairness: {groups: [sex, age]}, pdp: }") == {}
    narrowed, omitted = overrides("methods: {fairness: {groups: [sex]}}"), overrides("methods: [performance]")
    assert list(narrowed) == list(omitted) == ["fair"]
    assert "groups is [sex] (audit.yaml, line 2) instead of [sex, age]" in override_text(narrowed["fair"])
    assert "methods.fairness is omitted (audit.yaml, line 2)" in override_text(omitted["fair"])


def test_the_rule_is_held_against_every_house_file(load, tmp_path):
    (tmp_path / "group.yaml").write_text(HOUSE)
    (tmp_path / "unit.yaml").write_text("extends: group.yaml\npolicy: [{id: ranks, min: 0.9}]")
    found = load("extends: unit.yaml\npolicy: [{id: ranks, min: 0.8}]").origin.house_overrides["ranks"]
    assert [(change["house_file"], change["house_value"], change["effect"]) for change in found] == [
        ("group.yaml", 0.7, "tightened"),
        ("unit.yaml", 0.9, "loosened"),
    ]


def test_a_secret_variable_in_a_rule_is_not_recorded(overrides, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "hunter22")
    assert "hunter22" not in str(overrides("policy: [{id: ranks, description: '${SOME_TOKEN}'}]"))


def test_a_run_shows_its_overrides_and_outlives_the_house_file(tmp_path):
    random = np.random.default_rng(0)
    score = random.uniform(size=300)
    frame = pd.DataFrame({"x": random.normal(size=300), "score": score, "y": random.binomial(1, score)})
    frame.to_csv(tmp_path / "data.csv", index=False)
    house, config = tmp_path / "house/house.yaml", tmp_path / "loans.yaml"
    house.parent.mkdir()
    house.with_name("scope.md").write_text("Written for every model.")
    house.write_text(
        "methods: [performance]\nreport: {text: {scope: scope.md}}\noutput: {formats: [html]}\n"
        "policy: [{id: ranks, metric: performance.roc_auc, min: 0.95}]\n"
    )
    config.write_text(
        "extends: house/house.yaml\nmodel: {column: score}\ndata: {path: data.csv, target: y}\n"
        "policy: [{id: ranks, min: 0.6}]"
    )
    sentence = "loosened: min is 0.6 (loans.yaml, line 4) instead of 0.95 (house.yaml, line 4)."
    assert any(sentence in line for line in validate(config))
    report = reportgen.run(config)
    page = re.sub(r"<[^>]+>", "", (report.folder / "report.html").read_text())
    for words in (sentence, "House rules overridden: “ranks” was loosened.", "Written for every model."):
        assert words in page
    stored = json.loads((report.folder / "results.json").read_text())
    assert stored["verdicts"][0]["overrides"][0]["house_value"] == 0.95
    digest = hashlib.sha256(house.read_bytes()).hexdigest()
    assert stored["provenance"]["extends"] == [{"name": "house.yaml", "sha256": digest}]

    house.write_text(house.read_text() + "# Reviewed.\n")
    again = reportgen.run(config)
    assert again.config == report.config
    assert again.provenance["config_sha256"] != report.provenance["config_sha256"]
    shutil.rmtree(house.parent)
    assert load_config(report.folder / "config.yaml").resolved() == report.config
    assert replay(report, (), Progress()) == []


GUARDS = """\
data: {max_age: 26h}
output: {expected_every: 1d}
model: {review_every: 12 months}
notify: {when: [new_problem, recovery], webhook: "https://example.com/s3cr3t"}
"""


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ("data: {max_age: 1d}\nmodel: {review_every: 1y}\nnotify: {when: always}", {}),
        ("data: {max_age: 2d}", {"data.max_age": "loosened"}),
        ("output: {expected_every: null}", {"output.expected_every": "loosened"}),
        ("model: {review_every: 2 years}", {"model.review_every": "loosened"}),
        ("notify: {when: recovery}", {"notify.when": "loosened"}),
        ("notify: null", {"notify.webhook": "loosened", "notify.when": "changed"}),
    ],
)
def test_a_guard_that_is_removed_or_relaxed_is_an_override(tmp_path, own, expected):
    (tmp_path / "house.yaml").write_text(GUARDS)
    (tmp_path / "audit.yaml").write_text(f"extends: house.yaml\n{own}")
    found = load_config(tmp_path / "audit.yaml").origin.house_overrides
    assert {key: changes[0]["effect"] for key, changes in found.items()} == expected
    assert "s3cr3t" not in str(found)
