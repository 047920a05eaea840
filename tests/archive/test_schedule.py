"""Each scheduler's definition, given to a program that reads that language."""

import os
import re
import subprocess
import sys
import time
from datetime import date, timedelta
from itertools import permutations
from pathlib import Path

import pytest
import yaml

import reportgen
from tests.archive.nights import Project, cli, snapshot
from tests.support import program

FOLDER = 'Zoë\'s "audits" 100% $HOME & co'


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / FOLDER)
    project.configure(title="${TEAM} audit")
    return project


def definition(project, scheduler):
    files = snapshot(project.folder)
    result = cli("schedule", project.config, "--for", scheduler, "--at", "2:05")
    assert (result.exit_code, snapshot(project.folder)) == (0, files)
    return result.stdout


def execute(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, check=False, **options)
    return done.returncode, done.stdout + done.stderr


def test_the_cron_line_runs_under_sh_with_an_empty_environment(project):
    project.configure(title="${TEAM} audit", output={"formats": ["html", "pdf"]})
    (line,) = (line for line in definition(project, "cron").splitlines() if not line.startswith("#"))
    *times, command = line.split(" ", 5)
    assert times == ["5", "2", "*", "*", "*"]
    # cron ends the command at a bare %, and takes the backslash from any other.
    assert not re.search(r"(?<!\\)%", command)
    (project.folder / "audit.env").write_text("TEAM='Model risk'\n")
    (project.folder / "numpy.py").write_text("raise SystemExit('a stray module was imported')")
    status, output = execute("/bin/sh", "-c", command.replace("\\%", "%"), env={}, cwd=project.folder)
    assert status == 0, output
    report = reportgen.load(project.root / "latest")
    assert report.config["title"] == "Model risk audit"
    assert report.pdf_path.read_bytes().startswith(b"%PDF")


def test_a_relative_config_with_no_variables_needs_no_file_of_secrets(tmp_path, monkeypatch):
    monkeypatch.chdir(Project(tmp_path / "my audits").folder)
    line = cli("schedule", "audit.yaml").stdout.splitlines()[-1]
    assert line.startswith("0 2 * * * ")
    assert line.endswith(f" -P -m reportgen run '{tmp_path}/my audits/audit.yaml' --set compute.timeout=5h")
    assert ".env" not in line


def test_systemd_accepts_the_units_and_reads_the_paths_as_meant(project, tmp_path):
    _, *parts = re.split(r"^# (reportgen-[-\w]+\.\w+)\n", definition(project, "systemd"), flags=re.MULTILINE)
    units = [tmp_path / name for name in parts[::2]]
    for unit, text in zip(units, parts[1::2], strict=True):
        unit.write_text(text, encoding="utf-8")
    assert [unit.suffix for unit in units] == [".service", ".timer"]
    verify = (program("systemd-analyze"), "verify", "--man=no", *units)
    assert execute(*verify) == (0, "")
    _, parsed = execute(*verify, env=os.environ | {"SYSTEMD_LOG_LEVEL": "debug"})
    command = next(
        line for line in parsed.splitlines() if "Command Line:" in line and "reportgen run" in line
    )
    # It prints the argument quoted for a shell, and before $$ becomes $.
    assert re.sub(r"\\(.)", r"\1", command).endswith(
        f' run "{str(project.config).replace("$", "$$")}" --set compute.timeout=5h'
    )
    assert f"EnvironmentFile: {project.folder / 'audit.env'}\n" in parsed
    assert "OnCalendar: *-*-* " in parsed


@pytest.mark.parametrize(
    ("zone", "start", "hours"),
    [
        ("Europe/Berlin", "2027-03-25", {2, 3}),
        ("America/New_York", "2027-03-11", {2, 3}),
        ("Australia/Sydney", "2027-09-30", {2, 3}),
        ("Europe/Berlin", "2027-10-28", {2, 3}),
    ],
)
def test_the_timer_fires_once_a_day_when_the_clocks_change(project, monkeypatch, zone, start, hours):
    with monkeypatch.context() as machine:
        machine.setenv("TZ", zone)
        time.tzset()
        (calendar,) = re.findall(
            "OnCalendar=(.*)", cli("schedule", project.config, "--for", "systemd").stdout
        )
        options = (f"--base-time={start} 12:00", "--iterations=6")
        _, said = execute(program("systemd-analyze"), "calendar", *options, calendar)
    time.tzset()
    fired = re.findall(r"(?:Next elapse|#\d): \w+ (\S+) (\d\d):00:00", said)
    assert [day for day, _ in fired] == [str(date.fromisoformat(start) + timedelta(n)) for n in range(1, 7)]
    assert {int(hour) for _, hour in fired} == hours


@pytest.mark.parametrize("scheduler", ["systemd", "github", "kubernetes"])
def test_configs_of_one_name_get_jobs_of_different_names(tmp_path, scheduler):
    (tmp_path / ".git").mkdir()
    texts = [
        definition(Project(tmp_path / at), scheduler) for at in ("credit", "fraud", "eu/fraud", "Fraud!")
    ]
    names = [re.search(r"reportgen-[-a-z0-9]+", text)[0] for text in texts]
    # GitHub finds a cache by the start of its key.
    assert not any(one.startswith(other) for one, other in permutations(names, 2))
    assert names[0].startswith("reportgen-credit-audit-")
    named = cli("schedule", tmp_path / "credit" / "audit.yaml", "--for", scheduler, "--name", "mine").stdout
    assert ("mine" in named, names[0] in named) == (True, False)


