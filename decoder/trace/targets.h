/*
 * Branch targets: the addresses that a stream's packets hold, with what it says of when and who.
 */
#pragma once

#include "decoder/trace/operation.h"
#include "decoder/trace/setup.h"
#include "decoder/trace/stream.h"

/* More than can lie between two of Intel PT's sync points at the default psb_period. */
#define MAX_BATCH_TARGETS (16 * KIB)

/* Addresses that share all else. */
struct target_batch {
	const uint64_t *addresses;
	size_t count;
	int32_t cpu; /* NO_CPU unless its context switches can tell the thread */
	int32_t tid; /* or NO_TASK */
	bool in_guest;
	bool timed;
	uint64_t from; /* in perf's time, both included */
	uint64_t to;
	const struct operation *operation; /* from a sampler, at its one address. Else NULL */
};

/* Its operations may be called on several threads at once. */
struct target_sink {
	/* Returns a time up to which later targets may be given this batch's period; or 0. */
	uint64_t (*take)(struct target_sink *sink, const struct target_batch *batch);
	/* The branches that ended tracing, where no packet gives their target. */
	void (*take_exits)(struct target_sink *sink, const struct occurrences *exits);
	bool takes_empty; /* also a batch of no addresses, for the packets that it spans */
	/* Takes the address of each PTWRITE instruction, or 0 where none is given. May be NULL. */
	struct target_sink *ptwrites;
	const struct trace_setup *setup;
};
