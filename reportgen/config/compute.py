"""The `compute` section."""

from typing import Literal

from pydantic import PositiveInt

from reportgen.catalogue.declaration import Section


class ComputeConfig(Section):
    """Where and how the work is done. None of it changes the numbers."""

    jobs: PositiveInt | None = None
    """The cores to use. Default: all that this process may use."""
    engine: Literal["auto", "generic"] = "auto"
    """`generic` turns the shortcuts off, and calls the model's own predict for everything."""
    scheduler: str | None = None
    """The address of a Dask scheduler to do the work, such as `tcp://host:8786`. Default: this machine."""
