# Targets and variables are described in CONTRIBUTING.md.

VERSION := 0.1.0

PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
BUILD ?= build$(if $(SANITIZE),/$(SANITIZE))

all: $(BUILD)/ptinspect

# ---- Libraries

# $(call links,HEADER,FLAGS) is 1 if a program can use that library, else 0.
links = $(shell echo 'int main(void) { return 0; }' | \
	$(CC) $(CPPFLAGS) -include $(1) -x c - $(LDFLAGS) $(2) -o /dev/null 2>/dev/null && echo 1 || echo 0)

# pkg-config name : Debian package : Fedora package
REQUIRED := libzstd:libzstd-dev:libzstd-devel jansson:libjansson-dev:jansson-devel \
	libdw:libdw-dev:elfutils-devel libelf:libelf-dev:elfutils-libelf-devel \
	libbpf:libbpf-dev:libbpf-devel
MODULES := $(foreach library,$(REQUIRED),$(firstword $(subst :, ,$(library))))

IPT_LIBS := -lipt
OPENCSD_LIBS := -lopencsd_c_api -lopencsd
DEMANGLE_LIBS := -lstdc++
ifndef LIBIPT
LIBIPT := $(call links,intel-pt.h,$(IPT_LIBS))
endif
ifndef OPENCSD
OPENCSD := $(call links,opencsd/c_api/opencsd_c_api.h,$(OPENCSD_LIBS))
endif
ifndef DEMANGLE
DEMANGLE := $(call links,stddef.h,$(DEMANGLE_LIBS))
endif

# An optional library's adapter NAME.c has a stand-in, NAME_absent.c. Its tests have NAME in theirs.
ADAPTERS := libipt:$(LIBIPT) opencsd:$(OPENCSD) demangle:$(DEMANGLE)
PRESENT := $(patsubst %:1,%,$(filter %:1,$(ADAPTERS)))
ABSENT := $(patsubst %:0,%,$(filter %:0,$(ADAPTERS)))

# ---- Flags

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
SANITIZE_address := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZE_thread := -fsanitize=thread
SANITIZE_fuzzer := $(SANITIZE_address) -fsanitize=fuzzer-no-link

ALL_CPPFLAGS := -I. -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPTINSPECT_VERSION='"$(VERSION)"' \
	-DHAVE_LIBIPT=$(LIBIPT) -DHAVE_OPENCSD=$(OPENCSD) \
	$(shell $(PKG_CONFIG) --cflags $(MODULES) 2>/dev/null) $(CPPFLAGS)
ALL_CFLAGS := -std=gnu11 -pthread $(WARNINGS) $(if $(WERROR),-Werror) $(SANITIZE_$(SANITIZE)) $(CFLAGS)
LIBS := $(shell $(PKG_CONFIG) --libs $(MODULES) 2>/dev/null) \
	$(if $(filter libipt,$(PRESENT)),$(IPT_LIBS)) \
	$(if $(filter opencsd,$(PRESENT)),$(OPENCSD_LIBS)) \
	$(if $(filter demangle,$(PRESENT)),$(DEMANGLE_LIBS)) $(LDLIBS)
LINK = $(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

# ---- The program

files = $(sort $(shell find $(1) -name '$(2)' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/%.o,$(1))

SOURCES := $(filter-out $(ABSENT:%=\%/%.c) $(PRESENT:%=\%/%_absent.c),$(call files,reader decoder report,*.c))
LIBRARY := $(BUILD)/internal.a

$(BUILD)/ptinspect: $(BUILD)/report/main.o $(LIBRARY)
	$(LINK)

$(LIBRARY): $(call objects,$(filter-out report/main.c,$(SOURCES)))
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(if $(V),,@echo '  CC $<';) $(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# Rewritten only when a flag changes, which then rebuilds everything.
$(BUILD)/flags: export FLAGS = $(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(LDFLAGS) $(LIBS)
$(BUILD)/flags: libraries
	@mkdir -p $(@D)
	@echo "$$FLAGS" | cmp -s - $@ || echo "$$FLAGS" >$@

libraries:
	@command -v $(PKG_CONFIG) >/dev/null || \
		{ echo 'pkg-config is missing: install pkg-config (Debian) or pkgconf (Fedora)' >&2; exit 1; }
	@status=0; for library in $(REQUIRED); do \
		set -- $$(echo $$library | tr : ' '); \
		$(PKG_CONFIG) --exists $$1 || \
			{ echo "$$1 is missing: install $$2 (Debian) or $$3 (Fedora)" >&2; status=1; }; \
	done; exit $$status

clean:
	rm -rf build

include tests/tests.mk

-include $(call files,$(BUILD)/reader $(BUILD)/decoder $(BUILD)/report $(BUILD)/tests,*.d)

.PHONY: all libraries clean
.SECONDARY:
.DELETE_ON_ERROR:
