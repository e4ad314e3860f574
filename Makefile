PYTHON ?= python3
BIN := .venv/bin
HOST ?= 127.0.0.1
PORT ?= 8000
export CASEWRIGHT_DATA ?= $(CURDIR)/.data
# One more than the cores, since tests also wait. A process that has run out takes from another.
WORKERS ?= $(shell $(PYTHON) -c 'import os; print(min(os.cpu_count() + 1, 5))')
SPREAD = -n $(WORKERS) --dist worksteal

AGENTS = $(patsubst tests/frameworks/%.txt,.venv/agents/%/installed,$(wildcard tests/frameworks/*.txt))

.PHONY: agents run compiled install chromium test test-scaled lint format bench wheel check-package screenshots lock

run: install
	@$(BIN)/casewright serve --host $(HOST) --port $(PORT)

install: .venv/installed

# Downloads one, if the machine has none.
chromium: .venv/installed-dev
	@$(BIN)/python -m tests.fixtures.chromium

# With PYTHONDONTWRITEBYTECODE set, each process that a test starts would compile what has changed.
compiled: .venv/installed-dev
	@$(BIN)/python -m compileall -q workbench

# Each agent framework in an environment of its own, as a user has it.
agents: $(AGENTS)

.venv/agents/%/installed: tests/frameworks/%.txt | $(BIN)/pip
	@$(PYTHON) -m venv --clear --without-pip $(@D)
	@$(BIN)/pip --python $(@D)/bin/python install --quiet --requirement $<
	@touch $@

# The OpenID provider that tests/browser signs in through.
.venv/provider/installed: tests/peers/openid_provider.txt | $(BIN)/pip
	@$(PYTHON) -m venv --clear --without-pip $(@D)
	@$(BIN)/pip --python $(@D)/bin/python install --quiet --requirement $<
	@touch $@

test: compiled agents chromium .venv/provider/installed .venv/peers/with-axe-4.10.3
	$(BIN)/pytest $(SPREAD) $(ARGS)

# The tests that can differ on PostgreSQL and Redis, on ones that it starts.
test-scaled: compiled agents chromium .venv/provider/installed .venv/peers/with-axe-4.10.3
	$(BIN)/python -m tests.scaled $(SPREAD) $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: compiled agents
	$(BIN)/pip install --quiet pydantic-evals==2.82.0 --constraint requirements.txt
	$(BIN)/pip --python .venv/agents/pydantic-ai/bin/python install --quiet pydantic-evals==2.85.0
	$(BIN)/python -m bench $(ARGS)

wheel: .venv/installed-dev
	$(BIN)/python -m build --wheel

check-package: .venv/installed-dev
	$(BIN)/pytest tests/check_package.py $(ARGS)

screenshots: chromium
	$(BIN)/pytest tests/browser/take_screenshots.py

# Pins the newest versions that pyproject.toml allows.
lock:
	$(PYTHON) -m venv --clear .venv/lock
	.venv/lock/bin/pip install --quiet --editable .
	.venv/lock/bin/pip freeze --exclude-editable > requirements.txt
	.venv/lock/bin/pip install --quiet --editable '.[dev]'
	.venv/lock/bin/pip freeze --exclude-editable | grep -vxFf requirements.txt > requirements-dev.txt
	rm -rf .venv/lock

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Casewright needs Python 3.11 or newer. Name one: make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: requirements.txt pyproject.toml | $(BIN)/pip
	@echo "Installing Casewright into .venv; the first time takes about a minute."
	@$(BIN)/pip install --quiet --requirement requirements.txt --editable .
	@$(BIN)/python -m compileall -q workbench
	@touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	@$(BIN)/pip install --quiet --requirement requirements-dev.txt --constraint requirements.txt
	@touch $@

# The Direct Line bridge for tests/peers, and axe-core for tests/browser. Without npm those tests say so.
.venv/peers/with-axe-4.10.3: | $(BIN)/pip
	@if command -v npm >/dev/null; then \
		npm install --prefix .venv/peers --no-package-lock --no-audit --no-fund --ignore-scripts \
			--loglevel error offline-directline@1.3.1 axe-core@4.10.3 && touch $@; \
	fi