def test_actionlint_accepts_the_workflow_and_its_script_runs(project, tmp_path):
    (tmp_path / ".git").mkdir()
    project.configure(title="${TEAM} audit", policy=[{"id": "enough", "metric": "data.rows", "min": 500}])
    text = definition(project, "github")
    (tmp_path / "audit.yml").write_text(text, encoding="utf-8")
    assert execute(program("actionlint"), tmp_path / "audit.yml") == (0, "")

    workflow = yaml.safe_load(text)
    assert workflow["on"]["schedule"] == [{"cron": "5 2 * * *"}]
    (step,) = (step for step in workflow["jobs"]["audit"]["steps"] if "env" in step)
    assert step["env"]["TEAM"] == "${{ secrets.TEAM }}"
    runner = {"TEAM": "Risk", "GITHUB_STEP_SUMMARY": "step.md"}
    runner["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
    status, output = execute("/bin/sh", "-ec", step["run"], env=step["env"] | runner, cwd=tmp_path)
    assert (status, len(project.runs())) == (1, 1), output
    assert (tmp_path / "step.md").read_text(encoding="utf-8").startswith("## Fail: Risk audit")

    # The next night, Python cannot even import reportgen.
    (tmp_path / "step.md").unlink()
    (tmp_path / "typer.py").write_text("raise ImportError")
    status, output = execute("/bin/sh", "-ec", step["run"], env=step["env"] | runner, cwd=tmp_path)
    assert (status, len(project.runs())) == (3, 1), output
    assert (tmp_path / "step.md").read_text(encoding="utf-8").startswith("## The audit could not be run")
    # The first release of each action that runs on Node 24.
    least = {"checkout": 5, "setup-python": 6, "cache": 5, "upload-artifact": 6}
    used = re.findall(r"uses: actions/([-\w]+)\S*@v(\d+)", text)
    assert [int(version) >= least[action] for action, version in used] == [True] * 5


def test_the_cron_job_for_kubernetes(project):
    project.config = project.config.rename(project.folder / f"Crédit_$(A) {'x' * 60}.yaml")
    manifest = yaml.safe_load(definition(project, "kubernetes"))
    name, timing = manifest["metadata"]["name"], manifest["spec"]
    assert (manifest["apiVersion"], manifest["kind"]) == ("batch/v1", "CronJob")
    assert re.fullmatch("[a-z0-9][-a-z0-9]{0,50}[a-z0-9]", name)
    assert (timing["schedule"], timing["concurrencyPolicy"]) == ("5 2 * * *", "Forbid")
    job = timing["jobTemplate"]["spec"]
    assert (job["backoffLimit"], job["template"]["spec"]["restartPolicy"]) == (0, "Never")
    (container,) = job["template"]["spec"]["containers"]
    config = f"/audit/Crédit_$$(A) {'x' * 60}.yaml"
    assert container["command"] == [
        "reportgen",
        "run",
        config,
        "--out",
        "/audit/reports",
        "--set",
        "compute.timeout=5h",
    ]
    assert container["env"] == [
        {"name": "TEAM", "valueFrom": {"secretKeyRef": {"name": name, "key": "TEAM"}}}
    ]


@pytest.mark.parametrize("scheduler", ["cron", "systemd", "github", "kubernetes"])
def test_a_secret_is_named_and_never_printed(project, monkeypatch, scheduler):
    monkeypatch.setenv("HOOK", "http://127.0.0.1/s3cret")
    project.configure(notify={"webhook": "${HOOK}"})
    text = definition(project, scheduler)
    assert "HOOK" in text
    assert "s3cret" not in text


@pytest.mark.parametrize(
    ("scheduler", "limit"),
    [
        ("cron", ""),
        ("systemd", "TimeoutStartSec=150min"),
        ("github", "timeout-minutes: 150"),
        ("kubernetes", "activeDeadlineSeconds: 9000"),
    ],
)
def test_the_scheduler_waits_half_an_hour_longer_than_the_configs_timeout(project, scheduler, limit):
    project.configure(compute={"timeout": "2h"})
    text = definition(project, scheduler)
    assert (limit in text, "compute.timeout" in text) == (True, False)
    project.configure(compute={"timeout": "1d"})
    result = cli("schedule", project.config, "--for", scheduler)
    assert (result.exit_code, "until the next is due" in result.stderr) == (2, True)


@pytest.mark.parametrize("at", ["24:00", "02:60", "2am", "2"])
def test_a_time_that_is_none_is_refused(project, at):
    result = cli("schedule", project.config, "--at", at)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "Write --at as HH:MM" in result.stderr


def test_a_path_that_would_break_a_line_is_refused(tmp_path):
    result = cli("schedule", Project(tmp_path / "two\nlines").config)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "Rename the file or folder." in result.stderr
