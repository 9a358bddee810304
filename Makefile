# make [all], test, lint, demo, bench, stress, fuzz, test-vm, install, uninstall, dist, deb, clean.  V=1 shows commands.

VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
# The distribution's own, which sees its pytest and which an unprivileged test user can run.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)

QUIET := $(if $(V),,@)
say = $(if $(V),,@printf '  %-6s %s\n' $(1) $(2))

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wno-unused-parameter \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)
LIBUNWIND_DIRECTORY ?= $(shell pkg-config --variable=libdir libunwind 2>/dev/null)
SOURCE_FLAGS := -std=gnu11 -D_GNU_SOURCE -DPERFECT_VERSION='"$(VERSION)"' -Iinclude -Ipreload $(WARNINGS) \
	$(if $(LIBUNWIND_DIRECTORY),-DLIBUNWIND_DIRECTORY='"$(LIBUNWIND_DIRECTORY)"')
# Fortified string calls would go to libc, which our threads stay out of. The thread hook relies on a tail call.
LIBRARY_FLAGS := -fPIC -fvisibility=hidden -fasynchronous-unwind-tables -foptimize-sibling-calls -U_FORTIFY_SOURCE
# Bound at load, because lazy binding needs more stack than a signal handler may have.
LIBRARY_LINK_FLAGS := -shared -Wl,-z,defs,-z,now,-z,relro,-z,nodelete,-z,noexecstack,--build-id,--as-needed \
	-Wl,-soname,libperfect.so,--version-script=preload/exports.map

LIBRARY := $(BUILD)/libperfect.so
SOURCES := $(sort $(wildcard preload/*/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)

.PHONY: all clean
.DELETE_ON_ERROR:
all: $(LIBRARY)

$(LIBRARY): $(OBJECTS) preload/exports.map
	$(call say,LINK,$@)
	$(QUIET)$(CC) $(CFLAGS) $(LDFLAGS) $(LIBRARY_LINK_FLAGS) -o $@ $(OBJECTS) -pthread -ldl -lrt

$(BUILD)/preload/base/bytes.o: LIBRARY_FLAGS += -ffreestanding -fno-builtin -fno-lto
$(BUILD)/preload/%.o: preload/%.c Makefile
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(QUIET)$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LIBRARY_FLAGS) -MMD -MP -c -o $@ $<

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d)
-include scripts/install.mk tests/tests.mk tests/lint.mk
