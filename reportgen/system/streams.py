"""Standard streams that drop what they cannot write, so that a full log or a closed pipe stops no audit."""

import io
import sys
from typing import Any, TextIO

# Kept, because collecting a stream can close its descriptor.
_replaced: list[TextIO] = []


class _LossyOutput(io.FileIO):
    lost = False

    def write(self, content: Any) -> int:
        try:
            return super().write(content) or len(content)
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
