"""Running the user's own Python files: a callable, or the classes that a pickle refers to."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module, invalidate_caches
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from reportgen.errors import ModelError, suggestion

_IMPORTED: ContextVar[set[Path]] = ContextVar("imported")


@contextmanager
def imported_files() -> Iterator[set[Path]]:
    """The files of the user's own modules that are imported meanwhile."""
    files: set[Path] = set()
    token = _IMPORTED.set(files)
    try:
        yield files
    finally:
        _IMPORTED.reset(token)


@contextmanager
def importable(folder: Path, *, before_libraries: bool = False) -> Iterator[None]:
    """Let code import the modules in `folder`, and forget them afterwards.

    cloudpickle sends a forgotten module's code itself and not its name, so a Dask worker needs none of
    the user's files; and the next run in this process reads them afresh.
    """
    known, wrote_no_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0 if before_libraries else len(sys.path), str(folder))
    sys.dont_write_bytecode = True
    invalidate_caches()
    try:
        yield
    finally:
        sys.dont_write_bytecode = wrote_no_bytecode
        sys.path.remove(str(folder))
        for name in set(sys.modules) - known:
            top = name.partition(".")[0]
            file = Path(getattr(sys.modules[name], "__file__", None) or "")
            if top not in known and (file == folder / f"{top}.py" or file.is_relative_to(folder / top)):
                del sys.modules[name]
                _IMPORTED.get(set()).add(file)


def find_callable(home: str, name: str) -> Any:
    """The object called `name` in the Python file or the installed module `home`."""
    module = _run_file(Path(home)) if home.endswith(".py") else import_module(home)
    try:
        return attrgetter(name)(module)
    except AttributeError:
        public = [known for known in vars(module) if not known.startswith("_")]
        raise ModelError(f'{Path(home).name} defines no "{name}".{suggestion(name, public)}') from None


def _run_file(file: Path) -> ModuleType:
    root = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
    # Under a name of its own, a file called model.py or random.py displaces no other module.
    module = ModuleType(f"_reportgen_{file.stem}")
    module.__file__ = str(file)
    module.__package__ = ".".join(file.parent.relative_to(root).parts)
    if module.__package__:
        module.__name__ = f"{module.__package__}.{module.__name__}"
    with importable(root, before_libraries=True):
        sys.modules[module.__name__] = module  # dataclasses look their module up
        try:
            exec(compile(file.read_bytes(), file, "exec"), vars(module))
        finally:
            del sys.modules[module.__name__]
    return module
