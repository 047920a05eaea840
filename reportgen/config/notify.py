"""The `notify` section."""

from reportgen.catalogue.declaration import Section


class NotifyConfig(Section):
    """Who is told about a run."""
