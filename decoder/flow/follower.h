/*
 * A follower: what a protocol's walker reads code from, and reports to.
 *
 * The walker says who runs and when, and then what ran and where it had to stop. The follower keeps
 * the counts by block of code, and hands them to the sink in the end. One thread at a time uses a
 * follower; different followers may work for one sink at once.
 */
#pragma once

#include "decoder/flow/view.h"

/* Who runs, and the stop that is being paid for. It carries a walk from one follower to another. */
struct follower_context {
	struct flow_moment moment;
	struct period period;
	struct flow_identity identity;
	instruction_decoder *decode; /* for the graph; NULL for a walker that gives ranges */
	struct flow_halts halts;
};

/* A walker that uses no graph needs none of these fields. */
struct follower {
	struct flow_sink *sink;
	struct follower_context context;
	struct view *view;
	struct graph *graph; /* made on first use */
	uint64_t followed;
	struct occurrences exits_without_address;

	VECTOR(struct view *) views;
	struct map by_task; /* the newest view of each */
	struct arena arena;

	struct flow_tail tail;
	VECTOR(struct flow_tail_step) calls;
};

/* Lends one of the sink's followers, which knows nothing of who runs. */
struct follower *follower_acquire(struct flow_sink *sink);
void follower_release(struct follower *follower);

/*
 * Says who runs from here on, and when. Call it first, and whenever the thread or the time changes.
 * True if an address may now hold other code than before.
 */
bool follower_enter(struct follower *follower, const struct flow_moment *moment);

/* The same, where the walker knows that the task is still the same one. */
bool follower_advance(struct follower *follower, const struct flow_moment *moment);

/*
 * The code from `address` on, and in `size` how much of it is at hand: ask again for what follows.
 * NULL if there is none. Valid until the next follower_enter().
 */
const uint8_t *follower_code(struct follower *follower, uint64_t address, size_t *size);

/* The instructions in [start, end) ran once. */
void follower_ran(struct follower *follower, uint64_t start, uint64_t end,
		  instruction_sizer *sizer);

/* The first `length` instructions of a block of its view ran once. */
void follower_ran_block(struct follower *follower, struct block *block, unsigned int length);

/* For instructions that are counted otherwise: the last of them may be where the task ends. */
void follower_reached(struct follower *follower, const struct block *block, unsigned int length);

/* The last of them was a call, which arrived at `target`. Needed only if the sink keeps calls. */
void follower_called(struct follower *follower, uint64_t target);

/*
 * Following failed at `address`, on the packet at `offset` in the file. Give STOP_NO_CODE wherever
 * follower_code() failed: it becomes STOP_NO_TASK if that is why. The address 0 is an unknown one.
 */
void follower_stop(struct follower *follower, enum stop_reason reason, uint64_t address,
		   uint64_t offset);

/* Following failed again at `address`, as a result of the last stop. */
void follower_lose_track(struct follower *follower, uint64_t address);

/* Whether `address` lacks its code for the same cause as the last stop did. */
bool follower_still_lacks(struct follower *follower, uint64_t address);

/* The packet at `offset` says that a filter's range was left, but not where to. */
void follower_left_blindly(struct follower *follower, uint64_t offset);

/* Branches that the trace recorded. Those that were skipped are charged to the last stop. */
void follower_followed(struct follower *follower, uint64_t branches);
void follower_skipped(struct follower *follower, uint64_t branches);
