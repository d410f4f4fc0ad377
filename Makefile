PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
MHL := $(BIN)/python -m mhl

.PHONY: run demo setup test bench kafka starter

run: .venv/monitor-installed
	$(MHL) watch $(BOARDS)

demo: .venv/monitor-installed
	$(MHL) demo

setup: .venv/all-installed

test: setup
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m ruff check .
	$(BIN)/python -m mypy
	$(BIN)/lint-imports
	$(BIN)/python -m pytest

bench: setup
	$(BIN)/python -m benchmarks.scan
	$(BIN)/python -m benchmarks.tradeoff
	$(BIN)/python -m benchmarks.crawler
	$(BIN)/python -m benchmarks.cluster
	$(BIN)/python -m benchmarks.monitor
	$(BIN)/python -m benchmarks.workbench
	$(BIN)/python -m benchmarks.analysers
	$(BIN)/python -m benchmarks.timings

kafka: setup
	$(BIN)/python -m tests.kafka

starter: setup
	$(BIN)/python -m training.starter "$(POSTS)"

.venv/created:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("mhl needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	@touch $@

.venv/monitor-installed: .venv/created pyproject.toml constraints.txt
	$(INSTALL) .
	@touch $@

.venv/all-installed: .venv/created pyproject.toml constraints.txt
	@echo "Installing everything, PyTorch included. The first time takes some minutes."
	$(INSTALL) '.[dev]'
	@touch $@ .venv/monitor-installed
