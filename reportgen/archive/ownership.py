"""Whether a stored run was made by a given config: proven, presumed, or not at all.

A name alone proves nothing unless both configs state it in `output.series`, since two configs may have one
title. So each run also records where its config, model and data lay.
"""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

import yaml

from reportgen.archive.manifest import Manifest, Owner, Place
from reportgen.config.schema import Config
from reportgen.config.whereabouts import Whereabouts
from reportgen.review.comparison.feed import DATE_IN_TEXT

_SOURCE_KEYS = {"model": ("path", "callable", "column"), "data": ("path", "url", "query")}


class Tie(StrEnum):
    """What ties a stored run to a config. Only `PROVEN` lets the config remove the run."""

    PROVEN = "proven"
    # The same config file, model and data, under another title.
    RETITLED = "retitled"
    # The same name, and nothing shows that another config made it.
    NAMESAKE = "namesake"
    # The same name, from a config file that still exists elsewhere and may be a copy of this one.
    SHARED = "shared"


@dataclass(frozen=True)
class Maker:
    """The config that made a run, or that is about to make one."""

    series: str
    owner: Owner
    model_sha256: str | None = None


def maker_of_config(settings: Config) -> Maker:
    origin, root, stored = settings.origin, settings.output.dir, settings.resolved()

    def varies(*keys: tuple[str, ...]) -> bool:
        """Whether `--set` or the environment supplies one of these values."""
        values = [str(stored[key[0]][key[1]] if key[1:] else stored[key[0]]) for key in keys]
        supplied = filter(None, map(os.environ.get, origin.variables))
        overridden = any(key[: len(given)] == given for key in keys for given in origin.overridden)
        inherited = origin.houses_vary and any(origin.place(key).house for key in keys)
        return overridden or inherited or any(text in value for text in supplied for value in values)

    owner = Owner(
        stated=settings.output.series is not None,
        config=_place(origin.path, root) if origin.path else (),
        name_varies=varies(("title",), ("output", "series")),
        inputs_vary=varies(*((section, key) for section, keys in _SOURCE_KEYS.items() for key in keys)),
        # A relative output.dir moves with the config, so a copy of the project would have its own record.
        own_record=origin.path is not None and root.is_relative_to(origin.path.absolute().parent),
        **_input_places(stored, root),
    )
    return Maker(_series_name(settings, origin.path), owner)


def maker_of_unusable(found: Whereabouts) -> Maker:
    """All that is known of a config that may not load: its series and its file."""
    path = found.origin.path
    owner = Owner(
        stated=found.partial.output.series is not None,
        config=_place(path, found.root) if path else (),
        name_varies=bool({("title",), ("output",), ("output", "series")} & found.origin.overridden),
    )
    return Maker(_series_name(found.partial, path), owner)


def _series_name(settings: Config, path: Path | None) -> str:
    by_file = path.stem if path and settings.own_title is None else None
    return settings.output.series or by_file or settings.title


def maker_of_run(manifest: Manifest, root: Path) -> Maker:
    """Format versions 1 and 2 recorded no owner, but their config.yaml shows where the inputs lay."""
    summary = manifest.summary
    return Maker(summary.series, summary.owner or _older_owner(root / manifest.run_id), summary.model_sha256)


