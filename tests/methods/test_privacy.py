"""`output.include_rows: false`: one person holds values that nobody else has, and no output may show them."""

import re

import numpy as np
import pandas as pd
from pypdf import PdfReader
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import reportgen
from reportgen.contract.registry import built_in

PERSON = {
    "name": "ZQXNAME",
    "job": "ZQXJOB",
    "faith": "ZQXFAITH",
    "income": 987654.0,
    "children": 86421,
    "bonus": 753197.0,
    "rarely_known": 642873.0,
    "claim": 539717.0,
}
INPUTS = ["job", "income", "children", "bonus", "rarely_known"]


def people(seed, rows=400):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "name": [f"P{seed}-{at}" for at in range(rows)],
            "job": rng.choice(["cook", "nurse", "pilot"], rows),
            "faith": rng.choice(["a", "b"], rows),
            "income": rng.normal(50, 10, rows).round(1),
            "children": rng.integers(0, 4, rows),
            "bonus": np.r_[np.zeros(rows - 11), np.arange(1.0, 12)],
            "rarely_known": np.nan,
        }
    )
    noise = rng.normal(size=rows) * (1 + 5 * (frame["children"] > 1))
    return frame.assign(claim=frame["income"] * (1 + frame["children"]) + noise)


def every_output(folder, *, include_rows, formats):
    """The text of each file of a run that compares itself with an earlier one."""
    train, audited = people(0), people(1)
    audited.loc[7, list(PERSON)] = list(PERSON.values())
    pd.concat([train, audited[7:8].drop(columns="job").assign(job="cook")]).to_csv(
        folder / "train.csv", index=False
    )
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), INPUTS[:1]),
        (SimpleImputer(keep_empty_features=True), INPUTS[1:]),
    )
    model = make_pipeline(encode, RandomForestRegressor(5, max_depth=4, random_state=0))
    model.fit(train[INPUTS], train["claim"])
    methods = {name: {} for name in built_in().methods} | {
        "segments": {"columns": ["job", "children", "bonus", "name"]},
        "fairness": {"groups": ["faith", "children"], "favourable": "low"},
        "interaction": {"rows": 30},
        "shapley": {"rows": 30, "background": 20},
    }
    config = {
        "data": {"target": "claim", "id": "name", "reference": str(folder / "train.csv")},
        "methods": methods,
        "policy": [
            {"id": "falls", "monotonic": "children", "direction": "decreasing"},
            {"id": "parity", "metric": "fairness.impact_ratio.*", "min": 0.8},
        ],
        "compute": {"jobs": 1},
    }
    for wanted in ([], formats):
        output = {"include_rows": include_rows, "formats": wanted}
        report = reportgen.run(config | {"output": output}, out=folder / "runs", model=model, data=audited)
    assert not report.crashed
    files = [path for path in sorted((folder / "runs").rglob("*")) if path.is_file()]
    return {path.name: text_of(path) for path in files}


def text_of(path):
    if path.suffix != ".pdf":
        return re.sub(r"base64,[\w+/=]+", "", path.read_text(encoding="utf-8"))
    pdf = PdfReader(path)
    attached = [content.decode() for contents in pdf.attachments.values() for content in contents]
    return "\n".join([*(page.extract_text() for page in pdf.pages), *attached])


def leaks(texts):
    """Each of the person's values that shows, even rounded in its last two digits, with where it does."""
    patterns = {
        column: value
        if isinstance(value, str)
        else rf"(?<![\w.])({int(value) // 1000}),?{int(value) // 100 % 10}\d\d(?![\da-f])"
        for column, value in PERSON.items()
    }
    return {
        (column, name)
        for column, of in patterns.items()
        for name, text in texts.items()
        if re.search(of, text)
    }


def test_no_output_shows_the_person(tmp_path):
    texts = every_output(tmp_path, include_rows=False, formats=["html", "pdf"])
    assert {"report.html", "report.pdf", "results.json", "config.yaml", "manifest.json"} <= set(texts)
    assert leaks(texts) == set()


def test_by_default_the_same_search_finds_every_value(tmp_path):
    texts = every_output(tmp_path, include_rows=True, formats=[])
    assert {column for column, _ in leaks(texts)} == set(PERSON)
