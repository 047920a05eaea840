"""The repository's own GitHub workflow passes on a fork, which has no test data."""

import os
import subprocess

import pytest
import yaml

from tests.support import ROOT, program, shared_file

WORKFLOW = ROOT / ".github" / "workflows" / "ci.yaml"


def fetch_test_data(folder, url):
    """Run that step as GitHub does. Return its exit status, and the variables that it sets."""
    steps = yaml.safe_load(WORKFLOW.read_text())["jobs"]["check"]["steps"]
    script = next(step["run"] for step in steps if "TEST_DATA_URL" in step.get("env", {}))
    (checkout := folder / "checkout").mkdir()
    (variables := folder / "variables").touch()
    environment = os.environ | {"TEST_DATA_URL": url, "GITHUB_ENV": str(variables)}
    command = [program("bash"), "-eo", "pipefail", "-c", script]
    status = subprocess.run(command, cwd=checkout, env=environment, capture_output=True).returncode
    return status, dict(line.split("=") for line in variables.read_text().splitlines())


def test_actionlint_accepts_it():
    result = subprocess.run([program("actionlint"), WORKFLOW], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")


def test_missing_data_fails_under_ci_except_on_a_fork(tmp_path, monkeypatch):
    monkeypatch.setenv("CI", "true")
    monkeypatch.delenv("SKIP_TEST_DATA", raising=False)

    def outcome():
        with pytest.raises((pytest.fail.Exception, pytest.skip.Exception)) as raised:
            shared_file("no-such-file.csv")
        return raised.type

    assert outcome() is pytest.fail.Exception
    status, variables = fetch_test_data(tmp_path, "")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (status, outcome()) == (0, pytest.skip.Exception)


def test_a_download_that_fails_is_not_skipped(tmp_path):
    status, variables = fetch_test_data(tmp_path, (tmp_path / "missing.tar.gz").as_uri())
    assert status != 0 and variables == {}
