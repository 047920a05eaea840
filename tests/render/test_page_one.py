"""However much there is to say, the summary keeps to one page."""

import base64
import io
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pypdf
import pytest
from PIL import Image

from reportgen.progress import Progress
from reportgen.render import html
from reportgen.render.html import report_page
from reportgen.render.pdf import pdf_bytes
from reportgen.results import Finding, Verdict
from tests.support import audit


def words(letters):
    return ("The Model Had Many Weighty Problems. " * 40)[:letters]


@pytest.mark.parametrize(
    ("rules", "letters", "symptoms"),
    [
        (0, 140, 0),
        (1, 140, 0),
        (2, 170, 0),
        (4, 240, 0),
        (9, 1000, 0),
        (0, 140, 2),
        (9, 1000, 6),
    ],
)
def test_the_contents_start_on_page_two(rules, letters, symptoms, monkeypatch):
    kept, every = ("summary", "model", "data", "limits"), html.sections
    monkeypatch.setattr(
        html, "sections", lambda report: [view for view in every(report) if view.name in kept]
    )
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 6))).add_prefix("x")
    report = audit(
        lambda rows: rows.sum(axis=1),
        frame.assign(y=frame.sum(axis=1) + 1),
        {"performance": {}, "importance": {}},
        title=words(40 if rules < 9 else 300),
        model={"purpose": words(400)},
        data={"target": "y"},
        report={"paper": "letter"},
    )
    Image.new("RGB", (90, 90)).save(logo := io.BytesIO(), "PNG")
    report.branding["logo"] = "data:image/png;base64," + base64.b64encode(logo.getvalue()).decode()
    report.verdicts = [Verdict(f"rule-{at}", "fail", True, "", words(letters)) for at in range(rules)]
    report.findings = [Finding(f"c{at}", "caution", words(35), words(letters), "data") for at in range(9)]
    for cause in report.findings[: 9 if symptoms else 0]:
        report.findings.remove(cause)
        report.findings.append(replace(cause, advice=words(min(letters, 300)), remedy="level"))
        report.findings += [
            Finding(
                f"{cause.code}-{at}",
                "serious" if at < 2 else "caution",
                words(35),
                "",
                "data",
                cause=cause.code,
            )
            for at in range(symptoms)
        ]
    page = report_page(report, Progress(), jobs=1).html
    # The sections that these lead to were left out, to save time.
    page = page.replace('href="#policy"', 'href="#data"').replace('href="#importance"', 'href="#data"')
    pages = pypdf.PdfReader(io.BytesIO(pdf_bytes(page, datetime.now(UTC), {}))).pages
    assert pages[1].extract_text().startswith("Contents")
