/*
 * A flow sink: knows the tasks and their code, and takes the results of following.
 *
 * Workers call it one at a time, under its lock, and in no useful order. Tasks are the sink's own
 * type, which workers only compare and hand back. Times are perf's.
 */
#pragma once

#include <pthread.h>

#include "decoder/flow/instruction.h"
#include "decoder/trace/setup.h"
#include "decoder/trace/stream.h"
#include "decoder/trace/time_range.h"
#include "reader/base/vector.h"
#include "reader/record.h"

struct dso;
struct ordered_stream;

/*
 * Something that has code at addresses: a process, or several where the trace cannot tell which one
 * ran. The kernel and each mapped file are tasks too, so that processes can share their code.
 */
struct flow_task;

#define STOP_REASONS(X) \
	X(NO_CODE, "no-code")	/* the code at an address is missing */ \
	X(MISMATCH, "mismatch") /* the code cannot have written this trace */ \
	X(NO_TASK, "no-task")	/* it is not known whose address it is */ \
	X(LOST, "lost")		/* an overflow, a gap or a bad packet */

enum stop_reason {
#define X(symbol, name) STOP_##symbol,
	STOP_REASONS(X)
#undef X
	STOP_REASON_COUNT
};

/* What a stream says about who runs, and when. */
struct exec_context {
	int32_t cpu; /* NO_CPU unless its context switches can tell the thread */
	int32_t tid; /* or NO_TASK */
	bool in_guest;
	bool timed;
	struct time_range when;
	uint64_t offset; /* in the file. The ordered stream needs it, to sort a stream's pieces. */
};

/* What the sink makes of that. */
struct flow_identity {
	const struct flow_task *task;
	bool certain;		 /* it is one known thread */
	struct time_range valid; /* any time range within this has the same answer */

	int32_t pid; /* these two may be NO_TASK */
	int32_t tid;
	const char *comm;	  /* or NULL */
	struct time_range on_cpu; /* from its switch in to its switch out; ALL_TIME if unknown */
};

/*
 * Where a range of addresses gets its code from. The sink keeps one object for each value, and
 * compares them as bytes, so there is no padding.
 */
struct code_origin {
	const struct dso *dso; /* or NULL */
	uint64_t bias;	       /* an address minus this is its offset */
	const char *comm;      /* or NULL */
	int32_t pid;	       /* these two are NO_TASK if unknown, and in shared code */
	int32_t tid;
	uint32_t doubt; /* the sink's reason for having no DSO */
	uint16_t in_kernel;
	uint16_t is_vdso;
};

/* In shared code, the address is the one that the shared task has, and not that of a process. */
struct code_address {
	const struct code_origin *origin; /* NULL if the address is not known */
	uint64_t address;
};

#define FLOW_CODE_SIZE 256

/* A range of a task's addresses, within one aligned unit of FLOW_CODE_SIZE bytes. */
struct flow_code {
	uint64_t start;
	uint64_t size;
	const struct code_origin *origin;
	struct time_range valid; /* any time range within this has the same answer */
	bool present;
	enum stop_reason lack; /* otherwise STOP_NO_CODE or STOP_NO_TASK */
	uint8_t bytes[FLOW_CODE_SIZE];
};

#define FLOW_PAGE_SIZE 4096

/* A range of a process's addresses whose code other processes can have too. */
struct shared_mapping {
	const struct flow_task *task; /* which has that code */
	const struct dso *dso;	      /* NULL for the kernel */
	uint64_t first;
	uint64_t last;
	uint64_t bias; /* the process's address minus that task's, in whole pages */
	struct time_range valid;
};

/* Instructions in a row that ran `count` times from the first to the last. */
struct range_count {
	struct code_address start;
	const uint8_t *sizes;
	unsigned int length; /* in instructions */
	uint64_t count;
};

