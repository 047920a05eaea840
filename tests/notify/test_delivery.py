"""Getting one notice to a server that may be slow, refusing or absent."""

import json
import logging
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from reportgen import notify
from reportgen.config.notify import NotifyConfig
from reportgen.notify.notice import Notice
from tests.notify.servers import PASSWORD, SILENCE, TOKEN, http_server, own_port, smtp_server

NOTICE = Notice("Crédit <!channel> & co", ["年龄 fell.", "."], {"run_id": "R"})


@pytest.fixture
def send(caplog):
    """Send a notice, and give the errors logged."""

    def sending(notice=NOTICE, **settings):
        caplog.set_level(logging.DEBUG, "reportgen")
        config = NotifyConfig(**settings)
        for channel in config.channels:
            notify.deliver(notice, channel, config)
        ours = [record for record in caplog.records if record.name.startswith("reportgen")]
        logged = "".join(map(logging.Formatter().format, ours))
        assert TOKEN not in logged
        assert PASSWORD not in logged
        return [record.getMessage() for record in ours if record.levelno >= logging.WARNING]

    return sending


def failed(channel, reason):
    return [f"The {channel} notification failed: {reason}. Check notify.{channel}."]


def test_a_post_is_slack_json_that_mentions_nobody(send, hook):
    assert send(webhook=hook.address) == []
    assert hook.requests == [(f"/{TOKEN}", "application/json")]
    assert hook.posts == [
        {
            "text": "Crédit &lt;!channel&gt; &amp; co\n年龄 fell.\n.",
            "mrkdwn": False,
            "reportgen": {"run_id": "R"},
        }
    ]


def test_a_fault_that_passes_is_tried_again(send, hook, pauses):
    hook.statuses = [503, 429]
    assert send(webhook=hook.address) == []
    assert (len(hook.posts), pauses) == (3, [1, 2])


@pytest.mark.parametrize(("retries", "waited"), [(0, []), (3, [1, 2, 4])])
def test_retries_are_bounded(send, hook, pauses, retries, waited):
    hook.statuses = [500] * 10
    assert send(webhook=hook.address, retries=retries) == failed("webhook", "the server answered HTTP 500")
    assert (len(hook.posts), pauses) == (retries + 1, waited)


@pytest.mark.parametrize(
    ("header", "waited"), [("5", [5, 5]), ("0", [1, 2]), ("soon", [1, 2]), ("3600", []), ("9" * 400, [])]
)
def test_retry_after_is_honoured_within_a_limit(send, hook, pauses, header, waited):
    hook.statuses, hook.retry_after = [429, 429], header
    errors = send(webhook=hook.address)
    assert (pauses, len(hook.posts)) == (waited, len(waited) + 1)
    assert ["asks for a pause of over 120 s" in error for error in errors] == [True] * (not waited)


def test_retry_after_may_be_a_date(send, hook, pauses):
    hook.statuses = [503]
    hook.retry_after = format_datetime(datetime.now(UTC) + timedelta(seconds=90), usegmt=True)
    assert send(webhook=hook.address) == []
    assert pauses == [pytest.approx(85, abs=5)]


@pytest.mark.parametrize(
    ("path", "settings"),
    [("/workflows/0/triggers/manual/paths/invoke?api-version=1", {}), ("", {"webhook_format": "teams"})],
)
def test_a_teams_workflow_gets_an_adaptive_card(send, hook, path, settings):
    assert send(webhook=hook.address + path, **settings) == []
    (post,) = hook.posts
    (attachment,) = post["attachments"]
    assert (post["type"], post["reportgen"]) == ("message", NOTICE.facts)
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert attachment["content"]["type"] == "AdaptiveCard"
    # Only a RichTextBlock is shown without being read as Markdown.
    blocks = attachment["content"]["body"]
    assert {block["type"] for block in blocks} == {"RichTextBlock"}
    assert [block["inlines"][0]["text"] for block in blocks] == [NOTICE.subject, *NOTICE.lines]


def test_a_card_is_within_the_size_that_teams_shows(send, hook):
    send(
        Notice("S", ["年" * 2000] * 50 + ["Stored"]),
        webhook=hook.address,
        webhook_format="teams",
    )
    card = json.dumps(hook.posts[0]["attachments"], ensure_ascii=False)
    assert len(card.encode()) < 28_000
    assert "Stored" in card


@pytest.mark.parametrize("status", [302, 307, 403, 404])
def test_a_refusal_or_a_redirect_is_final(send, hook, status):
    hook.statuses = [status]
    assert send(webhook=hook.address) == failed("webhook", f"the server answered HTTP {status}")
    assert len(hook.posts) == 1


def test_a_silent_webhook_times_out(send, hook, pauses):
    hook.statuses = [SILENCE] * 3
    assert send(webhook=hook.address, timeout=0.1) == failed("webhook", "the server did not answer in time")
    assert pauses == [1, 2]


def test_a_dead_webhook_does_not_stop_the_email(send, mailbox):
    with own_port() as port:
        errors = send(webhook=f"http://127.0.0.1:{port}/{TOKEN}", email=mailbox.settings)
    assert errors == failed("webhook", "Connection refused")
    assert len(mailbox.messages) == 1


def test_a_webhooks_certificate_is_checked(send, certificate, monkeypatch, pauses):
    with http_server(certificate) as hook:
        (error,) = send(webhook=hook.address)
        assert "the server's certificate is not trusted" in error
        assert (hook.posts, pauses) == ([], [])
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        send(webhook=hook.address)
        assert len(hook.posts) == 1


