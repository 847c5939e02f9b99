PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs

demo: .venv/has-web
	@$(BIN)/starlace demo

test: .venv/has-test
	$(BIN)/pytest -n auto --dist loadfile

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Writes the command reference afresh, and then the site. A broken link or docstring is an error.
docs: .venv/has-docs
	$(BIN)/typer starlace.cli.app utils docs --name starlace --title Commands --output docs/reference/commands.md
	$(BIN)/zensical build --clean --strict
	@echo "Open site/index.html, or run $(BIN)/zensical serve to search it too"

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# One marker file for each installed extra.
.venv/has-%: pyproject.toml | $(BIN)/pip
	@echo "Installing starlace[$*] into .venv"
	@$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@
