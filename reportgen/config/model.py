"""The `model` and `challenger` sections."""

from typing import Literal

from reportgen.catalogue.declaration import Name, Section
from reportgen.config.paths import ConfigPath

Task = Literal["regression", "binary", "multiclass"]


class ModelSource(Section):
    """Where a model comes from, and what its outputs mean."""

    path: ConfigPath | None = None
    """The model's file or folder."""
    callable: str | None = None
    """`file.py:function` or `module:function`, taking a DataFrame and returning an array."""
    name: Name | None = None
    """What the report calls the model."""
    task: Task | None = None
    """Read from the model where it says."""
    classes: list[Name] | None = None
    """The classes in the order of the model's outputs, for a model that does not name them."""
    positive_class: Name | None = None
    """The class whose probability is explained. Default: the last."""
    threshold: float | None = None
    """The positive class is chosen at or above this value. Default: the model's own rule."""


class ModelConfig(ModelSource):
    """The audited model, and what it is for."""

    scale: Literal["probability", "log_odds"] = "probability"
    """The scale on which a classifier is explained."""
    owner: Name | None = None
    """Who answers for the model."""
    version: Name | None = None
    """The model's own version."""
    purpose: str | None = None
    """What the model is for."""
    intended_use: str | None = None
    """Who uses it, on whom, and for which decisions."""
    limitations: str | None = None
    """Where it is known not to apply."""
    notes: str | None = None
    """Anything else that the reviewer should know."""
