"""init, validate and schema, through the command line."""

import json
import re

import jsonschema
import numpy as np
import pytest
import statsmodels.formula.api as smf
import xgboost
import yaml
from sklearn.linear_model import LogisticRegression, Ridge
from typer.testing import CliRunner

import reportgen
from reportgen.cli import app
from reportgen.config.loading import load_config
from tests.models.helpers import FEATURES, NUMBERS, dumped, encoded, loans
from tests.support import ROOT

TABLE = loans(120)
X = TABLE[FEATURES]


@pytest.fixture(autouse=True)
def _in_a_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("data.csv", index=False)


def command(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == status, result.output
    return result.output


def init(model, target, *more, status=0):
    return command("init", "--model", model, "--data", "data.csv", "--target", target, *more, status=status)


def scores(config="audit.yaml"):
    report = reportgen.run(config, overrides=["methods={performance: {}}", "output.formats=[]"])
    return {name: metric.value for name, metric in report.results["performance"].metrics.items()}


@pytest.mark.parametrize(
    ("estimator", "target"),
    [(Ridge(), "amount"), (LogisticRegression(), "risk"), (LogisticRegression(), "band")],
)
def test_every_commented_line_works_once_its_mark_is_removed(estimator, target, tmp_path):
    TABLE.to_csv("train.csv", index=False)
    init(dumped(encoded(estimator).fit(X, TABLE[target]), tmp_path), target, "--reference", "train.csv")
    text = (tmp_path / "audit.yaml").read_text()
    assert len(text.splitlines()) < 50
    config = with_every_line(tmp_path)
    assert len(config.policy) >= 4 and config.model.sha256 and config.data.labels
    assert "all.yaml is ready to run" in command("validate", "all.yaml")
    jsonschema.validate(yaml.safe_load((tmp_path / "all.yaml").read_text()), json.loads(command("schema")))


def test_paths_start_at_the_configs_folder(tmp_path):
    model = encoded(Ridge()).fit(X, TABLE.amount)
    init(dumped(model, tmp_path), "amount", "--out", "deep/down/audit.yaml")
    assert yaml.safe_load((tmp_path / "deep/down/audit.yaml").read_text())["model"] == {
        "path": "../../model.joblib"
    }
    assert scores("deep/down/audit.yaml")["r2"] == pytest.approx(model.score(X, TABLE.amount))


def test_classes_that_the_model_only_numbers_are_written_down_for_checking(tmp_path):
    model = xgboost.XGBClassifier(n_estimators=3, n_jobs=1).fit(X[NUMBERS], TABLE.repaid)
    model.save_model("model.json")
    assert "bad and good is assumed" in init("model.json", "risk")
    assert re.search(r"classes: \[bad, good\] +# CHECK", (tmp_path / "audit.yaml").read_text())
    assert scores()["accuracy"] == pytest.approx(model.score(X[NUMBERS], TABLE.repaid))


def test_a_callable_has_its_task_and_its_columns_written_down(tmp_path):
    (tmp_path / "scoring.py").write_text("def predict(frame):\n    return frame.age / 100\n")
    TABLE[["age", "repaid"]].to_csv("data.csv", index=False)
    init("scoring.py:predict", "repaid")
    written = yaml.safe_load((tmp_path / "audit.yaml").read_text())
    assert written["model"] == {"callable": "scoring.py:predict", "task": "binary"}
    assert written["data"]["features"] == ["age"]
    assert scores()["brier"] == pytest.approx(np.mean((TABLE.age / 100 - TABLE.repaid) ** 2))


def test_a_key_that_a_message_asks_for_can_be_given_and_is_kept(tmp_path):
    model = Ridge().fit(X[NUMBERS].to_numpy(), TABLE.amount)
    path = dumped(model, tmp_path)
    assert "data.features" in init(path, "amount", status=2)
    assert not (tmp_path / "audit.yaml").exists()
    init(path, "amount", "--set", "data.features=[yearly income, age]")
    assert scores()["r2"] == pytest.approx(model.score(X[NUMBERS].to_numpy(), TABLE.amount))


@pytest.mark.parametrize(
    "name", ["no", "1.10", "a: b # c", "年龄 (âge)", 'say "x"\\', "[*a]", "${HOME}", "a\nb", "~"]
)
def test_any_name_comes_back_from_the_config_as_it_went_in(name, tmp_path):
    table = TABLE[["age", "amount"]].set_axis([f"{name}.", name], axis=1)
    table.to_csv("data.csv", index=False)
    model = Ridge().fit(table.iloc[:, :1].to_numpy(), TABLE.amount)
    init(dumped(model, tmp_path), name)
    data = load_config("audit.yaml").data
    assert (data.target, data.features) == (name, [f"{name}."])


def test_an_existing_config_is_not_lost(tmp_path):
    path = dumped(encoded(Ridge()).fit(X, TABLE.amount), tmp_path)
    (tmp_path / "audit.yaml").write_text("mine")
    assert "--force" in init(path, "amount", status=2)
    assert 'Did you mean "amount"?' in init(path, "amont", "--force", status=2)
    assert (tmp_path / "audit.yaml").read_text() == "mine"
    init(path, "amount", "--force")
    assert load_config("audit.yaml").data.target == "amount"


def test_a_database_given_as_a_file_does_not_show_its_password():
    said = command("init", "--model", "m.pkl", "--data", "postgresql://me:hunter2@127.0.0.1/db", status=2)
    assert "data.url" in said and "hunter2" not in said


def test_validate_writes_nothing_and_finds_what_a_run_would(tmp_path):
    init(dumped(encoded(Ridge()).fit(X, TABLE.amount), tmp_path), "amount")
    before = sorted(tmp_path.rglob("*"))
    assert "120 rows and 3 features" in command("validate", "audit.yaml")
    assert sorted(tmp_path.rglob("*")) == before
    for setting, words in [
        ("methods.pdp.features=[agee]", 'Did you mean "age"?'),
        ("methods.ale.pairs=[[age, age]]", "two different features"),
        ("methods.pdp.grid=1001", "at most 1,000"),
        ("methods.ale.pair_bins=101", "at most 100"),
        ("output.dir=data.csv/reports", "output.dir"),
        ("report.logo=absent.png", "absent.png"),
        ("model.sha256=" + "f" * 64, "so it was not loaded"),
    ]:
        assert words in command("validate", "audit.yaml", "--set", setting, status=2)
    TABLE.assign(region="moon").to_csv("data.csv", index=False)
    assert '"moon"' in command("validate", "audit.yaml", status=2)


def test_the_schema_accepts_the_shipped_configs_and_refuses_mistakes():
    schema = json.loads(command("schema"))
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    shipped = sorted((ROOT / "configs").glob("*.yaml"))
    assert shipped
    for path in shipped:
        validator.validate(json.loads(json.dumps(yaml.safe_load(path.read_text()), default=str)))
    validator.validate({"model": {"classes": [0, 1]}, "seed": "${SEED}", "methods": {"pdp": None}})
    for mistake in (
        {"modle": {}},
        {"methods": {"pdp": {"grid": 1}}},
        {"model": {"task": "ranking"}},
        {"seed": "x"},
    ):
        assert not validator.is_valid(mistake)
    assert "SHA-256" in schema["$defs"]["ModelConfig"]["properties"]["sha256"]["description"]


@pytest.mark.parametrize(("formats", "shown"), [([], "performance.r2"), (["html"], "<iframe")])
def test_in_a_notebook_a_report_shows_itself_and_gives_frames(formats, shown):
    config = {
        "title": "<b>Loans",
        "data": {"target": "amount"},
        "methods": {"performance": {}, "importance": {"repeats": 1}},
        "compute": {"jobs": 1},
        "output": {"formats": formats},
    }
    report = reportgen.run(config, model=encoded(Ridge()).fit(X, TABLE.amount), data=TABLE)
    assert shown in report._repr_html_() and "<b>" not in report._repr_html_()
    assert set(report.tables["importance.features"].set_index("feature").index) == set(FEATURES)


def test_validate_names_each_rule_whose_method_is_left_out(tmp_path):
    init(dumped(encoded(Ridge()).fit(X, TABLE.amount), tmp_path), "amount")
    rules = [
        {"id": "fits", "metric": "performance.r2", "min": 0.1},
        {"id": "rises", "monotonic": "age", "direction": "increasing"},
        {"id": "spread", "max_importance_share": 0.9},
        {"id": "blind", "unused": "age"},
        {"id": "no-input", "unused": "risk"},
        {"id": "rows", "metric": "data.rows", "min": 10},
    ]
    validate = ["validate", "audit.yaml", "--set", f"policy={json.dumps(rules)}", "--set"]
    said = command(*validate, "methods={drift: {}}", status=2)
    assert dict(re.findall(r'The rule "(.+?)" needs the method (.+?)\.', said)) == {
        "fits": "performance",
        "rises": "ale or pdp",
        "spread": "importance",
        "blind": "pdp, ale or importance",
    }
    assert "ready to run" in command(*validate, "methods={others: true}")
    parity = "policy=[{id: parity, metric: fairness.impact_ratio.age, min: 0.8}]"
    assert "methods.fairness.groups" in command(*validate, parity, status=2)


def test_the_starter_rule_on_fairness_leaves_intersections_out(tmp_path):
    TABLE.assign(sex=np.resize(["f", "m"], len(TABLE))).to_csv("data.csv", index=False)
    init(dumped(encoded(LogisticRegression()).fit(X, TABLE.risk), tmp_path), "risk")
    text = re.sub(r"(?m)^# (?=[a-z ])|# (?=- |favourable)", "", (tmp_path / "audit.yaml").read_text())
    (tmp_path / "audit.yaml").write_text(text)
    report = reportgen.run("audit.yaml", overrides=["methods.others=false", "output.formats=[]"])
    verdicts = {verdict.id: verdict for verdict in report.verdicts}
    assert "fairness.impact_ratio.age+sex" in report.metrics
    assert {check["metric"].rpartition(".")[2] for check in verdicts["parity"].checks} == {"age", "sex"}
    assert report.config["model"]["favourable"] == "good"
    assert verdicts["performs"].outcome == "not_run"


def test_a_column_with_none_of_the_classes_is_doubted_as_the_target(tmp_path):
    model = dumped(encoded(LogisticRegression()).fit(X, TABLE.risk), tmp_path)
    assert "Is that the right target?" in init(model, "band", status=2)


def with_every_line(tmp_path):
    text = (tmp_path / "audit.yaml").read_text()
    (tmp_path / "all.yaml").write_text(re.sub(r"(?m)^( *)# (?=[a-z -])", r"\1", text))
    return load_config("all.yaml")


def test_the_columns_of_a_back_test_are_proposed_where_they_are_usable(tmp_path):
    rows = TABLE.assign(
        due_date="soon", scoredAt="2020-01-31", customer_id=TABLE.index // 3, loan_id=TABLE.index
    )
    rows.assign(rating=np.where(TABLE.age > 40, "A", "B"), exposure=0.5).to_csv("data.csv", index=False)
    init(dumped(encoded(LogisticRegression()).fit(X, TABLE.risk), tmp_path), "risk")
    config = with_every_line(tmp_path)
    assert (config.data.timestamp, config.data.cluster, config.data.id) == (
        "scoredAt",
        "customer_id",
        "loan_id",
    )
    assert (config.data.exposure, config.chosen_methods["backtest"].grade) == (None, "rating")


def test_an_exposure_is_proposed_for_a_count(tmp_path):
    TABLE.assign(claims=TABLE.index % 3, exposure=0.5).to_csv("data.csv", index=False)
    init(dumped(encoded(Ridge()).fit(X, TABLE.index % 3), tmp_path), "claims")
    assert with_every_line(tmp_path).data.exposure == "exposure"


def test_recorded_scores_need_no_model_and_a_serious_finding_fails_the_run(tmp_path):
    TABLE.assign(pd=0.01 + TABLE.index % 5 / 1000).to_csv("data.csv", index=False)
    command("init", "--data", "data.csv", "--target", "repaid", "--set", "model.column=pd")
    report = reportgen.run("audit.yaml", overrides=["output.formats=[]"])
    assert [(verdict.id, verdict.outcome) for verdict in report.verdicts] == [("nothing-serious", "fail")]


def test_a_code_for_missing_is_pointed_out(tmp_path):
    TABLE.assign(age=TABLE.age.mask(TABLE.index < 6, -999)).to_csv("data.csv", index=False)
    said = init(dumped(encoded(Ridge()).fit(X, TABLE.amount), tmp_path), "amount")
    assert "5% of age is −999. If that means missing" in said


def test_a_code_among_recorded_scores_and_their_assumed_direction_are_pointed_out():
    TABLE.assign(score=(600 + TABLE.index).where(TABLE.index >= 6, 9999)).to_csv("data.csv", index=False)
    assert "--set model.column=NAME" in command("init", "--data", "data.csv", status=2)
    said = command("init", "--data", "data.csv", "--target", "risk", "--set", "model.column=score")
    assert re.search("5% of score is 9,?999. If that means missing, list it in data.missing", said)
    assert "a high score is assumed to mean good" in said
    assert "Caution:   The config gives no decision threshold" in said
    assert "Policy:    1 rule" in said


def test_a_model_fitted_with_an_exposure_is_given_it_or_the_lack_is_pointed_out(tmp_path):
    rows = TABLE.assign(claims=TABLE.index % 3, years=np.resize([0.25, 0.5], len(TABLE)))
    fitted = smf.poisson("claims ~ age", rows, exposure=rows.years).fit(disp=False)
    rows.to_csv("data.csv", index=False)
    assert "years is assumed" in init(dumped(fitted, tmp_path), "claims")
    # A Poisson regression with an intercept expects just the total that it was fitted on.
    assert scores()["actual_over_expected"] == pytest.approx(1)
    assert "Name the exposure in data.exposure" in command(
        "validate", "audit.yaml", "--set", "data.exposure="
    )


def test_a_config_without_a_target_or_a_model_in_its_place_is_pointed_out(tmp_path):
    model = dumped(encoded(Ridge()).fit(X, TABLE.amount), tmp_path)
    assert "Without --target" in command("init", "--model", model, "--data", "data.csv")
    assert "`reportgen init` writes one" in command("validate", model, status=2)


def test_to_use_one_methods_line_switches_no_other_method_off(tmp_path):
    init(dumped(encoded(Ridge()).fit(X, TABLE.amount), tmp_path), "amount")
    config = tmp_path / "audit.yaml"
    config.write_text(config.read_text().replace("#   fairness", "  fairness"))
    chosen = load_config(config).chosen_methods
    assert (list(chosen["fairness"].groups), "performance" in chosen) == (["age"], True)


def test_every_protected_attribute_is_suggested(tmp_path):
    groups = {"sex": ["f", "m"], "age_band": ["young", "old"], "vehicle_age": [1, 2], "race": ["a", "b", "c"]}
    rows = TABLE.assign(**{name: np.resize(levels, len(TABLE)) for name, levels in groups.items()})
    rows.to_csv("data.csv", index=False)
    init(dumped(encoded(LogisticRegression()).fit(X, TABLE.risk), tmp_path), "risk")
    suggested = with_every_line(tmp_path).chosen_methods["fairness"].groups
    assert set(suggested) == {"sex", "age", "age_band", "race"}


def test_two_configs_for_one_target_have_a_series_each(tmp_path):
    model = dumped(encoded(Ridge()).fit(X, TABLE.amount), tmp_path)
    for country in ("uk", "de"):
        init(model, "amount", "--out", f"{country}/audit.yaml")
    series = {load_config(f"{country}/audit.yaml").output.series for country in ("uk", "de")}
    assert len(series - {None}) == 2


def test_what_is_not_known_is_marked_and_left_open(tmp_path):
    TABLE[[*NUMBERS, "risk"]].to_csv("data.csv", index=False)
    said = init(dumped(LogisticRegression().fit(X[NUMBERS].to_numpy(), TABLE.risk), tmp_path), "risk")
    text = (tmp_path / "audit.yaml").read_text()
    assert "leaves model.favourable" in said
    assert re.search(r"# favourable: good +# CHECK: .* bad or good", text)
    report = reportgen.run("audit.yaml", overrides=["methods={performance: {}}", "output.formats=[]"])
    still_open = [assumption.key for assumption in report.assumptions if assumption.source == "open"]
    assert "model.favourable" in still_open
    for key in still_open:
        assert re.search(rf"# {key.removeprefix('model.')}: .* # CHECK", text)
    assert "column_order_assumed" in {finding.code for finding in report.findings}


def test_a_reading_without_which_the_run_would_stop_is_written_and_marked(tmp_path):
    TABLE.assign(points=700 - 100 * TABLE.repaid + TABLE.index % 50).to_csv("data.csv", index=False)
    command("init", "--data", "data.csv", "--target", "repaid", "--set", "model.column=points")
    assert re.search(r"\n  positive_when: low +# CHECK", (tmp_path / "audit.yaml").read_text())
    assert scores()["roc_auc"] == 1


def test_classes_are_written_in_the_order_that_the_recorded_scores_bear_out():
    TABLE.assign(pd=np.where(TABLE.risk == "bad", 0.8, 0.2)).to_csv("data.csv", index=False)
    said = command("init", "--data", "data.csv", "--target", "risk", "--set", "model.column=pd")
    assert "a high pd is assumed to mean bad" in said
    assert scores()["roc_auc"] == 1


def test_a_booster_fitted_with_a_base_margin_is_given_its_exposure(tmp_path):
    rng = np.random.default_rng(0)
    rows = loans(2000).assign(years=rng.uniform(0.1, 0.5, 2000))
    rows["claims"] = rng.poisson(rows.years * rows.age / 20)
    rows.to_csv("data.csv", index=False)
    margin = np.log(rows.years)
    model = xgboost.XGBRegressor(objective="count:poisson", n_estimators=40, max_depth=2, n_jobs=1)
    model.fit(rows[NUMBERS], rows.claims, base_margin=margin).save_model("model.json")
    assert "years is assumed" in init("model.json", "claims")
    own = model.predict(rows[NUMBERS], base_margin=margin).sum()
    assert scores()["actual_over_expected"] == pytest.approx(rows.claims.sum() / own, rel=1e-4)
