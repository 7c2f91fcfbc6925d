/*
 * The ordered stream: what each thread did, in time order, also where it moved between CPUs.
 *
 * It is written while the trace is followed, and read afterwards on one thread. A reader pulls
 * events from a cursor. It may open any number of cursors, one after another or side by side.
 *
 *     struct ordered_cursor *cursor = ordered_open(stream, thread);
 *
 *     for (const struct flow_event *event; (event = ordered_next(cursor));)
 *             if (event->kind == FLOW_PATHS)
 *                     for (size_t i = 0; i < event->path_count; i++)
 *                             take(event->paths[i], flow_event_target(event, i));
 *     ordered_close(cursor);
 *
 * Instructions come as paths. A path is a few blocks in a row with all of their branches, and the
 * same object comes again whenever any process runs that code in that way. So a reader looks at a
 * path's steps once, keeps what it needs in `user` (its calls and returns, say), and from then on
 * pays one load for the whole path.
 *
 * The sequence of instructions, and the place of every other event in it, is the same for any
 * number of threads. How it is cut into paths, and those into events, is not.
 */
#pragma once

#include "decoder/flow/instruction.h"
#include "decoder/flow/sink.h"

struct dso;

/* A place in the code, whichever process ran it. A stream has one object for each. */
struct flow_place {
	const struct dso *dso; /* NULL if it is not known; `offset` is then the address */
	uint64_t offset;
	bool in_kernel;
	void *user; /* the reader's; NULL at first */
};

/* Instructions in a row, of one DSO. Only the last one may branch. */
struct flow_block {
	struct flow_place *first;
	struct flow_place *last;
	struct flow_place *after;    /* what follows the last one: a call's return address */
	const uint8_t *sizes;	     /* of each instruction */
	uint32_t instructions;	     /* at least 1 */
	instruction_decoder *decode; /* its instruction set; NULL if another decoder followed it */
	enum branch_kind branch;     /* BRANCH_NONE if it just ends, as before an interrupt */
};

struct flow_step {
	const struct flow_block *block;
	/*
	 * Where it went on. A path's last step may have NULL here, and does if its target can
	 * differ from one time to the next, as a return's can. flow_event_target() then has the
	 * answer.
	 */
	struct flow_place *to;
	bool taken; /* false if there is no branch, or if its condition failed */
};

struct flow_path {
	void *user; /* the reader's; NULL at first */
	struct flow_place *start;
	uint32_t instructions;
	uint32_t step_count; /* at least 1 */
	struct flow_step steps[];
};

/* What ran where the thread is not known is gathered in threads whose tid is NO_TASK. */
struct ordered_thread {
	int32_t pid; /* or NO_TASK */
	int32_t tid;
	const char *comm; /* its last name, or NULL */
	size_t index;	  /* for ordered_thread() */
	/* When it first ran. 0 if the trace has no clock. */
	uint64_t first_time;
	void *user; /* the reader's; NULL at first */
};

enum flow_event_kind {
	/*
	 * `paths` ran, and the last one went on at `to`. System calls and returns from the kernel
	 * are steps with BRANCH_FAR.
	 */
	FLOW_PATHS,
	/* The clock has advanced: what follows ran at `time` or later. */
	FLOW_TIME,
	/*
	 * An interrupt, an exception or an abort came before the instruction at `from`. Its handler
	 * is at `to`. If that is not traced, `to` is NULL and FLOW_TRACE_OFF follows.
	 */
	FLOW_INTERRUPT,
	/*
	 * The thread went where it is not traced: out of a filter's range, or to another privilege
	 * level. The last step or interrupt says how, and `to` says where, if the trace does.
	 */
	FLOW_TRACE_OFF,
	/*
	 * Following begins or goes on at `to`: at the start, after FLOW_TRACE_OFF and after
	 * FLOW_GAP. In a trace of user code, a signal shows only as a `to` other than where the
	 * thread left.
	 */
	FLOW_TRACE_ON,
	/*
	 * An unknown amount of what the thread did is missing, for this `reason`. Following stopped
	 * at `from`, or that is NULL. Several may come in a row.
	 */
	FLOW_GAP,
	/*
	 * The thread got or left `cpu` at `time`, as far as the recording shows. These two enclose
	 * all its other events. They say nothing about its code: it goes on where it was.
	 */
	FLOW_SWITCH_IN,
	FLOW_SWITCH_OUT,
	/*
	 * In an abridged stream (abridge.h): ordinary code is left out, which began at `from`. The
	 * frame that it began in is that of the function at `to` if it `has_jumped`.
	 */
	FLOW_ELIDED,
	/*
	 * That code made the call which ends `paths[0]`, and the call has not returned. Its frame
	 * is now that of the function at `to`.
	 */
	FLOW_OPEN_CALL,
};

/* Valid until the cursor's next one. What it points to lasts as long as the stream, but `paths`. */
struct flow_event {
	enum flow_event_kind kind;
	struct ordered_thread *thread;
	int32_t cpu; /* or NO_CPU */
	/* perf's time, which never goes back within a thread. 0 until the trace has given one. */
	uint64_t time;
	struct flow_place *from; /* these two are NULL where they are not known */
	struct flow_place *to;
	struct flow_path *const *paths;
	size_t path_count;
	enum stop_reason reason;
	bool has_jumped;
};

/* Where the last step of paths[index] went. NULL if the trace does not say. */
static inline struct flow_place *flow_event_target(const struct flow_event *event, size_t index)
{
	return index + 1 < event->path_count ? event->paths[index + 1]->start : event->to;
}

/* An empty stream, for a sink's `ordered`. It needs the sink's origins for as long as it is read.
 */
struct ordered_stream *ordered_create(void);
void ordered_destroy(struct ordered_stream *store);

/* The times in the log are ticks of an unknown clock. They order the turns, but readers get 0. */
void ordered_hide_times(struct ordered_stream *store);

/* The threads that did anything, by pid and tid. */
size_t ordered_thread_count(const struct ordered_stream *store);
struct ordered_thread *ordered_thread(const struct ordered_stream *store, size_t index);

/* The usual nanoseconds from one tick of the trace's clock to the next. 0 if it has no clock. */
uint64_t ordered_clock_step(const struct ordered_stream *store);

/* Sets every `user` to NULL again, for another reader. */
void ordered_forget_users(struct ordered_stream *store);

/*
 * A cursor at the start of a thread. With NULL it gives all threads: each turn on a CPU whole, from
 * FLOW_SWITCH_IN to FLOW_SWITCH_OUT, and the turns in the order in which they began.
 */
struct ordered_cursor *ordered_open(struct ordered_stream *store,
				    const struct ordered_thread *thread);

/*
 * The same, near the end of a thread, at no cost for what it passes over. Roughly `paths` paths or
 * more are left. `is_whole` tells whether that is all of the thread. The starting point depends on
 * the number of threads, so a reader that finds too little must ask again for more.
 */
struct ordered_cursor *ordered_open_near_end(struct ordered_stream *store,
					     const struct ordered_thread *thread, uint64_t paths,
					     bool *is_whole);

/* NULL at the end. */
const struct flow_event *ordered_next(struct ordered_cursor *cursor);

/* The address that a place of the current event had in its process. */
uint64_t ordered_address(const struct ordered_cursor *cursor, const struct flow_place *place);

void ordered_close(struct ordered_cursor *cursor);

/* A long log waits in a temporary file. This is the errno value if that failed, and otherwise 0. */
int ordered_error(const struct ordered_stream *store);
