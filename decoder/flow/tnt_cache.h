/*
 * Leaps: a cache of where up to six taken bits lead from a node.
 *
 * A leap is counted in place of its nodes, which get the count when it leaves the cache. Bits with
 * no leap go from node to node, and now and then get one, so that the common ones stay.
 */
#pragma once

#include "decoder/flow/bits.h"
#include "decoder/flow/nodes.h"

#define LEAP_BITS 6
#define LEAP_CACHE_BITS 15

struct tnt_cache_entry {
	uint64_t count;
	uint32_t key; /* the node that it starts at, and the bits */
	node_id to;   /* 0 for the address that it pops */
	struct stack_effect effect;
	uint8_t rest;  /* the bits that it does not take */
	bool is_plain; /* it takes them all, and pops nothing */
};

struct tnt_cache {
	struct nodes *nodes;
	struct tnt_cache_entry *slots;
	char *memory;
	unsigned int misses;
};

/* What changes with every branch. */
struct graph_cursor {
	node_id at; /* the node that runs next; 0 while that is not known */
	struct return_stack stack;
};

/* Takes one bit, if the node can by its effect alone. No branch depends on the bit's value. */
static inline bool cursor_try_bit(struct graph_cursor *cursor, struct node *nodes, unsigned int bit)
{
	struct node *node = &nodes[cursor->at];
	node_id popped = stack_peek(&cursor->stack);

	if (!(node->takes >> bit & 1) || stack_lacks(&cursor->stack, &node->effect))
		return false;
	node->count++;
	stack_grow(&cursor->stack, &node->effect);
	cursor->at = node->next[bit] | (popped & -(node_id)!node->next[bit]);
	return true;
}

void tnt_cache_init(struct tnt_cache *leaps, struct nodes *nodes);
void tnt_cache_deinit(struct tnt_cache *leaps);

/* Adds their counts to their nodes, and forgets them. */
void tnt_cache_settle(struct tnt_cache *leaps);

/* tnt_cache_take(), for bits that have no leap. */
unsigned int tnt_cache_take_slowly(struct tnt_cache *leaps, struct graph_cursor *cursor,
				   unsigned int bits);

static inline uint32_t leap_key(node_id from, unsigned int bits)
{
	return from << (LEAP_BITS + 1) | bits;
}

/* The node, which the last leap gave, is only added: nothing else waits for it. */
static inline struct tnt_cache_entry *leap_slot(struct tnt_cache_entry *slots, node_id from,
						unsigned int bits)
{
	return &slots[(from + bits * 40503) & (BIT(LEAP_CACHE_BITS) - 1)];
}

/* Takes of up to LEAP_BITS bits as many as built nodes can, and returns the rest. */
static inline unsigned int tnt_cache_take(struct tnt_cache *leaps, struct graph_cursor *cursor,
					  unsigned int bits)
{
	do {
		struct tnt_cache_entry *leap = leap_slot(leaps->slots, cursor->at, bits);
		bool hits = leap->key == leap_key(cursor->at, bits);

		if (likely(hits && leap->is_plain)) {
			leap->count++;
			stack_grow(&cursor->stack, &leap->effect);
			cursor->at = leap->to;
			return NO_BITS;
		}
		if (!hits || stack_lacks(&cursor->stack, &leap->effect)) {
			/* By a copy, so that the cursor can stay in registers. */
			struct graph_cursor copy = *cursor;

			bits = tnt_cache_take_slowly(leaps, &copy, bits);
			*cursor = copy;
			break;
		}
		leap->count++;
		cursor->at = leap->to ?: stack_peek(&cursor->stack);
		stack_grow(&cursor->stack, &leap->effect);
		bits = leap->rest;
	} while (bits != NO_BITS);
	return bits;
}
