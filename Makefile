# Each target sets up what it needs in .venv. It takes Python 3.14 or later, make and a C compiler.
PYTHON ?= python3
NEWEST_PYTHON ?= $(PYTHON)
# For `make fuzz`: the number of inputs, and the seed.
FUZZ ?= 20000 0
BIN := .venv/bin
# Built once, so that adding an extra does not compile the kernels again.
WHEEL = $$(ls .venv/wheel/*.whl)
SOURCES := pyproject.toml setup.py $(shell find src -name '*.py' -o -name '*.pxd')
KERNEL_TESTS := blocks ptree ttree rules sequences sources synthetic recommend api/test_mining.py \
	engine/test_evaluation.py output/test_destination.py output/test_sorting.py

.PHONY: demo test test-all test-checked test-windows dist fuzz lint keywords bench clean

demo: .venv/installed
	$(BIN)/tallytree mine datasets/shop.csv --min-support 2% --min-len 2 --top 10 --memory 64M
	$(BIN)/tallytree rules datasets/shop.csv --min-support 1% --min-confidence 0.6 --top 10 --by lift --memory 64M

test: .venv/installed .venv/extra-test
	HYPOTHESIS_PROFILE=$${HYPOTHESIS_PROFILE:-quick} $(BIN)/pytest -q -n auto --dist worksteal -m "not slow"

# The tests of the kernels again, on a build with bounds checks.
test-checked: .venv/installed .venv/extra-test
	rm -rf build/checked-site
	TALLYTREE_BUILD=checked $(BIN)/pip install -q --no-deps --target build/checked-site .
	HYPOTHESIS_PROFILE=brief PYTHONPATH=$(CURDIR)/build/checked-site $(BIN)/pytest -q -n auto --dist worksteal \
		-m "not process and not slow" $(addprefix tests/,$(KERNEL_TESTS))

# Random and mutated input for our own parsers, under AddressSanitizer. Python's allocator would hide
# overruns of small blocks.
fuzz: .venv/installed .venv/extra-test
	rm -rf build/sanitized-site
	TALLYTREE_BUILD=sanitized $(BIN)/pip install -q --no-deps --target build/sanitized-site .
	PYTHONPATH=$(CURDIR)/build/sanitized-site PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD=$$($(CC) -print-file-name=libasan.so) $(BIN)/python tests/fuzz.py $(FUZZ)

lint: .venv/extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers auto src
	$(BIN)/lint-imports --no-cache

# Every test, on the newest Python with the newest libraries and on the oldest with the minimums.
test-all: .venv/installed .venv/extra-dist
	for pair in "$(NEWEST_PYTHON) highest" "python$$(cat .python-version) lowest-direct"; do \
		set -e -- $$pair; \
		$(BIN)/uv venv -q --clear --python $$1 build/env-$$2; \
		$(BIN)/uv pip install -q --python build/env-$$2 --resolution $$2 --extra all -r pyproject.toml; \
		$(BIN)/uv pip install -q --python build/env-$$2 --extra test -r pyproject.toml; \
		$(BIN)/uv pip install -q --python build/env-$$2 --no-deps $(WHEEL); \
		build/env-$$2/bin/python -m pytest -q -n auto; \
	done

# The sdist, and a wheel each for Linux and Windows. The first is built from the sdist.
dist: .venv/extra-dist build/windows/built
	rm -rf dist build/dist
	$(BIN)/python -m build -q -o build/dist
	PATH=$(CURDIR)/$(BIN):$$PATH auditwheel repair -w dist build/dist/*.whl
	cp build/dist/*.tar.gz $(WINDOWS_WHEEL) dist
	@ls dist

keywords: .venv/installed
	PYTHONPATH=src $(BIN)/python scripts/write_keywords.py

bench: .venv/installed .venv/extra-test
	$(BIN)/python -m bench.speed

clean:
	rm -rf .venv build dist src/*.egg-info
	find src -name '*.so' -delete

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: $(SOURCES) | $(BIN)/python
	@echo "Compiling and installing tallytree. The first time takes a minute."
	rm -rf .venv/wheel build/fast/lib.*
	$(BIN)/pip wheel -q --no-deps -w .venv/wheel .
	$(BIN)/pip install -q --force-reinstall --no-deps $(WHEEL)
	$(BIN)/pip install -q $(WHEEL)
	@touch $@

.venv/extra-%: pyproject.toml | .venv/installed
	$(BIN)/pip install -q "$(WHEEL)[$*]"
	@touch $@

include scripts/windows.mk
