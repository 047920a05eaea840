"""A chart's numbers are those that it was given, and each is drawn where the page says that it is."""

import base64
import io
from datetime import date, timedelta

import numpy as np
import pytest
from PIL import Image, ImageColor

from reportgen.plugin import (
    PERCENT,
    Axis,
    Chart,
    Distribution,
    Grid,
    Guide,
    Individuals,
    NumberFormat,
    Panel,
    Series,
)
from reportgen.render.downloads import plain_columns
from reportgen.render.figures.drawing import drawing
from reportgen.render.figures.layout import for_a_page, for_a_phone
from reportgen.render.figures.painting import png_uri
from reportgen.render.figures.scales import NumberScale
from reportgen.render.figures.style import BLUE, ORANGE
from tests.render.inspection import label_faults


def numbers(*panels):
    drawn = drawing(Chart(panels), lambda sheet: "")
    return [(part.title, dict(plain_columns(part.table))) for part in drawn.numbers]


def test_bars_keep_their_whole_names_and_their_intervals():
    bars = Series("", ["a" * 90, "b"], [0.25, -0.125], [0.2, np.nan], [0.3, np.nan], "bars")
    [(_, columns)] = numbers(Panel("", Axis("Feature"), Axis("Share", PERCENT), [bars], "rows"))
    assert columns == {
        "Feature": ["a" * 90, "b"],
        "Share (fraction)": [0.25, -0.125],
        "Share (lower)": [0.2, None],
        "Share (upper)": [0.3, None],
    }


def test_panels_with_the_same_keys_keep_their_own_tables_and_headings():
    lift, double = (
        Panel(title, Axis(keys), Axis("Rate"), [Series("Actual", [1, 2], values)], guides=[Guide(9)])
        for title, keys, values in (("Lift", "By rate", [1 / 3, 2]), ("Double lift", "By ratio", [5, 6]))
    )
    assert numbers(lift, double) == [
        ("Lift", {"By rate": [1, 2], "Actual: Rate": [1 / 3, 2]}),
        ("Double lift", {"By ratio": [1, 2], "Actual: Rate": [5, 6]}),
    ]


def test_single_rows_are_drawn_and_never_listed():
    single = Individuals([10, 1000, None], np.array([[7.0, 8, 9]]))
    panel = Panel(
        "",
        Axis("Income", compressed=(0, 5)),
        Axis(),
        [Series("Effect", [10, 1000, None], [1, 2, 3])],
        individuals=single,
    )
    [(_, columns)] = numbers(panel)
    assert columns == {
        "Income": [10, 1000, None],
        "Income (note)": [None, None, "(missing)"],
        "Effect": [1, 2, 3],
    }


@pytest.mark.parametrize("panels", [1, 3])
@pytest.mark.parametrize(
    ("layout", "keys"),
    [("rows", ["b", "a", "b"]), ("categories", ["x", "y", "z"]), ("numbers", [3, 800, None])],
)
def test_each_value_is_placed_on_its_mark_on_the_page_and_on_a_phone(panels, layout, keys):
    panel = Panel("Title", Axis("Key"), Axis("Value"), [Series("", keys, [3, 8, -1], mark="points")], layout)
    drawn = drawing(Chart([panel] * panels), lambda sheet: png_uri(sheet, ()))
    assert len(drawn.numbers) == panels
    for source, first in ((drawn.src, 0), (drawn.phone_src, 2)):
        image = Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2]))).convert("RGB")
        for part in drawn.numbers:
            places = np.array([place.split()[first : first + 2] for [place] in part.places], float)
            left, top, right, bottom = map(float, part.panel.split()[2 * first : 2 * first + 4])
            assert ((places > (left, top)) & (places < (right, bottom))).all()
            for place in places:
                colour = image.getpixel(tuple(place * image.size / 1000))
                assert colour == pytest.approx(ImageColor.getrgb(BLUE), abs=12)
            # The values 3, 8 and −1 lie four ninths, all and none of the way along their axis.
            along = places[:, 0] if layout == "rows" else -places[:, 1]
            assert (along[0] - along[2]) / (along[1] - along[2]) == pytest.approx(4 / 9, abs=0.02)


@pytest.mark.parametrize("seed", range(40))
def test_every_tick_stands_at_the_number_that_it_names(seed):
    rng = np.random.default_rng(seed)
    values = 10 ** rng.uniform(-4, 9) * (rng.normal(size=9) + rng.choice([0, 3, 1000]))
    compressed = (values.min(), np.ptp(values) / 50) if seed % 4 == 0 else None
    scale = NumberScale(Axis(compressed=compressed), [values])
    ticks = scale.ticks(rng.uniform(2, 6))
    named = [
        float(text.replace("−", "-").replace(",", "").replace("bn", "e9").replace("m", "e6"))
        for _, text in ticks
    ]
    assert len(ticks) >= 2
    assert [place for place, _ in ticks] == pytest.approx(scale(named), abs=2e-3)
    assert ((scale(values) > 0) & (scale(values) < 1)).all()


