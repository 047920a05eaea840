"""A daily run, written in each scheduler's own language and quoted by its own rules."""

import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from reportgen.errors import ReportgenError

# A run that hangs is ended before the next is due.
TIME_LIMIT_HOURS = 6


@dataclass(frozen=True)
class Job:
    # Both paths are absolute.
    config: Path
    output: Path
    hour: int
    minute: int
    # The environment variables that the config uses.
    variables: list[str]
    image: str

    @property
    def name(self) -> str:
        """A name that systemd and Kubernetes both accept."""
        return f"reportgen-{re.sub('[^a-z0-9]+', '-', self.config.stem.lower()).strip('-')[:36]}".rstrip("-")

    @property
    def times(self) -> str:
        return f"{self.minute} {self.hour} * * *"

    @property
    def command(self) -> list[str]:
        """By full paths, as a scheduler has hardly any PATH. -P keeps stray modules from being imported."""
        return [sys.executable, "-P", "-m", "reportgen", "run", str(self.config)]

    @property
    def secrets_file(self) -> Path:
        return self.config.with_suffix(".env")


def time_of_day(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])", text)
    if found is None:
        raise ReportgenError(f'"{text}" is not a time of day. Write --at as HH:MM, from 00:00 to 23:59.')
    return int(found[1]), int(found[2])


def definition(scheduler: str, job: Job) -> str:
    for path in (*job.command, str(job.output)):
        if not path.isprintable() or "${{" in path:
            raise ReportgenError(f"A scheduler cannot be given the path {path!r}. Rename the file or folder.")
    return {"cron": _cron, "systemd": _systemd, "github": _github, "kubernetes": _kubernetes}[scheduler](job)


def _secrets_advice(job: Job) -> list[str]:
    advice = (
        f"# Set {', '.join(job.variables)} in {job.secrets_file} as NAME='value' lines, and chmod 600 it."
    )
    return [advice] if job.variables else []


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
        f"TimeoutStartSec={TIME_LIMIT_HOURS}h",
        "",
        f"# {job.name}.timer",
        "[Unit]",
        "Description=Audit a model with reportgen every day",
        "",
        "[Timer]",
        f"OnCalendar=*-*-* {job.hour:02d}:{job.minute:02d}:00",
        "Persistent=true",
        "",
        "[Install]",
        "WantedBy=timers.target",
    ]
    return "\n".join(lines) + "\n"


_GITHUB_SCRIPT = """\
status=0
python -m reportgen run "./$REPORTGEN_CONFIG" --out "./$REPORTGEN_RECORD" || status=$?
if [ "$status" -le 1 ]; then cat "./$REPORTGEN_RECORD/latest/summary.md" >> "$GITHUB_STEP_SUMMARY"; fi
exit "$status"
"""


def _github(job: Job) -> str:
    root = next((folder for folder in job.config.parents if (folder / ".git").exists()), job.config.parent)
    record = _record_under(root, job)
    cache = {"path": record, "key": job.name + "-${{ github.run_id }}-${{ github.run_attempt }}"}
    environment = {"REPORTGEN_CONFIG": job.config.relative_to(root).as_posix(), "REPORTGEN_RECORD": record}
    environment |= {name: f"${{{{ secrets.{name} }}}}" for name in job.variables}
    steps = [
        {"uses": "actions/checkout@v4"},
        {"uses": "actions/setup-python@v5", "with": {"python-version": "{}.{}".format(*sys.version_info)}},
        {"run": "sudo apt-get update && sudo apt-get install -y libpango-1.0-0 libpangoft2-1.0-0"},
        {"run": "pip install -r requirements.txt"},
        {"uses": "actions/cache/restore@v4", "with": cache | {"restore-keys": f"{job.name}-"}},
        {"name": "Audit", "env": environment, "run": _GITHUB_SCRIPT},
        {"if": "always()", "uses": "actions/cache/save@v4", "with": cache},
        {"if": "always()", "uses": "actions/upload-artifact@v4", "with": {"name": "record", "path": record}},
    ]
    workflow = {
        "name": job.name,
        "on": {"schedule": [{"cron": job.times}], "workflow_dispatch": {}},
        "permissions": {"contents": "read"},
        "concurrency": job.name,
        "jobs": {
            "audit": {"runs-on": "ubuntu-latest", "timeout-minutes": 60 * TIME_LIMIT_HOURS, "steps": steps}
        },
    }
    return (
        f"# Save as .github/workflows/{job.name}.yml. The time is UTC.\n"
        "# requirements.txt must name reportgen and the libraries that the model needs.\n"
        "# The cache carries the record between runs, but GitHub may evict it: keep a copy elsewhere.\n"
    ) + _yaml(workflow)


def _kubernetes(job: Job) -> str:
    config, record = f"/audit/{job.config.name}", f"/audit/{_record_under(job.config.parent, job)}"
    container = {
        "name": "reportgen",
        "image": job.image,
        # Kubernetes expands $(NAME) in arguments, and reads $$ as $.
        "command": ["reportgen", "run", config.replace("$", "$$"), "--out", record.replace("$", "$$")],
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
    attempt = {"backoffLimit": 0, "activeDeadlineSeconds": 3600 * TIME_LIMIT_HOURS, "template": {"spec": pod}}
    timing = {"schedule": job.times, "timeZone": "Etc/UTC", "concurrencyPolicy": "Forbid"}
    cron_job = {
        "apiVersion": "batch/v1",
        "kind": "CronJob",
        "metadata": {"name": job.name},
        "spec": timing | {"jobTemplate": {"spec": attempt}},
    }
    return (
        "# Apply with kubectl apply -f. The image must hold reportgen, Pango and the model's libraries.\n"
        f"# The volume claim {job.name} must hold the config's folder, and will hold the record.\n"
        + (f"# The secret {job.name} must hold {', '.join(job.variables)}.\n" if job.variables else "")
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
