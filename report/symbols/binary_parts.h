/*
 * What binary.c, which has the symbols, shares with debug_info.c, which has the DWARF.
 */
#pragma once

#include "report/symbols/binary.h"

/* The addresses of a symbol or a sequence of lines. They may nest, and the innermost is found. */
struct extent {
	uint64_t start;
	uint64_t end;
	uint64_t item;	/* the index of what it stands for */
	uint64_t rank;	/* among extents with the same start, the highest rank wins */
	uint64_t reach; /* the highest end so far, once sorted */
};

typedef VECTOR(struct extent) extent_list;

struct binary {
	struct elf_file *file;		/* NULL for a list of symbols */
	struct elf_file *debug;		/* or NULL */
	struct elf_file *minidebuginfo; /* or NULL */
	bool is_stripped;
	elf_symbols table;
	extent_list symbols; /* items are in the table */
	bool shifted;	     /* an offset plus `shift` is its address, whatever the segments say */
	uint64_t shift;
	struct arena arena;

	struct debug_info *debug_info; /* NULL until it is first needed */
};

void extents_sort(extent_list *extents);
const struct extent *extents_find(const extent_list *extents, uint64_t address);

/* The extent that holds an offset, whose link address it also gives. */
const struct extent *binary_extent_at(const struct binary *binary, const extent_list *extents,
				      uint64_t offset, uint64_t *address);

/* False unless an executable segment holds the address. */
bool binary_offset_of_code(const struct binary *binary, uint64_t address, uint64_t *offset);

void debug_info_destroy(struct debug_info *info);
