"""`extends`: how files are merged, where their paths start, and how their mistakes are named."""

import time
from datetime import date
from pathlib import Path

import pytest
import yaml

from reportgen.archive.ownership import maker_of_config
from reportgen.commands.schedule import definition
from reportgen.config.loading import load_config, load_notify
from reportgen.config.whereabouts import locate
from reportgen.errors import ConfigError, Problem

RULES = """\
policy:
  - {id: ranks, metric: performance.roc_auc, min: 0.7, inconclusive: fail}
  - {id: stable, metric: "drift.psi.*", max: 0.25}
"""
EXTENDS = "extends: house/house.yaml\n"
WEBHOOK = "http://127.0.0.1:9/house-secret"


@pytest.fixture
def write(tmp_path):
    def write(text, name="house/house.yaml"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    return write


def rules(config):
    return [rule.model_dump(exclude_defaults=True) for rule in config.policy]


def test_mappings_merge_lists_are_replaced_and_later_files_win(write, load):
    write("seed: 1\nreport: {organisation: A, paper: letter}\noutput: {formats: [html, pdf]}", "a.yaml")
    write("seed: 2\nreport: {organisation: B, panels: 3}", "b.yaml")
    config = load("extends: [a.yaml, b.yaml]\nreport: {panels: 4}\noutput: {formats: [xlsx]}")
    alone = "seed: 2\nreport: {organisation: B, paper: letter, panels: 4}\noutput: {formats: [xlsx]}"
    assert config.resolved() == load(alone).resolved()


def test_a_file_reached_twice_does_not_undo_what_was_laid_over_it(write, load):
    write("seed: 1\n" + RULES, "top.yaml")
    write("extends: top.yaml\nseed: 2", "left.yaml")
    write("extends: ../top.yaml", "house/right.yaml")
    config = load("extends: [left.yaml, house/right.yaml]")
    assert (config.seed, len(config.policy)) == (2, 2)
    assert [file.name for file in config.extends] == ["top.yaml", "left.yaml", "right.yaml"]


@pytest.mark.parametrize(
    "example", sorted(Path(__file__).parents[2].glob("configs/*.yaml")), ids=lambda f: f.stem
)
def test_a_config_means_the_same_as_a_house_file(example, load):
    try:
        direct = load_config(example, overrides=["output.dir=/record", "output.series=one"])
    except ConfigError:
        pytest.skip("It is no config, or needs files or variables that are made for it.")
    assert load(f"extends: {example}\noutput: {{dir: /record, series: one}}").resolved() == direct.resolved()


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ("min: 0.6", {"metric": "performance.roc_auc", "min": 0.6, "inconclusive": "fail"}),
        ("min: null, max: 0.9, inconclusive: null", {"metric": "performance.roc_auc", "max": 0.9}),
        ("unused: sex", {"unused": "sex"}),
        ("metric: performance.brier, max: 0.2", {"metric": "performance.brier", "max": 0.2}),
    ],
)
def test_a_rule_is_merged_key_by_key_unless_it_requires_something_else(write, load, own, expected):
    write(RULES)
    config = load(EXTENDS + f"policy: [{{id: own, unused: age}}, {{id: ranks, {own}}}]")
    assert [rule.id for rule in config.policy] == ["ranks", "stable", "own"]
    assert rules(config)[0] == {"id": "ranks", **expected}


@pytest.mark.parametrize("nothing", ["[]", "null", ""])
def test_an_empty_policy_keeps_the_house_rules(write, load, nothing):
    write(RULES)
    assert len(load(EXTENDS + f"policy: {nothing}").policy) == 2
    assert len(load(EXTENDS + "policy: [{id: own, unused: age}]", f"policy={nothing}").policy) == 2


def test_null_unsets_and_an_empty_section_changes_nothing(write, load):
    write(f"seed: 3\nreport: {{logo: a.png}}\nnotify: {{webhook: '{WEBHOOK}'}}")
    config = load(EXTENDS + "seed: null\nreport: {logo: null}\nnotify:\n  # retries: 1\n")
    assert (config.seed, config.report.logo, bool(config.notify.webhook)) == (0, None, True)
    assert load(EXTENDS + "notify: null").notify.webhook is None


def test_a_list_of_methods_chooses_and_a_mapping_adds(write, load):
    write("methods: {pdp: {grid: 7}, ale: }")
    listed = load(EXTENDS + "methods: [pdp, drift]").chosen_methods
    added = load(EXTENDS + "methods: {pdp: , drift: }").chosen_methods
    assert (set(listed), set(added)) == ({"pdp", "drift"}, {"pdp", "ale", "drift"})
    assert listed["pdp"].grid == added["pdp"].grid == 7


