"""Sending the notifications of a run, at whatever step it ended."""

import logging
import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from reportgen import notify
from reportgen.archive import layout
from reportgen.archive.manifest import plain_file_sha256
from reportgen.config.loading import ConfigSource, load_notify
from reportgen.config.schema import Config
from reportgen.errors import ExitStatus, ReportgenError, stop_signal
from reportgen.notify.notice import describe
from reportgen.privacy.messages import without_cells
from reportgen.results import Report

logger = logging.getLogger(__name__)


@dataclass
class Outcome:
    """What a run has produced so far: its checked config, and then its stored report."""

    settings: Config | None = None
    report: Report | None = None


@contextmanager
def notifying(source: ConfigSource, overrides: Sequence[str]) -> Iterator[Outcome]:
    """Send the notifications when the block ends. Ctrl-C sends none: whoever pressed it knows."""
    outcome = Outcome()
    try:
        yield outcome
    except BaseException as error:
        if stop_signal(error) != signal.SIGINT:
            notify_of(outcome, error, source, overrides)
        raise
    notify_of(outcome, None, source, overrides)


def notify_of(
    outcome: Outcome, error: BaseException | None, source: ConfigSource, overrides: Sequence[str]
) -> None:
    """Send the notifications that the config asks for. `error` is what stopped the run, if anything did."""
    settings, report = outcome.settings, outcome.report
    try:
        channels = settings.notify if settings else load_notify(source, overrides)
    except ReportgenError:
        return  # The run's own error says what is wrong with the config.
    if channels.webhook is None and channels.email is None:
        return
    status = report.exit_status if report else ExitStatus.OK
    if error is not None:
        status = max(status, ExitStatus.UNUSABLE if isinstance(error, ReportgenError) else ExitStatus.CRASHED)
    title = settings.title if settings else "reportgen" if isinstance(source, Mapping) else Path(source).name
    manifest = plain_file_sha256(report.folder / layout.MANIFEST) if report and report.folder else None
    notify.send(describe(title, report, manifest, status, _reason(error, settings)), channels)


def _reason(error: BaseException | None, settings: Config | None) -> str:
    if error is None:
        return ""
    if stop_signal(error):
        return "The run was told to stop before it had finished."
    return settings.redact(without_cells(error)) if settings else without_cells(error)
