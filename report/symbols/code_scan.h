/*
 * What the bytes of a binary say about its functions, where its symbols do not.
 */
#pragma once

#include "report/symbols/elf_file.h"

struct code_extent {
	uint64_t offset;
	uint64_t size;
};

typedef VECTOR(struct code_extent) code_extents;

/* The functions that have unwind information, which strip leaves in place. Sorted by offset. */
void elf_file_read_unwound(const struct elf_file *file, code_extents *functions);

/*
 * The code whose addresses an IFUNC's resolver loads, and so may pick, each once and with the size
 * 0. Only position-independent x86-64 code is understood.
 */
void elf_file_read_choices(const struct elf_file *file, struct code_extent resolver,
			   code_extents *choices);
