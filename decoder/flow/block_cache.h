/*
 * A block cache: the code that one task has at its addresses, decoded once into blocks.
 *
 * A cache is right for as long as all the code that it has read stays the same. So new code at a
 * new address costs nothing, and only a change to code that was read calls for another cache.
 */
#pragma once

#include "decoder/flow/sink.h"

/* Instructions in a row, of one origin. Only the last one may branch. */
struct block {
	uint64_t start;
	uint64_t target; /* of a direct branch; in a block with no instruction, the bad address */
	const struct code_origin *origin;
	uint64_t runs[2];   /* of the whole block, by whether its branch was taken */
	uint32_t last_node; /* the last one that took it in, which shows a cycle */
	uint32_t function;  /* for block_functions.c; 0 until that has asked the sink */
	uint16_t size;	    /* in bytes */
	uint16_t length;    /* in instructions; 0 where there is no valid one */
	uint8_t branch;	    /* an enum branch_kind */
	bool has_target;
	bool is_range;	     /* another decoder has said how it ends */
	bool is_in_fragment; /* known once `function` is */
	uint8_t sizes[];
};

/* A range that another decoder has found to have run. */
struct flow_range {
	uint64_t start;
	uint64_t end; /* after its last instruction */
	instruction_sizer *sizer;
	enum branch_kind branch; /* of its last instruction */
	bool taken;
	bool has_target; /* the branch is direct, and goes to `target` when it is taken */
	uint64_t target;
};

/* What the caches of one worker have in common. */
struct code_source {
	struct flow_sink *sink;
	struct arena arena;
	struct time_range now;	 /* code is read as it was in this time range */
	struct time_range valid; /* every read narrows it to the time in which its code held */
};

/* Set the first four fields, and leave the rest zero. */
struct block_cache {
	struct code_source *source;
	const struct flow_task *task;
	instruction_decoder *decode; /* NULL if it has only ranges */
	struct time_range valid;

	struct time_range last_read;
	bool is_momentary; /* code changed within that time range, so the cache is right for no
			      other */

	struct map code;     /* by aligned unit */
	struct map by_start; /* blocks */
	struct map ranges;   /* by start */
	struct map parts;    /* for a block, the counts of its incomplete runs by their length */
	VECTOR(struct block *) blocks;
	VECTOR(const struct code_origin *) origins; /* each once, of all the code that was read */
	struct map known_origins;
};

/* Hands the counts of ranges and of direct branches to the sink. */
void block_cache_report(struct block_cache *cache);
void block_cache_deinit(struct block_cache *cache);

static inline bool block_cache_holds(const struct block_cache *cache, struct time_range when)
{
	return cache->is_momentary ? time_range_equals(cache->last_read, when)
				   : time_range_covers(cache->valid, when);
}

/* Every time range within this one is right for the cache. */
static inline struct time_range block_cache_valid(const struct block_cache *cache)
{
	return cache->is_momentary ? NO_TIME : cache->valid;
}

/* The cache now rests on something that holds only in this time range. */
void block_cache_narrow(struct block_cache *cache, struct time_range valid);

const struct flow_code *block_cache_code(struct block_cache *cache, uint64_t address);

/* The block that starts at `address`. It ends at the first branch, if not before. */
struct block *block_cache_block(struct block_cache *cache, uint64_t address);

/*
 * The same without a look-up, for a caller that asks only once for each address. The block is not
 * remembered, so the function above may make a second one of that code.
 */
struct block *block_cache_new_block(struct block_cache *cache, uint64_t address);

/* The first block of a range. The one that ends the range has its branch. */
struct block *block_cache_range(struct block_cache *cache, const struct flow_range *range);

/* Counts a run of the first `length` instructions, in which no branch is known to have ended it. */
void block_cache_count_part(struct block_cache *cache, struct block *block, unsigned int length);

static inline uint64_t block_end(const struct block *block)
{
	return block->start + block->size;
}

static inline bool block_calls(const struct block *block)
{
	return block->branch == BRANCH_CALL || block->branch == BRANCH_INDIRECT_CALL;
}

static inline bool block_branches(const struct block *block)
{
	return block->branch != BRANCH_NONE && block->branch != BRANCH_PAGING;
}

/* Of its instruction of that index. */
uint64_t block_address(const struct block *block, unsigned int index);

/* Of its last instruction, or its start if it has none. */
static inline uint64_t block_last_address(const struct block *block)
{
	return block_end(block) - (block->length ? block->sizes[block->length - 1] : 0);
}
