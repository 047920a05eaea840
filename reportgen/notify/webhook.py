"""Posting a notice as JSON that Slack, and whatever imitates it, can show."""

import html
import json
import urllib.error
import urllib.request
from typing import Any

from pydantic import SecretStr

from reportgen.notify.notice import Notice, Undelivered


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following a redirect would drop the body, and call that a success."""

    def redirect_request(self, *_: Any) -> None:
        return None


def post(notice: Notice, address: SecretStr, timeout: float) -> None:
    # Slack reads <…> as a link or a mention, and wants just these three characters escaped.
    text = html.escape("\n".join([notice.subject, *notice.lines]), quote=False)
    body = json.dumps({"text": text, "mrkdwn": False, "reportgen": notice.facts}).encode()
    headers = {"Content-Type": "application/json", "User-Agent": "reportgen"}
    request = urllib.request.Request(address.get_secret_value(), body, headers)
    try:
        urllib.request.build_opener(_NoRedirects).open(request, timeout=timeout).close()
    except urllib.error.HTTPError as error:
        error.close()
        may_pass = error.code in (408, 429) or error.code >= 500
        raise Undelivered(f"the server answered HTTP {error.code}", may_pass=may_pass) from None
    except urllib.error.URLError as error:
        raise Undelivered.because_of(error.__context__ or error) from None
