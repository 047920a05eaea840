"""The manual runs. The pages on nightly runs and the record are run by tests/archive/test_manual.py."""

import hashlib
import re
import shlex
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import docx
import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import yaml
from PIL import Image
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from typer.testing import CliRunner

import reportgen
from reportgen.cli import app
from reportgen.config.loading import load_config
from tests.docs.generated import GENERATED
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUN_HERE = [
    page for page in PAGES if page.name not in ("nightly.md", "alerts.md", "record.md", "tutorial.md")
]
BASE = {
    "model": {"path": "model.joblib"},
    "data": {"path": "test.csv", "target": "income", "reference": "train.csv"},
    "methods": {
        **{name: {"pairs": []} for name in ("pdp", "ale", "interaction")},
        **{name: {} for name in ("performance", "importance", "drift")},
        "fairness": {"groups": ["sex"], "favourable": ">50K"},
    },
    "policy": [{"id": "ranks", "metric": "performance.roc_auc", "min": 0.5}],
    "output": {"formats": []},
}


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def named_files(page):
    """The code blocks that a page introduces with a file's name."""
    return dict(re.findall(r"`([\w/.-]+)`:\n\n```\w+\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))


def people(seed, rows=300):
    """Made-up rows with every column that the manual names."""
    rng = np.random.default_rng(seed)
    levels = {
        "workclass": ["private", "public"],
        "sex": ["F", "M"],
        "race": ["White", "b"],
        "grade": ["A", "B", "C"],
        "month": ["Jan", "Feb"],
    }
    frame = pd.DataFrame({name: rng.choice(of, rows) for name, of in levels.items()})
    frame = frame.assign(
        age=rng.integers(18, 80, rows),
        year=rng.integers(2020, 2023, rows),
        postcode=rng.integers(10, 13, rows),
    )
    frame["education-num"] = rng.integers(1, 17, rows)
    frame["income"] = np.where(frame["education-num"] + rng.normal(size=rows) > 9, ">50K", "<=50K")
    return frame


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train = people(0)
    inputs = train.drop(columns="income")
    encode = make_column_transformer(
        (StandardScaler(), ["age", "education-num"]), remainder=OneHotEncoder(handle_unknown="ignore")
    )
    joblib.dump(make_pipeline(encode, LogisticRegression()).fit(inputs, train["income"]), "model.joblib")
    extra = {
        "case": [f"C{33090 + at}" for at in range(300)],
        "opened": "2020-01-31",
        "customer": np.arange(300) // 2,
        "ticket": np.arange(300),
        "product_code": "P1",
        "years": np.linspace(0.5, 1, 300),
        "log_base": np.resize([-0.1, 0.1], 300),
        "claims": np.resize([0, 1, 2], 300),
        "bureau_score": 500 + np.arange(300),
        "scored_at": datetime.now(UTC),
    }
    train.assign(**extra).to_csv("train.csv", index=False)
    people(1).assign(**extra).to_csv("test.csv", index=False)
    Image.new("RGB", (8, 8)).save("logo.png")
    docx.Document().save("house.docx")
    for name, text in (file for page in RUN_HERE for file in named_files(page).items()):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    Path("audit.yaml").write_text(yaml.safe_dump(BASE))
    return tmp_path


def laid_over_the_base(block):
    settings = yaml.load(block, yaml.BaseLoader)
    config = (
        BASE
        | {"policy": []}
        | settings
        | {key: BASE[key] | settings.get(key, {}) for key in ("model", "data")}
    )
    if "column" in config["model"]:
        config["methods"], config["model"]["positive_class"] = ["performance"], ">50K"
    if config["model"].keys() & {"quantile", "offset"}:
        # These are regressions, and the base is a classifier.
        config["methods"] = ["performance"]
        config["data"] |= {"target": "claims", "features": ["age"]}
    if "classes" in config["model"] or "levels" in config["data"]:
        # These speak of another model and other data than the base's.
        config["methods"] = settings.get("methods", ["pdp"])
        del config["data"]["reference"], config["data"]["target"]
    return config


def provide_model(model, data):
    rows = pd.read_csv("test.csv")
    if "classes" in model:
        joblib.dump(LogisticRegression().fit(rows[["age"]], 1 * (rows["age"] > 40)), "model.joblib")
    if "offset" in model:
        start = rows["log_base"] + np.log(rows["years"])
        claims = lightgbm.Dataset(rows[["age"]], rows["claims"], init_score=start)
        lightgbm.train({"objective": "poisson", "verbose": -1}, claims, 2).save_model(model["path"])
    elif "callable" in model or "quantile" in model or "levels" in data:
        Path("scoring.py").write_text("def predict(rows):\n    return rows['age'] / 100\n")
        model.update(path=None, callable="scoring.py:predict")
        if "files" in model:
            model["classes"] = ["<=50K", ">50K"]
    elif model["path"].endswith(".skops"):
        skops.io.dump(joblib.load("model.joblib"), model["path"])
    for name in model.get("files", ()):
        Path(name).touch()
    if "column" in model:
        model["path"] = None
    if "sha256" in model:
        model["sha256"] = hashlib.sha256(Path("model.joblib").read_bytes()).hexdigest()


def provide_data(data):
    rows, yesterday = pd.read_csv("test.csv"), date.today() - timedelta(1)
    if "levels" in data:
        rows["grade"] = rows["grade"].map(dict(zip("ABC", data["levels"]["grade"], strict=True)))
    if "outcomes" in data:
        rows[[data["id"], data["target"]]].to_csv(data["outcomes"], index=False)
        del rows[data["target"]]
    if isinstance(data.get("reference"), list):
        for start, name in enumerate(data["reference"]):
            pd.read_csv("train.csv")[start::2].to_csv(name, index=False)
    if "url" in data:
        # The page names someone else's server, so its queries run on SQLite.
        with closing(sqlite3.connect("risk.db")) as database:
            for table in ("scored", "training"):
                rows.assign(day=str(yesterday), loan_id=rows.index).to_sql(table, database)
        data.update(url="sqlite:///risk.db", path=None)
    else:
        Path("exports").mkdir()
        is_dated = "$" in data["path"] or "*" in data["path"]
        rows.to_csv(f"exports/scored-{yesterday:%Y%m%d}.csv" if is_dated else data["path"], index=False)


@pytest.mark.parametrize(
    "block",
    [
        pytest.param(block, id=f"{page.stem}-{at}")
        for page in RUN_HERE
        for at, block in enumerate(blocks(page, "yaml"))
    ],
)
def test_every_piece_of_config_runs(block, workspace, monkeypatch):
    if "scheduler" in block:
        # Loaded and not run, since it names someone else's cluster.
        assert load_config(BASE | yaml.safe_load(block)).compute.scheduler
        return
    config = laid_over_the_base(block)
    provide_model(config["model"], config["data"])
    provide_data(config["data"])
    monkeypatch.setenv("EXPORTS", "exports")
    Path("audit.yaml").write_text(yaml.safe_dump(config))
    report = reportgen.run("audit.yaml")
    assert not report.crashed
    assert [verdict.message for verdict in report.verdicts if verdict.outcome == "not_run"] == []


def commands(page):
    return [
        line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("reportgen ")
    ]


@pytest.mark.parametrize("page", [page for page in RUN_HERE if commands(page)], ids=lambda page: page.stem)
def test_every_command_runs(page, workspace):
    if any(" init " in command for command in commands(page)):
        Path("audit.yaml").unlink()
    else:
        reportgen.run("audit.yaml", overrides=["methods=[performance]", "report.templates=house-style"])
    for command in commands(page):
        # No shell expands the pattern.
        command = command.replace("audits/*.yaml", "audit.yaml")
        result = CliRunner().invoke(app, shlex.split(command, comments=True)[1:])
        assert result.exit_code == 0, (command, result.output)
        if "--format docx" in command:
            assert "in the model inventory" in " ".join(
                paragraph.text for paragraph in docx.Document("drafts/report.docx").paragraphs
            )
        elif " render " in command:
            assert "in the model inventory" in Path("redrawn/report.html").read_text(encoding="utf-8")


def test_the_python_example_runs(workspace):
    names = {}
    exec(blocks(ROOT / "docs" / "results.md", "python")[0], names)
    assert "age" in set(names["curves"]["feature"])


def test_the_recipe_for_a_model_format_works(workspace):
    Path("model.toml").write_text("age = 2\nyear = -1\n")
    config = {"plugins": ["coefficients.py"], "model": {"path": "model.toml"}, "methods": ["ale"]}
    report = reportgen.run(
        config | {"data": {"path": "test.csv", "features": ["age", "year"]}, "output": {"formats": []}}
    )
    assert report.metrics["ale.range.age"].value == pytest.approx(2 * np.ptp(pd.read_csv("test.csv")["age"]))


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "examples" / "README.md", ROOT / "CONTRIBUTING.md"], ids=lambda page: page.stem
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text("utf-8")] == []


@pytest.mark.parametrize("module", GENERATED, ids=lambda module: module.PAGE.stem)
def test_the_generated_pages_are_current(module):
    assert module.PAGE.read_text(encoding="utf-8") == module.page(), "Run `make docs`."
