PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP_INSTALL := -m pip install --quiet --no-compile $(if $(CONSTRAINTS),--constraint $(CONSTRAINTS))
INSTALL := $(BIN)/python $(PIP_INSTALL)
PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: demo test test-all lint wheel lowest benchmarks

demo: $(VENV)/.has-taglore
	@$(BIN)/taglore demo -o demo.lore

test: $(VENV)/.has-dev
	$(PYTEST) -m "not slow"

test-all: $(VENV)/.has-dev
	$(PYTEST)

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Builds dist/, installs the wheel into a fresh environment, and tries it outside the checkout.
wheel:
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; rm -rf dist; \
	$(PYTHON) -m venv "$$scratch"; \
	"$$scratch/bin/python" -m pip wheel --quiet --no-deps --wheel-dir dist .; \
	"$$scratch/bin/python" $(PIP_INSTALL) dist/*.whl; \
	$(PYTHON) .ci/check_install.py "$$scratch/bin/taglore"

# Installs every lower bound in pyproject.toml exactly, and runs the demo and some quick tests.
lowest:
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(PYTHON) -m venv "$$scratch"; \
	"$$scratch/bin/python" -m pip install --quiet --no-compile . httpx2 hypothesis pytest xlsxwriter \
		$$(grep -oE '[a-z][][a-z0-9-]*>=[0-9.]+' pyproject.toml | sed 's/>=/==/'); \
	$(PYTHON) .ci/check_install.py "$$scratch/bin/taglore"; \
	"$$scratch/bin/python" -m pytest --quiet tests/promises/test_saved_models.py tests/readers \
		tests/models/test_tag_vectors.py tests/web/test_api.py

benchmarks: $(VENV)/.has-benchmarks
	$(BIN)/python -m benchmarks $(ONLY) --data "$(DATA)"

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-taglore: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable ".[$*]"
	@touch $@ $(VENV)/.has-taglore
