from reportgen.contract.registry import built_in
from tests.docs.reference_page import BORROWED, all_keys


def test_every_key_is_described_in_sentences():
    assert [key.path for key in all_keys() if not key.meaning.endswith(".")] == []


def test_every_methods_options_are_listed():
    paths = {key.path for key in all_keys()}
    for method, module in built_in().methods.items():
        assert {f"methods.{method}.{option}" for option in module.options.model_fields} <= paths


def test_a_section_that_borrows_its_keys_has_none_of_its_own():
    schemas = {key.path: key.schema for key in all_keys()}
    for key in all_keys():
        if key.section in BORROWED:
            assert key.schema == schemas[f"{BORROWED[key.section]}.{key.name}"]
