# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := pyproject.toml CMakeLists.txt $(shell find cpp python -name '*.[ch]pp' -o -name '*.py' -o -name '*.pyi')
CPP := $(filter %pp,$(SOURCES)) $(wildcard tests/fuzz/*.cpp)
# pip is told to leave the compiling to the first import, which is quicker.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint sanitize clean

demo: .venv/package
	$(BIN)/exactvec demo

# Idle threads must sleep, or they spin on the cores that the other test processes need.
test: .venv/tools
	OMP_WAIT_POLICY=passive OPENBLAS_THREAD_TIMEOUT=4 \
		$(BIN)/pytest -q --numprocesses logical --maxprocesses 4 --dist loadfile

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CPP)

sanitize:
	.ci/check sanitizers

clean:
	rm -rf .venv build

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/package: $(SOURCES) | $(BIN)/python
	$(BIN)/pip install --quiet .
	touch $@

.venv/tools: $(SOURCES) | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile '.[test,lint]'
	touch $@ .venv/package
