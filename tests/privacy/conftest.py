from tests.notify.conftest import hook, mailbox, pauses, project

__all__ = ["hook", "mailbox", "pauses", "project"]
