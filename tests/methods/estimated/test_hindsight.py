"""The history pairs an estimate with the later measurement on the same rows, and with no other."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import reportgen
from reportgen.archive.manifest import Manifest
from reportgen.render.history_estimates import hindsight_sentence
from reportgen.results.cohorts import Hindsight, hindsight
from reportgen.results.metric import Metric
from tests.methods.direct import people


def config(folder, **data):
    people(np.random.default_rng(0), 2000).to_csv(folder / "held.csv", index=False)
    return {
        "model": {"column": "p"},
        "data": {"path": str(folder / "day-*.csv"), "target": "y", "reference": str(folder / "held.csv")}
        | data,
        "methods": ["performance", "estimated"],
        "output": {"dir": str(folder / "record"), "formats": []},
    }


def pairs(reports):
    summaries = (Manifest.read(report.folder / "manifest.json").summary for report in reports)
    return hindsight((str(summary.as_of), summary.cohorts) for summary in summaries)


def test_daily_files_with_late_outcomes(tmp_path):
    settings = config(tmp_path, id="id", timestamp="day", outcomes=str(tmp_path / "labels.csv"))
    days = [
        people(np.random.default_rng(day), 200).assign(id=day * 1000 + np.arange(200), day=f"2025-03-0{day}")
        for day in (1, 2, 3, 4)
    ]
    reports = []
    for night in (2, 3, 4):
        for day, rows in enumerate(days[:night], 1):
            rows.drop(columns="y").to_csv(tmp_path / f"day-{day}.csv", index=False)
        pd.concat(days[: night - 1])[["id", "y"]].to_csv(tmp_path / "labels.csv", index=False)
        if night == 4:
            settings |= {
                "report": {"kind": "monitoring"},
                "output": settings["output"] | {"formats": ["html"]},
            }
        reports.append(reportgen.run(settings, as_of=f"2025-03-0{night}"))
    found = pairs(reports)
    assert [(pair.period, pair.rows) for pair in found] == [("2025-03-02", 200), ("2025-03-03", 200)]
    measured = [roc_auc_score(rows["y"], rows["p"]) for rows in days[1:3]]
    estimated = [report.metrics["estimated.roc_auc"].value for report in reports[:2]]
    assert [pair.measured for pair in found] == pytest.approx(measured)
    assert [pair.estimated.value for pair in found] == pytest.approx(estimated)
    for page in (tmp_path / "record" / "index.html", reports[-1].html_path):
        error = re.search(r"differed from the measured value by ([\d.]+) on average", page.read_text())
        assert float(error[1]) == pytest.approx(np.abs(np.subtract(measured, estimated)).mean(), rel=0.05)


def test_the_same_file_again_and_no_other_rows_or_model(tmp_path):
    settings, rows = config(tmp_path), people(np.random.default_rng(1), 400)

    def run(frame):
        frame.to_csv(tmp_path / "day-1.csv", index=False)
        return reportgen.run(settings)

    reports = [run(frame) for frame in (rows.drop(columns="y"), rows[1:], rows.assign(p=rows["p"] ** 2))]
    assert pairs(reports) == []
    (pair,) = pairs([*reports, run(rows[::-1])])
    assert pair.measured == pytest.approx(roc_auc_score(rows["y"], rows["p"]))


@pytest.mark.parametrize(("held", "said"), [("YNYNNNN", True), ("NNNNYNN", False), ("NNNN", False)])
def test_a_run_of_recent_misses_is_mentioned(held, said):
    estimate = Metric(0.8, 0.7, 0.9)
    found = [
        Hindsight("estimated.roc_auc", "", 99, "", estimate, 0.8 if at == "Y" else 0.5, 99) for at in held
    ]
    assert hindsight_sentence(found).endswith(
        "The newest 4 all fell outside it." if said else "95% interval."
    )
