"""What tests in several folders need."""

import json
import os
import shutil
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

from reportgen.audit.evaluation import evaluate
from reportgen.config.loading import load_config
from reportgen.progress import Progress
from reportgen.results import Report
from reportgen.review.findings import find
from reportgen.review.policy import judge

ROOT = Path(__file__).parent.parent


def absent(reason):
    """Skip for want of something outside the project; under CI, fail instead."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def shared_file(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        reason = f"the public test data ../shared/data/{name} is absent"
        if os.environ.get("SKIP_TEST_DATA"):
            pytest.skip(reason)
        absent(reason)
    return path


def shared_table(name, **options):
    return pd.read_csv(shared_file(name), float_precision="round_trip", **options)


def program(name):
    """The path of a system program."""
    return shutil.which(name) or absent(f"{name} is not on the PATH")


def audit(model, frame, methods, /, **config):
    """A reviewed report as it would be read back from disk, without writing anything."""
    settings = load_config({"methods": methods, "compute": {"jobs": 1}, **config})
    report = evaluate(settings, Progress(), as_of=date.today(), model=model, data=frame)
    report.provenance["run_id"] = "test-run"
    assert not report.crashed, {
        name: of.notes for name, of in report.evidence.items() if of.status == "error"
    }
    for name, table in report.tables.items():
        assert settings.registry.tables[name].mismatches(table) == [], name
    report.verdicts = judge(report, settings)
    report.findings = find(report, settings.registry, again=True)
    return Report.from_dict(json.loads(report.to_json()))


def inapplicable(task):
    """The methods that do not apply to a plain function of this task."""
    return {"coefficients", "estimated"} | (set() if task == "binary" else {"decisions"})


def finding(report, code):
    return next((found for found in report.findings if found.code == code), None)
