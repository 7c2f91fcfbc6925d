/*
 * Counting a trace's branch targets into groups, as an observer of its streams.
 */
#pragma once

#include <pthread.h>

#include "decoder/trace/targets.h"
#include "decoder/trace/workers.h"
#include "report/analysis/groups.h"
#include "report/sideband/trace_sideband.h"

struct bpf_programs;

/* Set the first fields, and leave the rest zero. */
struct target_counter {
	const struct trace_sideband *sideband;
	uint64_t keys; /* the set of those that are wanted */
	/* A second counter, for the PTWRITE addresses; may be NULL. */
	struct target_counter *ptwrites;

	struct groups groups;
	uint64_t doubts[DOUBT_COUNT];		  /* targets, by why they have no DSO */
	struct occurrences exits_without_address; /* TIP.PGD packets that no FUP explains */

	bool of_ptwrites;
	struct target_sink sink;
	struct target_cache *caches[MAX_THREADS]; /* by thread */
	pthread_mutex_t lock;			  /* for the counts above */
};

/* Once the sideband is finished. */
struct stream_observer target_counter_start(struct target_counter *counter);

/* Completes the counts. Call it once the trace is finished. */
void target_counter_finish(struct target_counter *counter);

/* The rules about a BPF program ask whether the trace entered it. */
void target_counter_add_to_bpf(const struct target_counter *counter, struct bpf_programs *programs);

void target_counter_deinit(struct target_counter *counter);
