"""A reviewer's opinion of a run, and the issues and conditions that earlier opinions left open."""

from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from reportgen.archive import layout
from reportgen.archive.manifest import Approval, Damaged, Decision, plain_file_sha256
from reportgen.config.section import Section


class _Item(Section):
    id: str | None = None
    """A later review changes or closes the item with the same id or, without one, the same text."""
    text: str = Field(min_length=1)
    status: Literal["open", "closed"] = "open"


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
        keys = [item.id or item.text for item in items]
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

    A rejection is open until the next decision.
    """
    items: dict[tuple[str, str], dict[str, Any]] = {}
    for approval, review in reviews:
        for kind, listed in (("condition", review.conditions), ("issue", review.issues)):
            for item in listed:
                key = kind, item.id or item.text
                first = items.pop(key, None) or open_item(kind, item.text, approval)
                if item.status == "open":
                    items[key] = first | item.model_dump(mode="json", exclude={"status", "finding"})
    if reviews and (approval := reviews[-1][0]).decision == "reject":
        reason = (reviews[-1][1].conclusion or approval.comment or "").strip().partition("\n\n")[0]
        text = f"Run {approval.run_id} was rejected. {reason}".strip()
        return [open_item("rejection", text, approval), *items.values()]
    return list(items.values())


def open_item(kind: str, text: str, approval: Approval | None = None) -> dict[str, Any]:
    """A row of the table `changes.issues`."""
    return {"kind": kind, "id": None, "text": text, "severity": None, "owner": None, "due": None} | {
        "raised_by": approval and approval.name,
        "raised_on": approval and approval.created.date().isoformat(),
        "run_id": approval and approval.run_id,
    }


def standing_rejections(approvals: Iterable[Approval]) -> list[Approval]:
    """Among one run's sign-offs, oldest first, the rejections that their own authors have not withdrawn."""
    last_of_each = {approval.name.casefold(): approval for approval in approvals}
    return [approval for approval in last_of_each.values() if approval.decision == "reject"]
