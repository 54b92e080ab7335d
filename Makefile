# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := pyproject.toml CMakeLists.txt $(shell find cpp python -name '*.[ch]pp' -o -name '*.py' -o -name '*.pyi')
CPP := $(filter %pp,$(SOURCES))

.PHONY: demo test lint clean

demo: .venv/package
	$(BIN)/exactvec demo

test: .venv/tools
	$(BIN)/pytest -q

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CPP)

clean:
	rm -rf .venv build

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/package: $(SOURCES) | $(BIN)/python
	$(BIN)/pip install --quiet .
	touch $@

.venv/tools: $(SOURCES) | $(BIN)/python
	$(BIN)/pip install --quiet '.[test,lint]'
	touch $@ .venv/package
