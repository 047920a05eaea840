"""Figures as WeasyPrint images that need their pixels only when the PDF is written.

So the pages are laid out while the figures are drawn. And the PNG's own compressed rows go into the file,
where WeasyPrint would turn a palette into RGB of twice the size.
"""

import base64
import struct
from collections.abc import Callable

import pydyf
from PIL import Image
from weasyprint.images import RasterImage

# What takes the place of a figure that could not be drawn, in a PDF that is then set again.
_BLANK = {b"IHDR": struct.pack("!IIB", 1, 1, 8), b"PLTE": b"\xff\xff\xff", b"IDAT": b""}


class LateImage(RasterImage):
    def __init__(self, name: str, size: tuple[int, int], data_uri: Callable[[], str | None]) -> None:
        super().__init__(Image.new("RGB", (1, 1)), name.replace(":", ""), None)
        self.width, self.height = size
        self.ratio, self.data_uri = self.width / self.height, data_uri

    def get_x_object(self, interpolate: bool, dpi_ratio: float) -> pydyf.Stream:
        uri = self.data_uri()
        chunks = _chunks(base64.b64decode(uri.partition(",")[2])) if uri else _BLANK
        width, height, bits = struct.unpack_from("!IIB", chunks[b"IHDR"])
        palette = chunks[b"PLTE"]
        described = {
            "Type": "/XObject",
            "Subtype": "/Image",
            "Width": width,
            "Height": height,
            "ColorSpace": pydyf.Array(
                ["/Indexed", "/DeviceRGB", len(palette) // 3 - 1, f"<{palette.hex()}>"]
            ),
            "BitsPerComponent": bits,
            "Filter": "/FlateDecode",
            "DecodeParms": pydyf.Dictionary({"Predictor": 15, "Columns": width, "BitsPerComponent": bits}),
        }
        return pydyf.Stream([chunks[b"IDAT"]], described)


def _chunks(png: bytes) -> dict[bytes, bytes]:
    """The contents of a PNG file's chunks, joined by type."""
    chunks: dict[bytes, bytes] = {}
    start = 8
    while start < len(png):
        length, kind = struct.unpack_from("!I4s", png, start)
        chunks[kind] = chunks.get(kind, b"") + png[start + 8 : start + 8 + length]
        start += length + 12
    return chunks
