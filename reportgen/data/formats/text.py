"""Opening a text file, which may be compressed."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from reportgen.data.table import RawTable


def _only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1:
            raise ValueError(f"it holds {len(names)} files, and not just one")
        return archive.open(names[0])


DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def _open_bytes(path: Path) -> Any:
    return DECOMPRESSORS.get(path.suffix.lower(), lambda plain: plain.open("rb"))(path)


def count_lines(path: Path, most: int) -> int:
    """The file's line feeds. Counting stops once there are more than `most`."""
    lines = 0
    with _open_bytes(path) as stream:
        while lines <= most and (block := stream.read(1 << 20)):
            lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
    return lines


@contextmanager
def open_text(path: Path, table: RawTable, encoding: str | None) -> Iterator[IO[str]]:
    """The file's text, with its own line ends. Without an `encoding` it is UTF-8, UTF-16 or UTF-32."""
    with _open_bytes(path) as stream:
        encoding = encoding or json.detect_encoding(stream.read(4))
        stream.seek(0)
        table.facts["encoding"] = encoding.removesuffix("-sig")
        with io.TextIOWrapper(stream, encoding, newline="") as text:
            if text.read(1) != "\ufeff":
                text.seek(0)
            yield text
