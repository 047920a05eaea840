"""A section."""


def build(report):
    return None
