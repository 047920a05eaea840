"""Where one model stands on a given day, from its config and its record."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from itertools import takewhile
from pathlib import Path

from reportgen.archive import attempts, layout
from reportgen.archive.history import Entry, page_name, read_entry, reviewed_page
from reportgen.archive.manifest import Manifest
from reportgen.archive.migration.summaries import breaches_of
from reportgen.archive.outstanding import Row, left_open, rejections
from reportgen.archive.ownership import Maker, Tie
from reportgen.archive.skimming import TIME_ZONES, RecentRuns
from reportgen.archive.store import intact_report
from reportgen.config.schema import Config
from reportgen.contract.registry import built_in
from reportgen.contract.span import time_after
from reportgen.results.override import named_override_text, override_effect
from reportgen.results.status import FEED_FAULTS, NO_RESULT, Item, Status
from reportgen.wording import listing, quoted, shortened

WAIVER_NOTICE = timedelta(days=30)
_DAY = timedelta(days=1)
# These findings describe the record as it was on the night. What holds now is worked out here.
_SUPERSEDED = ("model_rejected", "issue_overdue", "sign_off_lost")


class Record:
    """What the configs that share an output.dir have in common. `as_of` leaves out what is dated later."""

    def __init__(self, root: Path, as_of: date | None) -> None:
        self.root, self.as_of = root, as_of
        self.runs = RecentRuns(root, as_of or date.today())
        self.furthest = as_of or date.today() + TIME_ZONES
        self.attempts = attempts.read_attempts(root)
        unread = set(attempts.attempt_ids(root)) - {one.id for one in self.attempts}
        self.damaged_attempts = attempts.damaged_attempts(root, unread)
        name = page_name(root)
        self.history = name if name and (root / name).exists() else ""


def with_record(row: Status, settings: Config, maker: Maker, record: Record) -> Status:
    """The row, completed from the record. What needs attention is listed first."""
    model = _Model(settings, maker, record, row.as_of)
    if run := model.run:
        summary = run.summary
        row = replace(row, last_run=summary.as_of, run_id=run.run_id, verdict=summary.verdict)
        row = model.with_approval(replace(row, report=model.report), run)
    items = [*row.problems, *model.lack_of_result()]
    if not (run or any(item.kind in NO_RESULT for item in items)):
        items.append(Item("never_run", "No run of this config is stored."))
    if run and not model.damage:
        items += [*model.breaches(run), *model.reservations(run)]
    items += [*model.sign_offs(), *model.review(row), *model.waivers(), *model.overrides(), *model.doubts()]
    # Only a report has sections. A run without one leads to the history.
    items = [replace(item, section="") if item.path == record.history else item for item in items]
    return replace(row, problems=sorted(items, key=lambda item: not item.needs_attention))


def _after(day: date, span: str) -> date:
    """Runs and approvals count by their dates, so a span counts in whole days, and as at least one."""
    return max(time_after(datetime.combine(day, time()), span).date(), day + _DAY)


class _Model:
    def __init__(self, settings: Config, maker: Maker, record: Record, day: date) -> None:
        self.settings, self.record, self.day = settings, record, day
        self.whole = whole = record.runs.series(maker)
        stored = [(run.summary.as_of, run.run_id) for run in whole.runs]
        # No other attempt can stand, or be the last thing that happened.
        newest = record.runs.present(whole, day)
        first = newest.summary.as_of if newest else date.min
        number = layout.run_number(stored[-1][1]) if stored else 0
        recent = [one for one in record.attempts if one.as_of >= first or one.after_run >= number]
        self.attempts = attempts.attempts_of(whole.maker, recent, record.root)
        horizon = attempts.horizon(self.attempts, stored, day)
        self.until = horizon if horizon <= record.furthest else day
        self.run = record.runs.present(whole, self.until)
        # A sign-off counts if its run does, whenever it was made.
        self.entries = {
            entry.run_id: entry
            for entry in whole.record
            if entry.manifest and entry.manifest.summary.as_of <= self.until
        }
        dated = [run for run in whole.runs if run.run_id in self.entries]
        self.series = replace(whole, record=list(self.entries.values()), runs=dated)
        self.damage, self.report = None, ""
        if self.run:
            self.damage = read_entry(record.root / self.run.run_id, thorough=True).problem
            self.report = (not self.damage and self.entries[self.run.run_id].report) or record.history

    def lack_of_result(self) -> Iterator[Item]:
        """Why the last verdict, if there is one, says nothing about today."""
        record, run, history = self.record, self.run, self.record.history
        day, run_id = (run.summary.as_of, run.run_id) if run else (date.min, "0")
        if self.damage:
            yield Item("damaged", f"The last run, {run_id}, is damaged: {self.damage}.", day, history)
        for other in record.runs.unreadable:
            number, own = layout.run_number(other.run_id), layout.run_number(run_id)
            is_later = (min(other.as_of or day, self.day), number) > (min(day, self.day), own)
            if (
                is_later
                and (other.as_of or day) <= record.furthest
                and other.series in (None, self.series.maker.series)
            ):
                doubt = "" if other.series else ", which may be this model’s,"
                text = f"Run {other.run_id}{doubt} cannot be read: {other.problem}."
                yield Item("damaged", text, other.as_of, history)
                break
        if unread := [name for name in record.damaged_attempts if name[:16] >= run_id[:16]]:
            text = f"The attempt {unread[-1]}, which may be this model’s, cannot be read."
            yield Item("damaged", text, path=history)
        if failed := attempts.outage(self.attempts, [(day, run_id)], self.until):
            last = failed.attempt
            text = f"The attempt for {last.as_of} failed. {attempts.LABELS[last.state]}: {last.cause}"
            yield Item("attempt", " ".join(text.split()), failed.since, history)
        every = self.settings.output.expected_every
        if run and every and self.day > (due := _after(day, every)) and not (failed and failed.since <= due):
            yield Item("late", f"A run is expected every {every}, and was due on {due}.", due, history)

    def doubts(self) -> Iterator[Item]:
        """Doubts on whether the run that is shown is the right one. A later, sound run ends them."""
        newest = self.whole.runs[-1] if self.whole.runs else None
        if newest and not self.record.as_of and newest.summary.as_of > self.record.furthest:
            text = f"Run {newest.run_id} is dated {newest.summary.as_of}, in the future, and is left out."
            yield Item("future", f"{text} The clock or the date given was wrong.", path=self.record.history)
        tie = self.series.tie(self.run) if self.run else None
        if tie is Tie.SHARED:
            text = "Another config of the same series made the last run. Give each its own output.series."
            yield Item("series", text, path=self.report)
        elif tie is Tie.NAMESAKE and not self.series.maker.owner.stated:
            text = "The last run has this config’s name, but may be another’s. Set output.series."
            yield self._note("series", text)

    def breaches(self, run: Manifest) -> Iterator[Item]:
        """One item for the parts of a rule that began to fail together, the oldest first."""
        runs = [run]
        if run.summary.breaches is None:
            failed = set(run.summary.failed_rules)
            earlier = self.record.runs.leading_to(self.whole, run)
            runs = list(takewhile(lambda one: failed & set(one.summary.failed_rules), earlier)) or runs
        grouped = defaultdict(list)
        for breach in breaches_of(self.record.root, runs):
            grouped[breach.since, breach.rule, breach.failing, breach.section or "policy"].append(
                breach.label
            )
        for (since, rule, failing, section), labels in sorted(grouped.items()):
            parts = f" on {listing(labels, 3)}" if all(labels) else ""
            outcome = f"fails{parts}" if failing else f"failed{parts}, and has not passed since"
            text = f"Rule {quoted(rule)} {outcome}."
            yield Item("breach", text, date.fromisoformat(since), self.report, section)
        if run.summary.verdict == "fail" and not grouped:
            yield Item("breach", "The last run failed the policy.", None, self.report, "policy")

    def reservations(self, run: Manifest) -> Iterator[Item]:
        """What the last run leaves open besides its breaches."""
        summary = run.summary
        if summary.crashed:
            earlier = self.record.runs.leading_to(self.whole, run)
            *_, first = takewhile(lambda one: set(summary.crashed) & set(one.summary.crashed), earlier)
            text = f"The last run is incomplete, because {listing(summary.crashed)} crashed."
            yield Item("crashed", text, first.summary.as_of, self.report)
        checks = built_in().checks
        for code, (title, since) in summary.feed_faults.items():
            section = checks[code].section if code in checks else ""
            yield Item(code, f"{title}.", since, self.report, section, FEED_FAULTS.get(code, True))
        told = [checks[code].title for code in _SUPERSEDED if code in checks]
        told += [title for title, _ in summary.feed_faults.values()]
        for title in summary.serious:
            if title not in told:
                yield self._note("finding", f"Serious finding: {title}.")
        for outcome, opening in (("inconclusive", "Inconclusive:"), ("warning", "Warning from")):
            if rules := [quoted(rule) for rule, found in summary.exceptions.items() if found == outcome]:
                text = f"{opening} {'rules' if rules[1:] else 'rule'} {listing(rules)}."
                yield self._note(outcome, text, "policy")

    def waivers(self) -> Iterator[Item]:
        """A lapsed waiver needs attention if the last run relied on it, since the next will then fail."""
        unmet = self.run.summary.exceptions if self.run else {}
        for rule in self.settings.policy:
            is_used, waiver = unmet.get(rule.id) == "waived", rule.waiver
            if waiver is None or waiver.expires > self.day + WAIVER_NOTICE:
                if is_used:
                    yield self._note("waived", f"Rule {quoted(rule.id)} is waived.", "policy")
                continue
            expires, name = waiver.expires, f"The waiver of {quoted(rule.id)} by {waiver.owner}"
            if expires >= self.day:
                yield self._note("waiver_expiring", f"{name} expires on {expires}.", "policy")
            else:
                relied = is_used and not rule.warning_only
                text = f"{name} lapsed after {expires}." + " The last run relied on it." * relied
                yield Item("waiver_lapsed", text, expires, self.report, "policy", relied)

    def overrides(self) -> Iterator[Item]:
        """From the config as it is now, which no stored report need show."""
        for name, overrides in self.settings.origin.house_overrides.items():
            if override_effect(overrides) != "tightened":
                yield Item("override", named_override_text(name, overrides), needs_attention=False)

    def sign_offs(self) -> Iterator[Item]:
        """Rejections, lost sign-offs, and the issues and conditions that are overdue on the day."""
        series = self.series
        if lost := self.record.runs.lost_sign_offs(self.whole):
            text = f"Missing or damaged: sign-off {listing(lost, 3)}. A rejection or an issue may be lost."
            yield Item("sign_off_lost", text, path=self.record.history)
        items = left_open(series, {one.run_id for one in series.runs}, self.day)
        yield from self._rejection([item for item in items if item["kind"] == "rejection"])
        for item in (item for item in items if item["overdue"]):
            owner = f" ({item['owner']})" if item["owner"] else ""
            words = quoted(shortened(" ".join(item["text"].split()), 120))
            text = f"The {item['kind']} {words}{owner} was due on {item['due']}."
            page = _last_review(self.entries[item["run_id"]]) or self.record.history
            yield Item(f"overdue_{item['kind']}", text, date.fromisoformat(item["due"]), page)

    def _rejection(self, last_review: list[Row]) -> Iterator[Item]:
        """Where the run cannot show which model it had, a rejection in the last review is taken to hold."""
        series = self.series
        rejected = (entry.manifest for entry in series.record if entry.approvals and not entry.approval)
        if not (self.run and any(map(series.concerns, filter(None, rejected)))):
            return
        report = intact_report(series.root, self.run)
        of_model = next(rejections(series, report), None) if report else None
        if found := of_model or next(iter(last_review), None):
            name, day = (found.get(f"rejected_{key}") or found[f"raised_{key}"] for key in ("by", "on"))
            holds = bool(of_model) or report is None
            text = f"{name} rejected {'this' if holds else 'another version of this'} model on {day}."
            page = self.entries[found["run_id"]].report or self.record.history
            yield Item(
                "rejected" if holds else "other_rejected", text, date.fromisoformat(day), page, "", holds
            )

    def with_approval(self, row: Status, run: Manifest) -> Status:
        """A model that was never approved has its first review due counting from its first run."""
        approved = [entry for one in self.series.runs if (entry := self.entries[one.run_id]).approval]
        if approved:
            entry = max(approved, key=lambda entry: max(map(layout.approval_number, entry.approvals)))
            assert entry.approval
            assert entry.manifest
            row = replace(
                row,
                last_approval=entry.approval.created.date(),
                approved_by=f"{entry.approval.name} ({entry.approval.role})",
                with_conditions=entry.governing is not None and entry.governing.decision == "conditions",
                reviewed_report=_last_review(entry),
            )
            hashes = {entry.manifest.summary.model_sha256, run.summary.model_sha256}
            if len(hashes - {None}) > 1:
                note = self._note("model_changed", "The model’s hash is not the one approved.", "changes")
                row = replace(row, problems=[*row.problems, note])
        if every := self.settings.model.review_every:
            row = replace(
                row, next_review=_after(row.last_approval or self.record.runs.began(self.whole), every)
            )
        return row

    def review(self, row: Status) -> Iterator[Item]:
        if row.next_review and row.next_review < self.day:
            start = "the last approval" if row.last_approval else "the first run. No approval stands"
            text = (
                f"The review was due on {row.next_review}, {self.settings.model.review_every} after {start}."
            )
            yield Item("overdue_review", text, row.next_review, row.reviewed_report or self.report)

    def _note(self, kind: str, text: str, section: str = "") -> Item:
        return Item(kind, text, None, self.report, section, needs_attention=False)


def _last_review(entry: Entry) -> str:
    return reviewed_page(*next(reversed(entry.approvals.items())))
