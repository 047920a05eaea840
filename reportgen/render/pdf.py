"""From an HTML page to a tagged PDF/A-3 file."""

import contextlib
import io
import logging
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from types import ModuleType

from reportgen.printable import xml_text
from reportgen.render import fonts
from reportgen.render.paper import for_paper

# An image's size in pixels, and a function that waits for it and gives its data URI: a PNG with a palette.
# It gives None for a figure that could not be drawn, which stays blank. The caller must not keep that PDF.
Awaited = tuple[tuple[int, int], Callable[[], str | None]]

PANGO_MISSING = (
    "No PDF was written, because WeasyPrint cannot load the Pango library. Install it: "
    "`apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0` on Debian or Ubuntu, "
    "`dnf install pango` on Fedora, `brew install pango` on macOS. Then `reportgen render` draws this run's "
    "PDF."
)


def pdf_bytes(
    html: str,
    created: datetime,
    attachments: Mapping[str, bytes],
    pictures: Mapping[str, Awaited] | None = None,
) -> bytes | None:
    """The PDF, or None where Pango is missing. `pictures` are the images behind a draft's stand-ins."""
    weasyprint = weasyprint_if_usable()
    if weasyprint is None:
        return None
    from weasyprint.text.fonts import FontConfiguration
    from weasyprint.urls import FatalURLFetchingError

    from reportgen.render.pdf_images import PlaceholderFetcher

    fetcher = PlaceholderFetcher(pictures or {})
    loaded = FontConfiguration()
    weasyprint.CSS(string=fonts.font_faces(embedded=False), font_config=loaded)
    files = [
        weasyprint.Attachment(
            string=content, name=name, created=created, modified=created, relationship="Source"
        )
        for name, content in attachments.items()
    ]
    try:
        with _errors_raised():
            # The title and the author go into the metadata, which is XML.
            document = weasyprint.HTML(string=xml_text(for_paper(html)), url_fetcher=fetcher)
            return document.write_pdf(
                pdf_variant="pdf/a-3a",
                pdf_tags=True,
                attachments=files,
                font_config=loaded,
                finisher=fetcher.insert_pictures,
            )
    except FatalURLFetchingError as error:
        # This one is a BaseException, which would pass every handler on its way out.
        raise RuntimeError(f"A report may not fetch anything: {str(error)[:200]}") from None


def weasyprint_if_usable() -> ModuleType | None:
    try:
        # Without Pango it prints advice of its own before it raises.
        with contextlib.redirect_stdout(io.StringIO()):
            import weasyprint
    except OSError:
        return None
    return weasyprint


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        # A message about an image quotes its whole data URI.
        self.messages.append(record.getMessage()[:200])


@contextlib.contextmanager
def _errors_raised() -> Iterator[None]:
    """WeasyPrint drops what it cannot draw, and only logs it. A report with a hole must not pass."""
    collector = _Collector()
    logging.getLogger("weasyprint").addHandler(collector)
    try:
        yield
    finally:
        logging.getLogger("weasyprint").removeHandler(collector)
    if collector.messages:
        raise RuntimeError(f"The PDF would be incomplete: {collector.messages[0]}")
