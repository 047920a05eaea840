"""A chart as a view states it. Its pictures, its numbers and the values on pointing are derived from this."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np
import pandas as pd

from reportgen.contract.number_format import NUMBER, NumberFormat
from reportgen.contract.table import Table, estimate_fields

# The text's width on the page, in inches. Figures are shown at their drawn size, so type sizes match.
FULL_WIDTH = 6.7

Values: TypeAlias = Sequence[Any] | np.ndarray | pd.Series
Mark = Literal["line", "steps", "connected", "points", "bars", "band"]
Layout = Literal["numbers", "rows", "categories"]
# A number is a place in the sequence of colours, dashes and markers.
Look = int | Literal["pale", "grey", "black"]


@dataclass(frozen=True)
class Axis:
    """What runs along one side of a panel.

    The axis fits the data. It always reaches the values in `includes`, and never passes its `limits`.
    """

    title: str = ""
    format: NumberFormat = NUMBER
    includes: tuple[float, ...] = ()
    limits: tuple[float | None, float | None] = (None, None)
    # The centre and the spread of most of the data, where a long tail is drawn in as a logarithm would.
    compressed: tuple[float, float] | None = None
    # Whether equal ratios take equal lengths. The values must then be above 0.
    logarithmic: bool = False


@dataclass(frozen=True, eq=False)
class Series:
    """A value for each key, with its interval where `lower` and `upper` are given.

    A `line` has a band for its intervals, and the other marks have whiskers; `connected` is points joined by
    a line. A `band` draws the interval alone. Among numeric keys, None stands apart as "missing".
    """

    # How many series of a chart differ in both colour and dash.
    MOST_DISTINCT = 6

    name: str
    keys: Values
    values: Values
    lower: Values | None = None
    upper: Values | None = None
    mark: Mark = "line"
    # By default, the series of a panel take the first colours in turn.
    look: Look | None = None
    # For each key: whether it stands out in orange; is hollow, for few rows; or is crossed, as unreliable.
    highlighted: Values | None = None
    hollow: Values | None = None
    crossed: Values | None = None
    # For each key, a few words beside its row.
    notes: Values | None = None
    # Its name in the legend, where that is a shorter one. An empty text leaves it out.
    legend: str | None = None
    # Where bars start.
    baseline: float = 0
    # Where the keys are estimates too: their limits, drawn as level whiskers.
    key_lower: Values | None = None
    key_upper: Values | None = None

    def __post_init__(self) -> None:
        if self.mark not in get_args(Mark):
            raise ValueError(f"The mark of a series must be one of {get_args(Mark)}, and is {self.mark!r}")
        parts = (self.values, self.lower, self.upper, self.highlighted, self.hollow, self.crossed, self.notes)
        if any(
            len(part) != len(self.keys)
            for part in (*parts, self.key_lower, self.key_upper)
            if part is not None
        ):
            raise ValueError(
                f"The series {self.name!r} needs one value for each of its {len(self.keys)} keys"
            )

    @classmethod
    def of(
        cls, name: str, table: pd.DataFrame, keys: str, values: str | tuple[str, str, str], **options: Any
    ) -> Self:
        """From a table's columns. A name for `values` brings NAME_lower and NAME_upper too."""
        return cls(name, table[keys], *(table[field] for field in estimate_fields(values, table)), **options)


@dataclass(frozen=True, eq=False)
class Individuals:
    """Single rows, drawn faintly behind the series. Their numbers are in the run's tables, and not listed.

    With one of the `values` for each key they are dots, which `shades` from 0 to 1 (or NaN) may colour. With
    a two-dimensional array, each of its rows is a curve over the keys.
    """

    keys: Values
    values: Values
    shades: Values | None = None


@dataclass(frozen=True)
class Guide:
    """A reference line at a value, or the diagonal on which key and value are equal.

    One with a `name` is in the legend. A `limit` is dashed.
    """

    at: float | Literal["diagonal"]
    name: str = ""
    limit: bool = False
    look: Look = "grey"


@dataclass(frozen=True, eq=False)
class Distribution:
    """The share of the rows along a numeric key axis: between the `edges` of bins, and at single values."""

    edges: Values = ()
    shares: Values = ()
    values: Values = ()
    value_shares: Values = ()


