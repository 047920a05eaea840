"""Users' and stored text, made safe for one line of a terminal, a mail header or XML."""


def printable(text: str) -> str:
    """The text with a space for each line break, control character or lone surrogate."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
