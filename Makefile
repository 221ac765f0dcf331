# Needs only Python 3.11 or later. docs/development.md describes each target.

PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
CORES := $(shell getconf _NPROCESSORS_ONLN)
WORKERS ?= $(if $(filter 1,$(CORES)),0,auto)

# Without bytecode, every process that a test or a benchmark starts compiles all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: suite-api suite-all suite-integration replay parity
.PHONY: install demo test coverage test-install test-lowest soak chaos snapshots check-trees rehearse rehearse-trees lint format lock vendor

install: $(INSTALLED)

$(INSTALLED): requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "hotplate needs Python 3.11 or later: name one, as in make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -qq --no-deps -r requirements.lock -e .
	$(BIN)/pip check
	touch $@

# The stack's state lives in a folder that is removed afterwards.
demo: $(INSTALLED)
	@set -e; unset HOTPLATE_DATABASE_URL HOTPLATE_KEY_FILE; \
	HOTPLATE_HOME=$$(mktemp -d); export HOTPLATE_HOME; trap 'rm -rf "$$HOTPLATE_HOME"' EXIT; \
	set -x; $(BIN)/hotplate up demo -t examples/web-cluster/main.yaml --sandbox --yes

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses $(WORKERS) --dist worksteal $(ARGS)

# The share of the source's lines that the tests run, without those on the lab.
coverage: $(INSTALLED)
	$(BIN)/coverage erase
	$(BIN)/coverage run -m pytest --numprocesses $(WORKERS) --dist worksteal \
		-m "not lab and not lab_extras" $(ARGS)
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report

# Recovery and races at length, with the state in a bucket. It needs the S3 server.
.PHONY: soak-bucket
soak-bucket: $(INSTALLED)
	HOTPLATE_TEST_RECOVER_BUCKET=1 HOTPLATE_TEST_SEQUENCES=500 HOTPLATE_TEST_KILLS=50 \
		HOTPLATE_TEST_RACES=50 HOTPLATE_TEST_STRICT=1 $(BIN)/pytest --numprocesses $(WORKERS) \
		--timeout 0 -m s3 tests/engine/test_recovery.py tests/engine/test_kills.py \
		tests/data_loss/test_random_sequences.py tests/store/bucket/test_races.py

# The randomised tests at length. With `make -j`, the three parts run side by side.
.PHONY: soak-sandbox soak-lab
soak: soak-sandbox soak-bucket soak-lab

# It needs PostgreSQL.
soak-sandbox: $(INSTALLED)
	HOTPLATE_TEST_SEQUENCES=500 $(BIN)/pytest -q --numprocesses $(WORKERS) -m "not s3" \
		tests/data_loss/test_random_sequences.py tests/data_loss/test_saved_plans.py
	HOTPLATE_TEST_SAVED_PLANS=300 $(BIN)/pytest -q --numprocesses $(WORKERS) tests/plan/test_truth.py
	HOTPLATE_TEST_PROJECTS=200 $(BIN)/pytest -q --numprocesses $(WORKERS) \
		tests/plan/test_truth_across_stacks.py tests/data_loss/test_random_projects.py \
		tests/plan/test_truth_of_saved_stages.py
	HOTPLATE_TEST_SECRET_TREES=30 $(BIN)/pytest -q --numprocesses $(WORKERS) \
		tests/secrets/test_no_leaks.py
	HOTPLATE_TEST_SEEDS="$$(seq 10)" HOTPLATE_TEST_KILLS=50 HOTPLATE_TEST_STRICT=1 $(BIN)/pytest \
		--numprocesses $(WORKERS) --timeout 0 -m "not s3" -k "not on_the_lab" \
		tests/engine/test_recovery.py tests/engine/test_kills.py
	HOTPLATE_TEST_PAIRS=2000 $(BIN)/pytest -q --numprocesses $(WORKERS) -k "not on_the_lab" \
		tests/updates/test_pairs.py

# It needs the lab with its extras.
soak-lab: $(INSTALLED)
	HOTPLATE_TEST_CRASH_UPDATES=1 HOTPLATE_TEST_LAB_PAIRS=100 HOTPLATE_TEST_STRICT=1 $(BIN)/pytest \
		--numprocesses $(WORKERS) --dist worksteal -k on_the_lab \
		tests/contract tests/engine/test_kills.py tests/updates/test_pairs.py

# The common types on the lab, disguised as Queens, as Yoga and as a flaky cloud. They mostly wait.
.PHONY: test-clouds
test-clouds: $(INSTALLED)
	HOTPLATE_TEST_ALL_CLOUDS=1 HOTPLATE_TEST_STRICT=1 $(BIN)/pytest --numprocesses $(or $(JOBS),4) \
		-rP tests/contract/test_other_clouds.py $(ARGS)

# Imports from the lab's Heat with abandon refused. COUNT is the size of the workloads' groups.
.PHONY: test-heat score-heat
test-heat: $(INSTALLED)
	HOTPLATE_TEST_HEAT=$(or $(COUNT),2) HOTPLATE_TEST_STRICT=1 $(BIN)/pytest --timeout 0 \
		tests/importing/test_retaining.py tests/cli/test_import_retaining.py $(ARGS)

# `plan --in-heat` and Heat's dry run, against what the lab's Heat does in each scenario's updates.
score-heat: $(INSTALLED)
	eval "$$(tools/lab/lab env)" && $(BIN)/python -m benchmarks.forecast $(ARGS)

# Heat and hotplate make the same stacks, which must be equal. It needs the lab with its extras.
parity: $(INSTALLED)
	HOTPLATE_TEST_STRICT=1 $(BIN)/pytest -m parity tests/parity $(ARGS)

