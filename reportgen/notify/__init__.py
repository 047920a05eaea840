"""Notifications by webhook and email. A failure is logged, and changes neither the record nor the status."""

import logging
import time

from reportgen.config.notify import NotifyConfig
from reportgen.notify.notice import Notice, Undelivered

logger = logging.getLogger(__name__)

# The longest Retry-After, in seconds, that a run waits for.
LONGEST_PAUSE = 120


def deliver(notice: Notice, channel: str, config: NotifyConfig) -> Undelivered | None:
    """Send a notice by "webhook" or "email", and return the fault that stopped it, if one did."""
    retry = 0
    while True:
        try:
            _send(notice, channel, config)
        except Exception as error:
            fault = error if isinstance(error, Undelivered) else Undelivered.because_of(error)
            if fault.retry_after > LONGEST_PAUSE:
                reason = f"{fault}, and asks for a pause of over {LONGEST_PAUSE} s"
                fault = Undelivered(reason, temporary=False)
            if not fault.temporary or retry == config.retries:
                logger.error("The %s notification failed: %s. Check notify.%s.", channel, fault, channel)
                return fault
            time.sleep(max(2**retry, fault.retry_after))
            retry += 1
        else:
            logger.info("Sent the %s notification.", channel)
            return None


def _send(notice: Notice, channel: str, config: NotifyConfig) -> None:
    # Imported here so that a run with nobody to tell loads neither HTTP nor SMTP.
    if channel == "email" and config.email:
        from reportgen.notify.mail import mail

        mail(notice, config.email, config.timeout)
    else:
        from reportgen.notify.webhook import post

        post(notice, config)
