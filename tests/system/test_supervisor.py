"""However supervised work ends, its messages arrive first and its ending is told apart from success."""

import os
import time

import pytest

from reportgen.errors import DataError, ProcessDied
from reportgen.system.supervisor import supervised


def refuse():
    raise DataError("Row 3 holds 7.", without_values="A row is wrong.")


@pytest.mark.parametrize(
    ("ending", "kind", "attributes"),
    [
        (lambda: os._exit(0), ProcessDied, {"code": 0}),
        (lambda: os._exit(7), ProcessDied, {"code": 7}),
        (lambda: 1 / 0, RuntimeError, {"args": ("ZeroDivisionError: division by zero",)}),
        (refuse, DataError, {"args": ("Row 3 holds 7.",), "without_values": "A row is wrong."}),
    ],
)
def test_an_early_ending_is_raised_after_the_messages(ending, kind, attributes):
    def work(send):
        send("process", os.getpid())
        ending()

    received = {}
    with pytest.raises(kind) as raised, supervised(work, time.monotonic() + 300) as messages:
        received.update(messages)
    assert received["process"] != os.getpid()
    assert {name: getattr(raised.value, name) for name in attributes} == attributes
