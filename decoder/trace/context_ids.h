/*
 * Context IDs: the numbers by which an Arm tracer says which thread runs.
 *
 * The kernel gives the tracer a thread's ID in the root PID namespace, while records have the IDs
 * of the recorder's namespace. So a context ID need not match any recorded thread.
 */
#pragma once

#include "decoder/trace/setup.h"

#define KEPT_CONTEXT_IDS 8

/* The first few distinct IDs. All zeros is an empty set. */
struct context_ids {
	uint32_t items[KEPT_CONTEXT_IDS];
	size_t count;
	bool has_more;
};

void context_ids_keep(struct context_ids *ids, uint32_t id);
void context_ids_add(struct context_ids *sum, const struct context_ids *other);

/* The thread that a context ID names, or `fallback` if it names none. `setup` may be NULL. */
int32_t context_id_thread(const struct trace_setup *setup, int32_t id, int32_t fallback);
