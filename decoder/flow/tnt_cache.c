#include "decoder/flow/tnt_cache.h"

#define MISSES_PER_EVICTION 32

void tnt_cache_init(struct tnt_cache *leaps, struct nodes *nodes)
{
	size_t size = sizeof(struct tnt_cache_entry);

	/* Aligned, so that no leap lies in two lines of the processor's cache. */
	*leaps =
		(struct tnt_cache){ nodes, .memory = alloc_zeroed(BIT(LEAP_CACHE_BITS) + 1, size) };
	leaps->slots = (void *)(leaps->memory + -(uintptr_t)leaps->memory % size);
}

void tnt_cache_deinit(struct tnt_cache *leaps)
{
	free(leaps->memory);
}

/*
 * Goes as far as one leap can, and adds `count` to each node on the way. False if it met a node
 * that is not built, and so may go further another time.
 */
static bool trace_leap(struct node *nodes, uint32_t key, uint64_t count,
		       struct tnt_cache_entry *leap)
{
	uint64_t bits = key & (BIT(LEAP_BITS + 1) - 1);
	int depth = 0;

	*leap = (struct tnt_cache_entry){ .key = key, .to = key >> (LEAP_BITS + 1) };
	for (; bits != NO_BITS && leap->to; bits = bits_after_oldest(bits)) {
		struct node *node = &nodes[leap->to];
		bool bit = bits_oldest(bits);

		if (node->branch == BRANCH_NONE)
			return false;
		if (!(node->takes >> bit & 1) || depth + node->effect.peak > MAX_PUSHES)
			break;
		node->count += count;
		for (int i = 0; i < node->effect.peak; i++)
			leap->effect.pushes[depth + i] = node->effect.pushes[i];
		if (depth + node->effect.peak > leap->effect.peak)
			leap->effect.peak = (uint8_t)(depth + node->effect.peak);
		depth += node->effect.growth;
		leap->to = node->next[bit] ?: (depth < 0 ? 0 : leap->effect.pushes[depth]);
	}
	leap->effect.growth = (int8_t)depth;
	leap->rest = (uint8_t)bits;
	leap->is_plain = bits == NO_BITS && leap->to;
	return true;
}

static void evict(struct tnt_cache *leaps, struct tnt_cache_entry *slot)
{
	if (slot->count)
		trace_leap(leaps->nodes->list.items, slot->key, slot->count,
			   &(struct tnt_cache_entry){ 0 });
	*slot = (struct tnt_cache_entry){ 0 };
}

void tnt_cache_settle(struct tnt_cache *leaps)
{
	for (size_t i = 0; i < BIT(LEAP_CACHE_BITS); i++)
		if (leaps->slots[i].key)
			evict(leaps, &leaps->slots[i]);
}

static void consider_leap(struct tnt_cache *leaps, node_id from, unsigned int bits)
{
	struct tnt_cache_entry *slot = leap_slot(leaps->slots, from, bits);
	struct tnt_cache_entry leap;

	if (slot->key && ++leaps->misses % MISSES_PER_EVICTION)
		return;
	if (trace_leap(leaps->nodes->list.items, leap_key(from, bits), 0, &leap) &&
	    leap.rest != bits) {
		evict(leaps, slot);
		*slot = leap;
	}
}

unsigned int tnt_cache_take_slowly(struct tnt_cache *leaps, struct graph_cursor *cursor,
				   unsigned int bits)
{
	struct node *nodes = leaps->nodes->list.items;
	struct graph_cursor copy = *cursor;
	unsigned int left = bits_count(bits);

	if (!nodes[copy.at].takes)
		return bits;
	consider_leap(leaps, copy.at, bits);
	while (left && cursor_try_bit(&copy, nodes, bits >> (left - 1) & 1))
		left--;
	*cursor = copy;
	return (unsigned int)bits_youngest(bits, left);
}
