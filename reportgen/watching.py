"""Seeing to it that people hear how a run ended, however early that was."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from reportgen import notify
from reportgen.archive import layout
from reportgen.archive.manifest import file_sha256
from reportgen.config.loading import ConfigSource, load_notify
from reportgen.config.schema import Config
from reportgen.errors import ConfigError, ExitStatus, ReportgenError
from reportgen.notify.notice import describe
from reportgen.results import Report

logger = logging.getLogger(__name__)


@dataclass
class Reached:
    """How far a run got."""

    settings: Config | None = None
    stored: Report | None = None


@contextmanager
def notifying(source: ConfigSource, overrides: Sequence[str]) -> Iterator[Reached]:
    """Send the notifications on the way out. Ctrl-C sends none: whoever pressed it knows."""
    reached = Reached()
    try:
        yield reached
    except (Exception, SystemExit) as error:
        _tell(source, overrides, reached, error)
        raise
    _tell(source, overrides, reached, None)


def _tell(
    source: ConfigSource, overrides: Sequence[str], reached: Reached, error: BaseException | None
) -> None:
    settings, report = reached.settings, reached.stored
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
    manifest = file_sha256(report.folder / layout.MANIFEST) if report and report.folder else None
    notify.send(describe(title, report, manifest, status, _reason(error, settings)), channels)


def _reason(error: BaseException | None, settings: Config | None) -> str:
    if error is None:
        return ""
    if isinstance(error, SystemExit):
        return "The run was told to stop before it had finished."
    message = str(error) if isinstance(error, ReportgenError) else f"{type(error).__name__}: {error}"
    # The loader blanks the secrets in its own errors.
    if settings is None and isinstance(error, ConfigError):
        return message
    # An error may quote one of the data's rows.
    if settings is None or not settings.output.include_rows:
        return f"It stopped with a {type(error).__name__}. The run's log has the message."
    return settings.redact(message)
