"""Reading a Markdown file or a picture, and only from inside the config's folder."""

import base64
import io
import os
import re
import stat
import warnings
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, TypedDict

from reportgen.errors import suggestion
from reportgen.limits import MAX_PICTURE_BYTES, MAX_PICTURE_PIXELS, MAX_TEXT_BYTES

if TYPE_CHECKING:
    from PIL.Image import Image

_SUFFIXES = (".md", ".markdown", ".txt")
# What starts a heading or a list item. Text that was pasted from a web page has no-break spaces there.
_MARKERS = re.compile(r"^[ \u00a0]*(#+|[-*+]|\d+[.)])[ \u00a0]+", re.MULTILINE)
# The room for a picture on a page, at 96 pixels to the inch; and how many of its own are kept for each.
_ROOM = (600, 680)
_SHARPNESS = 3


class Picture(TypedDict):
    """A data URI, and the size at which it is shown."""

    src: str
    width: int
    height: int


def located(given: str, start: Path, folder: Path) -> Path:
    """The file that a path leads to from `start`. This raises ValueError unless it is within `folder`."""
    if re.search(r"[\x00-\x1f\x7f-\x9f]", given):
        raise ValueError("A path cannot hold a line break or a control character.")
    advice = "Keep the file in the config's folder or below it, and give a relative path."
    if re.match(r"[A-Za-z][\w+.-]+:|//", given):
        raise ValueError(f"A report fetches nothing, so it cannot use a URL. {advice}")
    if PureWindowsPath(given).anchor or given.startswith("~"):
        raise ValueError(f'"{given}" is an absolute path. {advice}')
    path = Path(os.path.realpath(start / given))
    if not path.is_relative_to(folder):
        raise ValueError(f'"{given}" leads outside the config\'s folder. {advice}')
    return path


def read_markdown(path: Path, given: str) -> str:
    _check_is_file(path, given)
    if path.suffix.lower() not in _SUFFIXES:
        raise ValueError(f'"{given}" is not a Markdown file. Save it as plain text, with the ending .md.')
    content = _content(path, given, MAX_TEXT_BYTES)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content[: error.start].count(b"\n") + 1
        raise ValueError(f"{given}, line {line}: This is not UTF-8 text. Save the file as UTF-8.") from None
    if "\0" in text:
        raise ValueError(f'"{given}" is not UTF-8 text. Save the file as UTF-8.')
    if not text.strip():
        raise ValueError(f'"{given}" is empty.')
    return _MARKERS.sub(lambda found: found[0].replace("\u00a0", " "), re.sub(r"\r\n?", "\n", text))


def read_picture(path: Path, given: str) -> Picture:
    """The picture upright, on white, no larger than a page needs, and without any of its file's metadata."""
    from PIL import Image, ImageFile, ImageOps

    _check_is_file(path, given)
    content = _content(path, given, MAX_PICTURE_BYTES)
    # Importing WeasyPrint tells Pillow to fill in a file that was cut short.
    was_lenient, ImageFile.LOAD_TRUNCATED_IMAGES = ImageFile.LOAD_TRUNCATED_IMAGES, False
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(content), formats=["PNG", "JPEG"])
            if image.width * image.height > MAX_PICTURE_PIXELS:
                raise Image.DecompressionBombError
            upright = ImageOps.exif_transpose(image)
    except Image.DecompressionBombError:
        limit = f"the limit of {MAX_PICTURE_PIXELS:,} pixels"
        raise ValueError(f'"{given}" is over {limit}. Save a smaller copy.') from None
    except (OSError, SyntaxError, ValueError):
        raise ValueError(f'"{given}" is not a readable PNG or JPEG picture. Save it as one.') from None
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = was_lenient
    scale = min(96 / max(96.0, float(image.info.get("dpi", (96,))[0])), _ROOM[0] / upright.width)
    scale = min(scale, _ROOM[1] / upright.height)
    width, height = (max(1, round(side * scale)) for side in upright.size)
    kind = "png" if image.format == "PNG" else "jpeg"
    _bare_pixels(upright).save(file := io.BytesIO(), kind, quality=88)
    return Picture(
        src=f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}",
        width=width,
        height=height,
    )


def _bare_pixels(image: "Image") -> "Image":
    from PIL import Image

    if image.mode.startswith("I"):
        # Pillow would turn every 16-bit grey above 255 into white.
        image = image.convert("I").point(lambda grey: grey / 257).convert("L")
    image = image.convert("RGBA")
    image.thumbnail((_ROOM[0] * _SHARPNESS, _ROOM[1] * _SHARPNESS))
    bare = Image.new("RGB", image.size, "white")
    bare.paste(image, mask=image)
    return bare


def _check_is_file(path: Path, given: str) -> None:
    """To open a named pipe would wait for ever."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        hint = suggestion(path.name, (file.name for file in path.parent.glob("*")))
        raise ValueError(f'There is no file "{given}" ({path}).{hint}') from None
    except OSError as error:
        raise ValueError(f'Cannot read "{given}": {error.strerror}.') from None
    if not stat.S_ISREG(mode):
        raise ValueError(f'"{given}" is {"a folder" if stat.S_ISDIR(mode) else "not an ordinary file"}.')


def _content(path: Path, given: str, limit: int) -> bytes:
    try:
        with path.open("rb") as stream:
            content = stream.read(limit + 1)
    except OSError as error:
        raise ValueError(f'Cannot read "{given}": {error.strerror}.') from None
    if len(content) > limit:
        raise ValueError(f'"{given}" is over the limit of {limit:,} bytes.')
    return content
