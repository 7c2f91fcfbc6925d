/*
 * A target cache: counts branch targets by address, so that each is attributed once and not each
 * time that it is reached. One thread uses a cache.
 *
 * What an address means depends on which task ran, and on what it had mapped then. Targets that
 * agree in all of that share a setting, and the cache counts pairs of a setting and an address.
 */
#pragma once

#include "decoder/trace/targets.h"
#include "report/sideband/trace_sideband.h"

/* Threads are told apart only if the set `keys` has their ID or their name. */
struct target_cache *target_cache_create(const struct trace_sideband *sideband, uint64_t keys);
void target_cache_destroy(struct target_cache *cache);

/* Returns what a target sink's take() returns. Drain a full cache before the next batch. */
uint64_t target_cache_add(struct target_cache *cache, const struct target_batch *batch);
bool target_cache_is_full(const struct target_cache *cache);

struct target_thread {
	int32_t tid;	  /* or NO_TASK */
	const char *comm; /* or NULL */
};

typedef void target_visitor(void *context, uint64_t address, struct attribution attribution,
			    struct target_thread thread, uint64_t count);

/* Visits all that was counted, in no useful order, and forgets it. */
void target_cache_drain(struct target_cache *cache, target_visitor *visit, void *context);
