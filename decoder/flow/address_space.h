/*
 * Address spaces: which block cache has the code at each address of a process.
 *
 * Code belongs to the file. A mapping of a file is bound to a cache that all processes share, and
 * that holds the code by its offset. The kernel has such a cache too. Everything else, such as
 * generated code, goes into the space's own cache, which can read any address of the process.
 */
#pragma once

#include "decoder/flow/block_cache.h"

/* A block cache, and how its addresses relate to those of the current space. */
struct code_region {
	struct block_cache cache;
	uint64_t first; /* the addresses of the cache that hold its code */
	uint64_t last;
	uint64_t bias; /* the space's address minus the cache's */
	bool is_shared;
	struct map pages;	   /* for nodes.c */
	struct code_region *older; /* of the same task */
};

struct binding {
	struct shared_mapping mapping;
	struct code_region *region;
};

/* One process's addresses, for as long as the code that it has used stays the same. */
struct address_space {
	struct code_region own;
	uint32_t id; /* from 1 */
	VECTOR(struct binding) bindings;
	struct map pages; /* for nodes.c */
};

/* All that one worker has decoded. */
struct address_spaces {
	struct code_source source; /* `valid` is that of the current space */
	struct address_space *current;
	VECTOR(struct address_space *) spaces;
	VECTOR(struct code_region *) shared;
	struct map spaces_by_task; /* the newest of each */
	struct map shared_by_task;
};

struct address_spaces *address_spaces_create(struct flow_sink *sink);
void address_spaces_destroy(struct address_spaces *all);

/* Hands all counts to the sink. */
void address_spaces_report(struct address_spaces *all);

/* Whether the current space is right for this task, instruction set and time. */
static inline bool address_spaces_stay(const struct address_spaces *all,
				       const struct flow_task *task, instruction_decoder *decode,
				       struct time_range now)
{
	return all->current && all->current->own.cache.task == task &&
	       all->current->own.cache.decode == decode &&
	       (time_range_covers(all->source.valid, now) ||
		time_range_equals(all->source.now, now));
}

/* Makes such a space the current one. */
void address_spaces_switch(struct address_spaces *all, const struct flow_task *task,
			   instruction_decoder *decode, struct time_range now);

/* The region for an address of the current space. It may bind a mapping. */
struct code_region *address_spaces_region(struct address_spaces *all, uint64_t address);

/* The address at which a space had this offset of a DSO. */
uint64_t address_space_locate(const struct address_space *space, const struct dso *dso,
			      uint64_t offset);

static inline bool region_has(const struct code_region *region, uint64_t address)
{
	return address >= region->first && address <= region->last;
}
