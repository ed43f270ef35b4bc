PYTHON ?= python3
BIN := .venv/bin
# The tests start many processes, and each would otherwise compile the package again.
unexport PYTHONDONTWRITEBYTECODE
# .ci/run installs geckodriver here.
export PATH := $(PATH):$(CURDIR)/.tools/bin

.PHONY: run test quick lint pytest bench pictures

run: .venv/run.installed
	$(BIN)/maxk $(ARGS)

test: .venv/test.installed
	$(MAKE) -j2 lint pytest

lint: .venv/test.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	DENO_NO_UPDATE_CHECK=1 $(BIN)/deno lint maxk_core tests/settling.js

quick: .venv/test.installed
	$(BIN)/pytest -n 2 -m "not slow" $(ARGS)

pytest: .venv/test.installed
	@command -v chromium-headless-shell || command -v chromium || command -v chromium-browser \
		|| command -v google-chrome || $(BIN)/playwright install chromium \
		|| echo "*** No Chromium: the browser tests will be SKIPPED. ***"
	@(command -v firefox-esr || command -v firefox) && command -v geckodriver \
		|| echo "*** No Firefox with geckodriver: the Firefox tests will be SKIPPED. ***"
	@command -v WebKitWebDriver && command -v Xvfb \
		|| echo "*** No WebKitWebDriver with Xvfb: the WebKit tests will be SKIPPED. ***"
	$(BIN)/pytest -n 2 --dist loadgroup --no-loadscope-reorder $(ARGS)

bench: .venv/test.installed
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.sweeps
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/python -m benchmarks.latency
	$(BIN)/python -m benchmarks.sliders
	$(BIN)/python -m benchmarks.classroom
	$(BIN)/maxk score
	$(BIN)/python -m benchmarks.baselines
	$(BIN)/python -m benchmarks.proof
	$(BIN)/python -m benchmarks.race
	$(BIN)/python -m benchmarks.modes
	$(BIN)/python -m benchmarks.blame
	$(BIN)/python -m benchmarks.surprise

pictures: .venv/test.installed
	$(BIN)/python -m benchmarks.pictures

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/run.installed: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -r requirements.txt --editable .
	touch $@

.venv/test.installed: tests/requirements.txt .venv/run.installed
	$(BIN)/python -m pip install -r tests/requirements.txt
	touch $@
