/*
 * A binary on disk: its build-id, its loadable segments and its symbols. The libelf adapter.
 *
 * An address here is always a link address, as nm prints it; an offset is a position in the file,
 * as filters and mappings give it. Segments convert between the two. Any class, byte order and
 * machine is read, and a damaged table is read up to the damage.
 */
#pragma once

#include "reader/base/arena.h"
#include "reader/base/vector.h"
#include "reader/build_id.h"
#include "reader/error.h"

struct elf_segment {
	uint64_t address;
	uint64_t offset;
	uint64_t size; /* in the file */
	bool executable;
};

struct elf_symbol {
	const char *name; /* mangled; lives as long as the file */
	uint64_t address; /* without Arm's Thumb bit */
	uint64_t size;	  /* 0 if the table gives none */
	bool function;
	bool ifunc;  /* the function is a resolver, which picks the one that does the work */
	bool global; /* neither local nor weak */
	bool weak;
};

typedef VECTOR(struct elf_symbol) elf_symbols;

struct elf_section {
	struct cursor bytes; /* little-endian, as x86 and Arm code is; its offset is an address */
	uint64_t alignment;
};

/* A word that the dynamic linker fills with the address of a symbol, or with an IFUNC's choice. */
struct elf_slot {
	uint64_t address;
	const char *symbol; /* or NULL */
	uint64_t resolver;  /* of the IFUNC */
};

typedef VECTOR(struct elf_slot) elf_slots;

struct elf_file {
	int descriptor; /* lent to libdw */
	uint64_t size;
	struct build_id build_id;
	uint64_t entry;
	uint16_t machine;
	bool is_32_bit;
	bool is_big_endian;
	bool program; /* as opposed to a library, whose entry point means nothing */
	VECTOR(struct elf_segment) segments;

	/* Filled by elf_file_load_symbols(): the defined ones, sorted by address. */
	elf_symbols symbols;
	bool symbols_loaded;
	bool stripped; /* only the dynamic symbols are left */

	VECTOR(size_t) hidden; /* the indexes of sections */
	void *image;	       /* of a file that is in memory */
	void *library;
};

/* NULL on failure. The error does not repeat the path. */
struct elf_file *elf_file_open(const char *path, struct error *error);

/* Opens a recorded path inside a sysroot, which may be NULL. */
struct elf_file *elf_file_open_in(const char *sysroot, const char *path, struct error *error);

/*
 * For its symbols only. Takes ownership of `bytes`, which come from malloc. Returns NULL if they
 * are not an ELF file.
 */
struct elf_file *elf_file_from_memory(void *bytes, size_t size);

void elf_file_close(struct elf_file *file);

static inline void elf_file_close_indirect(struct elf_file **file)
{
	elf_file_close(*file);
}

#define AUTO_ELF_FILE CLEANUP(elf_file_close_indirect)

/* The name of the file's separate debug file, and its CRC-32. NULL if it names none. */
const char *elf_file_debug_link(struct elf_file *file, uint32_t *checksum);

/* False if no loadable segment holds it. */
bool elf_file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset);
bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address);

/* Reads at a link address, up to the end of its segment. Returns how many bytes there were. */
size_t elf_file_read(const struct elf_file *file, uint64_t address, void *bytes, size_t size);

/*
 * `arch` is as uname gives it. Also returns true if it is NULL, or an architecture with no tracer
 * that we know.
 */
bool elf_file_runs_on(const struct elf_file *file, const char *arch);

void elf_file_load_symbols(struct elf_file *file);

/* Loads them, and gives the list to the caller. */
elf_symbols elf_file_take_symbols(struct elf_file *file);

#define PLT_SUFFIX "@plt"

/*
 * These append to `symbols`, in no order. The first adds the dynamic symbols. The second adds
 * NAME@plt for each PLT stub, and a symbol that spans each PLT section. An IFUNC's stub is named
 * after a symbol that is already in the list, which must be sorted.
 */
void elf_file_add_dynamic_symbols(const struct elf_file *file, elf_symbols *symbols);
void elf_file_add_plt_symbols(const struct elf_file *file, elf_symbols *symbols,
			      struct arena *arena);
void elf_symbols_sort(elf_symbols *symbols);

/*
 * Ranks aliases. The name that a programmer would write ranks highest: malloc, not __libc_malloc.
 */
uint64_t elf_symbol_rank(const struct elf_symbol *symbol);

/* All zeros if there is none. The bytes live as long as the file. */
struct elf_section elf_file_section(const struct elf_file *file, const char *name);

/*
 * The sections whose names the filter accepts seem to have no contents, until they are shown again.
 * The file on disk stays as it is.
 */
typedef bool section_filter(const char *name);
void elf_file_hide_sections(struct elf_file *file, section_filter *accepts);
void elf_file_show_sections(struct elf_file *file);

/* Sorted by address. */
void elf_file_read_slots(const struct elf_file *file, elf_slots *slots);
