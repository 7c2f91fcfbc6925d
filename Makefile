# Targets and variables are described in CONTRIBUTING.md.

VERSION := 0.2.0

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
BUILD ?= build$(if $(SANITIZE),/$(SANITIZE))

all:

# $(call say,WORDS) starts a recipe line, and stands in for its command unless V=1.
say = $(if $(V),,@echo '  $(1)';)

# $(call field,N,ROW) is one of the fields of a row, which colons separate.
field = $(word $(1),$(subst :, ,$(2)))

# ---- Libraries

# pkg-config name : oldest version : Debian package : Fedora package
REQUIRED := libzstd:1.0:libzstd-dev:libzstd-devel jansson:2.11:libjansson-dev:jansson-devel \
	libdw:0.173:libdw-dev:elfutils-devel libelf:0.171:libelf-dev:elfutils-libelf-devel \
	libbpf:0.5:libbpf-dev:libbpf-devel zlib:1.2:zlib1g-dev:zlib-devel \
	liblzma:5.0:liblzma-dev:xz-devel
MODULES := $(foreach library,$(REQUIRED),$(call field,1,$(library)))

# $(call provides,HEADER,NAME,FLAGS) is 1 if a program can use that name of a library, else 0.
# A name that is new in the oldest version that we can use keeps older ones out.
provides = $(shell echo 'int main(void) { (void)$(2); return 0; }' | \
	$(CC) $(CPPFLAGS) -include $(1) -x c - $(LDFLAGS) $(3) -o /dev/null 2>/dev/null && echo 1 || echo 0)

IPT_LIBS := -lipt
OPENCSD_LIBS := -lopencsd_c_api -lopencsd
ZYDIS_LIBS := -lZydis
DEMANGLE_LIBS := -liberty
ifndef LIBIPT
LIBIPT := $(call provides,intel-pt.h,ppt_ptw,$(IPT_LIBS))
endif
ifndef OPENCSD
OPENCSD := $(call provides,opencsd/c_api/opencsd_c_api.h,OCSD_PROTOCOL_ETE,$(OPENCSD_LIBS))
endif
ifndef ZYDIS
ZYDIS := $(call provides,Zydis/Zydis.h,ZydisDecoderDecodeFull,$(ZYDIS_LIBS))
endif
# Distributions differ in where they put this header.
ifndef DEMANGLE
demangler_in = $(call provides,$(1),rust_demangle_callback,-DHAVE_DECL_BASENAME $(DEMANGLE_LIBS))
DEMANGLE := $(or $(filter 1,$(call demangler_in,libiberty/demangle.h)),$(call demangler_in,demangle.h))
endif

# An optional library's adapter NAME.c has a stand-in, NAME_absent.c. Its tests have NAME in theirs.
ADAPTERS := libipt:$(LIBIPT) opencsd:$(OPENCSD) zydis:$(ZYDIS) demangle:$(DEMANGLE)
PRESENT := $(patsubst %:1,%,$(filter %:1,$(ADAPTERS)))
ABSENT := $(patsubst %:0,%,$(filter %:0,$(ADAPTERS)))

WITHOUT_libipt := libipt 2 or later (Debian: libipt-dev, Fedora: libipt-devel): dump cannot list \
	Intel PT payloads
WITHOUT_opencsd := OpenCSD 1.0 or later (Debian: libopencsd-dev, Fedora: opencsd-devel): flow cannot \
	follow 32-bit Arm code or a tracer that speculates, and ETMv3 and PTM are not decoded
WITHOUT_zydis := Zydis 4 or later (Debian: libzydis-dev, Fedora: zydis-devel): flow cannot follow \
	Intel PT
WITHOUT_demangle := libiberty from 2020 or later (Debian: libiberty-dev, Fedora: binutils-devel): \
	C++ and Rust names stay mangled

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
		if ! $(PKG_CONFIG) --exists $$1; then status=1; \
			echo "$$1 is missing: install $$3 (Debian) or $$4 (Fedora)" >&2; \
		elif ! $(PKG_CONFIG) --atleast-version=$$2 $$1; then status=1; \
			echo "$$1 $$($(PKG_CONFIG) --modversion $$1) is too old: ptinspect needs $$2 or later" >&2; \
		fi; \
	done; exit $$status

clean:
	rm -rf build

# ---- Installing and packaging

# The program writes these files itself. A cross build needs either an EMULATOR to run it, or the
# path of a NATIVE one.
NATIVE ?= $(BUILD)/ptinspect

$(BUILD)/ptinspect-findings.7: $(NATIVE)
	$(call say,GEN $@) $(EMULATOR) $< explain --format man >$@

$(BUILD)/completion.bash $(BUILD)/completion.zsh: $(BUILD)/completion.%: $(NATIVE)
	$(call say,GEN $@) $(EMULATOR) $< completion $* >$@

# mode : source : the variable that names the directory : the path below it
INSTALLED := 755:$(BUILD)/ptinspect:BINDIR:ptinspect \
	644:man/ptinspect.1:MANDIR:man1/ptinspect.1 \
	644:man/ptinspect-formats.5:MANDIR:man5/ptinspect-formats.5 \
	644:man/ptinspect-decoding.7:MANDIR:man7/ptinspect-decoding.7 \
	644:man/ptinspect-limits.7:MANDIR:man7/ptinspect-limits.7 \
	644:$(BUILD)/ptinspect-findings.7:MANDIR:man7/ptinspect-findings.7 \
	644:man/ptinspect.schema.json:DATADIR:ptinspect/ptinspect.schema.json \
	644:$(BUILD)/completion.bash:DATADIR:bash-completion/completions/ptinspect \
	644:$(BUILD)/completion.zsh:DATADIR:zsh/site-functions/_ptinspect
INSTALLED_SOURCES := $(foreach file,$(INSTALLED),$(call field,2,$(file)))
destination = "$(DESTDIR)$($(call field,3,$(1)))/$(call field,4,$(1))"

define newline


endef

all: $(INSTALLED_SOURCES)

install: all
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

deb: $(INSTALLED_SOURCES)
	@rm -rf $(BUILD)/deb
	@$(MAKE) -s $(^:%=-o %) install V=1 DESTDIR=$(BUILD)/deb/debian/ptinspect PREFIX=/usr \
		BINDIR=/usr/bin DATADIR=/usr/share MANDIR=/usr/share/man
	@bash .ci/deb $(BUILD)/deb $(VERSION)

include tests/tests.mk

-include $(call files,$(BUILD)/reader $(BUILD)/decoder $(BUILD)/report $(BUILD)/tests,*.d)

.PHONY: all libraries clean install uninstall dist deb
.SECONDARY:
.DELETE_ON_ERROR:
