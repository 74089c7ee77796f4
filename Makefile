# Every target installs what it needs. See CONTRIBUTING.md.
PYTHON ?= python3
BERGY_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/bergy
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
ENVS := $(CURDIR)/build/env
PACK := $(ENVS)/python3.12/bin/python tools/package.py
BERGY_PACKAGES ?= build
BERGY_COMPRESSION ?= 6
PACK_OPTIONS = --into "$(BERGY_PACKAGES)" --compression $(BERGY_COMPRESSION)
FUZZ_SECONDS ?= 60
THREADED_TESTS := $(wildcard tests/cli/test_serve_*.py) $(patsubst %,tests/cli/test_%.py,ingest_upkeep many_writers)
SANITIZED_PYTHON_TESTS := $(patsubst %,tests/python/test_%.py,catalog reading writing sql upkeep)
# The sanitized extension is not bundled, so Python must not load the system's older copies of these first.
SANITIZED_PRELOADS := $(addprefix $(ENVS)/toolchain/lib/,libasan.so libstdc++.so.6 libcrypto.so.3 libssl.so.3)

export BERGY_CACHE
export CCACHE_DIR ?= $(BERGY_CACHE)/ccache
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := true
export AWS_EC2_METADATA_DISABLED := true

# $(call compile,PRESET,FOLDER,TARGETS). The toolchain is named by its real path, which ends up in
# the program as the place of its libraries. A new toolchain needs a fresh CMake cache.
define compile
@export BERGY_TOOLCHAIN=$$(cd $(ENVS)/toolchain && pwd -P); export PATH=$$BERGY_TOOLCHAIN/bin:$$PATH; \
  { test -f $(2)/build.ninja && grep -qs "$$BERGY_TOOLCHAIN" $(2)/CMakeCache.txt \
    || cmake --preset $(1) --fresh --log-level=WARNING; } \
  && cmake --build $(2) --parallel $(JOBS) --target $(3)
endef

.PHONY: build demo test interop lint format sanitize tsan fuzz bench package install clean toolchain python \
  pythons extension wheel installed
.NOTPARALLEL:

build: toolchain
	$(call compile,release,build,bergy_cli)

demo: build
	@bash examples/demo.sh build/bin/bergy

test: toolchain python installed
	$(call compile,release,build,all)
	build/bin/bergy_tests --gtest_brief=1
	$(ENVS)/python/bin/python -m pytest -q tests/cli tests/project tests/packages
	build/installed/bin/python -m pytest -q tests/python

interop: build python
	@$(PYTHON) tools/toolchain.py tests/interop/requirements.txt $(ENVS)/interop
	$(ENVS)/interop/bin/python -m pytest -q tests/interop

lint: toolchain python pythons
	@$(PYTHON) tools/toolchain.py tools/environment-lint.yml $(ENVS)/lint
	$(call compile,release,build,build.ninja)
	$(ENVS)/python/bin/ruff check .
	$(ENVS)/python/bin/ruff format --check .
	$(ENVS)/python/bin/mypy
	$(PYTHON) tools/lint.py --tools $(ENVS)/lint/bin --jobs $(JOBS)

format: python
	@$(PYTHON) tools/toolchain.py tools/environment-lint.yml $(ENVS)/lint
	$(ENVS)/python/bin/ruff format .
	$(PYTHON) tools/lint.py --tools $(ENVS)/lint/bin --reformat

# The search for a seed that misses each conflict rule runs no other code, and would take half an hour here.
sanitize: toolchain python pythons
	$(call compile,sanitize,build/sanitize,all)
	BERGY_SEEDS=20 BERGY_CALL_STRIDE=7 build/sanitize/bin/bergy_tests --gtest_brief=1 --gtest_filter='-Simulator.Notices*'
	BERGY_SEEDS=2 BERGY=$(CURDIR)/build/sanitize/bin/bergy $(ENVS)/python/bin/python -m pytest -q -n $(JOBS) tests/cli -m 'not memory'
	@$(PYTHON) tools/toolchain.py tests/python/requirements.txt $(ENVS)/neighbours
	rm -rf build/sanitize/site && mkdir -p build/sanitize/site/bergy
	cp python/bergy/*.py build/sanitize/python/* build/sanitize/site/bergy
	ASAN_OPTIONS=detect_leaks=0 LD_PRELOAD="$(SANITIZED_PRELOADS)" \
	  PYTHONPATH=build/sanitize/site $(ENVS)/neighbours/bin/python -m pytest -q $(SANITIZED_PYTHON_TESTS)

# Arrow and DuckDB are not instrumented, so what happens inside them is not seen.
tsan: export TSAN_OPTIONS := halt_on_error=1:ignore_noninstrumented_modules=1:suppressions=$(CURDIR)/tests/tsan-suppressions.txt
tsan: toolchain python
	$(call compile,tsan,build/tsan,bergy_cli bergy_tests)
	BERGY_SEEDS=20 build/tsan/bin/bergy_tests --gtest_brief=1 --gtest_filter='Simulator.Every*:Threads.*'
	BERGY=$(CURDIR)/build/tsan/bin/bergy $(ENVS)/python/bin/python -m pytest -q -n $(JOBS) $(THREADED_TESTS) -m 'not memory'

# Each target goes on from the corpus that it has, and leaves what it finds beside that.
fuzz: toolchain
	@$(PYTHON) tools/toolchain.py tools/environment-lint.yml $(ENVS)/lint
	$(call compile,fuzz,build/fuzz,bergy_fuzz)
	cd build/fuzz && for target in $(or $(FUZZ),$$(bin/bergy_fuzz)); do \
	  bin/bergy_fuzz --$$target corpus/$$target -max_total_time=$(FUZZ_SECONDS) -timeout=60 -mutate_depth=2 -max_len=100000 \
	    -artifact_prefix=$$target- -verbosity=0 -print_final_stats=1 || exit 1; done

bench: installed
	@$(PYTHON) tools/toolchain.py tests/interop/requirements.txt $(ENVS)/interop
	$(ENVS)/interop/bin/python -m bench $(BENCH)

extension: toolchain pythons
	$(call compile,release,build,bergy_cli bergy_python)

wheel: extension
	$(PACK) wheel $(PACK_OPTIONS)

installed: extension
	@$(PYTHON) tools/toolchain.py tests/python/requirements.txt $(ENVS)/neighbours
	@$(PACK) installed

package: wheel
	$(PACK) archive $(PACK_OPTIONS)

PREFIX ?= /usr/local
install: build
	$(ENVS)/toolchain/bin/cmake --install build --prefix $(PREFIX)

clean:
	rm -rf build

toolchain:
	@$(PYTHON) tools/toolchain.py environment.yml $(ENVS)/toolchain

python:
	@$(PYTHON) tools/toolchain.py tools/requirements.txt $(ENVS)/python

pythons:
	@$(PYTHON) tools/toolchain.py tools/environment-python3.11.yml $(ENVS)/python3.11
	@$(PYTHON) tools/toolchain.py tools/environment-python3.12.yml $(ENVS)/python3.12
