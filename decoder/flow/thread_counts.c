#include "decoder/flow/thread_counts.h"

void thread_counts_deinit(struct thread_counts *counts)
{
	vector_deinit(&counts->slots);
	map_deinit(&counts->by_origin);
	arena_deinit(&counts->arena);
}

size_t thread_counts_slot(struct thread_counts *counts, const struct code_origin *origin)
{
	size_t *slot = map_get(&counts->by_origin, (uintptr_t)origin);

	if (!slot) {
		slot = arena_one(&counts->arena, size_t);
		*slot = counts->slots.count;
		vector_push(&counts->slots)->origin = origin;
		map_set(&counts->by_origin, (uintptr_t)origin, slot);
	}
	return *slot;
}

void thread_counts_report(struct thread_counts *counts, struct flow_sink *sink,
			  const struct flow_identity *identity)
{
	if (!counts->slots.count)
		return;
	pthread_mutex_lock(&sink->lock);
	vector_for_each(slot, &counts->slots) {
		if (slot->count)
			sink->take_thread_count(sink, identity, slot->origin, slot->count);
		slot->count = 0;
	}
	pthread_mutex_unlock(&sink->lock);
}
