"""From a file or a dict to a checked `Config`."""

from collections.abc import Mapping, Sequence
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from reportgen.config.schema import Config

ConfigSource = str | PathLike[str] | Mapping[str, Any]


def load_config(
    source: ConfigSource, *, overrides: Sequence[str] = (), out: Path | None = None, as_of: date | None = None
) -> Config:
    """Read and check a config. `overrides` are KEY=VALUE texts; `as_of` is the run's date."""
    if isinstance(source, Mapping):
        tree, folder = dict(source), Path.cwd()
    else:
        tree, folder = yaml.safe_load(Path(source).read_bytes()), Path(source).absolute().parent
    if out is not None:
        tree["output"] = {**tree.get("output", {}), "dir": out.absolute()}
    return Config.model_validate(tree, context={"folder": folder})
