PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile $(if $(CONSTRAINTS),--constraint $(CONSTRAINTS))

.PHONY: demo test lint benchmarks

demo: $(VENV)/.has-taglore
	@$(BIN)/taglore demo -o demo.lore

test: $(VENV)/.has-dev
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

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
