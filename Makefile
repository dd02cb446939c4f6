PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test check bench install

demo: .venv/.runtime ## Watch a simulated site
	$(BIN)/firedamp demo

install: .venv/.runtime ## Put the command at .venv/bin/firedamp

test: .venv/.dev .tools/pysparkplug/pysparkplug ## Run the tests
	$(BIN)/python -c "from firedamp.runtime.compiling import load_detector; load_detector()"
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 4 --dist loadfile

check: .venv/.dev ## Lint, check types and hold the import rules
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/mypy --config-file edge-agent/pyproject.toml
	$(BIN)/lint-imports

bench: .venv/.dev .tools/moa/moa.jar ## Run every benchmark, or those named in ONLY
	$(BIN)/python -m benchmarks $(ONLY)

# MOA is a peer in the benchmarks, and capymoa's wheel carries its jar.
.tools/moa/moa.jar: | .venv/.dev
	$(BIN)/python -m pip download --quiet --no-deps --dest $(@D) capymoa==0.15.1
	unzip -q -j $(@D)/*.whl '*/moa.jar' -d $(@D)

# The tests' Sparkplug edge node. It needs an older paho than Firedamp's, so it has its own folder.
.tools/pysparkplug/pysparkplug: | .venv/.dev
	$(BIN)/python -m pip install --quiet --no-deps --target $(@D) pysparkplug==0.6.1 paho-mqtt==1.6.1

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Firedamp into .venv"
	$(INSTALL) --editable .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Firedamp and its development tools into .venv"
	$(INSTALL) --editable '.[dev]' --editable 'edge-agent[all]'
	@touch $@ .venv/.runtime
