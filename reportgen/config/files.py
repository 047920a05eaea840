"""Reading one YAML file of a config: whole, or as much of it as can be saved."""

import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path

from reportgen.config.yaml_tree import Parsed, parse_yaml, too_large
from reportgen.errors import ConfigError, suggestion
from reportgen.limits import MAX_CONFIG_BYTES

# The keys that say whom to tell of a broken config, and where to record the attempt.
_SALVAGED = ("extends", "notify", "output", "title")
_MOST_LINES_SALVAGED = 50


def parse_file(path: Path, *, salvage: bool = False) -> Parsed:
    """With `salvage`, a file that is not YAML gives those of the `_SALVAGED` keys that can be read alone."""
    content = _content(path)
    try:
        parsed = parse_yaml(_text(content, path), str(path))
    except ConfigError:
        if not salvage:
            raise
        parsed = _salvaged(content.decode(json.detect_encoding(content), errors="replace"))
    parsed.sha256, parsed.size = hashlib.sha256(content).hexdigest(), max(parsed.size, len(content))
    return parsed


def similar_file(path: Path) -> str:
    """A suggestion for a file that is not there."""
    return suggestion(path.name, [file.name for file in path.parent.glob("*.y*ml")])


def _content(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_CONFIG_BYTES + 1)
    except FileNotFoundError:
        raise ConfigError(f"There is no config {path}.{similar_file(path)}") from None
    except OSError as error:
        raise ConfigError(f"The config {path} cannot be read: {error.strerror}.") from None
    if len(content) > MAX_CONFIG_BYTES:
        raise too_large(str(path))
    return content


def _text(content: bytes, path: Path) -> str:
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        if path.suffix.lower() not in (".yaml", ".yml"):
            raise ConfigError(f"{path} is not a YAML config in UTF-8. `reportgen init` writes one.") from None
        line = content[: error.start].count(b"\n") + 1
        raise ConfigError(f"{path}, line {line}: This is not UTF-8 text. Save the file as UTF-8.") from None


def _salvaged(text: str) -> Parsed:
    parsed = Parsed({}, is_partial=True)
    for key in _SALVAGED:
        block = re.search(rf"^{key}:.*(?:\n(?!\w).*)*", text, re.MULTILINE)
        lines = block[0].splitlines()[:_MOST_LINES_SALVAGED] if block else []
        # The longest beginning of the block that is still YAML.
        for end in range(len(lines), 0, -1):
            with suppress(ConfigError):
                found = parse_yaml("\n".join(lines[:end]), key)
                parsed.tree |= found.tree if isinstance(found.tree, dict) else {}
                parsed.blanks |= found.blanks
                break
    return parsed
