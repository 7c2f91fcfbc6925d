/*
 * A binary together with its debug file: from a file offset to a symbol and a source line.
 */
#pragma once

#include "report/symbols/debug_info.h"
#include "report/symbols/extents.h"

struct binary {
	struct elf_file *file;
	struct elf_file *debug; /* or NULL */
	struct elf_file *named; /* whichever of the two has more symbols */
	struct extents symbols;
	struct debug_info *lines;
	bool lines_sought;
};

/* Takes over both files. */
struct binary *binary_create(struct elf_file *file, struct elf_file *debug);
void binary_destroy(struct binary *binary);

/* Mangled. NULL where no symbol covers the offset: the nearest one is not a good guess. */
const char *binary_symbol(const struct binary *binary, uint64_t offset);

struct source_line binary_line(struct binary *binary, uint64_t offset);
