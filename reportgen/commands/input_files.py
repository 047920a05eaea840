"""Which files `output.keep_inputs` keeps of a run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from reportgen.config.schema import Config
from reportgen.results import Report

# The sections of the config that name each kind of input.
SECTIONS = {"model": ("model", "challenger", "plugins"), "data": ("data",)}


def input_files(settings: Config, report: Report | None = None) -> dict[Path, tuple[int, int]]:
    """Each file with its size and time. A `report` adds those that the model turned out to load."""
    sections = {section for kind in settings.output.keep_inputs for section in SECTIONS[kind]}
    paths = list(_configured(settings.model_dump(include=sections)))
    if report is not None and "model" in sections:
        paths += _loaded(report.model)
    files = (file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path]))
    return {file: (file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()}


def query_copies(settings: Config) -> dict[str, Path]:
    """The files into which the config's queries copy their rows, by the name that the manifest gives each."""
    sources = {"data": settings.data, "data.reference": settings.data.reference}
    copies = (settings.output.query_copy(key) for key, source in sources.items() if source and source.query)
    return {copy.name: copy for copy in copies if copy}


def _configured(tree: Any, key: str = "") -> Iterator[Path]:
    if isinstance(tree, Path):
        yield tree
    elif key == "callable" and tree and (file := Path(tree.rpartition(":")[0])).is_absolute():
        yield file
    elif isinstance(tree, dict):
        for name, branch in tree.items():
            yield from _configured(branch, name)
    elif isinstance(tree, list):
        for item in tree:
            yield from _configured(item)


def _loaded(model: dict[str, Any]) -> list[Path]:
    own = [Path(file["path"]) for key in ("files", "imports") for file in model.get(key, ())]
    return own + (_loaded(model["challenger"]) if model.get("challenger") else [])
