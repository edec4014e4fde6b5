# `make demo` and `make test` set up all that they need on first use.

PYTHON ?= python3
BIN := .venv/bin
DATA ?=

.PHONY: demo test lint format docs reports benchmark system clean

demo: .venv/core
	$(BIN)/mirkinstat cluster mirkinstat/datasets/penguins.csv --supplementary species -o report.html

test: system .venv/dev
	@sh .ci/conda-r
	@if [ -x build/r/bin/R ]; then $(MAKE) --no-print-directory .venv/r; fi
	$(BIN)/pytest -n auto --dist loadfile -rs

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

docs: .venv/dev
	$(BIN)/python docs/tools/api.py
	$(BIN)/python -m mirkinstat.report.glossary > docs/glossary.md

reports: .venv/core
	$(BIN)/python -m reports build/reports

benchmark: system .venv/bench
	$(BIN)/python -m benchmarks $(if $(DATA),--data $(DATA))

system:
	@sh .ci/system-packages

clean:
	rm -rf .venv build dist report.html

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

# rpy2 needs R at install time. Its ABI mode needs no C compiler.
.venv/r: export PATH := $(CURDIR)/build/r/bin:$(PATH)
.venv/r: export RPY2_CFFI_MODE := ABI

.venv/%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@ .venv/core
