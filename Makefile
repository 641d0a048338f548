PYTHON ?= python3
BIN := .venv/bin
OLDEST_RAY := 2.55.0
MARKS := cluster
# A file's tests share their searches, so they stay together. tests/own_process.py needs the order.
SIDE_BY_SIDE := --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: install demo test test-cluster oldest-ray test-oldest-ray test-gpu lint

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
	$(BIN)/pytest $(SIDE_BY_SIDE)

test-cluster: install
	$(BIN)/pytest $(SIDE_BY_SIDE) -m "$(MARKS)"

# That Ray alone, in a folder that goes before the project's environment on the path.
oldest-ray: build/ray-$(OLDEST_RAY)

build/ray-$(OLDEST_RAY): | install
	$(BIN)/pip install --quiet --no-deps --target $@ ray==$(OLDEST_RAY)

test-oldest-ray: oldest-ray
	PYTHONPATH="$(CURDIR)/build/ray-$(OLDEST_RAY)" $(BIN)/pytest $(SIDE_BY_SIDE) -m "" \
		tests/cluster/test_only_ray.py tests/search/test_process.py \
		-k "job_installs or (loopback and warm)"

# It installs nothing, and takes the project's environment only if there is one.
test-gpu:
	$(if $(wildcard $(BIN)/python),$(BIN)/python,$(PYTHON)) -m benchmarks.gpu $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
