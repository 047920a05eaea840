"""Where a config's record is and which series it is, even if the rest of the config is unusable."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any

from reportgen.config.loading import ConfigSource, _check, _read
from reportgen.config.origin import Origin
from reportgen.config.schema import Config
from reportgen.config.substitution import Substitution, map_texts
from reportgen.config.yaml_tree import Parsed
from reportgen.contract.registry import built_in
from reportgen.errors import ConfigError

_OUTPUT_KEYS = ("dir", "series", "expected_every", "url")


@dataclass(frozen=True)
class Whereabouts:
    # Holds those of `title` and of the `_OUTPUT_KEYS` that can be read. The rest is the defaults.
    partial: Config
    origin: Origin
    # Whether a part of the config that might name the folder or the series could not be read.
    is_guess: bool

    @property
    def root(self) -> Path:
        return self.partial.output.dir


def locate(
    source: ConfigSource, overrides: Sequence[str] = (), out: Path | None = None, as_of: date | None = None
) -> Whereabouts | None:
    """None where the config's file cannot be opened, or its `output.dir` is no path. No plug-in is loaded."""
    # A pipe can be read only once, and that is left to `load_config`.
    if isinstance(source, str | PathLike) and not os.path.isfile(source):  # noqa: PTH113
        return None
    day = as_of or date.today()
    try:
        parsed, origin, _ = _read(source, overrides, day, salvage=True)
    except ConfigError:
        return None
    tree, is_guess = parsed.tree, parsed.is_partial
    # This tells `origin` of the secrets among the variables.
    map_texts(tree, Substitution(origin, day, require_variables=False).fill)

    def checked(keys: dict[str, Any]) -> Config | None:
        with suppress(ConfigError):
            return _check(Parsed(keys), Substitution(origin, day), built_in())
        return None

    written = tree.get("output") or {}
    output = dict(written) if isinstance(written, dict) else {}
    output |= {"dir": out.absolute()} if out else {}
    output = {key: output[key] for key in _OUTPUT_KEYS if key in output}
    title = {"title": tree["title"]} if "title" in tree else {}
    is_guess |= not isinstance(written, dict) or any(
        str(key).startswith("outp") for key in {*tree} - {"output"}
    )
    if (partial := checked(title | {"output": output})) is None:
        usable = {
            key: value for key, value in output.items() if key == "dir" or checked({"output": {key: value}})
        }
        partial = checked(title | {"output": usable}) or checked({"output": usable})
        is_guess = True
    return Whereabouts(partial, origin, is_guess) if partial else None
