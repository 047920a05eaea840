"""Users' and stored text, made safe for one line of a terminal, a mail header or XML."""

import re

# What XML 1.0 forbids, even as a character reference, apart from lone surrogates.
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def xml_text(text: str) -> str:
    """The text with a space for each character that XML cannot hold, and a lone surrogate spelled out."""
    return _NOT_XML.sub(" ", text.encode(errors="backslashreplace").decode())


def printable(text: str) -> str:
    """The text with a space for each line break, control character or lone surrogate."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
