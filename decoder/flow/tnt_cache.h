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
	step_key key; /* the node that it starts at, and the bits that it is found by */
	node_id to;   /* 0 for the address that it pops */
	struct stack_effect effect;
	uint8_t rest;  /* the youngest of those bits, which it does not take */
	bool is_plain; /* it takes them all, and pops nothing */
	struct step_weight weight;
};

struct tnt_cache {
	struct tnt_cache_entry *entries;
	char *memory;
	unsigned int misses;
};

/* What changes with every branch. A fast loop keeps a copy of it in registers. */
struct graph_cursor {
	node_id at; /* the node that runs next; 0 while that is not known */
	struct return_stack stack;
};

void tnt_cache_init(struct tnt_cache *cache);
void tnt_cache_deinit(struct tnt_cache *cache);

/* Adds the counts of all entries to their nodes, and empties the cache. */
void tnt_cache_flush(struct tnt_cache *cache, struct nodes *nodes);

/* For the functions below. */
void tnt_cache_add_runs(struct nodes *nodes, const struct tnt_cache_entry *entry, uint64_t runs);
unsigned int tnt_cache_miss(struct tnt_cache *cache, struct nodes *nodes,
			    struct graph_cursor *cursor, unsigned int bits);

/* The next lookup waits for `from`, so that is only added, and the bits are what is hashed. */
static inline struct tnt_cache_entry *tnt_cache_slot(const struct tnt_cache *cache, node_id from,
						     unsigned int bits)
{
	return &cache->entries[(from + bits * 40503) % TNT_CACHE_SIZE];
}

/* The step that an entry takes. */
static inline step_key tnt_cache_step(const struct tnt_cache_entry *entry)
{
	return step_key_of(step_start(entry->key),
			   step_bits(entry->key) >> bits_count(entry->rest));
}

static ALWAYS_INLINE void tnt_cache_count(struct nodes *nodes, struct tnt_cache_entry *entry,
					  bool is_plain)
{
	if (unlikely(!++entry->count))
		tnt_cache_add_runs(nodes, entry, BIT(32));
	if (!nodes->records_steps)
		return;
	if (nodes->thread_counts)
		thread_counts_add(nodes->thread_counts, entry->weight);
	if (nodes->log)
		log_step(nodes->log, is_plain ? entry->key : tnt_cache_step(entry));
}

/* Of up to STEP_BITS bits, takes as many as built nodes can, and returns the rest. */
static ALWAYS_INLINE unsigned int tnt_cache_take(struct tnt_cache *cache, struct nodes *nodes,
						 struct graph_cursor *cursor, unsigned int bits)
{
	do {
		struct tnt_cache_entry *entry = tnt_cache_slot(cache, cursor->at, bits);
		bool hits = entry->key == step_key_of(cursor->at, bits);

		if (likely(hits && entry->is_plain)) {
			stack_grow(&cursor->stack, &entry->effect);
			cursor->at = entry->to;
			tnt_cache_count(nodes, entry, true);
			return NO_BITS;
		}
		if (!hits || stack_lacks(&cursor->stack, &entry->effect)) {
			if (!(nodes->list.items[cursor->at].takes & TAKES_ONE))
				break;

			/* By a copy, so that the cursor can stay in registers. */
			struct graph_cursor copy = *cursor;

			bits = tnt_cache_miss(cache, nodes, &copy, bits);
			*cursor = copy;
			break;
		}
		cursor->at = entry->to ?: stack_peek(&cursor->stack);
		stack_grow(&cursor->stack, &entry->effect);
		bits = entry->rest;
		tnt_cache_count(nodes, entry, false);
	} while (bits != NO_BITS);
	return bits;
}
