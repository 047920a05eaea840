"""A daily run, written in each scheduler's own language and quoted by its own rules."""

import hashlib
import math
import os
import re
import shlex
import sys
import time
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from reportgen.config.loading import load_config
from reportgen.config.origin import HouseFile
from reportgen.errors import ReportgenError

# For a config with no `compute.timeout`. With the grace, it is within the six hours of a GitHub job.
DEFAULT_TIMEOUT_HOURS = 5
# The scheduler's own limit comes this much after the timeout, so that the run can store and notify first.
GRACE_MINUTES = 30
GITHUB_MINUTES = 360
# Clocks are changed for summer before this hour.
CLOCK_CHANGE_HOUR = 4
_REMINDER = "# Set output.expected_every: 1d in the config, so that `reportgen status` shows a missed night."


@dataclass(frozen=True)
class Job:
    name: str
    # Both paths are absolute.
    config: Path
    output: Path
    hour: int
    minute: int
    # The environment variables that the config uses.
    variables: list[str]
    image: str
    # The config's own `compute.timeout`, in seconds.
    timeout: float | None
    houses: list[HouseFile]

    @property
    def times(self) -> str:
        return f"{self.minute} {self.hour} * * *"

    @property
    def options(self) -> list[str]:
        return [] if self.timeout else ["--set", f"compute.timeout={DEFAULT_TIMEOUT_HOURS}h"]

    @property
    def limit_minutes(self) -> int:
        """When the scheduler ends a run that its timeout did not."""
        return math.ceil((self.timeout or 3600 * DEFAULT_TIMEOUT_HOURS) / 60) + GRACE_MINUTES

    @property
    def command(self) -> list[str]:
        """By full paths, as a scheduler has hardly any PATH. -P keeps stray modules from being imported."""
        return [sys.executable, "-P", "-m", "reportgen", "run", str(self.config), *self.options]

    @property
    def secrets_file(self) -> Path:
        return self.config.with_suffix(".env")


def definition(config: Path, scheduler: str, at: str, image: str, name: str | None = None) -> str:
    """The text that has `scheduler` run the config every day at the time `at`."""
    hour, minute = _time_of_day(at)
    settings = load_config(config, require_variables=False)
    # Links are left as they are: one such as current/ is meant to be followed on the night.
    config, output = (Path(os.path.normpath(path.absolute())) for path in (config, settings.output.dir))
    name = name or _job_name(config.relative_to(_repository(config)) if scheduler == "github" else config)
    timeout, houses = settings.compute.timeout_seconds, settings.origin.houses
    job = Job(name, config, output, hour, minute, settings.variables, image, timeout, houses)
    if not re.fullmatch("[a-z0-9]([-a-z0-9]{0,50}[a-z0-9])?", name):
        raise ReportgenError("Give --name up to 52 small letters, digits and hyphens between them.")
    if job.limit_minutes >= 24 * 60:
        raise ReportgenError("With this compute.timeout a run may last until the next is due. Shorten it.")
    for path in (*job.command, str(job.output)):
        if not path.isprintable() or "${{" in path:
            raise ReportgenError(f"A scheduler cannot be given the path {path!r}. Rename the file or folder.")
    text = {"cron": _cron, "systemd": _systemd, "github": _github, "kubernetes": _kubernetes}[scheduler](job)
    if settings.output.expected_every:
        return text
    first_line, _, rest = text.partition("\n")
    return f"{first_line}\n{_REMINDER}\n{rest}"


def _time_of_day(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])", text)
    if found is None:
        raise ReportgenError(f'"{text}" is not a time of day. Write --at as HH:MM, from 00:00 to 23:59.')
    return int(found[1]), int(found[2])


def _job_name(config: Path) -> str:
    """A name that systemd and Kubernetes both accept, and that no config at another path has."""
    words = re.sub("[^a-z0-9]+", "-", f"reportgen {config.parent.name[:16]} {config.stem}".lower())
    return f"{words[:45].rstrip('-')}-{hashlib.sha256(os.fsencode(config.as_posix())).hexdigest()[:6]}"


def _repository(config: Path) -> Path:
    return next((folder for folder in config.parents if (folder / ".git").exists()), config.parent)


def _secrets_advice(job: Job) -> list[str]:
    names = ", ".join(job.variables)
    return [f"# Set {names} in {job.secrets_file} as NAME='value' lines, and chmod 600 it."] if names else []


