"""`reportgen status`: a row for each config, from its record."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import date, datetime
from functools import cache, partial
from os import PathLike
from pathlib import Path

from reportgen.archive.ownership import Maker, maker_of_config, maker_of_unusable
from reportgen.archive.status import Record, with_record
from reportgen.archive.writing import check_outside_runs, publish, writing_to
from reportgen.config.schema import Config
from reportgen.config.unplugged import description, load_unplugged
from reportgen.config.whereabouts import locate
from reportgen.errors import ArchiveError, ReportgenError
from reportgen.notify.state import find_state, read_states
from reportgen.results.status import Item, Status
from reportgen.wording import plural

logger = logging.getLogger(__name__)

# The second name is used where the first is taken by a page of the user's, or by a record's history.
PAGES = ("index.html", "reportgen-status.html")
_FIRST_LINE = b"<!-- reportgen status rewrites this page. -->\n"
_WORST_FIRST = ("did_not_run", "fail", "never_run")


class _Record(Record):
    """With what its series' notification channels are owed."""

    def __init__(self, root: Path, as_of: date | None) -> None:
        super().__init__(root, as_of)
        self.alerts = read_states(root)
        self.is_owing = any(one.owed for state in self.alerts.values() for one in state.channels.values())

    def undelivered(self, maker: Maker, channels: list[str]) -> Iterator[Item]:
        state = self.alerts.get(find_state(self.root, self.alerts, maker).name) if self.is_owing else None
        for name, channel in state.channels.items() if state else ():
            days = [date.fromisoformat(notice.facts["as_of"]) for notice in channel.owed]
            if name in channels and (days := [day for day in days if day <= (self.as_of or date.max)]):
                owed = plural(len(days) + channel.dropped, "message")
                text = f"The {name} has {owed} undelivered since {min(days)}. Check notify.{name}."
                yield Item("undelivered", text, min(days))


def status(
    configs: Iterable[str | PathLike[str]] | str | PathLike[str], *, as_of: date | str | None = None
) -> list[Status]:
    """The rows of `reportgen status`, with those that need attention first. No model or data is loaded.

    Each has the fields of the JSON, such as `series`, `state` and `needs_attention`, and `to_dict()`.
    """
    if isinstance(as_of, str | datetime):
        as_of = date.fromisoformat(str(as_of)[:10])
    paths: dict[str, Path] = {}
    for path in map(Path, [configs] if isinstance(configs, str | PathLike) else configs):
        paths.setdefault(_identity(path), path)
    day, records = as_of or date.today(), cache(partial(_Record, as_of=as_of))
    loaded = {name: _load(path, day) for name, path in paths.items()}
    extended = {
        os.path.realpath(house.path)
        for one in loaded.values()
        if isinstance(one, Config)
        for house in one.origin.houses
    }
    rows = []
    for name, settings in loaded.items():
        if os.path.realpath(name) in extended and not _names_inputs(settings):
            logger.info("%s is left out, because it only serves the configs that extend it.", paths[name])
        else:
            rows.append(_row(paths[name], settings, day, records))
    return sorted(rows, key=_urgency)


def write_page(html: str, out: Path) -> Path:
    """Put the page in place in one step, and never over a file that `status` did not write."""
    check_outside_runs(out)
    with writing_to(out):
        if (page := next((out / name for name in PAGES if _is_replaceable(out / name)), None)) is None:
            raise ArchiveError(f"{' and '.join(PAGES)} in {out} are both taken. Give --out another folder.")
        out.mkdir(parents=True, exist_ok=True)
        prepared = out / f".{page.name}.{os.getpid()}.unfinished"
        try:
            prepared.write_bytes(_FIRST_LINE + html.encode(errors="backslashreplace"))
            publish(prepared, page)
        finally:
            prepared.unlink(missing_ok=True)
    return page


def _is_replaceable(page: Path) -> bool:
    if page.is_symlink() or not page.is_file():
        return not os.path.lexists(page)
    with page.open("rb") as file:
        return file.readline(len(_FIRST_LINE)) == _FIRST_LINE


def _identity(path: Path) -> str:
    """A config's paths start at the folder in which it is named, so a link to it elsewhere is another."""
    return str(Path(os.path.realpath(path.parent), path.name))


def _names_inputs(settings: Config | Exception) -> bool:
    if not isinstance(settings, Config):
        return False
    owner = maker_of_config(settings).owner
    return bool(owner.model and owner.data)


def _load(path: Path, day: date) -> Config | Exception:
    try:
        return load_unplugged(path, day)
    except Exception as error:
        return error


def _row(path: Path, loaded: Config | Exception, day: date, records: Callable[[Path], _Record]) -> Status:
    """Whatever goes wrong becomes part of the row."""
    problems = [] if isinstance(loaded, Config) else [Item("config", _cause(loaded, "The config"))]
    row = Status(path.stem, path, day, problems=problems)
    try:
        if isinstance(loaded, Config):
            settings, maker = loaded, maker_of_config(loaded)
            row = _described(row, settings)
        else:
            row = _described(row, described := description(path, day))
            if (found := locate(path, as_of=day)) is None:
                return row
            settings = described.model_copy(update={"output": found.partial.output})
            maker = maker_of_unusable(found)
            if found.is_guess:
                return replace(row, series=settings.redact(maker.series))
        output = settings.output
        is_usable = output.url and "${" not in output.url and settings.redact(output.url) == output.url
        row = replace(row, series=settings.redact(maker.series), url=output.url if is_usable else None)
        row = replace(row, record=output.dir, expected_every=output.expected_every)
        record = records(Path(os.path.realpath(output.dir)))
        row = replace(row, problems=[*problems, *record.undelivered(maker, settings.notify.channels)])
        row = with_record(row, settings, maker, record)
        return replace(row, problems=[replace(one, text=settings.redact(one.text)) for one in row.problems])
    except Exception as error:
        logger.debug("The record of %s cannot be read.", path, exc_info=True)
        return replace(row, problems=problems or [Item("damaged", _cause(error, "The record"))])


def _described(row: Status, settings: Config) -> Status:
    model = settings.model
    texts = (model.name or settings.own_title, model.version, model.purpose, model.owner)
    name, version, purpose, owner = (text and settings.redact(text) for text in texts)
    return replace(row, name=name, version=version, purpose=purpose, owner=owner)


def _cause(error: Exception, subject: str) -> str:
    """Only our own messages are known to quote no secret."""
    if isinstance(error, ReportgenError):
        return " ".join(str(error).split())
    return f"{subject} cannot be read: {getattr(error, 'strerror', None) or type(error).__name__}."


def _urgency(row: Status) -> tuple[bool, int, str]:
    rank = _WORST_FIRST.index(row.state) if row.state in _WORST_FIRST else len(_WORST_FIRST)
    return not row.needs_attention, rank, row.series.casefold()
