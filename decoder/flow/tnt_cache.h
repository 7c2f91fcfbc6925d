/*
 * The TNT cache: remembers where up to STEP_BITS bits lead from a node.
 *
 * An entry is counted in place of its nodes, which get the count when it leaves the cache. Bits
 * that have no entry go from node to node. Now and then they are given one, so that the common ones
 * stay.
 */
#pragma once

#include "decoder/flow/bits.h"
#include "decoder/flow/nodes.h"

#define TNT_CACHE_SIZE BIT(15)

struct tnt_cache_entry {
	uint32_t count;
	uint32_t key; /* of the node that it starts at, and the bits that it is found by */
	node_id to;   /* 0 for the address that it pops */
	struct stack_effect effect;
	uint8_t rest; /* the bits that it does not take */
	step_id step; /* what it takes, if there is a log */
};

_Static_assert(HAS_ROOM_FOR_EFFECT(struct tnt_cache_entry), "see return_stack.h");

struct tnt_cache {
	struct tnt_cache_entry *entries;
	struct step_weight *weights; /* by entry, for the counts of threads */
	char *memory;
	unsigned int misses;
};

void tnt_cache_init(struct tnt_cache *cache);
void tnt_cache_deinit(struct tnt_cache *cache);

/* Adds the counts of all entries to their nodes, and empties the cache. */
void tnt_cache_flush(struct tnt_cache *cache, struct nodes *nodes);

/* For the functions below. */
void tnt_cache_add_runs(struct nodes *nodes, const struct tnt_cache_entry *entry, uint64_t runs);
unsigned int tnt_cache_miss(struct tnt_cache *cache, struct nodes *nodes,
			    struct graph_cursor *cursor, unsigned int bits);

/*
 * The next lookup waits for `from`, so that is only scaled and added, which is one instruction. One
 * product puts the bits at the top of the key, and also spreads them over the slots.
 */
#define TNT_KEY_SCALE 4
#define TNT_KEY_SHIFT (32 - STEP_BITS - 1)
#define TNT_KEY_SPREAD 50069
#define TNT_KEY_FACTOR (BIT(TNT_KEY_SHIFT) + TNT_KEY_SPREAD)
#define TNT_KEY_NODES ((BIT(TNT_KEY_SHIFT) - (TNT_KEY_SPREAD << (STEP_BITS + 1))) / TNT_KEY_SCALE)

static inline uint32_t tnt_cache_key(node_id from, unsigned int bits)
{
	return from * TNT_KEY_SCALE + bits * (uint32_t)TNT_KEY_FACTOR;
}

static inline struct tnt_cache_entry *tnt_cache_slot(struct tnt_cache_entry *entries, uint32_t key)
{
	size_t scaled = key & (TNT_CACHE_SIZE - 1) * TNT_KEY_SCALE;

	return (void *)((char *)entries + scaled * (sizeof(*entries) / TNT_KEY_SCALE));
}

/* Of up to STEP_BITS bits, takes as many as built nodes can, and returns the rest. */
static ALWAYS_INLINE unsigned int tnt_cache_take(struct tnt_cache *cache, struct nodes *nodes,
						 struct graph_cursor *cursor, unsigned int bits)
{
	do {
		node_id from = cursor->at;
		uint32_t key = tnt_cache_key(from, bits);
		struct tnt_cache_entry *entry = tnt_cache_slot(cache->entries, key);
		node_id to = likely(entry->to) ? entry->to : stack_peek(&cursor->stack);

		if (unlikely(entry->key != key || !stack_apply(&cursor->stack, &entry->effect))) {
			if (!(nodes->list.items[from].takes & TAKES_ONE))
				break;

			/* By a copy, so that the cursor can stay in registers. */
			struct graph_cursor copy = *cursor;

			bits = tnt_cache_miss(cache, nodes, &copy, bits);
			cursor->at = copy.at;
			cursor->stack = copy.stack;
			break;
		}
		cursor->at = to;
		bits = entry->rest;
		if (unlikely(!++entry->count))
			tnt_cache_add_runs(nodes, entry, BIT(32));
		if (cursor->records & RECORDS_THREAD_COUNTS)
			thread_counts_add(nodes->thread_counts,
					  cache->weights[entry - cache->entries]);
		if (cursor->records & RECORDS_LOG)
			log_step(nodes->log, entry->step);
	} while (unlikely(bits != NO_BITS));
	return bits;
}
