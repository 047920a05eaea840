"""The commands and the YAML in the pages on nightly runs and the record."""

import re
import shlex
import shutil
from datetime import date

import pytest
import yaml

from reportgen.config.loading import load_config
from tests.archive.keys import PASSWORD, make_key
from tests.archive.nights import cli, table
from tests.support import ROOT

PAGES = "".join(
    (ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("nightly.md", "alerts.md", "record.md")
)


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", PAGES, re.DOTALL)


def test_every_command_runs(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("REPORTGEN_KEY_PASSWORD", PASSWORD)
    make_key(project.folder / "reviewer")
    shutil.copy(project.config, "other.yaml")
    first = project.run().folder.name
    commands = [line for line in "".join(blocks("sh")).splitlines() if line.startswith("reportgen ")]
    assert len(commands) > 10
    for command in commands:
        if "--key" in command:
            project.run("output.formats=[pdf]")
        result = cli(*shlex.split(re.sub(r"\d{8}T\d{6}Z-\d{4}", first, command))[1:])
        assert result.exit_code == 0, (command, result.output)


@pytest.mark.parametrize("block", blocks("yaml"), ids=lambda block: block.partition(":")[0])
def test_every_piece_of_config_works(project, block):
    settings = yaml.safe_load(block)
    methods = {"performance": {}, "pdp": {"pairs": []}} | settings.pop("methods", {}) | {"others": False}
    project.configure(**settings, methods=methods)
    if "notify" in settings:
        # Loaded and not run, since it names other people's servers.
        loaded = load_config(project.config, require_variables=False)
        assert sorted(loaded.variables) == ["SLACK_WEBHOOK", "SMTP_PASSWORD"]
        return
    (project.folder / "exports").mkdir()
    rows = table().assign(
        loan_id=range(120), scored_at=["2025-01-02", "2025-02-28"] * 60, defaulted=table().y
    )
    rows.to_csv(project.folder / "exports" / "scored-20250228.csv", index=False)
    rows[["loan_id", "defaulted"]].to_csv(project.folder / "labels.csv", index=False)
    table(seed=1).to_csv(project.folder / "holdout.csv", index=False)
    for _ in range(2):
        assert cli("run", project.config, "--as-of", date(2025, 3, 1)).exit_code == 0
        assert cli("approve", "--name", "N", "--role", "R", project.root / "latest").exit_code == 0
