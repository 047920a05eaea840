"""Numbers are read off a figure as they were given to it, or not at all."""

import base64
import io

import numpy as np
import pytest
from PIL import Image

from reportgen.render.charts import bars, label_rows, number_axis
from reportgen.render.drawing import draw
from reportgen.render.picture import picture
from reportgen.render.series import record


def numbers(function):
    return [
        [table["headers"], *([row["key"], *(cell[:2] for cell in row["cells"])] for row in table["rows"])]
        for table in draw(picture(function, height=1.5, width=3), ())["tables"]
    ]


def test_bars_keep_their_whole_names_and_their_intervals():
    def chart(figure):
        axes = figure.subplots()
        bars(axes, ["a" * 60, "b"], [0.25, -0.125], [0.2, np.nan], [0.3, np.nan])
        number_axis(axes.xaxis, percent=True)
        axes.set_xlabel("Share")

    assert numbers(chart) == [
        [["Name", "Share"], ["a" * 60, ("25.0%", "20.0% to 30.0%")], ["b", ("−12.5%", "")]]
    ]


def test_a_band_goes_to_the_line_of_its_colour_and_guides_are_left_out():
    def chart(figure):
        axes = figure.subplots()
        axes.plot([1, 2], [10, 20], color="red", label="One")
        axes.plot([1, 2], [11, 21], color="blue", label="Two")
        axes.fill_between([1, 2], [9, 18], [13, 24], color="blue", alpha=0.2)
        axes.axhline(15)
        axes.set_xlabel("Age")

    rows = [["1", ("10", ""), ("11", "9 to 13")], ["2", ("20", ""), ("21", "18 to 24")]]
    assert numbers(chart) == [[["Age", "One", "Two"], *rows]]


def test_a_stacked_bar_gives_its_size_and_not_its_end():
    def chart(figure):
        axes = figure.subplots()
        axes.bar(["x", "y"], [1, 2], label="Low")
        axes.bar(["x", "y"], [5, 7], bottom=[1, 2], label="High")

    assert numbers(chart) == [
        [["Name", "Low", "High"], ["x", ("1", ""), ("5", "")], ["y", ("2", ""), ("7", "")]]
    ]


@pytest.mark.parametrize("recorded", [False, True])
def test_a_stretched_axis_is_read_only_as_recorded(recorded):
    def chart(figure):
        axes = figure.subplots()
        axes.plot(places := np.log([10, 1000]), [1, 2])
        axes.set_xticks(places, ["10", "1000"])
        if recorded:
            record(axes, "Effect", [10, None], [1, 2], x=places, y=[1, 2], by="Income")

    assert numbers(chart) == [[["Income", "Effect"], ["10", ("1", "")], ["(missing)", ("2", "")]]] * recorded


@pytest.mark.parametrize("panels", [1, 3])
def test_each_value_is_placed_on_its_mark_on_the_page_and_on_a_phone(panels):
    def chart(figure):
        for axes in figure.subplots(1, panels, sharey=True, squeeze=False)[0]:
            axes.plot([3, 8], [0, 1], "s", color="red", markersize=8)
            label_rows(axes, ["first", "second"])

    drawing = draw(picture(chart, height=1.5), ())
    places = [cell[2].split() for row in drawing["tables"][0]["rows"] for cell in row["cells"]]
    assert len(places) == 2 * panels
    assert drawing["phone_width"] <= 3.9
    for key, first in (("src", 0), ("phone_src", 2)):
        image = Image.open(io.BytesIO(base64.b64decode(drawing[key].partition(",")[2]))).convert("RGB")
        for place in np.array(places, float):
            red, green, _ = image.getpixel(tuple(place[first : first + 2] * image.size / 1000))
            assert red > 240 > 20 > green
