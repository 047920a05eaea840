"""Standard streams that blank secrets, whoever writes them, and drop what they cannot write.

So a full log or a closed pipe stops no audit.
"""

import io
import re
import sys
from collections.abc import Iterable
from typing import Any, TextIO

# Kept, because collecting a stream can close its descriptor.
_replaced: list[TextIO] = []
# The secrets of the configs that the command has loaded.
hidden: set[str] = set()


def hide(secrets: Iterable[str]) -> None:
    """Also as an exception would quote them."""
    hidden.update([form for secret in secrets for form in (secret, repr(secret)[1:-1])])


def redacted(text: str, secrets: Iterable[str] = hidden) -> str:
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        # A very short one is blanked only as a word, or nothing else could be read.
        pattern = re.escape(secret) if len(secret) > 3 else rf"(?<!\w){re.escape(secret)}(?!\w)"
        text = re.sub(pattern, "***", text)
    return text


class _LossyOutput(io.FileIO):
    lost = False

    def write(self, content: Any) -> int:
        rest = redacted(str(content, "utf-8", "surrogateescape")).encode(errors="surrogateescape")
        try:
            while rest:
                rest = rest[super().write(rest) or len(rest) :]
        except OSError as error:
            # Whoever closes a pipe, as `head` does, has all that they want.
            self.lost |= not isinstance(error, BrokenPipeError)
        return len(content)


def tolerate_lost_output() -> None:
    """Replace this process's standard output and error. Only for a process of reportgen's own."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        # A Windows console is no plain file.
        if stream is not None and not (sys.platform == "win32" and stream.isatty()):
            _replaced.append(stream)
            raw = io.BufferedWriter(_LossyOutput(stream.fileno(), "w", closefd=False))
            setattr(
                sys, name, io.TextIOWrapper(raw, stream.encoding, "backslashreplace", line_buffering=True)
            )


def output_was_lost() -> bool:
    raw = getattr(getattr(sys.stdout, "buffer", None), "raw", None)
    return isinstance(raw, _LossyOutput) and raw.lost
