"""Putting methods, sections and findings in order, when each names the one that it follows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from reportgen.contract.declaration import View

# Stands for all those that name nothing, so that something can be placed after them.
OTHERS = "others"


def in_order(after: Mapping[str, str | None], needs: Mapping[str, Sequence[str]] | None = None) -> list[str]:
    """The keys of `after`, each directly behind the one that it names, and never before those that it needs.

    Those that name nothing, or something absent, keep their given order. Of two that name the same one, the
    later stands nearer to it, so that a plug-in can step in between two built-in methods.
    """
    required = {name: {leader, *(needs or {}).get(name, ())} for name, leader in after.items()}
    try:
        TopologicalSorter(required).prepare()
    except CycleError as error:
        cycle = " follows ".join(map(str, reversed(error.args[1])))
        raise ValueError(f"These cannot be put in order, because {cycle}") from None

    def followers(leader: str) -> Iterator[str]:
        for name in reversed(list(after)):
            if after[name] == leader:
                yield from (name, *followers(name))

    unplaced = [name for name, leader in after.items() if leader not in (*after, OTHERS)]
    placed = [*(name for first in unplaced for name in (first, *followers(first))), *followers(OTHERS)]
    ordered: list[str] = []
    while waiting := [name for name in placed if name not in ordered]:
        ordered.append(next(name for name in waiting if required[name].isdisjoint(waiting)))
    return ordered


def placed(views: Iterable[View]) -> dict[str, View]:
    """Sections by name, in the report's order."""
    by_name = {view.name: view for view in views}
    return {name: by_name[name] for name in in_order({name: view.after for name, view in by_name.items()})}
