/*
 * Range sums: turns the counts of ranges, which overlap and repeat, into counts of instructions.
 *
 * Ranges are collected and sorted, so that no instruction has to be looked up.
 */
#pragma once

#include "decoder/flow/sink.h"
#include "report/analysis/groups.h"

struct counted_range {
	union {
		struct group *group;
		uint64_t group_key; /* to sort by */
	};
	uint64_t offset;
	uint64_t count;
	uint64_t length : 16; /* in instructions */
	uint64_t sizes : 48;  /* the index of its first instruction's size */
};

/* Set the first two fields, and leave the rest zero. */
struct range_sums {
	struct groups *groups;
	bool by_address;

	VECTOR(struct counted_range) ranges;
	VECTOR(uint8_t) sizes;
	uint64_t next_merge; /* the number of ranges at which equal ones are added up */
};

/* `key` is that of the first instruction. */
void range_sums_add(struct range_sums *sums, struct group_key key, const struct range_count *range);

/* Gives the groups their instructions, sorts them, and frees the rest. */
void range_sums_finish(struct range_sums *sums);