@pytest.mark.parametrize("seed", range(40))
def test_a_logarithmic_axis_gives_equal_ratios_equal_lengths(seed):
    rng = np.random.default_rng(seed)
    values = np.exp(10 ** rng.uniform(-2, 0.7) * rng.normal(size=9))
    scale = NumberScale(Axis(logarithmic=True), [values])
    assert np.diff(scale([0.5, 1, 2, 4])) == pytest.approx([np.diff(scale([3, 6]))[0]] * 3)
    ticks = scale.ticks(rng.uniform(2, 6))
    named = [float(text.replace(",", "").replace("m", "e6")) for _, text in ticks]
    assert len(ticks) >= 2
    assert [place for place, _ in ticks] == pytest.approx(scale(named), abs=2e-3)


LONG = ["A name that goes on for very much longer than any label should " * 2 + end for end in "abc"]
DAYS = [date(2026, 1, 1) + timedelta(days) for days in range(400)]
AWKWARD = {
    "one point": Panel("", Axis(), Axis(), [Series("", [5], [0], [0], [0])]),
    "no values": Panel("", Axis(), Axis(), [Series("", [1, 2], [None, np.inf], mark="bars")]),
    "no rows": Panel("", Axis(), Axis(), [Series("", [], [], [], [], "bars")], "rows"),
    "only missing": Panel(
        "", Axis(), Axis(), [Series("", [None], [1])], distribution=Distribution((), (), [None], [1])
    ),
    "huge": Panel("", Axis(), Axis(), [Series("", [1e18, 3e18], [1e-12, 2e-12])]),
    "long": Panel(
        LONG[0],
        Axis(),
        Axis(LONG[1]),
        [Series(name, LONG, [1, 2, 3], mark="bars", look=at) for at, name in enumerate(LONG)],
        "rows",
    ),
    "periods": Panel(
        "", Axis(LONG[0]), Axis(LONG[1]), [Series("", list(map(str, DAYS)), range(400))], "categories"
    ),
    "dates": Panel("", Axis(), Axis(), [Series("", DAYS, range(400))]),
    "grid": Grid(
        "",
        Axis(LONG[0]),
        LONG,
        Axis(LONG[1]),
        LONG,
        Axis(LONG[2], NumberFormat(signed=True)),
        np.zeros((3, 3)),
    ),
    "empty grid": Grid("", Axis(), [1, 2], Axis(), [1, None], Axis(), np.full((2, 2), np.nan)),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_no_label_of_an_awkward_chart_is_clipped_or_overlaps(name):
    chart = Chart([AWKWARD[name]] * (2 if "grid" in name else 4), across=3)
    for laid_out in (for_a_page(chart), for_a_phone(chart)):
        assert label_faults(laid_out.sheet)[0] == []


@pytest.mark.parametrize(("layout", "keys"), [("categories", ["a", "b"]), ("numbers", [1, 2])])
def test_bars_that_share_a_key_stand_side_by_side_in_their_own_colours(layout, keys):
    series = [Series("Low", keys, [0.1, 0.2], mark="bars"), Series("High", keys, [0.3, 0.15], mark="bars")]
    drawn = drawing(Chart([Panel("", Axis(), Axis(), series, layout)]), lambda sheet: png_uri(sheet, ()))
    image = Image.open(io.BytesIO(base64.b64decode(drawn.src.partition(",")[2]))).convert("RGB")
    for row in drawn.numbers[0].places:
        for place, colour in zip(row, (BLUE, ORANGE), strict=True):
            x, y = np.array(place.split()[:2], float) * image.size / 1000
            assert image.getpixel((x, y + 8)) == pytest.approx(ImageColor.getrgb(colour), abs=12)


def test_a_date_axis_names_its_first_and_last_dates():
    days = [date(2026, month, 1) for month in (3, 4, 5)]
    assert [text for _, text in NumberScale(Axis(), [days], keys=True).ticks(1)] == [
        "2026-03-01",
        "2026-05-01",
    ]


def test_mistakes_in_a_chart_are_named_where_they_are_made():
    with pytest.raises(ValueError, match=r"one of .*'bars'"):
        Series("", [1], [1], mark="bar")
    with pytest.raises(ValueError, match="each of its 2 keys"):
        Series("", [1, 2], [1])
    with pytest.raises(ValueError, match='layout="rows"'):
        Panel("", Axis(), Axis(), [Series("", ["a"], [1])])
