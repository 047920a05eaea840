"""Puts the figures into the PDF last, in the places that blank images have held for them.

So the pages are laid out while the figures are still being drawn. And each PNG's own compressed rows go into
the file, where WeasyPrint would turn its palette into RGB of twice the size.
"""

import base64
import io
import struct
from collections.abc import Callable, Mapping
from typing import Any

import pydyf
from PIL import Image
from weasyprint.urls import URLFetcher, URLFetcherResponse


class PlaceholderFetcher(URLFetcher):
    """Answers the URL of each picture with a blank image of its size. Any other URL must be a data URI."""

    def __init__(self, pictures: Mapping[str, tuple[tuple[int, int], Callable[[], str | None]]]) -> None:
        super().__init__(allowed_protocols={"data"}, fail_on_errors=True)
        self.pictures = pictures
        self.placeholders: dict[str, bytes] = {}

    def fetch(self, url: str, headers: Any = None) -> URLFetcherResponse:
        if url not in self.pictures:
            return super().fetch(url, headers)
        size, _ = self.pictures[url]
        # A JPEG goes into a PDF byte for byte, so it can be found there. The comment makes each one unique.
        Image.new("L", size, "white").save(file := io.BytesIO(), "JPEG", comment=url)
        self.placeholders[url] = file.getvalue()
        return URLFetcherResponse(url, self.placeholders[url], {"Content-Type": "image/jpeg"})

    def insert_pictures(self, document: Any, pdf: pydyf.PDF) -> None:
        """A `finisher` for `write_pdf`, which replaces every placeholder with its picture."""
        images = [
            (stream, stream.data)
            for stream in pdf.objects
            if isinstance(stream, pydyf.Stream) and stream.extra.get("Subtype") == "/Image"
        ]
        for url, placeholder in self.placeholders.items():
            places = [stream for stream, content in images if placeholder in content]
            if not places:
                raise RuntimeError(f"The PDF would be incomplete: it has no place for {url}.")
            _, wait_for_data_uri = self.pictures[url]
            if data_uri := wait_for_data_uri():
                for stream in places:
                    _fill(stream, base64.b64decode(data_uri.partition(",")[2]))


def _fill(image: pydyf.Stream, png: bytes) -> None:
    """Make a PDF image show a PNG file with a palette. The two formats compress their rows the same way."""
    chunks = _chunks(png)
    width, height, bits = struct.unpack_from("!IIB", chunks[b"IHDR"])
    palette = chunks[b"PLTE"]
    image.stream = [chunks[b"IDAT"]]
    image.extra = {
        "Type": "/XObject",
        "Subtype": "/Image",
        "Width": width,
        "Height": height,
        "ColorSpace": pydyf.Array(["/Indexed", "/DeviceRGB", len(palette) // 3 - 1, f"<{palette.hex()}>"]),
        "BitsPerComponent": bits,
        "Filter": "/FlateDecode",
        "DecodeParms": pydyf.Dictionary({"Predictor": 15, "Columns": width, "BitsPerComponent": bits}),
    }


def _chunks(png: bytes) -> dict[bytes, bytes]:
    """The contents of a PNG file's chunks, joined by type."""
    chunks: dict[bytes, bytes] = {}
    start = 8
    while start < len(png):
        length, kind = struct.unpack_from("!I4s", png, start)
        chunks[kind] = chunks.get(kind, b"") + png[start + 8 : start + 8 + length]
        start += length + 12
    return chunks
