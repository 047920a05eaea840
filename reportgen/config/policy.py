"""The `policy` section."""

from reportgen.catalogue.declaration import Name, Section


class Rule(Section):
    """One of the organisation's requirements."""

    id: Name
    """The rule's name in the report."""
