/*
 * A flow sink: knows the tasks and their code, and takes what was followed.
 *
 * Workers call it one at a time, under its lock, and in no useful order. Tasks and origins are
 * the sink's own types, which they only compare and hand back. Times are perf's.
 */
#pragma once

#include <pthread.h>

#include "decoder/trace/period.h"
#include "decoder/trace/setup.h"
#include "decoder/trace/stream.h"
#include "reader/base/vector.h"

struct ordered_stream;
struct flow_task;   /* who may have run, as far as the trace and the sideband tell */
struct code_origin; /* where a range of their addresses gets its code from */

#define STOP_REASONS(X) \
	X(NO_CODE, "no-code")	/* the bytes at an address are not to be had */ \
	X(MISMATCH, "mismatch") /* the code cannot have written this trace */ \
	X(NO_TASK, "no-task")	/* it is not known whose address it is */ \
	X(LOST, "lost")		/* an overflow, a gap or a bad packet */

enum stop_reason {
#define X(symbol, name) STOP_##symbol,
	STOP_REASONS(X)
#undef X
	STOP_REASON_COUNT
};

/* What a stream says of who runs, and when. */
struct exec_context {
	int32_t cpu; /* NO_CPU unless its context switches can tell the thread */
	int32_t tid; /* or NO_TASK */
	bool in_guest;
	bool timed;
	struct period period;
	uint64_t offset; /* in the file, or 0; it orders tails of equal time */
};

struct flow_identity {
	const struct flow_task *task;
	bool certain;	     /* it is one known thread */
	struct period valid; /* any period within this has the same answer */
};

#define FLOW_CODE_SIZE 256

/* A range of addresses as a task saw it, within one aligned unit of FLOW_CODE_SIZE bytes. */
struct flow_code {
	uint64_t start;
	uint64_t size;
	const struct code_origin *origin;
	struct period valid; /* any period within this has the same answer */
	bool present;
	enum stop_reason lack; /* otherwise STOP_NO_CODE or STOP_NO_TASK */
	uint8_t bytes[FLOW_CODE_SIZE];
};

/* An instruction that ran, and the moment at which it did. */
struct flow_tail_step {
	const struct code_origin *origin;
	uint64_t address;
	uint64_t time; /* 0 if unknown */
	uint64_t offset;
};

/* The end of a stretch in which one task ran. */
struct flow_tail {
	struct flow_tail_step last;
	bool stopped;			    /* `last` is where following failed */
	const struct flow_tail_step *calls; /* their targets, oldest first */
	size_t call_count;
};

/* Stops that share their reason and origin. */
struct decode_errors {
	enum stop_reason reason;
	const struct code_origin *origin; /* NULL if no address was known */
	struct occurrences occurrences;
	uint64_t address;  /* of the first */
	uint64_t skipped;  /* branches */
	bool is_own_fault; /* one was a mismatch that no other origin's code can have led to */
};

struct flow_sink {
	/* The period to ask with, in place of a moment's own. Needs no lock. */
	struct period (*period_of)(const struct flow_sink *sink, const struct exec_context *moment);
	struct flow_identity (*identify)(struct flow_sink *sink, const struct exec_context *moment,
					 struct period period);
	/* Fills in a range that holds `address`. */
	void (*read)(struct flow_sink *sink, const struct flow_task *task, uint64_t address,
		     struct period period, struct flow_code *code);
	/* Whether the address filters leave it out. NULL if none is known. Needs no lock. */
	bool (*filters_out)(const struct flow_sink *sink, const struct code_origin *origin,
			    uint64_t address);

	void (*take_count)(struct flow_sink *sink, const struct code_origin *origin,
			   uint64_t address, uint64_t count);
	void (*take_errors)(struct flow_sink *sink, const struct decode_errors *errors);
	void (*take_tail)(struct flow_sink *sink, const struct flow_tail *tail);

	bool keeps_tails;
	size_t kept_calls; /* in a tail */

	const struct trace_setup *setup;
	bool has_excerpts; /* snapshots or samples, between which a gap is no loss */

	/* The workers' own. */
	pthread_mutex_t lock;
	VECTOR(struct flow_worker *) idle;
	/* Whole after flow_sink_finish(). */
	uint64_t followed; /* branches */
	struct occurrences exits_without_address;
};

void flow_sink_init(struct flow_sink *sink);

/* Trace was lost at this offset in the file, while nothing was being followed. */
void flow_sink_note_loss(struct flow_sink *sink, uint64_t offset);

/* Takes all that the workers still hold, and frees them. They must have been released. */
void flow_sink_finish(struct flow_sink *sink);

const char *stop_reason_name(enum stop_reason reason);
