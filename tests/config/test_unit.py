import pytest

from reportgen.config.loading import load_config
from reportgen.errors import ConfigError
from reportgen.unit import Unit


@pytest.mark.parametrize(
    ("given", "many"),
    [
        ("loan", "loans"),
        ("policy", "policies"),
        ("day", "days"),
        ("batch", "batches"),
        ("business", "businesses"),
        ("hospital stay", "hospital stays"),
        ("diagnosis", "diagnoses"),
        ("person", "people"),
        (["child", "children"], "children"),
        (["series", "series"], "series"),
    ],
)
def test_the_plural_is_regular_unless_it_is_given(given, many):
    config = load_config({"report": {"unit": given}})
    assert config.unit.many == many
    assert load_config(config.resolved()).unit == config.unit


@pytest.mark.parametrize(
    "given", ["", "1000", "loans", "<b>loan</b>", "{}", "x" * 31, [], ["a", "b", "c"], {"a": "b"}]
)
def test_what_is_no_singular_noun_is_refused(given):
    with pytest.raises(ConfigError, match=r"report\.unit"):
        load_config({"report": {"unit": given}})


def test_counts_and_declared_texts():
    unit = Unit("ICU stay", "ICU stays")
    assert unit.count(1, "audited", ("has", "have")) == "1 audited ICU stay has"
    assert unit.count(15000, verb=("has", "have")) == "15,000 ICU stays have"
    assert Unit("loan", "loans").fill("{Rows} like this {row}, by {}") == "Loans like this loan, by {}"
