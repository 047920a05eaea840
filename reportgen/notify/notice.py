"""A message, and the failure to deliver one."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self


@dataclass(frozen=True)
class Notice:
    subject: str
    lines: list[str]
    # The same facts, for a program to read.
    facts: dict[str, Any] = field(default_factory=dict)
    pdf: Path | None = None
    # How many of the first lines say what is new or has ended.
    lead: int = 0
    # The mail's recipients that have yet to get it, where the others have.
    only_to: tuple[str, ...] = ()


class Undelivered(Exception):
    """A notification did not get through. The message holds no secret, and so is safe to log."""

    def __init__(
        self, reason: str, *, temporary: bool, retry_after: float = 0, refused: tuple[str, ...] = ()
    ) -> None:
        super().__init__(reason)
        self.temporary, self.retry_after = temporary, retry_after
        # The recipients that missed a mail which the others got.
        self.refused = refused

    @classmethod
    def because_of(cls, error: BaseException) -> Self:
        """A library's own message may quote the address or the password, so only the system's is used."""
        if isinstance(error, ssl.SSLCertVerificationError):
            return cls(f"the server's certificate is not trusted ({error.verify_message})", temporary=False)
        if isinstance(error, TimeoutError) or isinstance(error.__context__, TimeoutError):
            return cls("the server did not answer in time", temporary=True)
        reason = getattr(error, "strerror", None) or type(error).__name__
        return cls(reason, temporary=isinstance(error, OSError))
