"""A classifier's curve or surface means nothing until the reader knows of which class it is."""

import html
import re

import numpy as np
import pytest
from scipy.special import softmax

from reportgen.methods.effects.view import panels as effects
from reportgen.progress import Progress
from reportgen.render.figures.layout import for_a_page
from reportgen.render.html import report_page
from tests.methods.tables import mixed_frame
from tests.render.inspection import drawn_texts
from tests.support import audit

# Too long for an axis, which then leaves the name to the caption.
LONG = "referred to a senior underwriter"
CLASSES = {"binary": ["accepted", LONG], "three": ["accepted", LONG, "refused"]}


@pytest.fixture(scope="module", params=CLASSES)
def report(request):
    classes = CLASSES[request.param]

    def model(rows):
        # The second class moves most, against both of the others.
        score = rows["x"] * (1 + (rows["colour"] == "red")) + (rows["colour"] == "blue")
        return softmax(np.outer(score, [0, 1, 0][: len(classes)]), axis=1)

    pair = {"pairs": [["x", "colour"]]}
    methods = {"pdp": {"grid": 5, **pair}, "ale": pair, "ice": {"grid": 5, "curves": 5}}
    return audit(model, mixed_frame(200)[["x", "colour"]], methods, model={"classes": classes})


@pytest.fixture(scope="module")
def captions(report):
    found = re.findall(r"<figcaption.*?</figcaption>", report_page(report, Progress(), 1).html, re.S)
    return [" ".join(html.unescape(re.sub(r"<.*?>", "", caption)).split()) for caption in found]


def test_each_panel_names_its_classes(report, captions):
    panels = effects.build(report).major
    assert {panel.description.feature for panel in panels} == {"x", "colour"}
    for panel in panels:
        (caption,) = (text for text in captions if f"The effect of {panel.description.feature} on" in text)
        if report.model["task"] == "binary":
            assert f"on the probability of “{LONG}”:" in caption
        else:
            drawn = " ".join(text for text, _ in drawn_texts(for_a_page(panel.chart).sheet)[0])
            assert all(name[:12] in drawn for name in report.model["classes"])
            assert f"the probability of “{LONG}”, for rows of every class." in caption


def test_each_surface_names_the_class_that_it_shows(captions):
    (caption,) = (text for text in captions if "The joint effect of x and colour" in text)
    assert f"on the probability of “{LONG}”." in caption
