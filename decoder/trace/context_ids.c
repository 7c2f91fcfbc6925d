#include "decoder/trace/context_ids.h"

void context_ids_keep(struct context_ids *ids, uint32_t id)
{
	for (size_t i = 0; i < ids->count; i++)
		if (ids->items[i] == id)
			return;
	if (ids->count < KEPT_CONTEXT_IDS)
		ids->items[ids->count++] = id;
	else
		ids->has_more = true;
}

void context_ids_add(struct context_ids *sum, const struct context_ids *other)
{
	for (size_t i = 0; i < other->count; i++)
		context_ids_keep(sum, other->items[i]);
	sum->has_more |= other->has_more;
}

int32_t context_id_thread(const struct trace_setup *setup, int32_t id, int32_t fallback)
{
	if (id <= 0 || (setup && setup->threads && !map_get(setup->threads, (uint32_t)id)))
		return fallback;
	return id;
}
