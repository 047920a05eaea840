"""Paths in a config, which start at the config's own folder."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ValidationInfo


def config_folder(info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", Path.cwd()))


def _local(path: Any) -> Any:
    if isinstance(path, str) and (not path.strip() or "\0" in path):
        raise ValueError("Give a path")
    if isinstance(path, str) and "://" in path:
        raise ValueError("Give a path on this machine. A database's address goes in data.url")
    return path


def _from_config_folder(path: Path, info: ValidationInfo) -> Path:
    # Excel's lock files and others start with a ~ that names no user.
    with suppress(RuntimeError):
        path = path.expanduser()
    return (config_folder(info) / path).absolute()


ConfigPath = Annotated[Path, BeforeValidator(_local), AfterValidator(_from_config_folder)]
