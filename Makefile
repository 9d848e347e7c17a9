PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo serve test install lint bench

demo: install
	$(BIN)/triadsite demo $(ARGS)

serve: install
	$(BIN)/triadsite serve $(ARGS)

test: install
	$(BIN)/pytest $(ARGS)

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Triad needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks $(ARGS)
