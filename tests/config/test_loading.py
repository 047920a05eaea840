import copy
import random

import numpy as np
import pandas as pd
import pytest
import yaml

from reportgen.config.loading import load_config, load_notify
from reportgen.contract.registry import built_in
from reportgen.errors import ConfigError, Problem, suggestion
from reportgen.methods import effects

FULL = """\
title: Modèle
model: {path: model.joblib, classes: ["<=50K", ">50K"], threshold: 0.5}
data:
  path: test.csv
  reference: train.csv
  labels: {age: Age (years)}
methods:
  importance: {repeats: 10, rows: all, groups: {capital: [gain, loss]}}
  pdp: {features: [age], pairs: [[age, sex]]}
policy:
  - {id: stable, metric: "performance.*", max: 0.25}
  - {id: ignored, unused: sex, waiver: {owner: Risk, reason: Known, expires: 2030-01-31}}
"""


def test_the_schema_gives_the_types(load):
    config = load(
        "title: 1.10\nseed: 010\noutput: {include_rows: no}\n"
        "model: {classes: [no, on], positive_class: no, threshold: 1e-3, version: 2024-13-45}\n"
        "data: {target: 01234, missing: [NULL, ~, 1:30, =], labels: {yes: 0x1F}, weight: null}"
    )
    assert (config.title, config.seed, config.output.include_rows) == ("1.10", 10, False)
    assert (config.model.classes, config.model.positive_class) == (["no", "on"], "no")
    assert (config.model.threshold, config.model.version) == (0.001, "2024-13-45")
    assert (config.data.target, config.data.weight) == ("01234", None)
    assert (config.data.missing, config.data.labels) == (["NULL", "~", "1:30", "="], {"yes": "0x1F"})


def test_all_errors_come_at_once_with_line_key_and_nearest_name(refusal):
    text = """\
titel: x
target: y
seed: 1
seed: 2
model: {task: binery, threshold: .nan}
data:
  path: ${NO_SUCH_VARIABLE}/a.csv
  features: age
  reference: {pth: a.csv}
methods:
  pdp: {rows: alll, gird: 2}
  ale:
    rows: 0
    pairs:
      - [a, b, c]
  shap:
policy:
  - unused: sex
"""
    assert refusal(text, "compute.jobs=two").splitlines() == [
        "audit.yaml has 15 problems:",
        '  --set compute.jobs: Expected a whole number, not "two".',
        '  line 1, titel: Unknown key. Did you mean "title"?',
        "  line 2, target: Unknown key here. It belongs under data.",
        "  line 3, seed: This key is given again on line 4. Keep one.",
        '  line 5, model.task: Expected "regression", "binary" or "multiclass", not "binery". '
        'Did you mean "binary"?',
        '  line 5, model.threshold: Expected a number, not ".nan".',
        "  line 7, data.path: The environment variable NO_SUCH_VARIABLE is not set, or is empty.",
        '  line 8, data.features: Expected a list, such as [a, b], not "age".',
        '  line 9, data.reference.pth: Unknown key. Did you mean "path"?',
        '  line 11, methods.pdp.rows: Expected a whole number or "all", not "alll". Did you mean "all"?',
        '  line 11, methods.pdp.gird: Unknown key. Did you mean "grid"?',
        '  line 13, methods.ale.rows: Expected a number above 0 or "all", not "0".',
        "  line 15, methods.ale.pairs[0]: Expected at most 2 items, not a list of 3.",
        '  line 16, methods.shap: Unknown key. Did you mean "shapley"?',
        "  line 18, policy[0].id: This key is required.",
    ]


def test_a_later_problem_gets_its_line_or_its_sections(load):
    problems = [Problem(("methods", "pdp", "grid"), "Second."), Problem(("data", "path"), "First.")]
    assert str(load(FULL).error(problems)).splitlines()[1:] == [
        "  line 4, data.path: First.",
        "  line 9, methods.pdp.grid: Second.",
    ]


