PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint weights

demo: .venv/installed
	$(BIN)/fspcs-annotate --demo

test: .venv/installed-dev
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	npx --yes -p typescript@5 tsc -p app/fspcs_app/viewer

weights: .venv/installed-dev
	$(BIN)/python -m fspcs_training --work build/training --out assets/fspcs_assets/weights/default.safetensors

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -e '.[dev]'
	touch $@ .venv/installed
