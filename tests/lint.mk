C_FILES := $(shell find preload include tests -name '*.[ch]' -o -name '*.cpp')
SHELL_FILES := .ci/run $(shell grep -rlE '^\#!.*(/sh|bash)' scripts tests) $(wildcard scripts/*.bash scripts/*/*.bash)
TIDY_TARGETS := $(addprefix tidy/,$(filter %.c %.cpp,$(C_FILES)))

.PHONY: lint lint-text $(TIDY_TARGETS)
lint: lint-text $(TIDY_TARGETS)
	@echo 'lint: clean'

lint-text:
	$(QUIET)clang-format --dry-run -Werror $(C_FILES)
	$(QUIET)shellcheck $(sort $(SHELL_FILES))
	$(QUIET)$(PYTHON) tests/check_includes.py
	$(QUIET)$(PYTHON) -m flake8 scripts scripts/perfect tests
	$(QUIET)$(PYTHON) -m mypy --strict --python-version 3.9 --cache-dir=$(BUILD)/mypy scripts scripts/perfect

$(TIDY_TARGETS): tidy/%:
	$(QUIET)report=$$(clang-tidy --quiet $* -- $(if $(filter %.c,$*),$(SOURCE_FLAGS) -Itests -Itests/hosts) 2>&1) || { echo "$$report"; exit 1; }
