"""Which of the report's sections a name in `report.text` means."""

import difflib
import re
from collections.abc import Iterable, Mapping

from reportgen.config.text import slug
from reportgen.contract.registry import Registry
from reportgen.resources import shipped_folder

_DECLARED = re.compile(r"""ui\.(?:section|appendix)\(\s*["']([\w-]+)["']""")
# The words of a section's heading, where its id is another. Two of the ids share one heading.
_ALSO_KNOWN_AS = {
    "limitations": "limits",
    "calibration": "backtest",
    "backtesting": "backtest",
    "benchmarking": "benchmark",
    "shap": "shapley",
    "interaction": "surfaces",
    "surfaces": "interaction",
}


class SectionNames:
    """The sections that a report of this config could have. `templates` are the user's own."""

    def __init__(self, registry: Registry, templates: Iterable[str]) -> None:
        folders = (shipped_folder("templates") / name for name in ("sections", "appendices"))
        sources = [file.read_text(encoding="utf-8") for folder in folders for file in folder.glob("*.j2")]
        sources += [*templates, *(view.template or "" for view in registry.views.values())]
        ids = sorted({"summary", *registry.views, *_DECLARED.findall("\n".join(sources))})
        shown = [(source, view.name) for view in registry.views.values() for source in view.sources]
        plain = [(name, name) for name in registry.evidence if name not in dict(shown)]
        self._ids: dict[str, list[str]] = {}
        self._names: dict[str, str] = {}
        for name, section in (*zip(ids, ids, strict=True), *shown, *plain, *_ALSO_KNOWN_AS.items()):
            self._names.setdefault(_key(name), name)
            self._ids.setdefault(_key(name), []).append(section)

    @property
    def names(self) -> list[str]:
        return list(self._names.values())

    def ids(self, name: str) -> list[str]:
        """The sections that the name means, the best first. There are none for a new name."""
        ids = sorted(self._ids.get(_key(name), []), key=lambda section: section != name)
        return list(dict.fromkeys(ids))

    def misspelt(self, name: str) -> str | None:
        """The name of which this one is a misspelling. "governance" must not count as "provenance"."""
        near = difflib.get_close_matches(_key(name), self._names, n=1, cutoff=0.85)
        near += [key for key in self._names if sorted(key) == sorted(_key(name)) and key[0] == _key(name)[0]]
        return self._names[near[0]] if near else None


def is_in_a_circle(name: str, follows: Mapping[str, str]) -> bool:
    """Whether going from each section to the one that it follows leads back to this one."""
    current: str | None = name
    return any((current := follows.get(current or "")) == name for _ in follows)


def _key(name: str) -> str:
    """Case, punctuation and a plural's ending make no difference."""
    return re.sub(r"(?<=\w\w)s$", "", slug(name).replace("-", ""))
