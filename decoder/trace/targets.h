/*
 * Branch targets: the addresses in a stream's packets, with their time and thread where the stream
 * gives them.
 */
#pragma once

#include "decoder/trace/operation.h"
#include "decoder/trace/setup.h"
#include "decoder/trace/stream.h"

/* More than can lie between two of Intel PT's sync points at the default psb_period. */
#define MAX_BATCH_TARGETS (16 * KIB)

/* Addresses that have the same CPU, thread and range of time. */
struct target_batch {
	const uint64_t *addresses;
	size_t count;
	int32_t cpu; /* NO_CPU unless its context switches can tell the thread */
	int32_t tid; /* or NO_TASK */
	bool in_guest;
	bool timed;
	uint64_t from; /* in perf's time, both included */
	uint64_t to;
	/* For a sampler, the operation at the batch's only address; otherwise NULL. */
	const struct operation *operation;
};

/* Its operations may be called on several threads at once. */
struct target_sink {
	/* Returns a time up to which later targets may reuse this batch's time range, or 0. */
	uint64_t (*take)(struct target_sink *sink, const struct target_batch *batch);
	/* The branches that ended tracing, where no packet gives their target. */
	void (*take_exits)(struct target_sink *sink, const struct occurrences *exits);
	bool takes_empty; /* take() also wants batches with no addresses, to count their packets */
	/* Takes the address of each PTWRITE instruction, or 0 where none is given. May be NULL. */
	struct target_sink *ptwrites;
	const struct trace_setup *setup;
};
