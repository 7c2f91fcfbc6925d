/*
 * A flow worker: what a protocol's walker reads code from, and reports to.
 *
 * The walker says who runs and when, and then what ran and where it had to stop. The worker keeps
 * the decoded code with its counts, and hands those to the sink in the end. One thread at a time
 * uses a worker; different workers may serve one sink at once.
 */
#pragma once

#include "decoder/flow/abridge.h"
#include "decoder/flow/open_edges.h"
#include "decoder/flow/ordered_store.h"

/* What a walk carries from one worker to another. */
struct worker_state {
	struct exec_context exec;
	struct time_range when;
	struct flow_identity identity;
	instruction_decoder *decode; /* for the graph; NULL for a walker that gives only ranges */
	struct decode_errors errors; /* the last ones, which skipped branches are charged to */
	struct open_branch open_branch;
};

/* A walker that uses no graph needs none of these fields. */
struct flow_worker {
	struct flow_sink *sink;
	const struct stream *stream;
	struct worker_state state;
	struct address_spaces *spaces;
	struct graph *graph; /* made on first use */
	uint64_t followed;
	struct occurrences exits_without_address;

	/* These are used only where the sink asks for them. */
	struct thread_counts thread_counts;
	struct open_edges open_edges;
	struct flow_log log;
	struct abridger *abridger;
	struct log_slice slice;		 /* what is known about the words in the log */
	struct logged_code *logged_code; /* where the ordered stream will find `spaces` */
	struct log_item last_gap;	 /* it is not logged again while nothing else has been */
	size_t last_gap_end;
};

/* Lends one of the sink's workers, which does not yet know who runs. `stream` may be NULL. */
struct flow_worker *worker_acquire(struct flow_sink *sink, const struct stream *stream);
void worker_release(struct flow_worker *worker);

/*
 * Says who runs from here on, and when. Call it first, and whenever the thread or the time changes.
 * True if an address may now hold other code than before. With a graph, call graph_enter() instead.
 */
bool worker_enter(struct flow_worker *worker, const struct exec_context *exec);

/* The current task's code around an address. Valid until the next worker_enter(). */
static inline const struct flow_code *worker_code_at(struct flow_worker *worker, uint64_t address)
{
	return block_cache_code(&worker->spaces->current->own.cache, address);
}

/*
 * The bytes from `address` on, and in `size` how many of them are at hand: ask again for what
 * follows. NULL if there are none.
 */
const uint8_t *worker_code(struct flow_worker *worker, uint64_t address, size_t *size);

/* A range ran once. */
void worker_ran(struct flow_worker *worker, const struct flow_range *range);

/* Branches that the trace recorded. Those that were skipped are charged to the last stop. */
void worker_followed(struct flow_worker *worker, uint64_t branches);
void worker_skipped(struct flow_worker *worker, uint64_t branches);
/* Some of those that were skipped last can be followed after all. */
void worker_unskip(struct flow_worker *worker, uint64_t branches);

/* ---- Decode errors */

/*
 * Following failed at `address`, on the packet at `offset` in the file. Give STOP_NO_CODE wherever
 * worker_code() failed: it becomes STOP_NO_TASK if that is why. The address 0 is an unknown one.
 */
void worker_stop(struct flow_worker *worker, enum stop_reason reason, uint64_t address,
		 uint64_t offset);

/* Following failed again at `address`, as a result of the last stop. */
void worker_note_lost_track(struct flow_worker *worker, uint64_t address);

/* Whether the code at `address` is missing for the same cause as at the last stop. */
bool worker_still_lacks(struct flow_worker *worker, uint64_t address);

/* The packet at `offset` says that a filter's range was left, but not where to. */
void worker_note_exit_without_ip(struct flow_worker *worker, uint64_t offset);

/* ---- Events for the ordered stream. These do nothing unless the worker keeps a log. */

static inline bool worker_logs(const struct flow_worker *worker)
{
	return worker->log.words;
}

/* What follows ran at this time or later. Call it only while the current thread is traced. */
static inline void worker_log_time(struct flow_worker *worker, uint64_t time)
{
	if (!worker->sink->ordered || time == worker->slice.last_time)
		return;
	worker->slice.first_time = worker->slice.first_time ?: time;
	worker->slice.last_time = time;
	log_mark(&worker->log, (struct log_item){ LOG_TIME, .time = time });
}

/* An interrupt or an exception came before the instruction at `address`. */
void worker_log_interrupt(struct flow_worker *worker, uint64_t address);

/* Tracing went off on the way to `target`, which is NULL if unknown. It may already have been. */
void worker_log_trace_off(struct flow_worker *worker, const uint64_t *target);

/* ---- For the graph */

/* The first half of worker_enter(). False if worker_switch_space() must follow. */
bool worker_set_context(struct flow_worker *worker, const struct exec_context *exec,
			bool same_task);
void worker_switch_space(struct flow_worker *worker);

/* Hands in all that belongs to the current walk, so that `state` can go to another worker. */
void worker_flush(struct flow_worker *worker);

/* The first `length` instructions of a block ran once. */
void worker_ran_block(struct flow_worker *worker, struct block_cache *cache, struct block *block,
		      unsigned int length, enum block_end end);

/* Logs where the graph stands, as the target of the last branch. */
void worker_log_position(struct flow_worker *worker);
