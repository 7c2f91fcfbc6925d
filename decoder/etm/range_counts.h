/*
 * Counts of ranges, on their way to a worker.
 *
 * Looking a range up in the worker costs half as much as decoding it. So a table by address adds
 * up the repeats first. It must be flushed before the worker changes task or is released.
 */
#pragma once

#include "decoder/etm/ranges.h"
#include "decoder/flow/worker.h"

#define RANGES_PER_BATCH 128

struct range_count {
	uint64_t start;
	uint32_t shape; /* twice its size, plus 1 for T32 */
	uint32_t count; /* 0 in a free slot */
};

/* All zeros is empty. */
struct range_counts {
	struct range_count *slots;
	VECTOR(uint16_t) used;
	/* Ranges wait here, so that the CPU can fetch many slots at once. */
	struct range_count batch[RANGES_PER_BATCH];
	size_t batch_size;
};

void range_counts_deinit(struct range_counts *counts);

/* Stands for worker_ran(). The range is shorter than 2 GiB. */
void range_counts_add(struct range_counts *counts, struct flow_worker *worker,
		      const struct etm_range *range);
void range_counts_flush(struct range_counts *counts, struct flow_worker *worker);

instruction_sizer thumb_size;