def test_an_email_keeps_its_text(send, mailbox):
    assert send(email=mailbox.settings | {"to": ["a@example.com", "b@example.com"]}) == []
    (message,) = mailbox.messages
    assert mailbox.recipients == [["a@example.com", "b@example.com"]]
    assert (message["Subject"], message["From"]) == (NOTICE.subject, "audit@example.com")
    assert message.get_content().splitlines() == [NOTICE.subject, "", "年龄 fell.", "", "."]


def test_a_pdf_that_would_get_the_email_refused_is_left_out(send, mailbox, tmp_path, monkeypatch):
    monkeypatch.setattr("reportgen.notify.mail.LARGEST_ATTACHMENT", 10)
    (tmp_path / "report.pdf").write_bytes(b"x" * 11)
    send(Notice("S", [], {}, tmp_path / "report.pdf"), email=mailbox.settings)
    assert "The PDF is too large to attach." in mailbox.messages[0].get_content()


@pytest.mark.parametrize(
    ("limit", "replies"),
    [(10_000, []), (0, ["552 5.3.4 Too big"]), (0, ["554 No attachments"]), (0, [None])],
    ids=["announced", "after the data", "by a filter", "by hanging up"],
)
def test_an_email_that_is_too_large_goes_without_its_pdf(send, tmp_path, pauses, limit, replies):
    # Under the limit as a file, and over it once encoded.
    (tmp_path / "report.pdf").write_bytes(b"x" * 8_000)
    with smtp_server(data_size_limit=limit) as mailbox:
        mailbox.replies = replies
        notice = Notice("S", ["Rule r failed."], {"run_id": "R"}, tmp_path / "report.pdf")
        (warning,) = send(notice, email=mailbox.settings)
    (message,) = mailbox.messages
    assert (list(message.iter_attachments()), pauses) == ([], [])
    assert "Rule r failed." in message.get_content()
    assert all("did not take the PDF" in text for text in (message.get_content(), warning))


@pytest.mark.parametrize(
    ("keys", "security"),
    [({"port": "465"}, "tls"), ({"port": 587}, "starttls"), ({"port": 465, "security": "none"}, "none")],
)
def test_port_465_means_tls_from_the_start(keys, security):
    email = {"to": "a@example.com", "sender": "b@example.com", "host": "127.0.0.1"}
    assert NotifyConfig(email=email | keys).email.security == security


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_a_password_goes_only_to_a_trusted_server(send, certificate, monkeypatch, security):
    with smtp_server(security, certificate) as mailbox:
        settings = mailbox.settings | {"username": "audit", "password": PASSWORD}
        (error,) = send(email=settings)
        assert "the server's certificate is not trusted" in error
        assert mailbox.logins == []
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        send(email=settings)
        assert (mailbox.logins, len(mailbox.messages)) == ([("audit", PASSWORD)], 1)


def test_a_server_without_starttls_gets_nothing_in_the_clear(send, mailbox):
    errors = send(email=mailbox.settings | {"security": "starttls", "username": "a", "password": PASSWORD})
    assert errors == failed("email", "STARTTLS extension not supported by server")
    assert (mailbox.logins, mailbox.messages) == ([], [])


@pytest.mark.parametrize(
    ("password", "reason"),
    [
        (f"not-{PASSWORD}", "the server refused the login with code 535"),
        (f"é{PASSWORD}", "the user name and the password must be in ASCII"),
    ],
)
def test_a_bad_login_is_neither_repeated_nor_logged(send, certificate, monkeypatch, pauses, password, reason):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with smtp_server("starttls", certificate) as mailbox:
        errors = send(email=mailbox.settings | {"username": "audit", "password": password})
    assert (errors, pauses, mailbox.messages) == (failed("email", reason), [], [])


@pytest.mark.parametrize(("code", "waited", "delivered"), [(451, [1], 1), (554, [], 0)])
def test_only_a_temporary_refusal_is_tried_again(send, mailbox, pauses, code, waited, delivered):
    mailbox.replies = [f"{code} No"]
    errors = send(email=mailbox.settings)
    assert (pauses, len(mailbox.messages), len(errors)) == (waited, delivered, 1 - delivered)


def test_one_bad_recipient_is_named_and_the_rest_get_one_copy(send, mailbox):
    errors = send(email=mailbox.settings | {"to": ["nobody@example.com", "a@example.com"]})
    assert errors == failed("email", "the server refused nobody@example.com, but took the rest")
    assert mailbox.recipients == [["a@example.com"]]


@pytest.mark.parametrize("security", ["none", "tls"])
def test_a_silent_mail_server_times_out(send, mailbox, pauses, security):
    with own_port(listening=True) as port:
        errors = send(email=mailbox.settings | {"port": port, "security": security}, timeout=0.1, retries=1)
    assert (errors, pauses) == (failed("email", "the server did not answer in time"), [1])


def test_an_encoded_word_in_a_title_adds_no_header(send, mailbox):
    send(Notice("=?utf-8?q?a=0D=0ABcc:_spy@example.com?=", []), email=mailbox.settings)
    (message,) = mailbox.messages
    assert (message["Bcc"], "Bcc:_spy" in message["Subject"]) == (None, True)


def test_a_card_has_a_button_for_the_report(send, hook):
    send(Notice("S", [], {"link": "https://example.com/r"}), webhook=hook.address, webhook_format="teams")
    (action,) = hook.posts[0]["attachments"][0]["content"]["actions"]
    assert action["url"] == "https://example.com/r"
