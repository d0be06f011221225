PYTHON ?= python3
BIN := .venv/bin
FLOORS ?= .venv/floors

# Runs a command in a network namespace of its own, with loopback alone.
ISOLATED := unshare --map-root-user --net sh -c 'ip link set lo up && exec "$$@"' -

.PHONY: demo test test-cluster test-floors bench soak lint clean

demo: .venv/base
	$(BIN)/manylayer demo

test: .venv/dev
	$(BIN)/pytest -q -n 2

test-cluster: .venv/dev .venv/cluster
	$(ISOLATED) $(BIN)/pytest -q tests/cluster

# The tests, with each dependency at the oldest release that pyproject.toml allows.
test-floors:
	$(PYTHON) -m venv --clear $(FLOORS)
	grep -oE '[a-z0-9-]+>=[0-9.]+' pyproject.toml | sed 's/>=/==/' > $(FLOORS)/floors.txt
	$(FLOORS)/bin/pip install --quiet --constraint $(FLOORS)/floors.txt '.[dev]'
	$(FLOORS)/bin/pytest -q $(or $(TESTS),-n 2)

bench: .venv/bench .venv/cluster
	$(ISOLATED) $(BIN)/python -m benchmarks $(BENCH) $(if $(DATA),--data "$(DATA)")

soak: .venv/dev
	$(BIN)/python -m tests.soak

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

clean:
	rm -rf .venv dist

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev .venv/bench .venv/cluster: .venv/%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
