# Windows without Windows: conda-forge's Python for it, MinGW to compile, and Wine to run.
WINDOWS := $(CURDIR)/build/windows
MINGW := x86_64-w64-mingw32-gcc
WINDOWS_WHEEL = $$(ls $(WINDOWS)/wheel/*.whl)
WINE := WINEPREFIX=$(WINDOWS)/wine WINEDEBUG=-all LANG=C.UTF-8
# Wine's own C runtime lacks functions that NumPy calls, so conda's is used.
WINDOWS_PYTHON := $(WINE) WINEDLLOVERRIDES=ucrtbase=n,b wine $(WINDOWS)/python/python.exe
need = @command -v $(1) >/dev/null || { echo "This needs $(1): $(2)"; exit 1; }

$(WINDOWS)/python/python.exe:
	$(call need,micromamba,see mamba.readthedocs.io)
	micromamba create -q -y -p $(WINDOWS)/python --platform win-64 -c conda-forge \
		"python=$$(cat .python-version)" "python_abi=*=*_cp$$(tr -d . < .python-version)"

build/windows/built: $(SOURCES) $(WINDOWS)/python/python.exe | $(BIN)/python
	$(call need,$(MINGW),apt install gcc-mingw-w64-x86-64)
	rm -rf $(WINDOWS)/wheel build/fast/lib.win*
	_PYTHON_HOST_PLATFORM=win-amd64 CC=$(MINGW) \
		CFLAGS="-I$(WINDOWS)/python/include -DMS_WIN64 -DNDEBUG -fno-strict-overflow" \
		LDSHARED="$(MINGW) -shared -s -static-libgcc" \
		LDFLAGS="$(WINDOWS)/python/python3.dll" \
		$(BIN)/pip wheel -q --no-deps -w $(WINDOWS)/wheel .
	@touch $@

$(WINDOWS)/libraries: pyproject.toml | build/windows/built
	$(call need,wine,apt install wine wine64)
	$(WINE) WINEDLLOVERRIDES=mscoree,mshtml= wine wineboot --init
	rm -f $(WINDOWS)/python/DLLs/_wmi.pyd  # Wine stops at its calls, and Python can do without
	printf 'LIBRARY bcryptprimitives\nEXPORTS ProcessPrng=advapi32.SystemFunction036\n' > $(WINDOWS)/prng.def
	$(MINGW) -shared $(WINDOWS)/prng.def -o $(WINDOWS)/python/bcryptprimitives.dll  # for Polars on Wine 8
	$(BIN)/pip install -q --upgrade --no-warn-conflicts --platform win_amd64 --only-binary :all: \
		--target $(WINDOWS)/python/Lib/site-packages "$(WINDOWS_WHEEL)[test]" colorama tzdata
	@touch $@

# TESTS narrows it, as in TESTS=tests/store. Under Wine, Python starts only between pipes.
test-windows: build/windows/built $(WINDOWS)/libraries
	$(BIN)/pip install -q --upgrade --platform win_amd64 --no-deps \
		--target $(WINDOWS)/python/Lib/site-packages $(WINDOWS_WHEEL)
	bash -o pipefail -c 'true | HYPOTHESIS_PROFILE=brief $(WINDOWS_PYTHON) -m pytest -q -n auto $(TESTS) 2>&1 | cat'
