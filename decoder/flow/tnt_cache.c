#include "decoder/flow/tnt_cache.h"

#define MISSES_PER_EVICTION 32

void tnt_cache_init(struct tnt_cache *cache)
{
	size_t size = sizeof(struct tnt_cache_entry);

	/* Aligned, so that no entry lies in two lines of the processor's cache. */
	*cache = (struct tnt_cache){ .memory = alloc_zeroed(TNT_CACHE_SIZE + 1, size) };
	cache->entries = (void *)(cache->memory + -(uintptr_t)cache->memory % size);
	cache->weights = alloc_zeroed(TNT_CACHE_SIZE, sizeof(*cache->weights));
}

void tnt_cache_deinit(struct tnt_cache *cache)
{
	free(cache->memory);
	free(cache->weights);
}

/* False if the entry cannot have one weight with this node in it. */
static bool add_weight(const struct nodes *nodes, node_id id, struct step_weight *sum)
{
	if (!nodes->thread_counts)
		return true;

	struct step_weight weight = nodes->weights.items[id];

	if (sum->instructions && weight.slot != sum->slot)
		return false;
	sum->slot = weight.slot;
	sum->instructions += weight.instructions;
	return true;
}

/*
 * Goes as far as one entry can. False if it met a node that is not built, so that it may go further
 * another time.
 */
static bool make_entry(const struct nodes *nodes, node_id from, unsigned int all,
		       struct tnt_cache_entry *entry, struct step_weight *weight)
{
	uint64_t bits = all;
	int depth = 0;

	*entry = (struct tnt_cache_entry){ .key = tnt_cache_key(from, all), .to = from };
	for (; bits != NO_BITS && entry->to; bits = bits_after_oldest(bits)) {
		const struct node *node = &nodes->list.items[entry->to];
		bool bit = bits_oldest(bits);

		if (node->branch == BRANCH_NONE)
			return false;
		if (!(node->takes >> bit & 1) || depth + node->effect.peak > MAX_PUSHES ||
		    !add_weight(nodes, entry->to, weight))
			break;
		for (int i = 0; i < node->effect.peak; i++)
			entry->effect.pushes[depth + i] = node->effect.pushes[i];
		if (depth + node->effect.peak > entry->effect.peak)
			entry->effect.peak = (uint8_t)(depth + node->effect.peak);
		depth += node->effect.growth;
		entry->to = node->next[bit] ?: (depth < 0 ? 0 : entry->effect.pushes[depth]);
	}
	entry->effect.growth = (int8_t)depth;
	entry->rest = (uint8_t)bits;
	return true;
}

static struct step step_of(const struct tnt_cache_entry *entry)
{
	uint32_t bits = entry->key >> TNT_KEY_SHIFT;

	return step_from((entry->key - tnt_cache_key(0, bits)) / TNT_KEY_SCALE,
			 bits >> bits_count(entry->rest));
}

void tnt_cache_add_runs(struct nodes *nodes, const struct tnt_cache_entry *entry, uint64_t runs)
{
	struct node_run list[STEP_BITS];
	size_t count = nodes_replay(nodes, step_of(entry), list);

	for (size_t i = 0; i < count; i++) {
		uint32_t *own = &nodes->list.items[list[i].id].runs[list[i].taken];

		if (*own + runs <= UINT32_MAX)
			*own += (uint32_t)runs;
		else
			nodes_add_runs(nodes, list[i].id, list[i].taken, runs);
	}
}

static void evict(struct nodes *nodes, struct tnt_cache_entry *entry)
{
	if (entry->count)
		tnt_cache_add_runs(nodes, entry, entry->count);
	*entry = (struct tnt_cache_entry){ 0 };
}

void tnt_cache_flush(struct tnt_cache *cache, struct nodes *nodes)
{
	for (size_t i = 0; i < TNT_CACHE_SIZE; i++)
		if (cache->entries[i].key)
			evict(nodes, &cache->entries[i]);
}

static void consider_entry(struct tnt_cache *cache, struct nodes *nodes, node_id from,
			   unsigned int bits)
{
	struct tnt_cache_entry *slot = tnt_cache_slot(cache->entries, tnt_cache_key(from, bits));
	struct tnt_cache_entry entry;
	struct step_weight weight = { 0 };

	if (slot->key && ++cache->misses % MISSES_PER_EVICTION)
		return;
	if (make_entry(nodes, from, bits, &entry, &weight) && entry.rest != bits) {
		evict(nodes, slot);
		entry.step = nodes->log ? steps_find(&nodes->steps, from, step_of(&entry).bits) : 0;
		*slot = entry;
		cache->weights[slot - cache->entries] = weight;
	}
}

/* Takes one bit, if the node can by its effect alone. No branch depends on the bit's value. */
static ALWAYS_INLINE bool try_bit(struct nodes *nodes, struct graph_cursor *cursor,
				  unsigned int bit)
{
	const struct node *node = &nodes->list.items[cursor->at];
	node_id popped = stack_peek(&cursor->stack);
	node_id next = node->next[bit];

	if (!(node->takes >> bit & 1) || !stack_apply(&cursor->stack, &node->effect))
		return false;
	nodes_count(nodes, cursor, bit, NO_BITS << 1 | bit);
	cursor->at = next | (popped & -(node_id)!next);
	return true;
}

unsigned int tnt_cache_miss(struct tnt_cache *cache, struct nodes *nodes,
			    struct graph_cursor *cursor, unsigned int bits)
{
	struct graph_cursor copy = *cursor;
	unsigned int left = bits_count(bits);

	consider_entry(cache, nodes, copy.at, bits);
	while (left && try_bit(nodes, &copy, bits >> (left - 1) & 1))
		left--;
	*cursor = copy;
	return (unsigned int)bits_youngest(bits, left);
}
