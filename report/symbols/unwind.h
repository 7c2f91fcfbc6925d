/*
 * What a binary's unwind tables say about its functions: where each one lies, and where an
 * exception that passes through one of its calls is caught.
 *
 * strip(1) leaves .eh_frame and .gcc_except_table in place, so this also works where the symbols
 * are gone. Damaged tables are read as far as they go.
 */
#pragma once

#include "report/symbols/elf_file.h"

/* The code that one frame description entry (FDE) covers. All three numbers are link addresses. */
struct unwind_range {
	uint64_t start;
	uint64_t end;
	uint64_t lsda; /* its table of call sites and landing pads, or 0 */
	/* It starts with a frame already set up, as the cold part of a function does. */
	bool is_fragment;
	bool is_signal_return; /* signal handlers return to it */
};

typedef VECTOR(struct unwind_range) unwind_ranges;

/* Fills an empty list, in order of address. */
void unwind_ranges_read(const struct elf_file *file, unwind_ranges *ranges);

/* NULL if no range holds the address. */
const struct unwind_range *unwind_range_at(const unwind_ranges *ranges, uint64_t address);

/*
 * Returns where the unwinder goes when an exception reaches `address` in `range`, or 0 if nothing
 * handles it there.
 */
uint64_t unwind_landing_pad(const struct elf_file *file, const struct unwind_range *range,
			    uint64_t address);
