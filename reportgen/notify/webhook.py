"""Posting a notice as JSON, for Slack and whatever imitates it, or for a Teams workflow."""

import html
import json
import urllib.error
import urllib.request
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from reportgen.config.notify import NotifyConfig
from reportgen.notify.notice import Notice, Undelivered

# Every Power Automate address has this in its path, whichever cloud its host is in.
_TEAMS_PATH = "/triggers/manual/paths/invoke"
# Teams drops a card of over 28 KB, after its webhook has answered that all is well.
_CARD_LINES, _CARD_LINE_LENGTH = 16, 400


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following a redirect would drop the body, and call that a success."""

    def redirect_request(self, *_: Any) -> None:
        return None


def post(notice: Notice, config: NotifyConfig) -> None:
    assert config.webhook is not None
    address = config.webhook.get_secret_value()
    # Slack reads <…> as a link or a mention, and wants just these three characters escaped.
    text = html.escape("\n".join([notice.subject, *notice.lines]), quote=False)
    body = {"text": text, "mrkdwn": False, "reportgen": notice.facts}
    if (config.webhook_format or ("teams" if _TEAMS_PATH in address else "slack")) == "teams":
        body |= _teams_message(notice)
    headers = {"Content-Type": "application/json", "User-Agent": "reportgen"}
    request = urllib.request.Request(address, json.dumps(body).encode(), headers)
    try:
        urllib.request.build_opener(_NoRedirects).open(request, timeout=config.timeout).close()
    except urllib.error.HTTPError as error:
        error.close()
        raise Undelivered(
            f"the server answered HTTP {error.code}",
            temporary=error.code in (408, 429) or error.code >= 500,
            retry_after=_seconds(error.headers.get("Retry-After", "")),
        ) from None
    except urllib.error.URLError as error:
        raise Undelivered.because_of(error.__context__ or error) from None


def _teams_message(notice: Notice) -> dict[str, Any]:
    """An Adaptive Card, in text runs, because a plain text block would be read as Markdown."""

    def paragraph(text: str, **style: str) -> dict[str, Any]:
        cut = text if len(text) <= _CARD_LINE_LENGTH else text[: _CARD_LINE_LENGTH - 1] + "…"
        return {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": cut, **style}]}

    lines = notice.lines
    # The last lines say what else is open, and identify the run.
    lines = lines if len(lines) <= _CARD_LINES else [*lines[: _CARD_LINES - 3], "…", *lines[-2:]]
    card: dict[str, Any] = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [paragraph(notice.subject, weight="Bolder"), *map(paragraph, filter(None, lines))],
    }
    if str(link := notice.facts.get("link")).startswith(("https://", "http://")):
        card["actions"] = [{"type": "Action.OpenUrl", "title": "Open the report", "url": link}]
    attachment = {
        "contentType": "application/vnd.microsoft.card.adaptive",
        "contentUrl": None,
        "content": card,
    }
    return {"type": "message", "attachments": [attachment]}


def _seconds(retry_after: str) -> float:
    """A Retry-After header, which holds seconds or a date. 0 for anything else."""
    try:
        if retry_after.strip().isdecimal():
            return float(retry_after)
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError):
        return 0
