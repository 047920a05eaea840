"""Finding the templates, configs and examples that ship with the package."""

from pathlib import Path


def shipped_folder(name: str) -> Path:
    """A wheel holds these folders inside the package; a checkout holds them beside it."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name
