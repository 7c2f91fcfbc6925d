/*
 * The implementations that the resolver of an IFUNC can pick, going by the addresses that it loads.
 */
#pragma once

#include "report/symbols/elf_file.h"

typedef VECTOR(uint64_t) ifunc_choices;

/* Adds the offset of each once. Only position-independent x86-64 code is understood. */
void ifunc_read_choices(const struct elf_file *file, uint64_t resolver_offset, uint64_t size,
			ifunc_choices *choices);
