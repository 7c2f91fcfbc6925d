# Targets and variables are described in CONTRIBUTING.md.

VERSION := 0.2.0

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
BUILD ?= build$(if $(SANITIZE),/$(SANITIZE))

all: $(BUILD)/ptinspect

# $(call say,WORDS) starts a recipe line, and stands in for its command unless V=1.
say = $(if $(V),,@echo '  $(1)';)

# ---- Libraries

# $(call links,HEADER,FLAGS) is 1 if a program can use that library, else 0.
links = $(shell echo 'int main(void) { return 0; }' | \
	$(CC) $(CPPFLAGS) -include $(1) -x c - $(LDFLAGS) $(2) -o /dev/null 2>/dev/null && echo 1 || echo 0)

# pkg-config name : Debian package : Fedora package
REQUIRED := libzstd:libzstd-dev:libzstd-devel jansson:libjansson-dev:jansson-devel \
	libdw:libdw-dev:elfutils-devel libelf:libelf-dev:elfutils-libelf-devel \
	libbpf:libbpf-dev:libbpf-devel zlib:zlib1g-dev:zlib-devel liblzma:liblzma-dev:xz-devel
MODULES := $(foreach library,$(REQUIRED),$(firstword $(subst :, ,$(library))))

IPT_LIBS := -lipt
OPENCSD_LIBS := -lopencsd_c_api -lopencsd
ZYDIS_LIBS := -lZydis
DEMANGLE_LIBS := -lstdc++
ifndef LIBIPT
LIBIPT := $(call links,intel-pt.h,$(IPT_LIBS))
endif
ifndef OPENCSD
OPENCSD := $(call links,opencsd/c_api/opencsd_c_api.h,$(OPENCSD_LIBS))
endif
# Segment.h is new in Zydis 4.
ifndef ZYDIS
ZYDIS := $(call links,Zydis/Segment.h,$(ZYDIS_LIBS))
endif
ifndef DEMANGLE
DEMANGLE := $(call links,stddef.h,$(DEMANGLE_LIBS))
endif

# An optional library's adapter NAME.c has a stand-in, NAME_absent.c. Its tests have NAME in theirs.
ADAPTERS := libipt:$(LIBIPT) opencsd:$(OPENCSD) zydis:$(ZYDIS) demangle:$(DEMANGLE)
PRESENT := $(patsubst %:1,%,$(filter %:1,$(ADAPTERS)))
ABSENT := $(patsubst %:0,%,$(filter %:0,$(ADAPTERS)))

WITHOUT_libipt := libipt (Debian: libipt-dev, Fedora: libipt-devel): dump cannot list Intel PT \
	payloads
WITHOUT_opencsd := OpenCSD (Debian: libopencsd-dev, Fedora: opencsd-devel): flow cannot follow \
	32-bit Arm code or a tracer that speculates, and ETMv3 and PTM are not decoded
WITHOUT_zydis := Zydis 4 (Debian: libzydis-dev, Fedora: zydis-devel): flow cannot follow \
	Intel PT
WITHOUT_demangle := libstdc++ (Debian: g++, Fedora: gcc-c++): C++ names stay mangled

# ---- Flags

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
SANITIZE_address := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZE_thread := -fsanitize=thread
SANITIZE_fuzzer := $(SANITIZE_address) -fsanitize=fuzzer-no-link

ALL_CPPFLAGS := -I. -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPTINSPECT_VERSION='"$(VERSION)"' \
	-DPTINSPECT_SANITIZER=$(if $(SANITIZE),1,0) -DHAVE_LIBIPT=$(LIBIPT) -DHAVE_OPENCSD=$(OPENCSD) \
	-DHAVE_ZYDIS=$(ZYDIS) -DHAVE_DEMANGLE=$(DEMANGLE) \
	$(shell $(PKG_CONFIG) --cflags $(MODULES) 2>/dev/null) $(CPPFLAGS)
ALL_CFLAGS := -std=gnu11 -pthread $(WARNINGS) $(if $(WERROR),-Werror) $(SANITIZE_$(SANITIZE)) $(CFLAGS)
LIBS := $(shell $(PKG_CONFIG) --libs $(MODULES) 2>/dev/null) \
	$(if $(filter libipt,$(PRESENT)),$(IPT_LIBS)) \
	$(if $(filter opencsd,$(PRESENT)),$(OPENCSD_LIBS)) \
	$(if $(filter zydis,$(PRESENT)),$(ZYDIS_LIBS)) \
	$(if $(filter demangle,$(PRESENT)),$(DEMANGLE_LIBS)) $(LDLIBS)
