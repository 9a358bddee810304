# install, uninstall, dist, deb and demo.

LIBDIR ?= $(PREFIX)/lib
MAINTAINER ?= The perfect authors <maintainers@perfect.invalid>
# Tells the loader of the library, so that the bare LD_PRELOAD=libperfect.so works.
LDCONFIG ?= $(if $(DESTDIR),,$(if $(filter /usr/% /lib%,$(LIBDIR)),$(if $(filter 0,$(shell id -u)),/sbin/ldconfig)))

INSTALL_ROOT = $(DESTDIR)$(PREFIX)
INSTALLED_PACKAGE = $(INSTALL_ROOT)/share/perfect/perfect_cli
INSTALLED_HEADERS := $(wildcard include/*.h)

.PHONY: install uninstall dist deb demo

# The command finds the library by a relative path, so an installed tree can be moved.
install: $(LIBRARY)
	$(call say,COPY,"$(INSTALL_ROOT)")
	$(QUIET)install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(LIBRARY)
	$(QUIET)install -D -m 755 -t "$(INSTALL_ROOT)/bin" scripts/perfect
	$(QUIET)install -D -m 644 -t "$(INSTALL_ROOT)/include" $(INSTALLED_HEADERS)
	$(QUIET)install -D -m 644 -t "$(INSTALLED_PACKAGE)" scripts/perfect_cli/*.py
	$(QUIET)install -D -m 644 -t "$(INSTALLED_PACKAGE)/assets" scripts/perfect_cli/assets/*
	$(QUIET)install -D -m 644 -t "$(INSTALL_ROOT)/share/man/man1" scripts/packaging/perfect.1
	$(QUIET)install -D -m 644 -t "$(INSTALL_ROOT)/share/man/man7" scripts/packaging/libperfect.7
	$(QUIET)install -D -m 644 scripts/packaging/completion.bash "$(INSTALL_ROOT)/share/bash-completion/completions/perfect"
	$(QUIET)install -d "$(DESTDIR)$(LIBDIR)/pkgconfig"
	$(QUIET)umask 022 && { printf 'prefix=%s\nlibdir=%s\nversion=%s\n' "$(PREFIX)" "$(LIBDIR)" $(VERSION); \
		cat scripts/packaging/perfect.pc.in; } >"$(DESTDIR)$(LIBDIR)/pkgconfig/perfect.pc"
	$(QUIET)umask 022 && { echo $(VERSION); realpath -m --relative-to="$(INSTALLED_PACKAGE)" \
		"$(DESTDIR)$(LIBDIR)/libperfect.so"; } >"$(INSTALLED_PACKAGE)/installed.txt"
	$(QUIET)$(LDCONFIG)

uninstall:
	$(call say,REMOVE,"$(INSTALL_ROOT)")
	$(QUIET)rm -f "$(DESTDIR)$(LIBDIR)/libperfect.so" "$(DESTDIR)$(LIBDIR)/pkgconfig/perfect.pc" \
		$(foreach file,bin/perfect $(INSTALLED_HEADERS) share/man/man1/perfect.1 share/man/man7/libperfect.7 \
			share/bash-completion/completions/perfect,"$(INSTALL_ROOT)/$(file)")
	$(QUIET)rm -rf "$(INSTALL_ROOT)/share/perfect"
	$(QUIET)$(LDCONFIG)

# What is committed, and nothing else.
dist:
	$(call say,TAR,$(BUILD)/perfect-$(VERSION).tar.gz)
	@mkdir -p $(BUILD)
	$(QUIET)git archive --prefix=perfect-$(VERSION)/ -o $(BUILD)/perfect-$(VERSION).tar.gz HEAD

DEB_ROOT = $(abspath $(BUILD))/deb
DEB_ARCHITECTURE = $(shell dpkg --print-architecture)
DEB = $(BUILD)/perfect_$(VERSION)_$(DEB_ARCHITECTURE).deb
NEEDED_GLIBC = $(shell objdump -p $(LIBRARY) | sed -n 's/.* GLIBC_\([0-9.]*\)$$/\1/p' | sort -V | tail -n 1)

deb: $(LIBRARY)
	$(QUIET)rm -rf "$(DEB_ROOT)"
	$(QUIET)$(MAKE) --no-print-directory -o $(LIBRARY) install DESTDIR="$(DEB_ROOT)" PREFIX=/usr \
		LIBDIR=/usr/lib/$(shell $(CC) -print-multiarch)
	$(call say,DEB,$(DEB))
	$(QUIET)sed -i '1s|.*|#!/usr/bin/python3|' "$(DEB_ROOT)/usr/bin/perfect"
	$(QUIET)gzip -9n "$(DEB_ROOT)"/usr/share/man/man?/*
	$(QUIET)install -D -m 644 LICENSE "$(DEB_ROOT)/usr/share/doc/perfect/copyright"
	$(QUIET)install -D -m 755 scripts/packaging/deb-prerm "$(DEB_ROOT)/DEBIAN/prerm"
	$(QUIET)echo 'activate-noawait ldconfig' >"$(DEB_ROOT)/DEBIAN/triggers"
	$(QUIET)sed -e 's|@VERSION@|$(VERSION)|; s|@ARCHITECTURE@|$(DEB_ARCHITECTURE)|; s|@GLIBC@|$(NEEDED_GLIBC)|' \
		-e 's|@MAINTAINER@|$(MAINTAINER)|' scripts/packaging/deb-control.in >"$(DEB_ROOT)/DEBIAN/control"
	$(QUIET)chmod -R u=rwX,go=rX,g-s "$(DEB_ROOT)"
	$(QUIET)dpkg-deb --root-owner-group --build "$(DEB_ROOT)" $(DEB) >/dev/null

# The compiler at work on our own sources: a real program, with child processes, that every builder has.
DEMO_COMMAND ?= $(CC) -O2 -w -r -nostdlib -o $(BUILD)/demo.o -D_GNU_SOURCE \
	-DPERFECT_VERSION=\"\" -Iinclude -Ipreload $(wildcard preload/output/*.c)

demo: $(LIBRARY)
	$(QUIET)$(PYTHON) scripts/perfect record --library $(LIBRARY) -o $(BUILD)/demo.data -- $(DEMO_COMMAND)
	$(QUIET)$(PYTHON) scripts/perfect report -i $(BUILD)/demo.data -n 12
	$(QUIET)$(PYTHON) scripts/perfect flamegraph -i $(BUILD)/demo.data -o $(BUILD)/demo.html \
		--title "$(notdir $(firstword $(DEMO_COMMAND))), profiled by perfect"
