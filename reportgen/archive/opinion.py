"""A reviewer's opinion of a run, and the issues and conditions that earlier opinions left open."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import chain, count
from pathlib import Path
from string import ascii_lowercase
from typing import Any, Literal

from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from reportgen.archive import layout
from reportgen.archive.manifest import Approval, Damaged, Decision, plain_file_sha256
from reportgen.contract.section import Section


class _Item(Section):
    id: str | None = None
    """A later review changes or closes the item with the same id or, without one, the same text."""
    text: str = Field(min_length=1)
    status: Literal["open", "closed"] = "open"

    @property
    def key(self) -> str:
        return self.id or self.text


class Condition(_Item):
    """Something that the approval depends on."""

    owner: str | None = None
    due: date | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_text(cls, condition: Any) -> Any:
        return {"text": condition} if isinstance(condition, str) else condition


class Issue(_Item):
    """An entry in the issue log."""

    severity: Literal["high", "medium", "low"]
    owner: str = Field(min_length=1)
    due: date
    finding: str | None = None
    """The code of the finding that it arises from."""


class Review(Section):
    """What a review file holds."""

    run: str | None = None
    """The id of the run that it is about."""
    decision: Decision | None = None
    conclusion: str | None = None
    conditions: list[Condition] = []
    findings: dict[str, str | None] = {}
    """A comment for each finding's code."""
    sections: dict[str, str | None] = {}
    """A comment for each section's name."""
    issues: list[Issue] = []

    @field_validator("conditions", "issues", "findings", "sections", mode="before")
    @classmethod
    def _blank_is_empty(cls, value: Any, info: ValidationInfo) -> Any:
        return cls.model_fields[str(info.field_name)].default if value is None else value

    @field_validator("conditions", "issues")
    @classmethod
    def _distinct(cls, items: list[_Item]) -> list[_Item]:
        keys = [item.key for item in items]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise ValueError(f'"{repeated[0]}" is given twice')
        return items


def read_review(folder: Path, approval: Approval) -> Review:
    """The review in an approval's folder. A plain sign-off has an empty one."""
    if layout.REVIEW not in approval.files:
        return Review()
    try:
        if plain_file_sha256(folder / layout.REVIEW) == approval.files[layout.REVIEW]:
            return Review.model_validate_json((folder / layout.REVIEW).read_bytes())
    except ValidationError:
        pass
    raise Damaged(f"{layout.REVIEW} is missing or was changed")


def open_items(reviews: list[tuple[Approval, Review]]) -> list[dict[str, Any]]:
    """What these reviews, oldest first, leave open. To leave an item out of a later one does not close it.

    A rejection is open until its author withdraws it, or another run is reviewed.
    """
    logged: list[_Logged] = []
    for approval, review in reviews:
        for kind, listed in (("condition", review.conditions), ("issue", review.issues)):
            _log(logged, kind, listed, approval)
    items = [entry.row for entry in logged]
    of_last_run = [pair for pair in reviews if pair[0].run_id == reviews[-1][0].run_id]
    standing = standing_rejections(approval for approval, _ in of_last_run)
    return [_rejection(*pair) for pair in of_last_run if pair[0] in standing] + items


def _rejection(approval: Approval, review: Review) -> dict[str, Any]:
    """Its reason is the first paragraph of the conclusion that is not a heading."""
    text = re.sub(r"(?m)^#{1,6} .*\n+(?=\S)", "", review.conclusion or approval.comment or "")
    reason = text.strip().partition("\n\n")[0]
    return open_item("rejection", f"Run {approval.run_id} was rejected. {reason}".strip(), approval)


@dataclass(eq=False)
class _Logged:
    """An open item: its row, the id or text that its author gave it, and the sign-off that raised it."""

    row: dict[str, Any]
    listed_as: str
    raised_in: Approval

    @property
    def key(self) -> str:
        return str(self.row["id"] or self.row["text"])


def _log(logged: list[_Logged], kind: str, listed: Sequence[_Item], approval: Approval) -> None:
    """Apply one review's conditions or issues. A new item whose id is taken gets a letter after it."""
    untouched = [entry for entry in logged if entry.row["kind"] == kind]
    # An item listed under the new id that it was given goes first, so that its old id does not match it.
    exact = {(entry.key, entry.row["text"]) for entry in untouched if entry.key != entry.listed_as}
    for item in sorted(listed, key=lambda item: (item.key, item.text) not in exact):
        fields = item.model_dump(mode="json", exclude={"status", "finding"})
        if earlier := _referred_to(untouched, item, fields, approval):
            untouched.remove(earlier)
            earlier.row |= fields | {"id": earlier.row["id"]}
            if item.status == "closed":
                logged.remove(earlier)
        elif item.status == "open":
            taken = {entry.key for entry in logged if entry.row["kind"] == kind}
            if item.key in taken:
                stem = item.id or layout.run_number(approval.run_id)
                suffixes = chain(ascii_lowercase[1:], map(".{}".format, count(27)))
                fields["id"] = next(name for suffix in suffixes if (name := f"{stem}{suffix}") not in taken)
            logged.append(_Logged(open_item(kind, item.text, approval) | fields, item.key, approval))


def _referred_to(
    logged: list[_Logged], item: _Item, fields: dict[str, Any], approval: Approval
) -> _Logged | None:
    """The open item that a listed one changes or closes. None for a new one, even if its id is not new.

    Two reviewers of one run are offered the same ids, and may not have seen each other's review.
    """
    for entry in logged:
        is_own = entry.raised_in.name.casefold() == approval.name.casefold()
        if entry.listed_as == item.key and is_own and entry.raised_in.run_id == approval.run_id:
            return entry
    if (named := next((entry for entry in logged if entry.key == item.key), None)) is None:
        return None
    if item.status == "closed" or fields.items() <= named.row.items():
        return named
    same_owner = fields["owner"] is not None and fields["owner"] == named.row["owner"]
    is_own = named.raised_in.name.casefold() == approval.name.casefold()
    is_later = named.raised_in.run_id != approval.run_id
    return named if is_own or (is_later and (same_owner or item.text == named.row["text"])) else None


def open_item(kind: str, text: str, approval: Approval | None = None) -> dict[str, Any]:
    """A row of the table `changes.issues`."""
    return {"kind": kind, "id": None, "text": text, "severity": None, "owner": None, "due": None} | {
        "raised_by": approval and approval.name,
        "raised_on": approval and approval.created.date().isoformat(),
        "run_id": approval and approval.run_id,
    }


def standing_decisions(approvals: Iterable[Approval]) -> list[Approval]:
    """Among one run's sign-offs, oldest first, each reviewer's last.

    The first one returned governs: rejections come before conditions, and conditions before approvals.
    """
    last_of_each = {approval.name.casefold(): approval for approval in approvals}
    precedence = ("reject", "conditions", "approve")
    return sorted(last_of_each.values(), key=lambda approval: precedence.index(approval.decision))


def standing_rejections(approvals: Iterable[Approval]) -> list[Approval]:
    """Among one run's sign-offs, oldest first, the rejections that their own authors have not withdrawn."""
    return [approval for approval in standing_decisions(approvals) if approval.decision == "reject"]
