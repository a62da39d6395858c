# Each target sets up what it needs in .venv. It takes Python 3.14 or later, make and a C compiler.
PYTHON ?= python3
# For `make fuzz`: the number of inputs, and the seed.
FUZZ ?= 20000 0
BIN := .venv/bin
# Built once, so that adding an extra does not compile the kernels again.
WHEEL = $$(ls .venv/wheel/*.whl)
SOURCES := pyproject.toml setup.py $(shell find src -name '*.py' -o -name '*.pxd')
KERNEL_TESTS := blocks ptree ttree rules sequences sources synthetic recommend api/test_mining.py \
	engine/test_evaluation.py output/test_destination.py output/test_sorting.py

.PHONY: demo test test-checked fuzz lint keywords bench clean

demo: .venv/installed
	$(BIN)/tallytree mine datasets/shop.csv --min-support 2% --min-len 2 --top 10 --memory 64M
	$(BIN)/tallytree rules datasets/shop.csv --min-support 1% --min-confidence 0.6 --top 10 --by lift --memory 64M

test: .venv/installed .venv/extra-test
	$(BIN)/pytest -q -n auto

# The tests of the kernels again, on a build with bounds checks.
test-checked: .venv/installed .venv/extra-test
	rm -rf build/checked-site
	TALLYTREE_BUILD=checked $(BIN)/pip install -q --no-deps --target build/checked-site .
	HYPOTHESIS_PROFILE=brief PYTHONPATH=$(CURDIR)/build/checked-site $(BIN)/pytest -q -n auto \
		-m "not process" $(addprefix tests/,$(KERNEL_TESTS))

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
	$(BIN)/mypy src
	$(BIN)/lint-imports --no-cache

keywords: .venv/installed
	PYTHONPATH=src $(BIN)/python scripts/write_keywords.py

bench: .venv/installed .venv/extra-test
	$(BIN)/python -m bench.speed

clean:
	rm -rf .venv build src/*.egg-info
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
