PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-cluster test-gpu lint

install: .venv/installed

# torch first and by itself, so that pip takes the build that this machine is set up for.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt torch
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/idiomsearch search demo

test: install
	$(BIN)/pytest

test-cluster: install
	$(BIN)/pytest -m cluster

# It installs nothing, and takes the project's environment only if there is one.
test-gpu:
	$(if $(wildcard $(BIN)/python),$(BIN)/python,$(PYTHON)) -m benchmarks.gpu $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
