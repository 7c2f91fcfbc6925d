/*
 * A view: the code that one task had at its addresses, decoded once into blocks that are counted.
 *
 * It holds for as long as all that it has read does. So new code at a new address costs nothing,
 * and only a change to code that was read calls for another view.
 */
#pragma once

#include "decoder/flow/instruction.h"
#include "decoder/flow/sink.h"

/* Instructions in a row, of one origin. Only the last one may branch. */
struct block {
	uint64_t start;
	uint64_t end;
	uint64_t target;
	const struct code_origin *origin;
	uint64_t count;
	uint64_t *partial_counts; /* for each instruction, of runs that ended early; or NULL */

	/* One of a range has these, which tell it from others that start at its address. */
	uint64_t limit;
	instruction_sizer *sizer;
	struct block *same_start;

	uint32_t last_node; /* the graph's: the last one that took it in */
	enum branch_kind branch;
	unsigned int length; /* in instructions; 0 where there is no valid one */
	uint8_t sizes[];
};

/* Set the first six fields, and leave the rest zero. */
struct block_cache {
	struct flow_sink *sink;
	struct arena *arena;
	const struct flow_task *task;
	instruction_decoder *decode; /* NULL if it counts ranges */
	uint32_t id;		     /* among the worker's, from 1 */
	struct period valid;

	struct period now; /* what it reads is as of this period */
	bool momentary;	   /* code changed within `now`, so it holds for no other period */
	struct map code;   /* by aligned unit */
	struct map blocks; /* by start */
	struct block_cache *older;
};

/* Hands the counts to the sink. */
void block_cache_finish(struct block_cache *view);

static inline bool block_cache_holds(const struct block_cache *view, struct period period)
{
	return view->momentary ? period_equals(view->now, period)
			       : period_covers(view->valid, period);
}

const struct flow_code *block_cache_code(struct block_cache *view, uint64_t address);

/* The block that starts at `address`. It ends at the first branch, if not before. */
struct block *block_cache_block(struct block_cache *view, uint64_t address);

/* The first block of the range [start, end), whose branches do not matter. */
struct block *block_cache_range(struct block_cache *view, uint64_t start, uint64_t end,
				instruction_sizer *sizer);

/* Counts a run of only the first `length` instructions. */
void block_cache_count_part(struct block_cache *view, struct block *block, unsigned int length);

static inline bool block_calls(const struct block *block)
{
	return block->branch == BRANCH_CALL || block->branch == BRANCH_INDIRECT_CALL;
}

/* Of its instruction of that index. */
uint64_t block_address(const struct block *block, unsigned int index);