LINK = $(call say,LD $@) $(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

# ---- The program

files = $(sort $(shell find $(1) -name '$(2)' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/%.o,$(1))

SOURCES := $(filter-out $(ABSENT:%=\%/%.c) $(PRESENT:%=\%/%_absent.c),$(call files,reader decoder report,*.c))
LIBRARY := $(BUILD)/internal.a

$(BUILD)/ptinspect: $(call objects,$(SOURCES))
	$(LINK)
	@$(foreach name,$(ABSENT),echo 'Built without $(WITHOUT_$(name)).';) :

$(LIBRARY): $(call objects,$(filter-out report/main.c,$(SOURCES)))
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(call say,CC $<) $(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# The assembler includes these, so the compiler does not list them.
$(BUILD)/report/view/flame_graph.o: report/view/flame_graph.js report/view/flame_graph.css

# Rewritten only when a flag changes, which then rebuilds everything.
$(BUILD)/flags: export FLAGS = $(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(LDFLAGS) $(LIBS)
$(BUILD)/flags: libraries
	@mkdir -p $(@D)
	@echo "$$FLAGS" | cmp -s - $@ || echo "$$FLAGS" >$@

libraries:
	@command -v $(firstword $(CC)) >/dev/null || \
		{ echo '$(firstword $(CC)) is missing: install gcc' >&2; exit 1; }
	@command -v $(PKG_CONFIG) >/dev/null || \
		{ echo 'pkg-config is missing: install pkg-config (Debian) or pkgconf (Fedora)' >&2; exit 1; }
	@status=0; for library in $(REQUIRED); do \
		set -- $$(echo $$library | tr : ' '); \
		$(PKG_CONFIG) --exists $$1 || \
			{ echo "$$1 is missing: install $$2 (Debian) or $$3 (Fedora)" >&2; status=1; }; \
	done; exit $$status

clean:
	rm -rf build

# ---- Installing and packaging

# What the program says of itself. A cross build needs a native one to ask: NATIVE=path/to/it
NATIVE ?= $(BUILD)/ptinspect

$(BUILD)/ptinspect-findings.7: $(NATIVE)
	$(call say,GEN $@) $< explain --format man >$@

$(BUILD)/completion.bash $(BUILD)/completion.zsh: $(BUILD)/completion.%: $(NATIVE)
	$(call say,GEN $@) $< completion $* >$@

# mode : source : the variable that names the directory : the path below it
INSTALLED := 755:$(BUILD)/ptinspect:BINDIR:ptinspect \
	644:man/ptinspect.1:MANDIR:man1/ptinspect.1 \
	644:$(BUILD)/ptinspect-findings.7:MANDIR:man7/ptinspect-findings.7 \
	644:man/ptinspect.schema.json:DATADIR:ptinspect/ptinspect.schema.json \
	644:$(BUILD)/completion.bash:DATADIR:bash-completion/completions/ptinspect \
	644:$(BUILD)/completion.zsh:DATADIR:zsh/site-functions/_ptinspect
field = $(word $(1),$(subst :, ,$(2)))
destination = "$(DESTDIR)$($(call field,3,$(1)))/$(call field,4,$(1))"

define newline


endef

install: $(foreach file,$(INSTALLED),$(call field,2,$(file)))
	$(foreach file,$(INSTALLED),$(call say,INSTALL $(call field,4,$(file))) install -D \
		-m $(call field,1,$(file)) $(call field,2,$(file)) $(call destination,$(file))$(newline))

uninstall:
	$(foreach file,$(INSTALLED),$(call say,REMOVE $(call field,4,$(file))) \
		rm -f $(call destination,$(file))$(newline))
	@rmdir "$(DESTDIR)$(DATADIR)/ptinspect" 2>/dev/null || :

DISTRIBUTED := Makefile README.md CONTRIBUTING.md CHANGELOG.md .ci .clang-format .clang-tidy \
	.gitignore reader decoder report fixtures tests man
TARBALL = $(BUILD)/ptinspect-$(VERSION).tar.gz

dist:
	@mkdir -p $(BUILD)
	$(call say,TAR $(TARBALL)) tar -czf $(TARBALL) --sort=name --owner=0 --group=0 --numeric-owner \
		$(if $(SOURCE_DATE_EPOCH),--mtime=@$(SOURCE_DATE_EPOCH)) --exclude=__pycache__ \
		--transform='s,^,ptinspect-$(VERSION)/,' $(DISTRIBUTED)

deb: $(foreach file,$(INSTALLED),$(call field,2,$(file)))
	@rm -rf $(BUILD)/deb
	@$(MAKE) -s $(^:%=-o %) install V=1 DESTDIR=$(BUILD)/deb/debian/ptinspect PREFIX=/usr \
		BINDIR=/usr/bin DATADIR=/usr/share MANDIR=/usr/share/man
	@bash .ci/deb $(BUILD)/deb $(VERSION)

include tests/tests.mk

-include $(call files,$(BUILD)/reader $(BUILD)/decoder $(BUILD)/report $(BUILD)/tests,*.d)

.PHONY: all libraries clean install uninstall dist deb
.SECONDARY:
.DELETE_ON_ERROR:
