PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo run install meaning test lint benchmark faults wheel-check docs screenshots migration lock

demo: $(INSTALLED)
	$(BIN)/monark serve --demo $(ARGS)

run: $(INSTALLED)
	$(BIN)/monark serve $(ARGS)

install: $(INSTALLED)

# The extra for the wiki's search by meaning with a local model.
meaning: $(INSTALLED)
	$(BIN)/pip install --quiet --disable-pip-version-check -c requirements.lock -r requirements-meaning.lock

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(INSTALLED)
	$(BIN)/python -m benchmarks.peer $(ARGS)

faults: $(INSTALLED)
	$(BIN)/python -m benchmarks.faults $(ARGS)

# Installs the wheel outside the checkout, and tries the demo. With ARGS=--git, from a git URL.
wheel-check: $(INSTALLED)
	$(BIN)/python -m tests.check_package $(ARGS)

# Rewrites the tool reference from the registry.
docs: $(INSTALLED)
	$(BIN)/python -m myapp.cli.reference > docs/tools.md

# Retakes the pictures in docs/images.
screenshots: $(INSTALLED)
	$(BIN)/python -m tests.manual.screenshots

# make migration NAME="Add notes to tickets"
migration: $(INSTALLED)
	$(BIN)/python -m myapp.cli.draft_migration "$(NAME)"

# Needs uv. The lock file holds versions only, and no download addresses.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header \
		--no-annotate pyproject.toml --output-file requirements.lock
	uv pip compile --quiet --universal --python-version 3.11 --extra meaning --no-header \
		--no-annotate -c requirements.lock pyproject.toml | grep -vxFf requirements.lock > requirements-meaning.lock

$(INSTALLED): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit("Monark needs Python 3.11 or newer." if sys.version_info < (3, 11) else 0)'
	@echo "Installing into .venv, which takes about half a minute."
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile --no-deps -r requirements.lock
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --editable .
	@# On every core, where pip would use one.
	@$(BIN)/python -m compileall -qq -j0 .venv/lib myapp || true
	@touch $@
