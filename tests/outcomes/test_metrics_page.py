from reportgen import catalogue
from tests.outcomes.metrics_page import HEAD, PAGE, page


def test_the_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == page(), "Run: python -m tests.outcomes.metrics_page"


def test_the_reference_explains_every_placeholder():
    placeholders = {catalogue.split_placeholder(name)[1] for name in catalogue.METRICS} - {None}
    assert {name for name in placeholders if f"| `{name}` |" not in HEAD} == set()
