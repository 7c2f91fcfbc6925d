/*
 * Counting the sample records in a sampler's trace into groups, with what their operations cost.
 */
#pragma once

#include "report/analysis/groups.h"
#include "report/facts/facts.h"
#include "report/sideband/trace_sideband.h"

/* Set the first three fields, and leave the rest zero. */
struct operation_counter {
	const struct trace_sideband *sideband;
	uint64_t keys; /* the set to group by */
	struct groups *groups;

	uint64_t doubts[DOUBT_COUNT]; /* records, by why they have no DSO */
	uint64_t of_unknown_thread;
	struct target_sink sink;
};

/* Call it once the sideband is finished. */
struct stream_observer operation_counter_start(struct operation_counter *counter);

/* Gives the groups their event and their periods, once the facts are read. */
void operation_counter_finish(struct operation_counter *counter, const struct event *event);

/* What the sample records lack for one of the keys. NULL if they lack nothing. */
const char *operations_why_unanswerable(const struct facts *facts, uint64_t keys);