/* A branch instruction, and where it went `count` times. */
struct edge_count {
	struct code_address from;
	struct code_address to;
	enum branch_kind branch;
	bool taken;
	uint64_t count;
};

/* The places where following stopped, for one reason and in one origin. */
struct decode_errors {
	enum stop_reason reason;
	const struct code_origin *origin; /* NULL if no address was known */
	struct occurrences occurrences;
	uint64_t address;  /* of the first */
	uint64_t skipped;  /* branches */
	bool is_own_fault; /* one was a mismatch that no other origin's code can have led to */
};

/* The function that an address is in. */
struct flow_function {
	uint32_t number;
	bool is_plain_start; /* a call or a tail call to here enters a frame, and does nothing else
			      */
	bool is_thunk;	     /* its branches do not mean what they usually do */
	bool is_fragment;    /* the cold part of an unknown function */
	bool may_have_fragments;
};

/* How much of the end of each thread an abridged stream must have in full. */
struct abridgement {
	uint64_t calls;
	uint64_t instructions; /* 0 if the stream is not to be abridged */
};

struct flow_sink {
	/* The time range to ask with, in place of a context's own. Needs no lock. */
	struct time_range (*time_range_of)(const struct flow_sink *sink,
					   const struct exec_context *exec);
	struct flow_identity (*identify)(struct flow_sink *sink, const struct exec_context *exec,
					 struct time_range when);
	/* Fills in a range that holds `address`. */
	void (*read)(struct flow_sink *sink, const struct flow_task *task, uint64_t address,
		     struct time_range when, struct flow_code *code);
	/* False if the code at `address` is the task's alone. If this is NULL, all code is. */
	bool (*find_shared)(struct flow_sink *sink, const struct flow_task *task, uint64_t address,
			    struct time_range when, struct shared_mapping *mapping);
	/* Whether the address filters leave it out. NULL if none is known. Needs no lock. */
	bool (*filters_out)(const struct flow_sink *sink, const struct code_origin *origin,
			    uint64_t address);
	/* Needed only for an abridged stream. */
	struct flow_function (*function_at)(struct flow_sink *sink, struct code_address place);

	/* Ranges may overlap, and the same range or edge may come several times. */
	void (*take_range)(struct flow_sink *sink, const struct range_count *range);
	void (*take_errors)(struct flow_sink *sink, const struct decode_errors *errors);
	/* May be NULL. Without `wants_all_edges`, it gets only the direct jumps that were taken. */
	void (*take_edge)(struct flow_sink *sink, const struct edge_count *edge);
	/* May be NULL. The instructions that a thread ran in an origin, which may be shared. */
	void (*take_thread_count)(struct flow_sink *sink, const struct flow_identity *identity,
				  const struct code_origin *origin, uint64_t count);

	bool wants_all_edges;
	struct ordered_stream *ordered; /* NULL unless the order is wanted */
	struct abridgement abridgement;
	const struct trace_setup *setup;
	bool has_excerpts; /* snapshots or samples, between which a gap is no loss */

	/* The workers' own. */
	pthread_mutex_t lock;
	VECTOR(struct flow_worker *) idle;
	/* These are complete after flow_sink_finish(). */
	uint64_t followed; /* branches */
	struct occurrences exits_without_address;
};

void flow_sink_init(struct flow_sink *sink);

/* Counts a decode error for trace that was lost at this offset, while nothing was followed. */
void flow_sink_note_loss(struct flow_sink *sink, uint64_t offset);

/*
 * Tells the ordered stream that trace is missing after the packets of `stream` up to this offset.
 * The space between two snapshots is such a gap too, though it is no decode error.
 */
void flow_sink_note_gap(struct flow_sink *sink, const struct stream *stream, uint64_t offset);

/*
 * Takes all that the workers still hold, frees them, and makes the ordered stream ready to be read.
 * The workers must have been released.
 */
void flow_sink_finish(struct flow_sink *sink);

const char *stop_reason_name(enum stop_reason reason);
