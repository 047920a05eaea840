# Each target sets up what it needs in a virtual environment of its own, so a demo does not wait for
# the model frameworks that only the tests use.
PYTHON ?= python3

.PHONY: demo test lint docs bench

demo: .venv-demo/installed
	@.venv-demo/bin/reportgen demo $(NAME) --out demo

test: .venv/installed
	.venv/bin/pytest -n auto --dist loadfile $(ARGS)

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

docs: .venv/installed
	.venv/bin/python -m tests.config.reference_page
	.venv/bin/python -m tests.outcomes.metrics_page
	.venv/bin/python -m tests.review.findings_page

# An editable install has no bytecode of our own, and where Python may not write it, every run would compile it.
bench: .venv-bench/installed
	.venv-bench/bin/python -m compileall -q reportgen
	.venv-bench/bin/python -m benchmarks $(ARGS)

.venv-demo/installed: INSTALL = -e .
.venv/installed: INSTALL = -e '.[dev]'
.venv-bench/installed: INSTALL = -e . -r benchmarks/requirements.txt
.venv-bench/installed: benchmarks/requirements.txt

.venv-demo/installed .venv/installed .venv-bench/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check uv
	$(@D)/bin/uv pip install --quiet --compile-bytecode --python $(@D)/bin/python $(INSTALL)
	touch $@
