/*
 * Nodes: the code from one address up to the next branch that needs the trace, across direct jumps
 * and calls. A node is made when its address is first named, and built when it first runs.
 *
 * What each branch of a trace touches is kept apart from the rest, to fit the processor's caches.
 */
#pragma once

#include "decoder/flow/block_cache.h"
#include "decoder/flow/return_stack.h"

/* What a node can take by its `effect` alone. The first two are indexed by the bit. */
enum {
	TAKES_ZERO = 1 << 0,
	TAKES_ONE = 1 << 1,
	TAKES_TARGET = 1 << 2, /* that of a near branch */
	TAKES_ANY = 1 << 3,    /* whatever its last branch needs */
};

struct node {
	uint64_t count;
	node_id next[2];	    /* by the bit; 0 for the address that it pops */
	struct stack_effect effect; /* with its last branch */
	uint8_t branch;		    /* the last one's kind; BRANCH_NONE until it is built */
	uint8_t takes;
};

struct node_code {
	uint64_t address;
	struct block **blocks;
	uint32_t length;
	uint32_t cycle; /* the first of the blocks that repeat for ever; `length` if none do */
	uint64_t exit;	/* an address that it is known to reach only by its last branch, or 0 */
};

struct node_entry {
	uint64_t address;
	uint32_t cache;
	node_id node;
};

/* All zeros, and then nodes_clear(), is an empty set. */
struct nodes {
	struct block_cache *cache; /* the present one, in which they are found and built */
	uint32_t view_id;
	bool calls_are_slow; /* one that calls takes nothing by its effect alone */
	VECTOR(struct node) list;
	VECTOR(struct node_code) code;
	/* By view and address, with linear probing. A struct map is too slow for every branch. */
	struct node_entry *index;
	uint32_t index_mask;
};

void nodes_clear(struct nodes *nodes);
void nodes_deinit(struct nodes *nodes);

/* These two may move the nodes. */
node_id nodes_find(struct nodes *nodes, uint64_t address);
struct node *nodes_build(struct nodes *nodes, node_id id);

/* Adds their counts to their blocks, and returns the sum. */
uint64_t nodes_settle(struct nodes *nodes);

/* The entry for `address` in a view, or the free one where it belongs. */
static inline struct node_entry *nodes_probe(const struct nodes *nodes, uint32_t view,
					     uint64_t address)
{
	uint64_t slot = (address + ((uint64_t)view << 20)) * UINT64_C(0x9e3779b97f4a7c15) >> 32;

	for (;; slot++) {
		struct node_entry *entry = &nodes->index[slot & nodes->index_mask];

		if (likely(entry->address == address && entry->cache == view) || !entry->node)
			return entry;
	}
}

/* The node at `address` if there is one yet, or 0. */
static inline node_id nodes_recall(const struct nodes *nodes, uint64_t address)
{
	return nodes_probe(nodes, nodes->view_id, address)->node;
}