# The contract, parity and autoscaling on Gnocchi, Manila and VPNaaS. It needs the lab's add-ons.
.PHONY: addons tacker
addons: $(INSTALLED)
	HOTPLATE_TEST_STRICT=1 $(BIN)/pytest -m lab_addons tests/contract tests/parity tests/clients $(ARGS)

# Tacker's client against Heat and against hotplate. It needs the lab, and fetches Tacker once.
TACKER ?= $(or $(TMPDIR),/tmp)/hotplate-tacker
tacker: $(INSTALLED)
	$(BIN)/uv venv -q --allow-existing --python $(BIN)/python $(TACKER)
	$(BIN)/uv pip sync -q --python $(TACKER) tests/clients/tacker/pins.txt
	HOTPLATE_TEST_TACKER=$(TACKER)/bin/python HOTPLATE_TEST_STRICT=1 \
		$(BIN)/pytest -m tacker tests/clients $(ARGS)

# Workers are killed and paused, and a PostgreSQL of its own is crashed, under 200 stacks.
chaos: $(INSTALLED)
	HOTPLATE_TEST_CHAOS=200 HOTPLATE_TEST_STRICT=1 $(BIN)/pytest -qs --timeout 0 \
		tests/server/workers/test_chaos.py

# These need the lab, and point its catalog at `hotplate serve` while they run.
suite-api suite-all suite-integration: suite-%: $(INSTALLED)
	SUITE_JOBS=$(or $(JOBS),3) tools/served tools/lab/suite $* $(ARGS)

replay: $(INSTALLED)
	tools/served $(BIN)/python tools/replay --jobs $(or $(JOBS),2) $(or $(ARGS),tests/data/scenarios/*.yaml)

snapshots: $(INSTALLED)
	HOTPLATE_TEST_SNAPSHOTS=write $(BIN)/pytest -q tests/check/test_pages.py tests/check/test_corpus.py \
		tests/drivers/test_requirements.py::test_the_page_is_current \
		tests/drivers/test_types_page.py tests/docs/test_commands_page.py tests/state/test_forms.py

# Check's benchmark, with two large trees that are fetched once. CI does not run it.
TREES ?= $(or $(TMPDIR),/tmp)/hotplate-trees
check-trees: $(INSTALLED) $(TREES)/fetched
	$(BIN)/python -m benchmarks.check $(TREES)

# Deploy and delete public templates. CI runs neither.
rehearse: $(INSTALLED)
	$(BIN)/python -m tests.rehearsal.corpus $(ARGS)

rehearse-trees: $(INSTALLED) $(TREES)/fetched
	HOTPLATE_TEST_TREES=$(TREES) $(BIN)/pytest --timeout 0 tests/rehearsal/trees.py $(ARGS)

$(TREES)/fetched: | $(INSTALLED)
	$(BIN)/pip download -qq --no-deps -d $(TREES) --no-binary tripleo-heat-templates \
		magnum==22.0.0 tripleo-heat-templates==18.0.0
	$(BIN)/pip install -qq --target $(TREES)/jinja jinja2
	$(BIN)/python -m zipfile -e $(TREES)/magnum-*.whl $(TREES)/magnum22
	tar -xzf $(TREES)/tripleo*.tar.gz -C $(TREES)
	cd $(TREES)/tripleo-heat-templates-18.0.0 && \
		PYTHONPATH=../jinja $(abspath $(BIN))/python tools/process-templates.py > /dev/null
	touch $@

# OpenTofu and its OpenStack provider, for the benchmark. It needs micromamba.
.PHONY: bench opentofu
OPENTOFU ?= $(or $(TMPDIR),/tmp)/hotplate-opentofu
opentofu:
	micromamba create -q -y -p $(OPENTOFU) -c conda-forge opentofu=1.11 terraform-provider-openstack=1.31

# Beside Heat and OpenTofu, and at scale. It needs the lab and two idle cores. See ARGS=--help.
bench: $(INSTALLED)
	OPENTOFU=$(OPENTOFU) $(BIN)/python -m benchmarks.speed $(ARGS)

test-install: $(INSTALLED)
	$(BIN)/pytest tests/installation.py

# A few tests for each dependency, at the lowest version that pyproject.toml allows.
LOWEST_TESTS := tests/test_dependencies.py tests/ansible/test_inventory.py tests/cli/test_inputs.py \
	tests/cloud/test_openstack.py tests/editor tests/language/test_functions.py \
	tests/server/api/test_questions.py tests/store --deselect tests/store/bucket \
	tests/server/workers/test_queue.py::test_processes_that_start_together_make_the_queue_once
test-lowest: $(INSTALLED)
	@set -e; venv=$$(mktemp -d); trap 'rm -rf "$$venv"' EXIT; \
	$(BIN)/uv venv -q --python $(BIN)/python $$venv; \
	$(BIN)/uv pip install -q --python $$venv --resolution lowest-direct --all-extras -r pyproject.toml; \
	$(BIN)/uv pip install -q --python $$venv --no-deps -e .; \
	$(BIN)/uv pip install -q --python $$venv httpx hypothesis pytest pytest-timeout; \
	$$venv/bin/pytest -q -m "not lab and not lab_extras" $(or $(ARGS),$(LOWEST_TESTS))

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

# Keeps the versions that are locked; ARGS=--upgrade moves them on.
lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --group dev \
		--custom-compile-command 'make lock' --output-file requirements.lock $(ARGS) pyproject.toml

# The versions are named in tools/vendor.
vendor:
	tools/vendor

$(BIN)/uv:
	$(MAKE) install
