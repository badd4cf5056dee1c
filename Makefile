PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test quick lowest lint docs

demo: .venv/installed
	$(BIN)/breedhouse demo demo

# Three workers on two cores, since many tests wait for a server or a browser.
test: .venv/installed
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

quick: .venv/installed
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile -m "not slow"

# The quick tests at the lowest versions that pyproject.toml admits. It needs uv.
lowest: LOWEST := build/lowest
lowest:
	uv venv --quiet --clear --python $(PYTHON) $(LOWEST)
	uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable '.[cluster]'
	uv pip freeze --quiet --python $(LOWEST) --exclude-editable > $(LOWEST)/versions.txt
	uv pip install --quiet --python $(LOWEST) --constraint $(LOWEST)/versions.txt --editable '.[dev]'
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(LOWEST)/bin/pytest -m "not slow"

lint: .venv/installed node_modules/installed
	npx --no-install eslint breedhouse/reports/static
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python -m breedhouse_orchestration.manual docs

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

node_modules/installed: package.json
	npm install --silent --no-package-lock --no-audit --no-fund
	touch $@
