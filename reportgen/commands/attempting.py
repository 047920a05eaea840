"""Recording a run's attempt, from its start to its end. A failure to do so never stops the run."""

import secrets
import signal
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock

from reportgen.archive import attempts, layout, retention
from reportgen.archive.attempts import Attempt, State
from reportgen.archive.latest import stand_in
from reportgen.archive.ownership import Maker, maker_of_config, maker_of_unusable
from reportgen.archive.summaries import attempt_summaries
from reportgen.archive.writing import brief_turn, check_outside_runs, check_writable, housekeeping
from reportgen.config.loading import ConfigSource
from reportgen.config.origin import Origin
from reportgen.config.output import OutputConfig
from reportgen.config.schema import Config
from reportgen.config.whereabouts import Whereabouts, locate
from reportgen.errors import ArchiveError, ProcessDied, ReportgenError, TimedOut, exit_status, stop_signal
from reportgen.privacy.messages import without_cells

_LONGEST_CAUSE = 2000
# A run that holds the record for longer will redraw the history itself.
_REDRAW_WAIT_SECONDS = 10


class OpenAttempt:
    """The attempt of the run in progress. It records nothing until it knows of a record."""

    def __init__(self, as_of: date, *, backfill: bool = False) -> None:
        self.as_of, self.backfill = as_of, backfill
        self.attempt: Attempt | None = None
        self.output, self.origin = OutputConfig(), Origin()
        self.made_folder = False
        # Closing it releases the lock that shows the attempt to be running.
        self.resources = ExitStack()

    def begin(self, found: Whereabouts | None) -> None:
        # A file that is hardly a config must not start a record beside it.
        if found and (
            found.root.exists() or "dir" in found.partial.output.model_fields_set or not found.is_guess
        ):
            self.output, self.origin = found.partial.output, found.origin
            self._begin(maker_of_unusable(found), is_guess=found.is_guess)

    def configured(self, settings: Config) -> None:
        """Record what only the whole config shows, such as where the model and the data lie."""
        self.output, self.origin, maker = settings.output, settings.origin, maker_of_config(settings)
        if self.attempt is None:
            self._begin(maker, is_guess=False)
        else:
            self._update(series=maker.series, owner=maker.owner, series_guessed=False)

    def storing(self, run_id: str) -> None:
        """Name the run before it is stored, so that a kill just afterwards does not read as a failure."""
        self._update(run_id=run_id)

    def end(self, error: BaseException | None) -> None:
        """Remove the attempt if its run was stored, and otherwise record why it was not."""
        if self.attempt is None:
            return
        root = self.output.dir
        failed = error is not None and not attempts.was_stored(root, self.attempt)
        if error is not None and failed:
            state, cause = _ending(error)
            self._update(
                state=state, cause=self.origin.redact(cause)[:_LONGEST_CAUSE], exit_status=exit_status(error)
            )
            self._show_to_ci()
        self.resources.close()
        with housekeeping("tidy the attempts"), brief_turn(root) as scratch:
            if not failed:
                attempts.attempt_path(root, self.attempt.id).unlink(missing_ok=True)
            attempts.clear_leftovers(root)
            retention.remove_attempts(Maker(self.attempt.series, self.attempt.owner), self.output, scratch)
            with suppress(OSError):
                if self.made_folder:
                    (root / layout.ATTEMPTS).rmdir()
        if failed:
            _redraw(root)

    def _begin(self, maker: Maker, *, is_guess: bool) -> None:
        root = self.output.dir
        try:
            check_writable(root)
        except (ArchiveError, OSError):
            return  # The run itself says so.
        now, ids = datetime.now(UTC).replace(microsecond=0), attempts.attempt_ids(root)
        number = max(map(attempts.serial_number, ids), default=0) + 1
        self.made_folder = not (root / layout.ATTEMPTS).exists()
        self.attempt = Attempt(
            id=f"{now:%Y%m%dT%H%M%SZ}-{number:04d}-{secrets.token_hex(4)}",
            series=maker.series,
            owner=maker.owner,
            series_guessed=is_guess,
            expected_every=self.output.expected_every,
            as_of=self.as_of,
            started=now,
            backfill=self.backfill,
            after_run=max(map(layout.run_number, layout.manifest_paths(root)), default=0),
        )
        self._show_to_ci()
        with housekeeping("record the attempt"), brief_turn(root):
            self.resources.enter_context(FileLock(attempts.lock_path(root, self.attempt.id), timeout=1))
        self._update()
        # A job that is killed every night never gets as far as drawing the page.
        if any(
            one.state == "killed" and one.after_run == self.attempt.after_run
            for one in attempts.read_attempts(root)
        ):
            _redraw(root)

    def _update(self, **changes: Any) -> None:
        if self.attempt is not None:
            self.attempt = self.attempt.model_copy(update=changes)
            with housekeeping("record the attempt"), brief_turn(self.output.dir) as scratch:
                check_outside_runs(self.output.dir / layout.ATTEMPTS, "output.dir")
                attempts.write_attempt(self.output.dir, self.attempt, scratch)

    def _show_to_ci(self) -> None:
        assert self.attempt is not None
        with housekeeping("update latest"):
            stand_in(self.output.dir, attempt_summaries(self.attempt))


@contextmanager
def attempting(
    source: ConfigSource, overrides: Sequence[str], out: Path | None, as_of: date, *, backfill: bool
) -> Iterator[OpenAttempt]:
    attempt = OpenAttempt(as_of, backfill=backfill)
    with attempt.resources:
        try:
            with housekeeping("record the attempt"):
                attempt.begin(locate(source, overrides, out, as_of))
            yield attempt
        except BaseException as error:
            with housekeeping("record the attempt"):
                attempt.end(error)
            raise
        attempt.end(None)


def record_death(found: Whereabouts | None, began: datetime, death: ProcessDied) -> None:
    """Complete the attempt that a child process, started at `began`, left when it died."""
    if found is None:
        return
    with housekeeping("record the attempt"):
        own = attempts.attempts_of(maker_of_unusable(found), attempts.read_attempts(found.root), found.root)
        if left := [
            one for one in own if one.state == "killed" and one.started >= began.replace(microsecond=0)
        ]:
            attempt = OpenAttempt(left[-1].as_of)
            attempt.attempt, attempt.output = left[-1], found.partial.output
            attempt.end(death)


def _ending(error: BaseException) -> tuple[State, str]:
    if number := stop_signal(error):
        return "stopped", f"The run was told to stop before it had finished ({signal.Signals(number).name})."
    states: dict[type, State] = {ReportgenError: "bad_input", TimedOut: "timed_out", ProcessDied: "died"}
    return next(
        (state for kind, state in states.items() if isinstance(error, kind)), "crashed"
    ), without_cells(error)


def _redraw(root: Path) -> None:
    with housekeeping("redraw the history page"):
        # It imports the whole renderer, which the start of an attempt must not wait for.
        from reportgen.commands.recording import redraw_history

        redraw_history(root, wait=_REDRAW_WAIT_SECONDS)
