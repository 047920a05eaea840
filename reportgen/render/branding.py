"""The user's logo and templates, read once and stored with the results."""

from typing import Any

from reportgen.config.schema import Config


def read_branding(config: Config) -> dict[str, Any]:
    return {}
