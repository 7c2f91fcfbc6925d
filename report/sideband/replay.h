/*
 * A walk over the sideband's task events and mappings in time order. The file has that order only
 * within one CPU's buffer. The walk can continue after more records have been added.
 */
#pragma once

#include "reader/base/vector.h"

struct mapping;
struct sideband;
struct task_event;

/* A position in the walk. All zeros is the start. */
struct replay {
	size_t task_events_taken;
	size_t mappings_taken;
	VECTOR(struct replay_run) runs; /* a heap, ordered by the next record of each run */
};

/* Exactly one of `event` and `mapping` is not NULL. */
typedef void replay_visitor(void *context, const struct task_event *event,
			    const struct mapping *mapping);

/* Visits those up to `time` that it has not yet visited, by time and then in file order. */
void replay_until(struct replay *replay, const struct sideband *sideband, uint64_t time,
		  replay_visitor *visit, void *context);
void replay_deinit(struct replay *replay);
