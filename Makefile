PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-cluster lint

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

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
