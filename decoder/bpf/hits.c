#include "decoder/bpf/hits.h"

#include "reader/base/search.h"

#define QUEUE_LENGTH (128 * KIB)
#define MAX_STRAYS (256 * KIB)
#define MAX_OVERLAPS 64

struct stray {
	uint64_t time; /* of the last hit */
	uint64_t count;
};

void bpf_hits_deinit(struct bpf_hits *hits)
{
	vector_deinit(&hits->code);
	vector_deinit(&hits->queue);
	map_deinit(&hits->strays);
	arena_deinit(&hits->arena);
}

void bpf_hits_add_code(struct bpf_hits *hits, struct bpf_code *code)
{
	if (code->address)
		*vector_push(&hits->code) = code;
}

static int compare_to(const struct bpf_code *code, uint64_t address, uint64_t time)
{
	return compare_u64(code->address, address) ?: compare_u64(code->from, time);
}

static int compare_code(const void *a, const void *b)
{
	const struct bpf_code *other = *(struct bpf_code *const *)b;

	return compare_to(*(struct bpf_code *const *)a, other->address, other->from);
}

static void sort_code(struct bpf_hits *hits)
{
	uint64_t reach = 0;

	if (hits->sorted_count == hits->code.count)
		return;
	hits->sorted_count = hits->code.count;
	vector_sort(&hits->code, compare_code);
	vector_for_each(code, &hits->code) {
		reach = max_u64(reach, add_saturating((*code)->address, (*code)->size));
		(*code)->reach = reach;
	}
}

/* The last code that does not sort after this address and time. */
static struct bpf_code *last_up_to(const struct bpf_hits *hits, uint64_t address, uint64_t time)
{
	size_t low = partition_point(i, hits->code.count,
				     compare_to(hits->code.items[i], address, time) <= 0);

	return low ? hits->code.items[low - 1] : NULL;
}

struct bpf_code *bpf_hits_find(const struct bpf_hits *hits, uint64_t address, uint64_t time)
{
	uint64_t start = address;

	for (int tries = 0; tries < MAX_OVERLAPS; tries++) {
		const struct bpf_code *nearest = last_up_to(hits, start, UINT64_MAX);

		if (!nearest || nearest->reach <= address)
			break;

		struct bpf_code *code = last_up_to(hits, nearest->address, time ?: UINT64_MAX);

		if (code && code->address == nearest->address &&
		    address - code->address < code->size && (!code->until || time <= code->until))
			return code;
		start = nearest->address - 1;
	}
	return NULL;
}

static void keep_stray(struct bpf_hits *hits, const struct bpf_hit *hit)
{
	struct stray *stray = map_get(&hits->strays, hit->address);

	if (!stray) {
		if (hits->strays.count >= MAX_STRAYS)
			return;
		stray = arena_one(&hits->arena, struct stray);
		map_set(&hits->strays, hit->address, stray);
	}
	stray->time = hit->time;
	stray->count++;
}

static void flush_hit(struct bpf_hits *hits, const struct bpf_hit *hit)
{
	struct bpf_code *code = bpf_hits_find(hits, hit->address, hit->time);

	if (code)
		code->hits[BPF_HIT_SAMPLE]++;
	else if (!hits->finished)
		keep_stray(hits, hit);
}

static void flush_older_half(struct bpf_hits *hits)
{
	const size_t half = QUEUE_LENGTH / 2;

	sort_code(hits);
	for (size_t i = 0; i < half; i++)
		flush_hit(hits, &hits->queue.items[i]);
	memcpy(hits->queue.items, hits->queue.items + half, half * sizeof(struct bpf_hit));
	hits->queue.count = half;
}

void bpf_hits_add(struct bpf_hits *hits, struct bpf_hit hit)
{
	*vector_push(&hits->queue) = hit;
	if (hits->queue.count == QUEUE_LENGTH)
		flush_older_half(hits);
}

void bpf_hits_finish(struct bpf_hits *hits)
{
	hits->finished = true;
	sort_code(hits);
	vector_for_each(hit, &hits->queue)
		flush_hit(hits, hit);
	vector_deinit(&hits->queue);

	map_for_each(entry, &hits->strays) {
		const struct stray *stray = entry->value;
		struct bpf_code *code = bpf_hits_find(hits, entry->key, stray->time);

		if (code)
			code->hits[BPF_HIT_SAMPLE] += stray->count;
	}
}
