/*
 * Whether a file that ends early is still being written. The file cannot say, so this asks the
 * machine.
 */
#pragma once

#include "reader/source.h"

/* All zeros means that we saw no sign of a writer. There may still be one that we cannot see. */
struct growth {
	uint64_t bytes; /* that were added while we read the file */
	int32_t writer; /* a process that has it open for writing, or 0 */
};

/* `size` is what the file had when it was opened. */
struct growth growth_find(const struct source *source, uint64_t size);

static inline bool growth_is_seen(struct growth growth)
{
	return growth.bytes || growth.writer;
}
