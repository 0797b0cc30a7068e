# `make demo` and `make test` set up all they need, in a virtual environment inside this folder.
# `make test PYTHON=python3.13` uses another Python, in an environment of its own.

PYTHON ?= python3

ifeq ($(PYTHON),python3)
VENV ?= .venv
else
VENV ?= .venv-$(shell $(PYTHON) -c 'import platform; print(platform.python_version())' 2>/dev/null)
endif

SALT_VERSIONS ?= 3006.29 3007.16 3008.4

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: help demo demo-upgrade bench test test-versions test-salt soak mutants test-live lint format clean
.NOTPARALLEL:

help:
	@echo "make demo     deploy the example rack against the simulator"
	@echo "make demo-upgrade  upgrade an example cluster against the simulator"
	@echo "make test     run the linters, then every test"
	@echo "make test-versions  run the engine's tests on each simulated version of MAAS"
	@echo "make test-salt  run the Salt tests on Salt $(SALT_VERSIONS)"
	@echo "make test-live  test the client against the real MAAS in MAASFLOW_LIVE_URL"
	@echo "make soak     run 10,000 histories of faults, crashes and other people (HISTORIES=N for fewer)"
	@echo "make mutants  check that the short soak fails without any one safety rule"
	@echo "make bench    measure rollouts of up to 5,000 machines against the simulator"
	@echo "make lint     run the linters alone"
	@echo "make format   reformat the code and sort its imports"
	@echo "make clean    remove the virtual environment and the caches"

demo: $(VENV)/.runtime
	$(BIN)/maasflow deploy --simulate --pillar pillar --scenario scenario.yaml

demo-upgrade: $(VENV)/.runtime
	$(BIN)/maasflow upgrade --pillar examples/upgrade/cluster.sls --max-unavailable 2 --one-at-a-time zone \
	  --simulate --scenario examples/upgrade/scenario.yaml --yes

test: lint
	$(BIN)/pytest --numprocesses logical --dist loadgroup

test-versions: $(VENV)/.test
	for version in 3.4 3.5 3.6 3.7; do \
	  MAASFLOW_TEST_VERSION=$$version $(BIN)/pytest --numprocesses logical --dist loadgroup tests/engine || exit 1; \
	done

# The temporary folders stay outside the clone, whose path may be too long for Salt's Unix sockets.
test-salt: $(SALT_VERSIONS:%=$(VENV)-salt-%/.salt)
	@failed=; for version in $(SALT_VERSIONS); do \
	  echo "Salt $$version"; \
	  scratch=$$(mktemp -d) || exit 1; \
	  TMPDIR=$$scratch $(VENV)-salt-$$version/bin/pytest --numprocesses logical --dist loadgroup tests/saltext \
	    || failed="$$failed $$version"; \
	  rm -rf "$$scratch"; \
	done; \
	test -z "$$failed" || { echo "Failed on Salt$$failed" >&2; exit 1; }

test-live: $(VENV)/.test
	MAASFLOW_LIVE=1 $(BIN)/pytest tests/live

soak: $(VENV)/.test
	$(BIN)/python -m tests.soak.soak $(HISTORIES) $(if $(PROCESSES),--processes $(PROCESSES))

mutants: $(VENV)/.test
	$(BIN)/python -m pytest tests/soak/test_mutants.py

bench: $(VENV)/.runtime
	$(BIN)/python -m benchmarks

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.test
	$(BIN)/ruff check --select I --fix .
	$(BIN)/ruff format .

clean:
	rm -rf "$(VENV)" "$(VENV)"-salt-* build dist .hypothesis .import_linter_cache .mypy_cache .pytest_cache .ruff_cache

# Each stamp is written last, so a set-up that was cut short is done again.
$(VENV)/.created:
	@$(PYTHON) -c '' 2>/dev/null || { \
	  echo "Cannot run $(PYTHON). Install Python 3.10 or later, or name one: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; \
	  exit 1; }
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10))' || { \
	  echo "maasflow needs Python 3.10 or later, and $(PYTHON) is $$($(PYTHON) -V 2>&1)." \
	    "Name a newer one: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; \
	  exit 1; }
	@$(PYTHON) -c 'import ensurepip, venv' 2>/dev/null || { \
	  echo "$(PYTHON) cannot create a virtual environment. On Debian or Ubuntu: sudo apt install" \
	    "$$($(PYTHON) -c 'import sys; print("python%d.%d-venv" % sys.version_info[:2])')" >&2; \
	  exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(INSTALL) 'pip>=21.3'
	@touch $@

$(VENV)/.runtime: pyproject.toml $(VENV)/.created
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.test: pyproject.toml $(VENV)/.created
	@echo "Installing the test tools and Salt. The first time, this takes a few minutes."
	$(INSTALL) --editable '.[test]'
	@touch $(VENV)/.runtime $@

# Not the test extra, which pins one Salt.
$(VENV)-salt-%/.salt: pyproject.toml $(VENV)/.created
	test -x $(@D)/bin/pip || $(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check \
	  --editable . 'salt==$*' hypothesis pytest pytest-xdist 'pytest-salt-factories>=1.0.5,<2'
	@touch $@