@pytest.mark.parametrize("methods", ["\n  pdp:\n  ale:", " [pdp, ale]", " {pdp: {}, ale: {}}"])
def test_a_method_named_with_no_options_has_its_defaults(load, methods):
    chosen = load(f"methods:{methods}\ndata:\n  missing:\npolicy:\noutput:\n").chosen_methods
    assert chosen == {"pdp": effects.PdpOptions(), "ale": effects.AleOptions()}


def test_paths_start_at_the_configs_folder(tmp_path, monkeypatch):
    (tmp_path / "a.yaml").write_text("data: {path: ~/a.csv, reference: b.csv}\nmodel: {path: ~$m.pkl}")
    monkeypatch.setenv("HOME", "/home/someone")
    monkeypatch.chdir("/")
    config = load_config(tmp_path / "a.yaml")
    assert (str(config.data.path), config.data.reference.path) == ("/home/someone/a.csv", tmp_path / "b.csv")
    assert (config.model.path, config.output.dir) == (tmp_path / "~$m.pkl", tmp_path / "reports")


@pytest.mark.parametrize(
    "content",
    [
        FULL.encode("utf-8-sig"),
        FULL.encode("utf-16"),
        FULL.replace("\n", "\r\n"),
        FULL.replace("\n", "\r"),
        f"---\n{FULL}---\n",
        FULL.replace(": ", ":\t"),
    ],
    ids=["mark", "utf-16", "crlf", "cr", "dashes", "tab after colon"],
)
def test_a_config_as_people_save_it(load, content):
    assert load(content).resolved() == load(FULL).resolved()


BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{name}: &{name} [{', '.join([f'*{before}'] * 9)}]\n"
    for before, name in zip("abcdefgh", "bcdefghi", strict=True)
)
MERGE_BOMB = BOMB.replace("[x, x, x, x, x, x, x, x, x]", "{}").replace("[", "{<<: [").replace("]", "]}")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("# nothing\n", "is empty"),
        ("age,sex\n1,2\n", "does not hold keys"),
        (FULL.encode("cp1252"), "line 1: This is not UTF-8"),
        ("data:\n\tpath: a", "Indent with spaces"),
        ("data:\n\xa0\xa0path: a", "no-break space"),
        ("data: {path: ${DIR}/a.csv}", "in quotes"),
        ('data:\n  path: "C:\\data\\a.csv"', "single quotes"),
        ("seed: 1\ntitle: a: b", "line 2: This is not valid YAML"),
        ("seed: 1\ntitle: é\x07", "line 2: There is a control character"),
        ("seed: 1\n---\nseed: 2", "line 3: A second document"),
        ("title: !!python/name:os.getcwd x", "tags are not read"),
        ("title: {{ name }}", "A key must be a plain name"),
        ("title: *nowhere", "undefined alias"),
        ("title: &a [*a]", "limit of 20 levels"),
        ("data: &a {<<: *a}", "limit of 20 levels"),
        ("title: " + "[" * 100_000, "nesting"),
        ("title: " + "[" * 30 + "]" * 30, "limit of 20 levels"),
        (BOMB, "limit of 100,000 values"),
        (MERGE_BOMB, "limit of 100,000 values"),
        ("#" * 1_000_001, "1,000,000 bytes"),
        ("data: {path: a.csv, query: SELECT 1}", "either path or query"),
        ("data: {query: SELECT 1}", "needs a url"),
        ("data: {url: 'sqlite:///a.db', query: SELECT 1, max_age: 1d}", "needs timestamp"),
        ("data: {max_age: 26}", "with its unit"),
        ("data: {encoding: base64}", "Name an encoding"),
        ("data: {target: y, features: [y]}", "is the target"),
        ("data: {path: 's3://bucket/a.csv'}", "on this machine"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_an_unusable_config_gets_its_cause(refusal, content, said):
    assert said in refusal(content)


def test_aliases_and_merges_work_and_a_merged_key_can_be_replaced(load):
    chosen = load("methods:\n  pdp: &a {grid: 7, features: [x]}\n  ice: {<<: *a, grid: 9}").chosen_methods
    assert (chosen["pdp"].grid, chosen["ice"].grid, chosen["ice"].features) == (7, 9, ["x"])


def test_a_damaged_config_never_gives_another_kind_of_error(load):
    rng, refused = random.Random(0), 0
    for _ in range(300):
        text = list(FULL)
        for _ in range(3):
            place = rng.randrange(len(text))
            text[place : place + rng.randrange(4)] = rng.choice(
                [*"[]{}:,-&*!|>'\"#%?\n\t ", "${", "null", "<<: "]
            )
        try:
            load("".join(text))
        except ConfigError:
            refused += 1
    assert refused > 200


def test_a_dict_is_read_alike_and_left_as_it_was():
    given = {"methods": ["pdp"], "data": {"labels": {0: "First"}}, "model": {"classes": np.array([0, 1])}}
    given["data"]["features"] = pd.Index(["a", "b"])
    before = repr(copy.deepcopy(given))
    config = load_config(given, overrides=["methods.pdp.grid=5", "data.target=y"])
    assert (config.data.features, config.model.classes, config.data.labels) == (
        ["a", "b"],
        ["0", "1"],
        {"0": "First"},
    )
    assert repr(given) == before


def test_set_changes_one_option_and_switches_no_method_off(load):
    everything = load("seed: 1", "methods.pdp.grid=7").chosen_methods
    assert list(everything) == list(built_in().methods) and everything["pdp"].grid == 7
    assert list(load(FULL, "methods.ale=").chosen_methods) == ["pdp", "ale", "importance"]
    assert list(load(FULL, "methods=[ice]").chosen_methods) == ["ice"]
    assert list(load(FULL, "methods=[ice]", "methods.ice.grid=3").chosen_methods) == ["ice"]


def test_set_takes_texts_as_typed_and_lists_as_yaml(load):
    config = load(FULL, "title=Run #3: a=b", "output.formats=[]", "policy[0].max=0.5", "data.reference=null")
    assert (config.title, config.output.formats) == ("Run #3: a=b", [])
    assert (config.policy[0].max, config.data.reference) == (0.5, None)


@pytest.mark.parametrize(
    ("override", "said"),
    [
        ("seed", "takes KEY=VALUE"),
        ("policy.5.min=1", "a list of 2, numbered from 0"),
        ("title.x=1", "title is a single value"),
        ("data.features=[a", "not valid YAML"),
        ("dta.path=a", '--set dta: Unknown key. Did you mean "data"?'),
    ],
)
def test_a_bad_set_is_named(refusal, override, said):
    assert said in refusal(FULL, override)


def test_the_resolved_config_loads_again_from_anywhere(load, tmp_path):
    stored = load(FULL, "data.description=costs $${x}", "data.missing=[no, null, 007, '']").resolved()
    elsewhere = tmp_path / "run" / "config.yaml"
    elsewhere.parent.mkdir()
    elsewhere.write_text(yaml.safe_dump(stored))
    assert load_config(elsewhere).resolved() == load_config(stored).resolved() == stored
    assert load_config(elsewhere).data.description == "costs ${x}"


def test_notify_can_be_read_from_an_otherwise_unusable_config():
    assert (
        load_notify({"sed": 1, "data": {"url": "${NO_SUCH_VARIABLE}"}, "notify": {"retries": 4}}).retries == 4
    )
    with pytest.raises(ConfigError, match="Unknown key"):
        load_notify({"notify": {"retrys": 4}})


def test_others_runs_the_methods_not_named_and_is_stored_spelt_out(load):
    config = load("methods: {others: true, fairness: {groups: [sex]}}")
    every = load("title: x").resolved()["methods"]
    assert config.resolved()["methods"] == every | {"fairness": every["fairness"] | {"groups": ["sex"]}}
    assert list(load("methods: {others: false, pdp: {}}").chosen_methods) == ["pdp"]


def test_a_section_given_twice_is_to_be_merged(refusal):
    assert "again on line 2. Merge the two" in refusal("data: {path: a.csv}\ndata: {target: y}")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("education-num", None),
        ("region", None),
        ("duraton", "duration"),
        ("aeg", "age"),
        ("perf", "performance"),
    ],
)
def test_only_a_near_name_is_suggested(typed, meant):
    assert suggestion(typed, ["duration", "age", "performance"]) == (
        f' Did you mean "{meant}"?' if meant else ""
    )
