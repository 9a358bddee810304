# The test targets. Each kind of test keeps its own rules in tests/*/rules.mk.

HOST_FLAGS := -std=gnu11 -D_GNU_SOURCE -O2 -g -fomit-frame-pointer -Iinclude $(WARNINGS)
HOSTS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/hosts/*.c))
PYTEST := TEST_BUILD=$(BUILD) $(PYTHON) -m pytest -q -rs -p no:cacheprovider

$(BUILD)/hosts/%: tests/hosts/%.c tests/hosts/host.h $(wildcard include/*.h)
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(QUIET)$(CC) $(HOST_FLAGS) -o $@ $< -pthread -ldl -lrt $(HOST_LIBRARIES)

-include $(wildcard tests/*/rules.mk)

.PHONY: hosts test test-e2e
hosts: $(LIBRARY) $(HOSTS)

test-e2e: hosts
	$(QUIET)$(PYTEST) tests/e2e $(ARGS)

test: test-unit
	$(QUIET)$(MAKE) --no-print-directory test-e2e
