"""Paths in a config, which start at the folder of the file in which they were written."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    TypeAdapter,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)


class HouseText(str):
    """A value that was written in a house file. If it is a path, it starts at `folder`."""

    folder: Path


def config_folder(info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", Path.cwd()))


def _in_own_folder(value: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    if not isinstance(value, HouseText) or info.context is None:
        return validate(value)
    outer, info.context["folder"] = config_folder(info), value.folder
    try:
        return validate(str(value))
    finally:
        info.context["folder"] = outer


# Listed after validators that call `config_folder`, it gives them the folder of the value's own file.
IN_OWN_FOLDER = WrapValidator(_in_own_folder)


def local_path(path: Any) -> Any:
    if isinstance(path, str) and (not path.strip() or "\0" in path):
        raise ValueError("Give a path")
    if isinstance(path, str) and "://" in path:
        raise ValueError("Give a path on this machine. A database's address goes in data.url")
    return path


def _from_config_folder(path: Path, info: ValidationInfo) -> Path:
    # Excel's lock files and others start with a ~ that names no user.
    with suppress(RuntimeError):
        path = path.expanduser()
    whole = (config_folder(info) / path).absolute()
    if ".." not in whole.parts:
        return whole
    # After a symbolic link, ".." leads elsewhere than the names suggest.
    short = os.path.normpath(whole)
    return Path(short) if os.path.realpath(short) == os.path.realpath(whole) else whole


ConfigPath = Annotated[Path, BeforeValidator(local_path), AfterValidator(_from_config_folder), IN_OWN_FOLDER]
_Several = Annotated[list[ConfigPath], Field(min_length=1)]
_ONE: TypeAdapter[Path] = TypeAdapter(ConfigPath)
_SEVERAL: TypeAdapter[list[Path]] = TypeAdapter(_Several)


def _one_or_several(paths: Any, _: Any, info: ValidationInfo) -> Any:
    """Only the form that was written is tried, so that a mistake gets one message."""
    return (_SEVERAL if isinstance(paths, list) else _ONE).validate_python(paths, context=info.context)


ConfigPaths = Annotated[ConfigPath | _Several, WrapValidator(_one_or_several)]
