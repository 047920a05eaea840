"""Files that hold their own SHA-256, so that the newest link of a chain is checked like the rest.

A seal is the hash of the file with the seal's own 64 digits written as zeros. It shows damage and
careless edits. It is not a signature: anyone can compute a new one.
"""

import hashlib

BLANK = "0" * 64
# The seal is the last thing in a file, but for a closing bracket or so.
_TAIL = len('"\n}\n')


def seal(text: str) -> bytes:
    """Fill in the `BLANK` that stands four characters from the end of `text`."""
    content = text.encode()
    return _with_seal(content, hashlib.sha256(content).hexdigest())


def is_sealed(content: bytes) -> bool:
    return content == _with_seal(content, hashlib.sha256(_with_seal(content, BLANK)).hexdigest())


def _with_seal(content: bytes, digits: str) -> bytes:
    return content[: -_TAIL - len(BLANK)] + digits.encode() + content[-_TAIL:]