@dataclass(frozen=True, eq=False)
class Panel:
    """Series on one pair of axes.

    The keys are `numbers` along the bottom, names of `rows` down the side, or names of `categories` along the
    bottom. Neighbouring panels with the same rows share their labels.
    """

    title: str
    keys: Axis
    values: Axis
    series: Sequence[Series]
    layout: Layout = "numbers"
    guides: Sequence[Guide] = ()
    individuals: Individuals | None = None
    distribution: Distribution | None = None
    # Its width, relative to that of the others in its row.
    width: float = 1
    # Drawn after the title, and no part of the name of its numbers.
    remark: str = ""

    def __post_init__(self) -> None:
        if self.layout not in get_args(Layout):
            raise ValueError(
                f"The layout of a panel must be one of {get_args(Layout)}, and is {self.layout!r}"
            )
        if self.layout == "numbers" and any(
            isinstance(key, str) for series in self.series for key in series.keys
        ):
            raise ValueError('A panel whose keys are names needs layout="rows" or layout="categories"')


@dataclass(frozen=True, eq=False)
class Grid:
    """A heat map of `cells`, which has a row for each of `row_keys`. A missing cell is hatched.

    Numeric keys may be the edges between cells, and are then one more than the cells. A `labelled` grid
    writes each value in its cell, and any other has a colour bar. A signed format centres the colours on 0.
    """

    # How many classes a labelled grid has room for.
    MOST_CLASSES = 12

    title: str
    rows: Axis
    row_keys: Values
    columns: Axis
    column_keys: Values
    values: Axis
    cells: np.ndarray
    labelled: bool = False
    width: float = 1


@dataclass(frozen=True, eq=False)
class Chart:
    """Panels, `across` to a row. Links to the stored tables, metrics or findings in `evidence` lead here.

    There is a legend wherever series need telling apart. `height` is that of a panel's plotting area in
    inches, where its rows do not decide it.
    """

    panels: Sequence[Panel | Grid]
    evidence: tuple[str, ...] = ()
    across: int | None = None
    height: float = 1.35
    width: float = FULL_WIDTH


@dataclass(frozen=True)
class Branch:
    """A box of a `Tree`: a `title` in bold, such as a feature, and a `text`, such as "up to 6"."""

    # A title or a text of more letters than these may be drawn shortened.
    LONGEST_TITLE = 28
    LONGEST_TEXT = 40

    title: str
    text: str = ""
    children: Sequence["Branch"] = ()

    @property
    def leaf_count(self) -> int:
        return sum(child.leaf_count for child in self.children) or 1

    @property
    def depth(self) -> int:
        """The number of levels below it."""
        return max((child.depth + 1 for child in self.children), default=0)


@dataclass(frozen=True, eq=False)
class Tree:
    """A decision tree as a diagram, under a `title` and any `warning`.

    `leaves` has a row for each leaf, from the first child to the last. Its first column names the leaf in the
    figure's numbers, and the other cells are written beside the leaf. Those of the column at the position
    `shaded` are darker for a higher number.
    """

    # How many levels below the root a page has room for.
    MOST_LEVELS = 3

    root: Branch
    leaves: Table
    title: str = ""
    warning: str = ""
    shaded: int | None = None
    evidence: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.root.depth > self.MOST_LEVELS:
            raise ValueError(f"A tree has room for {self.MOST_LEVELS} levels, and this has {self.root.depth}")
        if len(self.leaves) != self.root.leaf_count:
            raise ValueError(f"The tree's table needs one row for each of its {self.root.leaf_count} leaves")


@dataclass(frozen=True, eq=False)
class Picture:
    """A figure of any other kind: a drawing function and the numbers that it shows."""

    draw: Callable[..., None]
    arguments: tuple[Any, ...]
    height: float
    width: float = FULL_WIDTH
    numbers: Table | None = None
    evidence: tuple[str, ...] = ()


def picture(
    draw: Callable[..., None],
    *arguments: Any,
    height: float,
    width: float = FULL_WIDTH,
    numbers: Table | None = None,
    evidence: Iterable[str] = (),
) -> Picture:
    """A figure of this size in inches, which `draw(figure, *arguments)` will draw with matplotlib.

    `numbers` is the table that a reader can open under it. Prefer a `Chart`, which needs no such table.
    """
    return Picture(draw, arguments, height, width, numbers, tuple(evidence))
