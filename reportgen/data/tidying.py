"""The record of what was tidied while reading, as sentences for the report."""

from dataclasses import dataclass, field

from reportgen.wording import listing, plural, quoted


@dataclass
class _Change:
    cells: dict[str, int] = field(default_factory=dict)
    example: str | None = None


@dataclass
class Tidying:
    """Collects changes, so that one made in forty columns is still one sentence."""

    # False where individuals' values must stay out of every output.
    quotes_values: bool = True
    # The columns whose values stay out in any case, as they identify people.
    unquoted: set[str] = field(default_factory=set)
    _changes: dict[str, _Change] = field(default_factory=dict)

    def note(self, sentence: str) -> None:
        """Something done to the file as a whole."""
        self._changes[sentence] = _Change()

    def change(self, what: str, column: str, cells: int, example: str | None = None) -> None:
        """Something done to cells. `what` starts the sentence: "Spaces around values were removed"."""
        change = self._changes.setdefault(what, _Change())
        change.cells[column] = change.cells.get(column, 0) + cells
        if column not in self.unquoted:
            change.example = change.example or example

    def absorb(self, other: "Tidying") -> list[str]:
        """Add another file's changes to cells, and return its notes, which must say whose they are."""
        for what, change in other._changes.items():
            for column, cells in change.cells.items():
                self.change(what, column, cells, change.example)
        return [what for what, change in other._changes.items() if not change.cells]

    def forget(self, column: str) -> None:
        """Take back the changes to a column, which is used untidied after all."""
        for what, change in list(self._changes.items()):
            if change.cells.pop(column, None) is not None:
                change.example = None
                if not change.cells:
                    del self._changes[what]

    def sentences(self) -> tuple[str, ...]:
        return tuple(self._sentence(what, change) for what, change in self._changes.items())

    def _sentence(self, what: str, change: _Change) -> str:
        if not change.cells:
            return what
        cells, columns = plural(sum(change.cells.values()), "cell"), listing(map(quoted, change.cells), 12)
        example = f", such as {quoted(change.example[:40])}" if self.quotes_values and change.example else ""
        return f"{what}: {cells} of {columns}{example}."
