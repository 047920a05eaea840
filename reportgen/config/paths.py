"""Paths in a config, which start at the config's own folder."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo


def config_folder(info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", Path.cwd()))


def _from_config_folder(path: Path, info: ValidationInfo) -> Path:
    return (config_folder(info) / path.expanduser()).absolute()


ConfigPath = Annotated[Path, AfterValidator(_from_config_folder)]
