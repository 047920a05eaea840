"""`compute.timeout`: computing in a child process, which can be killed whatever the model is doing."""

import logging
import os
import pickle
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from logging.handlers import QueueHandler
from types import SimpleNamespace
from typing import Any

from joblib.externals.loky.backend import get_context
from joblib.externals.loky.backend.reduction import dumps

from reportgen.audit.reduction import with_methods
from reportgen.config.plugins import load_plugins
from reportgen.config.schema import Config, config_schema
from reportgen.errors import ProcessDied, ReportgenError, TimedOut
from reportgen.privacy.messages import Withheld, guarding_log
from reportgen.processes import START_ENV, kill, start_worker
from reportgen.progress import Progress
from reportgen.results import Report, Result

logger = logging.getLogger(__name__)

# Yields the report as it stands after each stage, with `UNFINISHED` for the evidence still to come.
Stages = Callable[[Config, Progress], Iterator[Report]]
UNFINISHED = Result(status="error", notes=["It was not reached."])


def within_timeout(stages: Stages, config: Config, progress: Progress, deadline: float) -> Report:
    """The last report that `stages` yields before the deadline, which is a `time.monotonic` time."""
    report = None
    try:
        with _child(stages, config) as messages:
            for report in _reports(messages, config, progress, deadline):  # noqa: B007
                pass
    except (TimedOut, ProcessDied) as stop:
        if report is None:
            raise
        logger.error("%s What it has is stored.", stop)
        for result in report.evidence.values():
            if result.notes == UNFINISHED.notes:
                result.notes = [str(stop)]
    assert report is not None
    return report


def _reports(messages: Any, config: Config, progress: Progress, deadline: float) -> Iterator[Report]:
    """The reports that the child sends. Its other messages are acted on."""
    where = "as it started"
    with ExitStack() as stage:
        while (left := deadline - time.monotonic()) > 0 and messages.poll(left):
            kind, content = messages.recv()
            if kind == "end":
                return
            if kind == "error":
                raise content
            if kind == "report":
                yield content
            elif kind == "log":
                logging.getLogger(content.name).handle(content)
            elif kind == "started":
                stage.enter_context(progress.stage(content))
                where = f'at the stage "{content}"'
            elif kind == "finished":
                stage.close()
            else:
                getattr(progress, kind)(*content)
        raise TimedOut(f"The run reached compute.timeout ({config.compute.timeout}) {where}.")


@contextmanager
def _child(stages: Stages, config: Config) -> Iterator[Any]:
    """The messages of a process that runs `stages`; or of a thread, if the model cannot be copied."""
    context = get_context("loky")
    ours, theirs = context.Pipe(duplex=False)
    try:
        work = bytes(dumps(partial(_serve_copy, stages, _portable(config), logger.getEffectiveLevel())))
    except Exception:
        logger.warning("The model cannot be copied to another process, so a timeout abandons it in a thread.")
        threading.Thread(target=_serve, args=(stages, config, _Messenger(theirs)), daemon=True).start()
        with ours:
            yield ours
        return
    arguments = os.getpid(), not config.output.include_rows, work, theirs
    process = context.Process(target=start_worker, args=arguments, env=START_ENV)
    process.start()
    theirs.close()
    try:
        with ours:
            yield ours
    except EOFError:
        process.join(5)
        raise ProcessDied(process.exitcode or 0) from None
    finally:
        kill(process)


def _portable(config: Config) -> tuple[Any, ...]:
    """The config without its plug-ins' classes, which another process must load for itself."""
    methods = {name: own.model_dump(exclude_unset=True) for name, own in config.chosen_methods.items()}
    return dict(config) | {"methods": None}, config.model_fields_set, config._origin, methods


def _restored(fields: dict[str, Any], fields_set: set[str], origin: Any, methods: dict[str, Any]) -> Config:
    registry = load_plugins(fields["plugins"])
    config = config_schema(registry).model_construct(fields_set, **fields)
    config._origin, config._registry = origin, registry
    return with_methods(
        config, {name: registry.methods[name].options(**own) for name, own in methods.items()}
    )


class _Messenger(Progress):
    """Passes progress on to the parent, which also keeps the time."""

    def __init__(self, connection: Any) -> None:
        super().__init__()
        self.connection, self.lock = connection, threading.Lock()

    def send(self, kind: str, content: Any = None) -> None:
        with self.lock:
            self.connection.send_bytes(pickle.dumps((kind, content)))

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


def _serve_copy(stages: Stages, config: tuple[Any, ...], level: int, connection: Any) -> None:
    messenger, ours = _Messenger(connection), logging.getLogger("reportgen")
    to_parent: Any = SimpleNamespace(put_nowait=partial(messenger.send, "log"))
    ours.addHandler(QueueHandler(to_parent))
    ours.setLevel(level)
    ours.propagate = False
    _serve(stages, _restored(*config), messenger)


def _serve(stages: Stages, config: Config, messenger: _Messenger) -> None:
    # Once the parent has stopped listening, there is nobody to tell.
    with suppress(BrokenPipeError):
        try:
            with guarding_log(config.output.include_rows):
                for report in stages(config, messenger):
                    messenger.send("report", report)
            sys.stdout.flush()
            messenger.send("end")
        except ReportgenError as error:
            messenger.send("error", error)
        except BaseException as error:
            # Not every exception can be pickled, and no traceback can.
            crash = error if isinstance(error, Withheld) else RuntimeError(f"{type(error).__name__}: {error}")
            crash.add_note(traceback.format_exc())
            messenger.send("error", crash)