def test_one_source_replaces_another(write, load):
    write("model: {path: m.joblib}\ndata: {url: 'sqlite:///a.db', query: SELECT 1, target: y}")
    config = load(EXTENDS + "model: {callable: 'm.py:f'}\ndata: {path: a.csv}")
    assert (config.model.path, config.data.query, config.data.target) == (None, None, "y")


def test_plugins_add_up_and_each_is_run_once(write, load, refusal):
    for name in ("house/a.py", "b.py"):
        write("", name)
    write("plugins: [a.py]")
    config = load(EXTENDS + "plugins: [b.py, house/a.py]")
    assert [plugin["name"] for plugin in config.registry.plugins] == ["a.py", "b.py"]
    write("1 / 0", "house/a.py")
    assert "house/house.yaml, line 1, plugins[0]: The plug-in a.py" in refusal(EXTENDS + "plugins: [b.py]")


def test_a_path_starts_at_the_file_that_wrote_it(write, load, tmp_path, monkeypatch):
    monkeypatch.setenv("NAME", "bank")
    write("", "house/scoring.py")
    write(
        "model: {callable: 'scoring:f', files: [w.bin]}\nchallenger: {callable: '${NAME}.py:f'}\n"
        "data: {url: 'sqlite:///${NAME}.db', query: SELECT 1, reference: '${as_of}.csv'}\n"
        "report: {logo: '${NAME}.png', templates: t, word_styles: s.docx}\noutput: {dir: record}"
    )
    (tmp_path / "link.yaml").symlink_to("house/house.yaml")
    for name in ("house/house.yaml", "link.yaml", "house/../house/house.yaml"):
        own = f"extends: {name}\nreport: {{templates: mine}}"
        stored = load(own, "report.word_styles=set.docx", as_of=date(2025, 3, 31)).resolved()
        model, data, report, house = stored["model"], stored["data"], stored["report"], tmp_path / "house"
        assert (model["callable"], model["files"]) == (f"{house}/scoring.py:f", [f"{house}/w.bin"])
        assert stored["challenger"]["callable"] == f"{house}/bank.py:f"
        assert (data["url"], data["reference"]["path"]) == (
            f"sqlite:///{house}/bank.db",
            f"{house}/2025-03-31.csv",
        )
        assert (report["logo"], stored["output"]["dir"]) == (f"{house}/bank.png", f"{house}/record")
        assert (report["templates"], report["word_styles"]) == (f"{tmp_path}/mine", f"{tmp_path}/set.docx")


def test_the_house_file_may_be_chosen_by_a_dict_a_variable_a_date_or_set(write, load, refusal, monkeypatch):
    write("seed: 1")
    write("seed: 2", "house/2025.yaml")
    dated = "extends: ${WHERE}/${as_of:%Y}.yaml"
    assert "line 1, extends: The environment variable WHERE" in refusal(dated, require_variables=False)
    monkeypatch.setenv("WHERE", "house")
    config = load(dated, as_of=date(2025, 1, 1))
    assert (config.seed, config.variables) == (2, ["WHERE"])
    assert load_config({"extends": Path("house/house.yaml")}).seed == 1
    assert load(EXTENDS, "extends=house/2025.yaml").seed == 2
    assert load(EXTENDS, "seed=5", "extends=house/2025.yaml").seed == 5
    assert load(EXTENDS, "extends=").seed == 0


def test_models_that_share_a_house_file_never_share_a_series(write, load, refusal):
    write("title: Bank audit")
    config = load(EXTENDS)
    assert (config.title, maker_of_config(config).series) == ("Bank audit", "audit")
    assert (config.label, load(EXTENDS + "title: Loans").label) == ("Bank audit (audit)", "Loans")
    assert maker_of_config(load(EXTENDS + "title: Loans")).series == "Loans"
    write("output: {series: all}")
    assert "house/house.yaml, line 1, output.series: Every config" in refusal(EXTENDS)
    assert load(EXTENDS + "output: {series: loans}").output.series == "loans"


