PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/has-web
	@$(BIN)/starlace demo

test: .venv/has-test
	$(BIN)/pytest -n auto --dist loadfile

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# One marker file for each installed extra.
.venv/has-%: pyproject.toml | $(BIN)/pip
	@echo "Installing starlace[$*] into .venv"
	@$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@
