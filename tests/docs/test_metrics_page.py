from reportgen.contract.registry import built_in, split_placeholder
from tests.docs.metrics_page import HEAD


def test_the_reference_explains_every_placeholder():
    placeholders = {split_placeholder(name)[1] for name in built_in().metrics} - {None}
    assert {name for name in placeholders if f"| `{name}` |" not in HEAD} == set()
