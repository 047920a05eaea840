# Each target sets up what it needs in a virtual environment of its own, so a demo does not wait for
# the model frameworks that only the tests use.
PYTHON ?= python3
# Where Python may not write bytecode, every process that a test starts would compile its libraries again.
unexport PYTHONDONTWRITEBYTECODE
# The numbers, the rules and the config, without documents, servers or the heavier model libraries.
QUICK = tests/config tests/stats tests/data/test_delimited.py tests/models/test_sklearn.py \
	tests/review/test_policy.py tests/methods/performance tests/methods/fairness \
	tests/methods/effects/test_pdp_and_ice.py tests/archive/test_store.py

.PHONY: demo test quick lint docs bench faults

# Status 1 is a report whose policy fails, as those of the credit and claims examples are meant to.
demo: .venv-demo/installed
	@.venv-demo/bin/reportgen demo $(NAME) --out demo || test $$? -eq 1

test: .venv/installed
	.venv/bin/pytest -n auto --dist loadfile $(ARGS)

quick: .venv/installed
	.venv/bin/pytest -n auto --dist loadfile $(QUICK) $(ARGS)

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

docs: .venv/installed
	.venv/bin/python -m tests.docs.generated

bench: .venv-bench/installed .venv-nannyml/installed
	.venv-bench/bin/python -m benchmarks $(ARGS)

faults: .venv/installed
	.venv/bin/python -m benchmarks.faults $(ARGS)

.venv-demo/installed: INSTALL = -e .
.venv/installed: INSTALL = -e '.[dev]'
.venv-bench/installed: INSTALL = -e . -r benchmarks/requirements.txt
.venv-bench/installed: benchmarks/requirements.txt
.venv-nannyml/installed: INSTALL = -r benchmarks/requirements-nannyml.txt
.venv-nannyml/installed: benchmarks/requirements-nannyml.txt

.venv-demo/installed .venv/installed .venv-bench/installed .venv-nannyml/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check uv
	$(@D)/bin/uv pip install --quiet --python $(@D)/bin/python $(INSTALL)
	touch $@
