"""Notifications by webhook and email. A failure is logged, and changes neither the record nor the status."""

import logging
import time
from collections.abc import Callable
from functools import partial

from reportgen.config.notify import NotifyConfig
from reportgen.notify.notice import Notice, Undelivered

logger = logging.getLogger(__name__)

# The longest Retry-After, in seconds, that a run waits for.
LONGEST_PAUSE = 120


def send(notice: Notice, config: NotifyConfig) -> None:
    if not {"always", *notice.events} & set(config.when):
        return
    # Imported here so that a run with nobody to tell loads neither HTTP nor SMTP.
    if config.webhook is not None:
        from reportgen.notify.webhook import post

        _deliver("webhook", partial(post, notice, config), config.retries)
    if config.email is not None:
        from reportgen.notify.mail import mail

        _deliver("email", partial(mail, notice, config.email, config.timeout), config.retries)


def _deliver(channel: str, attempt: Callable[[], None], retries: int) -> None:
    for retry in range(retries + 1):
        try:
            attempt()
        except Exception as error:
            fault = error if isinstance(error, Undelivered) else Undelivered.because_of(error)
            if fault.retry_after > LONGEST_PAUSE:
                reason = f"{fault}, and asks for a pause of over {LONGEST_PAUSE} s"
                fault = Undelivered(reason, temporary=False)
            if fault.temporary and retry < retries:
                time.sleep(max(2**retry, fault.retry_after))
                continue
            logger.error("The %s notification failed: %s. Check notify.%s.", channel, fault, channel)
        else:
            logger.info("Sent the %s notification.", channel)
        return
