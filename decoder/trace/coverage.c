#include "decoder/trace/coverage.h"

#define MAX_RANGES 256

void coverage_deinit(struct coverage *coverage)
{
	vector_deinit(&coverage->written);
	vector_deinit(&coverage->saved);
}

static bool continues(const struct position_range *range, uint64_t position)
{
	return range && range->start <= position && position <= range->end;
}

void coverage_add_aux(struct coverage *coverage, const struct aux_event *aux_event)
{
	const struct position_range *saved = vector_last(&coverage->saved);
	struct position_range *last = vector_last(&coverage->written);
	struct position_range range = {
		.start = aux_event->position,
		.end = add_saturating(aux_event->position, aux_event->size),
		.offset = aux_event->offset,
		.time = aux_event->mark.end,
	};

	/* Drop a range that is wholly saved, so that a loss is reported at a nearby record. */
	if (last && continues(saved, last->start) && continues(saved, last->end))
		*last = range;
	else if (continues(last, range.start))
		last->end = max_u64(last->end, range.end);
	else if (coverage->written.count < MAX_RANGES)
		*vector_push(&coverage->written) = range;
}

void coverage_add_auxtrace(struct coverage *coverage, uint64_t position, uint64_t size)
{
	struct position_range *last = vector_last(&coverage->saved);

	if (!continues(last, position) && coverage->saved.count < MAX_RANGES) {
		last = vector_push(&coverage->saved);
		last->start = position;
	}
	last->start = min_u64(last->start, position);
	last->end = max_u64(last->end, add_saturating(position, size));
}

static int compare_starts(const void *a, const void *b)
{
	return compare_u64(((const struct position_range *)a)->start,
			   ((const struct position_range *)b)->start);
}

static void note_missing(struct loss *loss, const struct position_range *range, uint64_t size)
{
	if (loss->count++ == 0) {
		loss->offset = range->offset;
		loss->time = range->time;
	}
	loss->bytes += size;
}

struct loss coverage_unsaved(struct coverage *coverage, uint64_t from)
{
	struct loss loss = { 0 };
	uint64_t at = from; /* bytes before this have been checked */
	size_t next_saved = 0;

	vector_sort(&coverage->written, compare_starts);
	vector_sort(&coverage->saved, compare_starts);
	vector_for_each(range, &coverage->written) {
		at = max_u64(at, range->start);
		for (; next_saved < coverage->saved.count; next_saved++) {
			const struct position_range *saved = &coverage->saved.items[next_saved];

			if (saved->start >= range->end)
				break;
			if (saved->start > at)
				note_missing(&loss, range, saved->start - at);
			at = max_u64(at, saved->end);
		}
		if (at < range->end)
			note_missing(&loss, range, range->end - at);
		at = max_u64(at, range->end);
	}
	return loss;
}
