"""Which files `output.keep_inputs` keeps of a run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from reportgen.config.schema import Config
from reportgen.results import Report

# The sections of the config that name each kind of input. The data's sources list their own files.
SECTIONS = {"model": ("model", "challenger", "plugins"), "data": ()}


def input_files(settings: Config, report: Report | None = None) -> dict[Path, tuple[int, int]]:
    """Each file with its size and time. A `report` adds those that the model turned out to load."""
    sections = {section for kind in settings.output.keep_inputs for section in SECTIONS[kind]}
    paths = list(_configured(settings.model_dump(include=sections)))
    if report is not None and "model" in sections:
        paths += _loaded(report.model)
    if "data" in settings.output.keep_inputs:
        paths += _data_files(settings, report)
    files = (file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path]))
    return {file: (file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()}


def stored_sources(report: Report) -> dict[str, dict[str, Any]]:
    """What a run recorded of each source that it read, by the config's key."""
    data, reference = report.data.options.get("source", {}), report.data.options.get("reference")
    named = {"data": data, "data.reference": reference, "data.outcomes": data.get("outcomes")}
    return {key: source for key, source in named.items() if source}


def _data_files(settings: Config, report: Report | None) -> Iterator[Path]:
    """Of the files that a pattern matches, a `report` has those whose rows it audited."""
    stored = stored_sources(report) if report else {}
    for key, source in settings.data.sources.items():
        read = stored.get(key, {}).get("files")
        names = {file["path"] for file in read or ()}
        yield from (file for file in source.files() if read is None or settings.redact(str(file)) in names)


def query_copies(settings: Config) -> dict[str, Path]:
    """The files into which the config's queries copy their rows, by the name that the manifest gives each."""
    copies = (
        settings.output.query_copy(key) for key, source in settings.data.sources.items() if source.query
    )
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
