"""Sending a notice by email, with the PDF attached."""

import smtplib
import ssl
from contextlib import closing, suppress
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from reportgen.config.notify import EmailConfig
from reportgen.notify.notice import Notice, Undelivered
from reportgen.wording import listing

PORTS = {"starttls": 587, "tls": 465, "none": 25}
# Encoded, this stays under the 20 MB at which many servers refuse the whole message.
LARGEST_ATTACHMENT = 14_000_000


def mail(notice: Notice, config: EmailConfig, timeout: float) -> None:
    if config.password and not f"{config.username}{config.password.get_secret_value()}".isascii():
        # smtplib's own error would hold the password.
        raise Undelivered("the user name and the password must be in ASCII", may_pass=False)
    try:
        refused = _send(_message(notice, config), config, timeout)
    except smtplib.SMTPRecipientsRefused as error:
        later = all(400 <= code < 500 for code, _ in error.recipients.values())
        raise Undelivered(f"the server refused {listing(error.recipients)}", may_pass=later) from None
    except smtplib.SMTPResponseException as error:
        what = "the login" if isinstance(error, smtplib.SMTPAuthenticationError) else "the message"
        reason = f"the server refused {what} with code {error.smtp_code}"
        raise Undelivered(reason, may_pass=error.smtp_code < 500) from None
    except smtplib.SMTPNotSupportedError as error:
        raise Undelivered(str(error).rstrip("."), may_pass=False) from None
    if refused:
        # Another try would send the others a second copy.
        raise Undelivered(f"the server refused {listing(refused)}, but took the rest", may_pass=False)


def _send(message: EmailMessage, config: EmailConfig, timeout: float) -> list[str]:
    port = config.port or PORTS[config.security]
    context = ssl.create_default_context()
    server = (
        smtplib.SMTP_SSL(config.host, port, timeout=timeout, context=context)
        if config.security == "tls"
        else smtplib.SMTP(config.host, port, timeout=timeout)
    )
    with closing(server):
        if config.security == "starttls":
            server.starttls(context=context)
        if config.username and config.password:
            server.login(config.username, config.password.get_secret_value())
        refused = server.send_message(message)
        # The message is delivered by now, however the server takes its leave.
        with suppress(OSError):
            server.quit()
    return list(refused)


def _message(notice: Notice, config: EmailConfig) -> EmailMessage:
    message = EmailMessage()
    message["Subject"] = notice.subject
    message["From"] = config.sender
    message["To"] = ", ".join(config.to)
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = make_msgid(domain=config.sender.rpartition("@")[2])
    message["Auto-Submitted"] = "auto-generated"
    too_large = notice.pdf is not None and notice.pdf.stat().st_size > LARGEST_ATTACHMENT
    lines = [notice.subject, *notice.lines] + ["The PDF is too large to attach."] * too_large
    message.set_content("\n\n".join(lines), cte="quoted-printable")
    if notice.pdf is not None and not too_large:
        name = f"report-{notice.facts['run_id']}.pdf"
        message.add_attachment(notice.pdf.read_bytes(), "application", "pdf", filename=name)
    return message
