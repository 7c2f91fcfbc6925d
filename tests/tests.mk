# Tests, fuzzing, the benchmark and lint. Included by the Makefile.

# The first Python that has pytest: a version manager's may hide the distribution's.
PYTHON ?= $(shell for python in python3 /usr/bin/python3; do \
	$$python -c 'import pytest' 2>/dev/null && break; done; echo $$python)
RUN_PYTHON = PYTHONDONTWRITEBYTECODE=1 PTINSPECT=$(BUILD)/ptinspect EMULATOR='$(EMULATOR)' $(PYTHON)
RUN_PYTEST = $(RUN_PYTHON) -m pytest -q -rs -p no:cacheprovider

# $(call buildable,FILES) leaves out those that are named after an absent library.
buildable = $(foreach file,$(1),$(if $(strip $(foreach name,$(ABSENT),$(findstring $(name),$(file)))),,$(file)))

# TESTS and SKIP_TESTS list names, which stand for tests/unit/NAME_test.c and tests/cli/test_NAME.py.
TESTS := *
tests_named = $(foreach name,$(1),$(or $(wildcard tests/unit/$(name)_test.c tests/cli/test_$(name).py), \
	$(error No test is named $(name))))
TEST_FILES := $(sort $(filter-out $(call tests_named,$(SKIP_TESTS)),$(call tests_named,$(TESTS))))
CLI_TESTS := $(filter %.py,$(TEST_FILES))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(call buildable,$(filter %.c,$(TEST_FILES))))
TEST_SUPPORT := $(BUILD)/tests/support.a

$(TEST_SUPPORT): $(call objects,$(call buildable,$(wildcard tests/support/*.c)))
	@mkdir -p $(@D); rm -f $@
	@$(AR) rcs $@ $^

$(UNIT_TESTS): %: %.o $(TEST_SUPPORT) $(LIBRARY)
	$(LINK) -lcmocka

test check: test-unit test-cli

test-unit: $(UNIT_TESTS)
	@status=0; for test in $^; do $(EMULATOR) $$test || status=1; done; exit $$status

test-cli: $(BUILD)/ptinspect
	@$(if $(CLI_TESTS),$(RUN_PYTEST) $(CLI_TESTS) $(PYTEST_FLAGS))

# The tests in which worker threads run, for SANITIZE=thread. Of the large traces, one kind will do.
THREAD_TESTS := (test_pt_streams or test_coresight or thread) and not (sound_bytes or random_bytes)

test-threads: $(BUILD)/ptinspect $(BUILD)/tests/unit/trace_test
	@$(BUILD)/tests/unit/trace_test
	@$(RUN_PYTEST) $(CLI_TESTS) -k '$(THREAD_TESTS)' $(PYTEST_FLAGS)

# ---- Fuzzing

FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= $(basename $(notdir $(call buildable,$(wildcard tests/fuzz/*.c))))

$(FUZZ_TARGETS:%=$(BUILD)/tests/fuzz/%): %: %.o $(TEST_SUPPORT) $(LIBRARY)
	$(LINK) -fsanitize=fuzzer

fuzz: $(FUZZ_TARGETS:%=fuzz-%)

fuzzers:
	$(MAKE) CC=clang SANITIZE=fuzzer BUILD=build/fuzzer $(FUZZ_TARGETS:%=build/fuzzer/tests/fuzz/%)

$(FUZZ_TARGETS:%=fuzz-%): fuzz-%: fuzzers
	$(RUN_PYTHON) -m tests.fuzz.seeds $* build/fuzzer/corpus/$*
	build/fuzzer/tests/fuzz/$* -max_total_time=$(FUZZ_SECONDS) -timeout=5 -rss_limit_mb=1024 \
		-max_len=65536 -artifact_prefix=build/fuzzer/$*- build/fuzzer/corpus/$*

# ---- The benchmark

BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(call buildable,$(wildcard tests/bench/*.c)))

$(BENCH_PROGRAMS): %: %.o $(TEST_SUPPORT) $(LIBRARY)
	$(LINK)

bench: $(BUILD)/ptinspect $(BENCH_PROGRAMS)
	$(RUN_PYTHON) -m tests.bench $(BUILD) $(BENCH_FLAGS)

# ---- Lint

C_FILES := $(call files,reader decoder report tests fixtures,*.[ch])
TIDY := $(addprefix tidy/,$(call buildable,$(filter %.c,$(C_FILES))))

lint: lint-format lint-layers lint-scripts lint-manual $(TIDY)

format:
	clang-format -i $(C_FILES)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-layers:
	@$(RUN_PYTHON) -m tests.lint.layers .

# Tests go without annotations; all other Python has them.
PYTHON_FILES := $(call files,fixtures tests,*.py)

lint-scripts:
	@mypy --strict --no-error-summary --explicit-package-bases --cache-dir=build/mypy \
		$(filter-out tests/cli/%,$(PYTHON_FILES))
	@flake8 --max-line-length 100 $(PYTHON_FILES)
	@shellcheck .ci/*

lint-manual: $(wildcard man/*.[157]) $(BUILD)/ptinspect-findings.7 $(BUILD)/completion.bash
	@mandoc -Tlint $(filter %.1 %.5 %.7,$^)
	@shellcheck --shell=bash $(filter %.bash,$^)

# Even when quiet, clang-tidy counts aloud the warnings that it hides in system headers.
$(TIDY): tidy/%:
	@output=$$(clang-tidy --quiet $* -- $(ALL_CPPFLAGS) -std=gnu11 2>&1) || \
		{ printf '%s\n' "$$output" >&2; exit 1; }

.PHONY: test check test-unit test-cli test-threads fuzz fuzzers bench format $(TIDY)
.PHONY: lint lint-format lint-layers lint-scripts lint-manual
