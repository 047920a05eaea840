"""The `data` section."""

from reportgen.catalogue.declaration import Name, Section
from reportgen.config.paths import ConfigPath


class DataConfig(Section):
    """The rows on which the model is audited."""

    path: ConfigPath | None = None
    """The data's file or folder."""
    reference: ConfigPath | None = None
    """The data that drift is measured against; usually what the model was trained on."""
    target: Name | None = None
    """The column of true outcomes. Without it, the methods that need labels do not apply."""
    features: list[Name] | None = None
    """Default: the model's own; else every column with no other role."""
    categorical: list[Name] = []
    """Features to treat as categories, in addition to those inferred."""
    weight: Name | None = None
    """The column of row weights."""
    id: Name | None = None
    """The column that identifies a row to its reader."""
    missing: list[Name] = []
    """Texts that mean "missing", besides an empty cell."""
    labels: dict[Name, Name] = {}
    """What the report calls a column. Put the unit in brackets: `Age (years)`."""
    description: str | None = None
    """Where the data came from, for the report's reader."""
