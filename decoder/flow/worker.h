/*
 * A worker: what a protocol's walker reads code from, and reports to.
 *
 * The walker says who runs and when, and then what ran and where it had to stop. The worker keeps
 * the counts by block of code, and hands them to the sink in the end. One thread at a time uses a
 * worker; different workers may work for one sink at once.
 */
#pragma once

#include "decoder/flow/block_cache.h"

/* Who runs, and the stop that is being paid for. It carries a walk from one worker to another. */
struct worker_state {
	struct exec_context exec;
	struct period period;
	struct flow_identity identity;
	instruction_decoder *decode; /* for the graph; NULL for a walker that gives ranges */
	struct decode_errors errors;
};

/* A walker that uses no graph needs none of these fields. */
struct flow_worker {
	struct flow_sink *sink;
	struct worker_state context;
	struct block_cache *cache;
	struct graph *graph; /* made on first use */
	uint64_t followed;
	struct occurrences exits_without_address;

	VECTOR(struct block_cache *) views;
	struct map by_task; /* the newest view of each */
	struct arena arena;

	struct flow_tail tail;
	VECTOR(struct flow_tail_step) calls;
};

/* Lends one of the sink's workers, which knows nothing of who runs. */
struct flow_worker *worker_acquire(struct flow_sink *sink);
void worker_release(struct flow_worker *worker);

/*
 * Says who runs from here on, and when. Call it first, and whenever the thread or the time changes.
 * True if an address may now hold other code than before.
 */
bool worker_enter(struct flow_worker *worker, const struct exec_context *moment);

/* The same, where the walker knows that the task is still the same one. */
bool worker_advance(struct flow_worker *worker, const struct exec_context *moment);

/*
 * The code from `address` on, and in `size` how much of it is at hand: ask again for what follows.
 * NULL if there is none. Valid until the next worker_enter().
 */
const uint8_t *worker_code(struct flow_worker *worker, uint64_t address, size_t *size);

/* The instructions in [start, end) ran once. */
void worker_ran(struct flow_worker *worker, uint64_t start, uint64_t end, instruction_sizer *sizer);

/* The first `length` instructions of a block of its view ran once. */
void worker_ran_block(struct flow_worker *worker, struct block *block, unsigned int length);

/* For instructions that are counted otherwise: the last of them may be where the task ends. */
void worker_reached(struct flow_worker *worker, const struct block *block, unsigned int length);

/* The last of them was a call, which arrived at `target`. Needed only if the sink keeps calls. */
void worker_called(struct flow_worker *worker, uint64_t target);

/*
 * Following failed at `address`, on the packet at `offset` in the file. Give STOP_NO_CODE wherever
 * worker_code() failed: it becomes STOP_NO_TASK if that is why. The address 0 is an unknown one.
 */
void worker_stop(struct flow_worker *worker, enum stop_reason reason, uint64_t address,
		 uint64_t offset);

/* Following failed again at `address`, as a result of the last stop. */
void worker_note_lost_track(struct flow_worker *worker, uint64_t address);

/* Whether `address` lacks its code for the same cause as the last stop did. */
bool worker_still_lacks(struct flow_worker *worker, uint64_t address);

/* The packet at `offset` says that a filter's range was left, but not where to. */
void worker_note_exit_without_ip(struct flow_worker *worker, uint64_t offset);

/* Branches that the trace recorded. Those that were skipped are charged to the last stop. */
void worker_followed(struct flow_worker *worker, uint64_t branches);
void worker_skipped(struct flow_worker *worker, uint64_t branches);
