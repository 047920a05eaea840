"""Sending a notice by email, with the PDF attached."""

import logging
import smtplib
import ssl
from contextlib import closing, suppress
from dataclasses import replace
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from reportgen.config.notify import EmailConfig
from reportgen.notify.notice import Notice, Undelivered
from reportgen.wording import listing

logger = logging.getLogger(__name__)

PORTS = {"starttls": 587, "tls": 465, "none": 25}
# Encoded, this stays under the 20 MB at which many servers refuse the whole message.
LARGEST_ATTACHMENT = 14_000_000
_TOO_LARGE = (452, 523, 552)


def mail(notice: Notice, config: EmailConfig, timeout: float) -> None:
    if config.password and not f"{config.username}{config.password.get_secret_value()}".isascii():
        # smtplib's own error would hold the password.
        raise Undelivered("the user name and the password must be in ASCII", temporary=False)
    if notice.only_to:
        config = config.model_copy(update={"to": [one for one in config.to if one in notice.only_to]})
        if not config.to:
            return
    try:
        refused = _send_what_fits(notice, config, timeout)
    except smtplib.SMTPRecipientsRefused as error:
        later = all(400 <= code < 500 for code, _ in error.recipients.values())
        raise Undelivered(f"the server refused {listing(error.recipients)}", temporary=later) from None
    except smtplib.SMTPResponseException as error:
        what = "the login" if isinstance(error, smtplib.SMTPAuthenticationError) else "the message"
        reason = f"the server refused {what} with code {error.smtp_code}"
        raise Undelivered(reason, temporary=error.smtp_code < 500) from None
    except smtplib.SMTPNotSupportedError as error:
        raise Undelivered(str(error).rstrip("."), temporary=False) from None
    if refused:
        # Another try would send the others a second copy.
        reason = f"the server refused {listing(refused)}, but took the rest"
        raise Undelivered(reason, temporary=False, refused=tuple(refused))


def _send_what_fits(notice: Notice, config: EmailConfig, timeout: float) -> list[str]:
    """Send the message with its PDF or, where the server will not take that, without it."""
    if notice.pdf is None:
        return _send(_message(notice, config), config, timeout)
    remark = "The PDF is too large to attach."
    if notice.pdf.stat().st_size <= LARGEST_ATTACHMENT:
        try:
            return _send(_message(notice, config), config, timeout)
        except smtplib.SMTPException as error:
            if not _may_be_the_attachment(error):
                raise
            remark = "The mail server did not take the PDF, which may be too large to attach."
    logger.warning("%s The email goes without it.", remark)
    return _send(_message(replace(notice, lines=[*notice.lines, remark], pdf=None), config), config, timeout)


def _may_be_the_attachment(error: smtplib.SMTPException) -> bool:
    """Servers refuse a size when it is announced, at the recipients, after the data, or by hanging up."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return any(code in _TOO_LARGE for code, _ in error.recipients.values())
    if isinstance(error, smtplib.SMTPResponseException):
        refused_data = isinstance(error, smtplib.SMTPDataError) and error.smtp_code >= 500
        return refused_data or error.smtp_code in _TOO_LARGE
    return isinstance(error, _LostWhileSending)


class _LostWhileSending(smtplib.SMTPServerDisconnected):
    """The connection ended after the greeting and the login had worked."""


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
        server.ehlo_or_helo_if_needed()
        try:
            refused = server.send_message(message)
        except smtplib.SMTPServerDisconnected as error:
            raise _LostWhileSending(None, "the connection was lost while the message was sent") from error
        # The message is delivered by now, however the server takes its leave.
        with suppress(OSError):
            server.quit()
    return list(refused)


def _message(notice: Notice, config: EmailConfig) -> EmailMessage:
    message = EmailMessage()
    # "=?" would open an encoded word, which may hold anything, even a line break and another header.
    message["Subject"] = notice.subject.replace("=?", "= ?")
    message["From"] = config.sender
    message["To"] = ", ".join(config.to)
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = make_msgid(domain=config.sender.rpartition("@")[2])
    message["Auto-Submitted"] = "auto-generated"
    message.set_content("\n\n".join([notice.subject, *notice.lines]), cte="quoted-printable")
    if notice.pdf is not None:
        name = f"report-{notice.facts['run_id']}.pdf"
        message.add_attachment(notice.pdf.read_bytes(), "application", "pdf", filename=name)
    return message