def _house_advice(job: Job, root: Path) -> str:
    """The house files that a copy of `root` would not bring along."""
    apart = [
        file.path
        for file in job.houses
        if not (file.is_relative and file.folder.resolve().is_relative_to(root))
    ]
    return "".join(
        f"# The config extends {str(file)!r}, which the job must find there too.\n" for file in apart
    )


def _cron(job: Job) -> str:
    def quote(word: str) -> str:
        # cron ends the command at a bare %. Outside the quotes, \% means % to cron and to sh alike.
        return "\\%".join(shlex.quote(part) if part else "" for part in word.split("%"))

    command = " ".join(map(quote, job.command))
    if job.variables:
        command = f"set -a && . {quote(str(job.secrets_file))} && {command}"
    advice = "# Add this with crontab -e. The time is the machine's own, and cron mails you the output."
    return "\n".join([advice, *_secrets_advice(job), f"{job.times} {command}"]) + "\n"


def _systemd(job: Job) -> str:
    def quote(word: str) -> str:
        return '"' + re.sub(r'(["\\])', r"\\\1", word).replace("%", "%%") + '"'

    program, *arguments = map(quote, job.command)
    # EnvironmentFile takes a pattern, not a quoted word.
    secrets = re.sub(r"([\\*?[])", r"\\\1", str(job.secrets_file)).replace("%", "%%")
    lines = [
        f"# {job.name}.service",
        f"# Save both units in ~/.config/systemd/user, then: systemctl --user enable --now {job.name}.timer",
        "# To have it run while you are logged out: loginctl enable-linger",
        *_secrets_advice(job),
        "[Unit]",
        "Description=Audit a model with reportgen",
        "",
        "[Service]",
        "Type=oneshot",
        *([f"EnvironmentFile={secrets}"] if job.variables else []),
        f"ExecStart={program} {' '.join(arguments).replace('$', '$$')}",
        f"TimeoutStartSec={job.limit_minutes}min",
        "",
        f"# {job.name}.timer",
        "[Unit]",
        "Description=Audit a model with reportgen every day",
        "",
        "[Timer]",
        *_calendar(job),
        "Persistent=true",
        "",
        "[Install]",
        "WantedBy=timers.target",
    ]
    return "\n".join(lines) + "\n"


