/*
 * Range sums: turns the counts of ranges, which overlap and repeat, into a group for each
 * instruction.
 *
 * Ranges are collected and sorted, so that no instruction has to be looked up. All zeros is empty.
 */
#pragma once

#include "decoder/flow/sink.h"
#include "report/analysis/groups.h"

struct range_sums {
	VECTOR(struct counted_range) ranges;
	VECTOR(uint8_t) sizes;
	/* The keys that ranges have, with an offset of 0. A group's count is its index plus 1. */
	struct groups keys;
	uint64_t next_merge; /* the number of ranges at which equal ones are added up */
};

struct counted_range {
	uint64_t offset;
	uint64_t count;
	uint32_t key;	 /* an index in `keys` */
	uint32_t length; /* in instructions */
	size_t sizes;	 /* the index of the first one's */
};

void range_sums_deinit(struct range_sums *sums);

/* `key` is that of the first instruction. Its address counts only with `by_address`. */
void range_sums_add(struct range_sums *sums, struct group_key key, bool by_address,
		    const struct range_count *range);

/* Fills empty groups, and leaves them sorted by location. Nothing can be added to them afterwards.
 */
void range_sums_finish(struct range_sums *sums, bool by_address, struct groups *groups);
