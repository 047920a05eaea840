"""What the run was made from, and the config."""

from typing import Any

import yaml

from reportgen.results import Report

MOST_CONFIG_LINES = 150


def build(report: Report) -> dict[str, Any]:
    shown = _without_blanks(report.config)
    lines = yaml.safe_dump(
        shown, sort_keys=False, allow_unicode=True, default_flow_style=None, width=76
    ).splitlines()
    return {"config": "\n".join(lines[:MOST_CONFIG_LINES]), "more_lines": len(lines[MOST_CONFIG_LINES:])}


def _without_blanks(value: Any) -> Any:
    """The config without the keys that are not set. An empty list of pairs or formats is a choice, and
    stays."""
    if isinstance(value, list):
        return [_without_blanks(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _without_blanks(item)
        for key, item in value.items()
        if item not in (None, {}, []) or (item == [] and key in ("pairs", "formats"))
    }
