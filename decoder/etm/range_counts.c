#include "decoder/etm/range_counts.h"

#define SLOTS (16 * KIB)

static unsigned int fixed_size(UNUSED const uint8_t *bytes, size_t size)
{
	return size >= OPCODE_SIZE ? OPCODE_SIZE : 0;
}

unsigned int thumb_size(const uint8_t *bytes, size_t size)
{
	unsigned int needed = size >= 2 && bytes[1] >= 0xe8 ? 4 : 2;

	return size >= needed ? needed : 0;
}

void range_counts_deinit(struct range_counts *counts)
{
	free(counts->slots);
	vector_deinit(&counts->used);
}

static void hand_in(struct range_count *slot, struct flow_worker *worker)
{
	uint64_t end = slot->start + slot->shape / 2;

	for (uint64_t at = slot->start; at < end;) {
		struct block *block = block_cache_range(worker->cache, at, end,
							slot->shape & 1 ? thumb_size : fixed_size);

		if (!block->length)
			break;
		block->count += slot->count;
		at = block->end;
	}
	slot->count = 0;
}

static void add_batch(struct range_counts *counts, struct flow_worker *worker)
{
	if (!counts->slots)
		counts->slots = alloc_zeroed(SLOTS, sizeof(*counts->slots));
	for (size_t i = 0; i < counts->batch_size; i++) {
		const struct range_count *range = &counts->batch[i];
		uint16_t index = (uint16_t)(range->start / OPCODE_SIZE % SLOTS);
		struct range_count *slot = &counts->slots[index];

		if (unlikely(!slot->count))
			*vector_push(&counts->used) = index;
		else if (unlikely(slot->start != range->start || slot->shape != range->shape ||
				  slot->count == UINT32_MAX))
			hand_in(slot, worker);
		if (likely(slot->count))
			slot->count++;
		else
			*slot = *range;
	}
	counts->batch_size = 0;
}

void range_counts_add(struct range_counts *counts, struct flow_worker *worker,
		      const struct etm_range *range)
{
	bool is_thumb = range->isa == ISA_T32;

	/* A tail needs the ranges in order. */
	if (worker->sink->keeps_tails) {
		worker_ran(worker, range->start, range->end, is_thumb ? thumb_size : fixed_size);
		return;
	}
	counts->batch[counts->batch_size++] =
		(struct range_count){ range->start,
				      2 * (uint32_t)(range->end - range->start) + is_thumb, 1 };
	if (counts->batch_size == RANGES_PER_BATCH)
		add_batch(counts, worker);
}

void range_counts_flush(struct range_counts *counts, struct flow_worker *worker)
{
	if (counts->batch_size)
		add_batch(counts, worker);
	vector_for_each(index, &counts->used)
		hand_in(&counts->slots[*index], worker);
	counts->used.count = 0;
}
