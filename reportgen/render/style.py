"""The look of every figure. Series differ in dash and marker too, so they survive a grey printer."""

from typing import Any

from matplotlib.colors import LinearSegmentedColormap

INK = "#1c2530"
MUTED = "#5a6572"
GREY = "#a9b2bd"
PALE = "#e4e8ed"
BLUE = "#1f5f9e"
LIGHT_BLUE = "#9dc0e0"
ORANGE = "#d9730d"

SEQUENTIAL = LinearSegmentedColormap.from_list("sequential", ["#f4f8fc", LIGHT_BLUE, BLUE, "#0d2b4a"])
DIVERGING = LinearSegmentedColormap.from_list(
    "diverging", ["#a04d00", "#f0b878", "#fafafa", LIGHT_BLUE, BLUE]
)

# After Okabe and Ito's palette, which the common kinds of colour-blindness can tell apart.
_COLOURS = (BLUE, ORANGE, "#009e73", "#b5589a", INK, "#56b4e9")
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (8, 2)))
_MARKERS = ("o", "s", "^", "D", "v", "P", "X")
DISTINCT_SERIES = len(_COLOURS)


def line_style(index: int) -> dict[str, Any]:
    """Keywords for the line of the `index`th series."""
    return {"color": _COLOURS[index % len(_COLOURS)], "linestyle": _DASHES[index % len(_DASHES)]}


def point_style(index: int) -> dict[str, Any]:
    """Keywords for the points of the `index`th series."""
    marker = _MARKERS[index % len(_MARKERS)]
    return {"color": _COLOURS[index % len(_COLOURS)], "marker": marker, "linestyle": "none"}


TEXT_SIZE = 8.0

SETTINGS: dict[Any, Any] = {
    "font.size": TEXT_SIZE,
    "text.color": INK,
    # Users' text stays text: "$" starts no mathematics. Log axes therefore need `number_axis`.
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.labelcolor": MUTED,
    "axes.labelpad": 3,
    "axes.titlesize": 8.5,
    "axes.titleweight": 600,
    "axes.titlelocation": "left",
    "axes.titlepad": 4,
    # A fixed position spares matplotlib from measuring every tick to place the title.
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": PALE,
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.4,
    "lines.markersize": 3.8,
    "patch.linewidth": 0,
    "legend.frameon": False,
    "legend.handlelength": 2.0,
    "legend.columnspacing": 1.4,
    "legend.borderaxespad": 0.1,
    "figure.titlesize": 8.5,
    "figure.labelsize": TEXT_SIZE,
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in {
            "color": GREY,
            "labelcolor": INK,
            "major.size": 2.5,
            "major.width": 0.6,
            "major.pad": 2.5,
        }.items()
    },
}
