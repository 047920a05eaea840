"""From an HTML page to a tagged PDF/A-3 file."""

import contextlib
import io
import logging
import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from types import ModuleType

from reportgen.render import fonts

PANGO_MISSING = (
    "No PDF was written, because WeasyPrint cannot load the Pango library. Install it: "
    "`apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0` on Debian or Ubuntu, "
    "`dnf install pango` on Fedora, `brew install pango` on macOS. Then `reportgen render` draws this run's "
    "PDF."
)


def pdf_bytes(html: str, created: datetime, attachments: Mapping[str, bytes]) -> bytes | None:
    """The PDF, or None where Pango is missing."""
    weasyprint = weasyprint_if_usable()
    if weasyprint is None:
        return None
    from weasyprint.text.fonts import FontConfiguration
    from weasyprint.urls import FatalURLFetchingError, URLFetcher

    # PDF/A forbids the empty box that stands for a letter which no font has.
    for letter in fonts.coverage(html).undrawable:
        html = html.replace(letter, f"[U+{ord(letter):04X}]")
    # Unpacking the page's compressed copy of our font would take longer than laying the page out.
    html = html.replace(fonts.font_faces(embedded=True), "")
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
            document = weasyprint.HTML(
                string=_without_trailing_spaces(html),
                url_fetcher=URLFetcher(allowed_protocols={"data"}, fail_on_errors=True),
            )
            return bytes(
                document.write_pdf(
                    pdf_variant="pdf/a-3a", pdf_tags=True, attachments=files, font_config=loaded
                )
            )
    except FatalURLFetchingError as error:
        # This one is a BaseException, which would pass every handler on its way out.
        raise RuntimeError(f"A report may not fetch anything: {str(error)[:200]}") from None


def _without_trailing_spaces(html: str) -> str:
    """The same page, in which no run of text ends in a space.

    Where such a text fits its line but for the space, WeasyPrint leaves its first word on a line of its own.
    """
    html = re.sub(r"[ \n]+(?=</(?:p|li|td|caption|figcaption)>|<br>)", "", html)
    return re.sub(r"(?<=[^ \n>])[ \n]+(?=<(?:a|b|span|code)\b)", "<span> </span>", html)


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
