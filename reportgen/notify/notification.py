"""Sending the notifications of a run, at whatever step it ended."""

import logging
import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from reportgen.archive.manifest import Owner
from reportgen.archive.ownership import maker_of_config, maker_of_unusable
from reportgen.config.loading import ConfigSource, load_notify
from reportgen.config.schema import Config
from reportgen.config.whereabouts import locate
from reportgen.errors import ExitStatus, ProcessDied, ReportgenError, stop_signal
from reportgen.notify.owed import Outbox
from reportgen.notify.problems import Night
from reportgen.notify.state import Channel, Ledger, State, ledger_of
from reportgen.privacy.messages import without_cells
from reportgen.results import Report

logger = logging.getLogger(__name__)

# Slack cuts a message at 40,000 characters, and nobody reads that far.
_LONGEST_ERROR = 2000


@contextmanager
def _logging_faults() -> Iterator[None]:
    """A fault here must not stop the audit, or take the place of its own error."""
    try:
        yield
    except Exception as error:
        logger.error("The notifications failed with an error (%s).", type(error).__name__)
        logger.debug("Its traceback:", exc_info=True)


@dataclass
class Notifier:
    """A run, and what it has produced so far: its checked config, and then its stored report."""

    source: ConfigSource
    overrides: Sequence[str]
    out: Path | None
    as_of: date
    # Whether it notifies nobody, and leaves the channels' state alone.
    silent: bool = False
    settings: Config | None = None
    report: Report | None = None

    @_logging_faults()
    def begin(self, settings: Config) -> None:
        """Read any night that was cut short before retention can remove it, and note that this one began."""
        self.settings = settings
        with self._outbox() as outbox:
            if outbox:
                state = outbox.ledger.state
                outbox.catch_up(outbox.unseen_runs())
                state.channels = {name: Channel() for name in outbox.config.channels} | state.channels
                state.begun = list(dict.fromkeys([*state.begun, self.as_of]))
                outbox.ledger.save()

    @_logging_faults()
    def end(self, error: BaseException | None) -> None:
        """Send what the config asks for. `error` is what stopped the run, if anything did."""
        with self._outbox() as outbox:
            if outbox is None:
                return
            state, runs = outbox.ledger.state, outbox.unseen_runs()
            night: Night | None = self._night(error)
            has_died = isinstance(error, ProcessDied) and not self.settings
            if has_died:
                # Its process may have stored the run, and even written its messages.
                if stored := outbox.stored_night(self.as_of, runs):
                    night = replace(self._night(error), report=stored.report)
                elif self.as_of not in state.begun and outbox.owes_for(self.as_of):
                    night = None
            if has_died or self.settings:
                state.begun = [day for day in state.begun if day != self.as_of]
            outbox.catch_up(runs)
            tonights = outbox.add(night, outbox.config.channels) if night else {}
            outbox.ledger.save()
            for name in outbox.config.channels:
                outbox.send(name, tonights.get(name))

    @contextmanager
    def _outbox(self) -> Iterator[Outbox | None]:
        """None where there is nobody to tell."""
        settings = self.settings
        try:
            config = settings.notify if settings else load_notify(self.source, self.overrides)
        except ReportgenError:
            config = None  # The run's own error says what is wrong with the config.
        if self.silent or config is None or not config.channels:
            yield None
        elif settings:
            maker, root = maker_of_config(settings), settings.output.dir
            with ledger_of(root, maker) as ledger:
                ledger.state.series, ledger.state.owner = maker.series, maker.owner
                yield Outbox(ledger, config, settings.label, root)
        else:
            title = "reportgen" if isinstance(self.source, Mapping) else Path(self.source).name
            found = locate(self.source, self.overrides, self.out, self.as_of)
            if found and "title" in found.partial.model_fields_set:
                title = found.partial.label
            with (
                ledger_of(found.root, maker_of_unusable(found), is_guess=found.is_guess)
                if found
                else nullcontext(Ledger(State(title, Owner(stated=False))))
            ) as ledger:
                yield Outbox(ledger, config, title, found.root if found else None)

    def _night(self, error: BaseException | None) -> Night:
        status = self.report.exit_status if self.report else ExitStatus.OK
        if error is None:
            return Night(self.as_of, status, self.report)
        status = max(status, ExitStatus.UNUSABLE if isinstance(error, ReportgenError) else ExitStatus.CRASHED)
        reason = (
            "The run was told to stop before it had finished." if stop_signal(error) else without_cells(error)
        )
        reason = self.settings.redact(reason) if self.settings else reason
        return Night(self.as_of, status, self.report, reason[:_LONGEST_ERROR])


@contextmanager
def notifying(notifier: Notifier) -> Iterator[Notifier]:
    """Send the notifications when the block ends. Ctrl-C sends none: whoever pressed it knows."""
    try:
        yield notifier
    except BaseException as error:
        if stop_signal(error) != signal.SIGINT:
            notifier.end(error)
        raise
    notifier.end(None)
