"""Rewrites the references that are made from the code: `make docs`."""

from tests.docs import commands_page, findings_page, metrics_page, python_page, reference_page, tables_page

GENERATED = (commands_page, findings_page, metrics_page, python_page, reference_page, tables_page)

if __name__ == "__main__":
    for module in GENERATED:
        module.PAGE.write_text(module.page(), encoding="utf-8")