def _calendar(job: Job) -> list[str]:
    """The timer's time. systemd skips a local time that the clocks jump over, so an early one is in UTC."""
    if job.hour >= CLOCK_CHANGE_HOUR:
        return [f"OnCalendar=*-*-* {job.hour:02d}:{job.minute:02d}:00"]
    hour, minute = divmod((60 * job.hour + job.minute + time.timezone // 60) % (24 * 60), 60)
    return [
        f"# {job.hour:02d}:{job.minute:02d} in this machine's standard time. Summer time does not skip it.",
        f"OnCalendar=*-*-* {hour:02d}:{minute:02d}:00 UTC",
    ]


# A summary names its run or attempt, so it is tonight's only if it differs from the one in the cache.
_GITHUB_SCRIPT = """\
summary() {{ cat "./$REPORTGEN_RECORD/latest/summary.md" 2>/dev/null || true; }}
before=$(summary)
status=0
{run} || status=$?
if [ "$(summary)" != "$before" ]; then
  summary >> "$GITHUB_STEP_SUMMARY"
else
  echo "## The audit could not be run" >> "$GITHUB_STEP_SUMMARY"
  echo "It ended with status $status and stored no report. The log says why." >> "$GITHUB_STEP_SUMMARY"
  if [ "$status" -le 1 ]; then status=3; fi
fi
exit "$status"
"""
_GITHUB_RUN = 'python -m reportgen run "./$REPORTGEN_CONFIG" --out "./$REPORTGEN_RECORD"'


def _github(job: Job) -> str:
    if job.limit_minutes >= GITHUB_MINUTES:
        raise ReportgenError("GitHub ends a job after six hours. Set compute.timeout to 5h or less.")
    root = _repository(job.config)
    script = _GITHUB_SCRIPT.format(run=" ".join([_GITHUB_RUN, *job.options]))
    record = _record_under(root, job)
    cache = {"path": record, "key": job.name + "-${{ github.run_id }}-${{ github.run_attempt }}"}
    environment = {"REPORTGEN_CONFIG": job.config.relative_to(root).as_posix(), "REPORTGEN_RECORD": record}
    environment |= {name: f"${{{{ secrets.{name} }}}}" for name in job.variables}
    steps = [
        {"uses": "actions/checkout@v6"},
        {"uses": "actions/setup-python@v6", "with": {"python-version": "{}.{}".format(*sys.version_info)}},
        {"run": "sudo apt-get update && sudo apt-get install -y libpango-1.0-0 libpangoft2-1.0-0"},
        {"run": "pip install -r requirements.txt"},
        {"uses": "actions/cache/restore@v5", "with": cache | {"restore-keys": f"{job.name}-"}},
        {"name": "Audit", "timeout-minutes": job.limit_minutes, "env": environment, "run": script},
        {"if": "always()", "uses": "actions/cache/save@v5", "with": cache},
        {"if": "always()", "uses": "actions/upload-artifact@v6", "with": {"name": "record", "path": record}},
    ]
    workflow = {
        "name": job.name,
        "on": {"schedule": [{"cron": job.times}], "workflow_dispatch": {}},
        "permissions": {"contents": "read"},
        "concurrency": job.name,
        "jobs": {"audit": {"runs-on": "ubuntu-latest", "steps": steps}},
    }
    return (
        (
            f"# Save as .github/workflows/{job.name}.yml. The time is UTC.\n"
            "# requirements.txt must name reportgen and the libraries that the model needs.\n"
            "# The cache carries the record between runs, but GitHub may evict it: keep a copy elsewhere.\n"
        )
        + _house_advice(job, root.resolve())
        + _yaml(workflow)
    )


def _kubernetes(job: Job) -> str:
    folders = [job.config.parent, *(file.folder for file in job.houses if file.is_relative)]
    root = Path(os.path.commonpath([folder.resolve() for folder in folders]))
    inside = PurePosixPath("/audit", job.config.parent.resolve().relative_to(root).as_posix())
    has_record = root in job.output.resolve().parents
    record = (
        f"/audit/{job.output.resolve().relative_to(root).as_posix()}" if has_record else f"{inside}/reports"
    )
    config, held = (
        f"{inside}/{job.config.name}",
        repr(str(root)) if inside.parts[2:] else "the config's folder",
    )
    command = ["reportgen", "run", config, "--out", record, *job.options]
    container = {
        "name": "reportgen",
        "image": job.image,
        # Kubernetes expands $(NAME) in arguments, and reads $$ as $.
        "command": [word.replace("$", "$$") for word in command],
        "volumeMounts": [{"name": "audit", "mountPath": "/audit"}],
        "env": [
            {"name": n, "valueFrom": {"secretKeyRef": {"name": job.name, "key": n}}} for n in job.variables
        ],
    }
    pod = {
        "restartPolicy": "Never",
        "containers": [container],
        "volumes": [{"name": "audit", "persistentVolumeClaim": {"claimName": job.name}}],
    }
    # Exit status 1 is a verdict, which another try would only repeat.
    attempt = {"backoffLimit": 0, "activeDeadlineSeconds": 60 * job.limit_minutes, "template": {"spec": pod}}
    timing = {"schedule": job.times, "timeZone": "Etc/UTC", "concurrencyPolicy": "Forbid"}
    cron_job = {
        "apiVersion": "batch/v1",
        "kind": "CronJob",
        "metadata": {"name": job.name},
        "spec": timing | {"jobTemplate": {"spec": attempt}},
    }
    return (
        "# Apply with kubectl apply -f. The image must hold reportgen, Pango and the model's libraries.\n"
        f"# The volume claim {job.name} must hold {held}, and will hold the record.\n"
        + (f"# The secret {job.name} must hold {', '.join(job.variables)}.\n" if job.variables else "")
        + _house_advice(job, root)
    ) + _yaml(cron_job)


def _record_under(root: Path, job: Job) -> str:
    """`output.dir` from `root`. One outside it would be lost with the machine that the job ran on."""
    return job.output.relative_to(root).as_posix() if root in job.output.parents else "reports"


class _Dumper(yaml.SafeDumper):
    """Scripts as blocks of lines, and no anchors: this is for people to read and edit."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def _yaml(tree: dict[str, Any]) -> str:
    return yaml.dump(tree, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)
