"""The rows of `reportgen status`, as lines of text and as a page."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from reportgen.contract.table import Column, Table, Text
from reportgen.printable import printable
from reportgen.results.status import Item, Status
from reportgen.wording import ABSENT, plural

# What a verdict is called beside each kind of item that would make it mislead, the gravest first.
_QUALIFIED = {"rejected": "Rejected", "crashed": "Incomplete"}


def status_lines(rows: Sequence[Status]) -> list[str]:
    """A line for each model, and under it one for each open item. "!" marks what needs attention."""
    header = [" ", "Series", "Owner", "State", "Last run"]
    names = _names(rows)
    cells = [
        [_mark(row), names[row.config], row.owner or ABSENT, row.state, str(row.last_run or ABSENT)]
        for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
    lines = ["  ".join(map(str.ljust, header, widths))]
    for row, own in zip(rows, cells, strict=True):
        lines.append("  ".join(map(str.ljust, own, widths)))
        lines += [f"     {_mark(item, '-')} {item.text} {_age(row, item)}" for item in row.problems]
    return [printable(line).rstrip() for line in (*lines, "", *_summary(rows))]


def status_page(rows: Sequence[Status], out: Path) -> str:
    """The page for the folder `out`, from which its links start."""
    from reportgen.render.html import render_page

    def linked(row: Status, text: str, path: str, section: str = "", new_line: bool = False) -> Text:
        address = f"{_record_address(row, out)}/{quote(path)}" if path else ""
        anchor = (section,) if section and path and not path.endswith("docx") else ()
        return Text(text, link=anchor, path=address, new_line=new_line)

    def open_items(row: Status) -> list[Text]:
        words = []
        for item in row.problems:
            is_note = row.needs_attention and not item.needs_attention
            words.append(linked(row, "Also: " * is_note + item.text, item.path, item.section, new_line=True))
            words += [Text(age, "muted")] if (age := _age(row, item)) else []
        return words

    def approval(row: Status) -> list[Text]:
        if row.last_approval is None:
            return [Text("Unknown" if _has(row, "config", "damaged", "sign_off_lost") else "None")]
        changed = [Text("(model changed since)", "muted", new_line=True)] * _has(row, "model_changed")
        return [linked(row, str(row.last_approval), row.reviewed_report), *changed]

    def next_review(row: Status) -> list[Text]:
        return [
            Text(str(row.next_review or ABSENT)),
            *[Text("Overdue", "fail")] * _has(row, "overdue_review"),
        ]

    names = _names(rows)
    series = Column("Series", lambda row: Text(names[row.config], "strong"))
    owner = Column("Owner", lambda row: row.owner or ABSENT)
    state = Column("State", _state)
    last_run = Column("Last run", lambda row: linked(row, str(row.last_run or ABSENT), row.report))
    columns = [series, owner, state, last_run, Column("Open items", open_items)]
    inventory = Table.of(
        sorted(rows, key=lambda row: row.series.casefold()),
        series,
        Column("Model", lambda row: row.name or ABSENT),
        Column("Version", lambda row: row.version or ABSENT),
        Column("Purpose", lambda row: row.purpose or ABSENT),
        owner,
        state,
        Column("Last approval", approval),
        Column(
            "Approved by", lambda row: (row.approved_by or ABSENT) + ", with conditions" * row.with_conditions
        ),
        Column("Next review", next_review),
    )
    context = {
        "as_of": rows[0].as_of,
        "summary": _summary(rows),
        "urgent": Table.of([row for row in rows if row.needs_attention], *columns),
        "others": Table.of([row for row in rows if not row.needs_attention], *columns),
        "inventory": inventory,
        "paths_are_addresses": True,
    }
    return render_page("status.html.j2", context).html


def _names(rows: Sequence[Status]) -> dict[Path, str]:
    """By config, its series' name, with the config's path if another row has that name too."""
    uses = Counter(row.series for row in rows)
    return {row.config: row.series + f" ({row.config})" * (uses[row.series] > 1) for row in rows}


def _summary(rows: Sequence[Status]) -> list[str]:
    urgent = sum(row.needs_attention for row in rows)
    share = f"{urgent:,} of {plural(len(rows), 'model')} {'needs' if urgent == 1 else 'need'}"
    sentences = [f"As of {rows[0].as_of}, {share if urgent else 'no model needs'} attention."]
    if unwatched := sum(bool(row.last_run) and not row.expected_every for row in rows):
        sentences.append(
            f"For {plural(unwatched, 'model')}, output.expected_every is not set, "
            "so an audit that stops being started would not show."
        )
    return sentences


def _has(row: Status, *kinds: str) -> bool:
    return any(item.kind in kinds for item in row.problems)


def _mark(subject: Status | Item, otherwise: str = " ") -> str:
    return "!" if subject.needs_attention else otherwise


def _age(row: Status, item: Item) -> str:
    days = row.age(item)
    return "" if days is None else f"({plural(days, 'day')})" if days else "(new)"


def _state(row: Status) -> list[Text]:
    """Only a pass with nothing against it is green."""
    if row.state in ("did_not_run", "never_run"):
        return [Text(Text.badge(row.state).text, "fail" if row.state == "did_not_run" else "caution")]
    verdict = Text("No policy", "note") if row.state == "not_judged" else Text.badge(row.state)
    if word := next((word for kind, word in _QUALIFIED.items() if _has(row, kind)), None):
        return [Text(word, "fail"), Text(f"(policy: {row.state.replace('_', ' ')})", "muted", new_line=True)]
    if row.state == "pass" and row.problems:
        return [Text("Pass", "caution"), Text("(with open items)", "muted", new_line=True)]
    return [verdict]


def _record_address(row: Status, out: Path) -> str:
    record = Path(os.path.realpath(row.record or out))
    try:
        relative = Path(os.path.relpath(record, os.path.realpath(out))).as_posix()
    except ValueError:
        # Windows has no relative path from one drive to another.
        return row.url or record.as_uri()
    return row.url or quote(os.fsencode(relative))