@pytest.mark.parametrize(
    ("house", "own", "expected"),
    [
        ("\n\nsed: 1", "", 'house/house.yaml, line 3, sed: Unknown key. Did you mean "seed"?'),
        (RULES, "policy: [{id: stable, max: x}]", "\n  line 2, policy[0].max: Expected a number"),
        (RULES.replace("0.25", "x"), "policy: [{id: stable, min: 0}]", "house.yaml, line 3, policy[1].max:"),
        (
            RULES,
            "policy: [{id: stable, min: 1}]",
            "line 2, policy[0] (merged with house/house.yaml, line 3): No",
        ),
        (RULES, "policy: [{max: 1}]", "\n  line 2, policy[0].id: This key is required."),
        (
            RULES,
            "policy: [{id: stable}, {id: stable}]",
            'line 2, policy[1].id: Two rules have the id "stable"',
        ),
        (RULES, "policy: {id: stable}", "line 2, policy: Expected a list."),
        (
            "policy: {id: a}",
            "policy: []",
            "house/house.yaml has 1 problem:\n  line 1, policy: Expected a list.",
        ),
        (
            "seed: 1\nseed: 2",
            "seed: 3",
            "house/house.yaml has 1 problem:\n  line 1, seed: This key is given again",
        ),
        ("seed: 1\n title: [", "", "house/house.yaml, line 2: This is not valid YAML"),
        ("seed: ${UNSET_HERE}", "", "house/house.yaml, line 1, seed: The environment variable UNSET_HERE"),
        ("", "", "line 1, extends: house/house.yaml is empty."),
        (
            "\nextends: huose.yaml",
            "",
            'line 2, extends: There is no file house/huose.yaml. Did you mean "house.yaml"?',
        ),
        ("extends: .", "", "line 1, extends: house is not a file."),
        ("extends: [{a: b}]", "", "line 1, extends[0]: Give the path of a YAML file"),
        (
            "extends: ../audit.yaml",
            "",
            "audit.yaml extends house/house.yaml extends house/../audit.yaml, which is audit.yaml.",
        ),
    ],
)
def test_a_mistake_is_named_where_it_was_written(write, refusal, house, own, expected):
    write(house)
    assert expected in refusal(EXTENDS + own)


def test_a_later_error_names_the_house_file(write, load):
    write("data:\n  target: y")
    error = load(EXTENDS + "data: {weight: w}").error(
        [Problem(("data", key), "No.") for key in ("target", "weight")]
    )
    assert str(error).splitlines()[1:] == [
        "  line 2, data.weight: No.",
        "  house/house.yaml, line 2, data.target: No.",
    ]


def test_a_cycle_through_a_link_is_refused(write, refusal, tmp_path):
    write("extends: again.yaml")
    (tmp_path / "house/again.yaml").symlink_to("house.yaml")
    assert "extends house/again.yaml, which is house/house.yaml." in refusal(EXTENDS)


def test_the_limits_hold_over_all_the_files(write, refusal):
    start = time.process_time()
    for number in range(30):
        write(f"extends: [{number + 1}.yaml, {number + 1}.yaml]", f"{number}.yaml")
    assert "may extend up to 20 files" in refusal("extends: 0.yaml")
    for name in "ab":
        write("seed: 1\n#" + "x" * 600_000, f"{name}.yaml")
    assert "with the files that it extends, is past the limit" in refusal("extends: [a.yaml, b.yaml]")
    assert time.process_time() - start < 1


def test_secrets_of_a_house_file_are_not_stored(write, load, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "hunter22")
    write(f"notify: {{webhook: '{WEBHOOK}'}}\ndata: {{url: 'postgresql://u:${{DB_PASSWORD}}@h/d', query: q}}")
    config = load(EXTENDS)
    assert config.redact(f"{WEBHOOK} hunter22") == "*** ***"
    assert not any(secret in yaml.safe_dump(config.resolved()) for secret in ("house-secret", "hunter22"))


@pytest.mark.parametrize(
    "own",
    [
        EXTENDS + "titel: x",
        EXTENDS + "model: [",
        "model: {\nextends:\n- house/house.yaml\ndata: x",
        EXTENDS + "notify: {retries: many}",
        "extends: [gone.yaml, house/house.yaml, audit.yaml]",
    ],
)
def test_a_broken_config_still_alerts_and_finds_its_record(write, refusal, own, tmp_path):
    write(f"notify: {{webhook: '{WEBHOOK}'}}\noutput: {{dir: record}}")
    refusal(own)
    assert load_notify("audit.yaml").webhook.get_secret_value() == WEBHOOK
    assert locate("audit.yaml").root == tmp_path / "house/record"


def test_a_schedule_names_the_house_files_and_their_variables(write, tmp_path):
    write("notify: {webhook: '${HOOK}'}\noutput: {dir: record}", "fleet/house.yaml")
    write("seed: 1", "elsewhere/group.yaml")
    write(f"extends: [{tmp_path}/elsewhere/group.yaml, ../house.yaml]", "fleet/loans/audit.yaml")
    text = definition(tmp_path / "fleet/loans/audit.yaml", "kubernetes", "02:00", "image")
    (container,) = yaml.safe_load(text)["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    assert container["command"][2:5] == ["/audit/loans/audit.yaml", "--out", "/audit/record"]
    assert [variable["name"] for variable in container["env"]] == ["HOOK"]
    assert f"must hold '{tmp_path}/fleet'" in text
    assert f"extends '{tmp_path}/elsewhere/group.yaml'" in text