def _older_owner(run: Path) -> Owner:
    try:
        loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        stored = yaml.load((run / "config.yaml").read_bytes(), loader)
        output = stored["output"]
        return Owner(stated=bool(output["series"]), **_input_places(stored, Path(output["dir"])))
    except (OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
        return Owner(stated=False)


def _input_places(stored: Mapping[str, Any], root: Path) -> dict[str, Any]:
    """Where a resolved config finds its model and its data. A date in the data's name makes no other data."""
    model, data = stored["model"], stored["data"]
    file, _, function = (model["callable"] or "").rpartition(":")
    if model["path"] or Path(file).is_absolute():
        model_place = _place(Path(model["path"] or file), root)
    else:
        model_place = tuple(filter(None, [model["callable"] or model.get("column")]))
    if data["query"]:
        query = DATE_IN_TEXT.sub("DATE", f"{data['url']}\n{data['query']}")
        data_place: Place = (hashlib.sha256(query.encode(errors="replace")).hexdigest(),)
    else:
        listed = data["path"] if isinstance(data["path"], list) else filter(None, [data["path"]])
        places = [[DATE_IN_TEXT.sub("DATE", path) for path in _place(Path(file), root)] for file in listed]
        data_place = tuple("\n".join(sorted(set(paths))) for paths in zip(*places, strict=True))
    return {"model": model_place, "function": function, "data": data_place}


def _place(file: Path, root: Path) -> Place:
    """The file's absolute path, which survives a move of the record, and its path from the record, which
    survives a move of both."""
    absolute = os.path.abspath(file)  # noqa: PTH100
    try:
        relative = os.path.relpath(Path(os.path.realpath(file.parent), file.name), os.path.realpath(root))
    except ValueError:
        # Windows has no relative path from one drive to another.
        relative = absolute
    return tuple(
        Path(path).as_posix().encode(errors="backslashreplace").decode() for path in (absolute, relative)
    )


def tie(config: Maker, run: Maker, root: Path) -> Tie | None:
    """What ties the run to the config. None where it is another config's, or of another series."""
    ours, theirs = config.owner, run.owner
    if config.series != run.series:
        by_title = not (ours.stated or theirs.stated)
        same_audit = config.model_sha256 == run.model_sha256 and not _differ(ours.data, theirs.data)
        return Tie.RETITLED if by_title and same_audit and was_edited(ours, theirs) else None
    is_one_file = _same(ours.config, theirs.config)
    if is_one_file and (ours.stated or not (ours.inputs_vary or theirs.inputs_vary)):
        return Tie.PROVEN
    if (is_one_file or not (ours.config and theirs.config)) and _same_inputs(config, run):
        return Tie.PROVEN
    is_copy = _may_be_copy(config, run)
    if ours.stated and theirs.stated:
        return Tie.SHARED if _is_elsewhere(ours, theirs, root) and not is_copy else Tie.PROVEN
    if not _is_elsewhere(ours, theirs, root):
        return Tie.NAMESAKE
    return Tie.SHARED if is_copy else None


def may_precede(config: Maker, run: Maker, root: Path) -> bool:
    """Whether a run of another series may all the same be from an earlier form of this config."""
    return config.series == run.series or may_be_renamed(config, run, root)


def may_be_renamed(config: Maker, run: Maker, root: Path) -> bool:
    """Whether the run has this config's file, model or inputs, and no other config is known to own it."""
    is_related = was_edited(config.owner, run.owner) or _same_model(config, run) or _same_inputs(config, run)
    return is_related and not _is_elsewhere(config.owner, run.owner, root)


def _same(one: Place, other: Place) -> bool:
    return any(mine == theirs for mine, theirs in zip(one, other, strict=False))


def _differ(one: Place, other: Place) -> bool:
    return bool(one and other) and not _same(one, other)


def _same_model(config: Maker, run: Maker) -> bool:
    return config.model_sha256 is not None and config.model_sha256 == run.model_sha256


def _same_inputs(config: Maker, run: Maker) -> bool:
    """A model that was passed as an object lies nowhere, and is known by its hash."""
    ours, theirs = config.owner, run.owner
    same_place = _same(ours.model, theirs.model) and ours.function == theirs.function
    return (same_place if ours.model else _same_model(config, run)) and _same(ours.data, theirs.data)


def was_edited(ours: Owner, theirs: Owner) -> bool:
    """Whether both names were written in one config file, and neither was passed to it."""
    return _same(ours.config, theirs.config) and not (ours.name_varies or theirs.name_varies)


def _is_elsewhere(ours: Owner, theirs: Owner, root: Path) -> bool:
    """Whether the run's config still exists beside this one, so that it has not merely moved.

    Where the config files do not tell the two apart, another model that exists and has other data does.
    """
    if _differ(ours.config, theirs.config):
        return _exists(theirs.config, root)
    return (
        _differ(ours.model, theirs.model) and _differ(ours.data, theirs.data) and _exists(theirs.model, root)
    )


def _exists(place: Place, root: Path) -> bool:
    return any(os.path.exists(root / path) for path in place)  # noqa: PTH110


def _may_be_copy(config: Maker, run: Maker) -> bool:
    """Whether this may be a second checkout of the run's project, with the first still in place."""
    ours, theirs = config.owner, run.owner
    names = {Path(owner.config[0]).name for owner in (ours, theirs) if owner.config}
    return len(names) == 1 and not ours.own_record and _same_model(config, run)
