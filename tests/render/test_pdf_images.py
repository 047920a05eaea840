"""Figures go into the PDF after the pages are laid out, each in its own place."""

import base64
import io
from datetime import UTC, datetime

import pypdf
import pytest
from PIL import Image

from reportgen.render.pdf import pdf_bytes

SIZE = (90, 40)
COLOURS = {"picture:1": (200, 0, 0), "picture:10": (0, 200, 0), "picture:2": (0, 0, 200)}


def data_uri(colour):
    image = Image.new("P", SIZE, 7)
    image.putpalette(bytes(3 * 7) + bytes(colour) + bytes(3 * 248))
    image.save(file := io.BytesIO(), "PNG")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def pages(urls, style=""):
    body = "".join(f'<p style="break-after: page; {style}"><img src="{url}" alt="A"></p>' for url in urls)
    pictures = {url: (SIZE, lambda colour=colour: data_uri(colour)) for url, colour in COLOURS.items()}
    pdf = pdf_bytes(f'<html lang="en"><title>Figures</title>{body}</html>', datetime.now(UTC), {}, pictures)
    return pypdf.PdfReader(io.BytesIO(pdf)).pages


def test_each_page_shows_its_own_picture_among_several_of_one_size():
    urls = ["picture:2", "picture:10", "picture:1", "picture:2"]
    for url, page in zip(urls, pages(urls), strict=True):
        (name,) = [operands[0] for operands, operator in page.get_contents().operations if operator == b"Do"]
        assert page["/Resources"]["/XObject"][name]["/ColorSpace"][0] == "/Indexed"
        assert page.images[name].image.convert("RGB").getcolors() == [(SIZE[0] * SIZE[1], COLOURS[url])]


def test_a_picture_that_is_unknown_or_finds_no_place_stops_the_pdf():
    with pytest.raises(RuntimeError, match="may not fetch"):
        pages(["picture:3"])
    with pytest.raises(RuntimeError, match="no place for picture:1"):
        pages(["picture:1"], "visibility: hidden")
