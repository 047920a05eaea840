"""The CSV files that a page offers."""

import csv
import html
import io
import re
from urllib.parse import unquote


def parsed(uri):
    """Rows in which what is not in quotes is a number."""
    text = unquote(uri.partition(",")[2], encoding="utf-8-sig")
    return list(csv.reader(io.StringIO(text.removeprefix("\ufeff")), quoting=csv.QUOTE_NONNUMERIC))


def downloads(page):
    """Each file's rows, by its name. No two files may share one."""
    found = re.findall(r'download="([^"]*)" href="([^"]*)"', page)
    assert len(dict(found)) == len(found)
    return {name: parsed(html.unescape(uri)) for name, uri in found}
