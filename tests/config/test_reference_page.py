from reportgen import catalogue
from tests.config.reference_page import BORROWED, PAGE, all_keys, page


def test_the_page_is_up_to_date():
    assert PAGE.read_text(encoding="utf-8") == page(), "Run: python -m tests.config.reference_page"


def test_every_key_is_described_in_sentences():
    assert [key.path for key in all_keys() if not key.meaning.endswith(".")] == []


def test_every_methods_options_are_listed():
    paths = {key.path for key in all_keys()}
    for method, module in catalogue.METHODS.items():
        assert {f"methods.{method}.{option}" for option in module.Options.model_fields} <= paths


def test_a_section_that_borrows_its_keys_has_none_of_its_own():
    schemas = {key.path: key.schema for key in all_keys()}
    for key in all_keys():
        if key.section in BORROWED:
            assert key.schema == schemas[f"{BORROWED[key.section]}.{key.name}"]
