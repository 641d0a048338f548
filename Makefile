PYTHON ?= python3
BIN := .venv/bin
OLDEST_RAY := 2.55.0
OLDEST := $(CURDIR)/build/oldest
MARKS := cluster
# A file's tests share their searches, so they stay together. tests/own_process.py needs the order.
SIDE_BY_SIDE := --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: install demo test test-cluster oldest test-oldest oldest-ray test-oldest-ray test-gpu lint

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

# An environment with each dependency at its lower bound. conda-forge has a small build of torch.
oldest: $(OLDEST)/installed

$(OLDEST)/installed: pyproject.toml
	rm -rf $(OLDEST)
	mkdir -p build
	sed -nE '/^dependencies/,/^lora/s/.*"([^"]+)>=([0-9.]+).*/\1==\2/p' $< >$(OLDEST).txt
	micromamba create --quiet --yes --prefix $(OLDEST) --channel conda-forge python=3.11 pip uv \
		"py$$(grep ^torch== $(OLDEST).txt)=cpu_generic*"
	$(OLDEST)/bin/uv pip install --quiet --no-cache --python $(OLDEST) --requirement $(OLDEST).txt \
		--editable . pytest
	touch $@

# That torch needs its own C++ library, and a wheel imported before it would load the system's.
test-oldest: oldest
	LD_PRELOAD=$(OLDEST)/lib/libstdc++.so.6 $(OLDEST)/bin/pytest -m "" \
		tests/test_oldest.py tests/inference/test_every_road.py \
		-k "on_ray or same_probabilities or agree_on_a_backbone"

# It installs nothing, and takes the project's environment only if there is one.
test-gpu:
	$(if $(wildcard $(BIN)/python),$(BIN)/python,$(PYTHON)) -m benchmarks.gpu $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
