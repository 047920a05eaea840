"""`compute.timeout`: computing in a child process, which can be killed whatever the model is doing."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

from reportgen.audit.reduction import with_methods
from reportgen.config.plugins import load_plugins
from reportgen.config.schema import Config, config_schema
from reportgen.errors import ProcessDied, TimedOut
from reportgen.privacy.messages import guarding_log
from reportgen.progress import Progress
from reportgen.results import Checked, Report, Result
from reportgen.system.supervisor import Send, supervised

logger = logging.getLogger(__name__)

# Yields the report as it stands after each stage, with `UNFINISHED` for the evidence still to come.
Stages = Callable[[Config, Progress], Iterator[Report]]
UNFINISHED = Result(status="error", notes=["The run ended before this method started."])


def within_timeout(stages: Stages, config: Config, progress: Progress, deadline: float) -> Report:
    """The last report that `stages` yields before the deadline, which is a `time.monotonic` time."""
    report, where = None, "as it started"
    work = partial(_send_reports, stages, _PortableConfig(config))
    try:
        with supervised(work, deadline) as messages, ExitStack() as stage:
            for kind, content in messages:
                if kind == "report":
                    report = content
                elif kind == "started":
                    stage.enter_context(progress.stage(content))
                    where = f'at the stage "{content}"'
                elif kind == "finished":
                    stage.close()
                else:
                    getattr(progress, kind)(*content)
    except (TimeoutError, ProcessDied) as error:
        timed_out = TimedOut(f"The run reached compute.timeout ({config.compute.timeout}) {where}.")
        stop = error if isinstance(error, ProcessDied) else timed_out
        if report is None:
            raise stop from None
        logger.error("%s The results so far are stored.", stop)
        unfinished = [result for result in report.evidence.values() if result.notes == UNFINISHED.notes]
        for result in unfinished:
            result.notes = [str(stop)]
        # The checks come with the last report. Without them, no method would show that the run was cut short.
        if not unfinished and not report.checks:
            report.checks = [
                Checked("causes", "The search for causes", "limits", "model", "error", str(stop))
            ]
    assert report is not None
    return report


@dataclass(frozen=True)
class _PortableConfig:
    """Pickles a config without its plug-ins' classes, which another process must load for itself."""

    config: Config

    def __reduce__(self) -> tuple[Any, ...]:
        config = self.config
        methods = {name: own.model_dump(exclude_unset=True) for name, own in config.chosen_methods.items()}
        return _restored, (dict(config) | {"methods": None}, config.model_fields_set, config._origin, methods)


def _restored(
    fields: dict[str, Any], fields_set: set[str], origin: Any, methods: dict[str, Any]
) -> _PortableConfig:
    registry = load_plugins(fields["plugins"])
    config = config_schema(registry).model_construct(fields_set, **fields)
    config._origin, config._registry = origin, registry
    options = {name: registry.methods[name].options(**own) for name, own in methods.items()}
    return _PortableConfig(with_methods(config, options))


def _send_reports(stages: Stages, portable: _PortableConfig, send: Send) -> None:
    with guarding_log(portable.config.output.include_rows):
        for report in stages(portable.config, _ForwardedProgress(send)):
            send("report", report)


class _ForwardedProgress(Progress):
    """Passes progress on to the parent, which also keeps the time."""

    def __init__(self, send: Send) -> None:
        super().__init__()
        self.send = send

    def started(self, name: str) -> None:
        self.send("started", name)

    def advanced(self, done: int, total: int) -> None:
        self.send("advanced", (done, total))

    def expect(self, seconds: float) -> None:
        self.send("expect", (seconds,))

    def continued(self, name: str, seconds: float) -> None:
        pass

    def finished(self, name: str) -> None:
        self.send("finished", name)
