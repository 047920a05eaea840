"""Turning nights into the messages that each channel is owed, and delivering those.

A run notes its date before it starts. If it is killed before its messages are written, the next run finds
that date and reads the night from the record. A message is kept until its server has taken it.
"""

import logging
import signal
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from reportgen import notify
from reportgen.archive import attempts, layout, store
from reportgen.archive.manifest import Manifest
from reportgen.archive.ownership import Maker, maker_of_run, tie
from reportgen.config.notify import NotifyConfig
from reportgen.errors import ArchiveError, ExitStatus
from reportgen.notify.message import compose, events_of, late
from reportgen.notify.news import News, news_of
from reportgen.notify.notice import Notice
from reportgen.notify.problems import Night, problems_of
from reportgen.notify.state import Channel, Ledger

logger = logging.getLogger(__name__)

_CTRL_C = 128 + signal.SIGINT


@dataclass
class Outbox:
    ledger: Ledger
    config: NotifyConfig
    title: str
    # None where the config is too broken to say where its record is.
    root: Path | None

    def unseen_runs(self) -> list[Manifest]:
        """The series' runs that were stored since the record was last looked at."""
        state, root, runs = self.ledger.state, self.root, []
        if root is None:
            return []
        numbers = {run_id: layout.run_number(run_id) for run_id in layout.stored_runs(root)}
        if (newest := max(numbers.values(), default=0)) < state.last_run:
            # The runs were deleted, or an older copy of the record was restored.
            state.last_run, state.newest = 0, date.min
        for run_id in (run_id for run_id, number in numbers.items() if number > state.last_run):
            with suppress(ArchiveError):
                run = Manifest.read(root / run_id / layout.MANIFEST)
                if tie(Maker(state.series, state.owner), maker_of_run(run, root), root):
                    runs.append(run)
        state.last_run = newest
        return runs

    def stored_night(self, day: date, runs: list[Manifest]) -> Night | None:
        for run in runs:
            if self.root and run.summary.as_of == day:
                with suppress(ArchiveError):
                    report = store.load(self.root / run.run_id)
                    if "documents" in run.summary.crashed:
                        return Night(day, ExitStatus.CRASHED, report, "A document could not be written.")
                    return Night(day, report.exit_status, report)
        return None

    def owes_for(self, day: date) -> bool:
        owed = (notice for channel in self.ledger.state.channels.values() for notice in channel.owed)
        return any(notice.facts["as_of"] == day.isoformat() for notice in owed)

    def catch_up(self, runs: list[Manifest]) -> None:
        """Write the messages of the runs that began and wrote none. Other runs only move the newest date."""
        state, root = self.ledger.state, self.root
        maker = Maker(state.series, state.owner)
        own = attempts.attempts_of(maker, attempts.read_attempts(root), root) if root and state.begun else []
        for day in list(state.begun):
            of_day = [attempt for attempt in own if attempt.as_of == day and not attempt.backfill]
            night = self.stored_night(day, runs)
            if night is None and (failed := [attempt for attempt in of_day if attempt.failed]):
                if (status := failed[-1].exit_status or ExitStatus.CRASHED) != _CTRL_C:
                    night = Night(day, ExitStatus(min(status, ExitStatus.CRASHED)), None, failed[-1].cause)
            elif night is None and of_day:
                continue  # It is still running.
            state.begun.remove(day)
            if night:
                self.add(night, [name for name in self.config.channels if name in state.channels])
        past = (run.summary.as_of for run in runs if run.summary.as_of <= run.created.astimezone().date())
        state.newest = max([state.newest, *past])

    def add(self, night: Night, channels: list[str]) -> dict[str, Notice]:
        """Note the night's problems, and give the message that each channel is now owed, if any."""
        state, added = self.ledger.state, {}
        is_backfill = night.as_of < state.newest <= date.today()
        if is_backfill:
            logger.info("This run is dated before %s, so it starts and ends no alert.", state.newest)
        elif night.as_of <= date.today():
            state.newest = night.as_of
        for name in channels:
            channel = state.channels.setdefault(name, Channel())
            remind = self.config.remind
            news = News(problems_of(night, ())) if is_backfill else news_of(night, channel.known, remind)
            events = events_of(night, news, self.config)
            if is_sent := bool({"always", *events} & {"reminder", *self.config.when}):
                added[name] = compose(self.title, night, news, events)
                channel.owe(added[name])
            if not is_backfill:
                channel.known = news.told_on(night.as_of) if is_sent else news.open
        return added

    def send(self, name: str, tonights: Notice | None) -> None:
        """Send what the channel missed as one message, and then tonight's. Neither waits on the other."""
        channel = self.ledger.state.channels.setdefault(name, Channel())
        missed = [notice for notice in channel.owed if notice is not tonights]
        for only_to in dict.fromkeys(notice.only_to for notice in missed):
            group = [notice for notice in missed if notice.only_to == only_to]
            if self._deliver(name, late(group, channel.dropped, channel.known), group):
                channel.dropped = 0
            self.ledger.save()
        if tonights:
            self._deliver(name, tonights, [tonights])
            self.ledger.save()

    def _deliver(self, name: str, notice: Notice, covered: list[Notice]) -> bool:
        """Whether everyone got it. The messages that it `covered` stay owed to those who did not."""
        channel, run_id = self.ledger.state.channels[name], notice.facts.get("run_id")
        pdf = self.root / run_id / layout.PDF if self.root and run_id else None
        fault = notify.deliver(replace(notice, pdf=pdf if pdf and pdf.is_file() else None), name, self.config)
        sent = set(map(id, covered))
        if fault is None:
            channel.owed = [one for one in channel.owed if id(one) not in sent]
        elif fault.refused:
            channel.owed = [
                replace(one, only_to=fault.refused) if id(one) in sent else one for one in channel.owed
            ]
        return fault is None
