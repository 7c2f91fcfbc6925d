/*
 * Single calls, in order or the slowest ones. The call tree has only their sums.
 *
 * A call's length is its duration, including the time that its thread was switched out. If the
 * trace has no clock, it is the number of instructions.
 */
#pragma once

#include "report/analysis/call_tree.h"

struct call {
	const struct function *function;
	const struct ordered_thread *thread;
	struct thread_clock start;
	struct thread_clock cost;
	uint32_t level;
	bool has_start; /* false if the call was made before it was seen */
	bool has_end;
	bool is_untraced;
	bool was_unwound;
};

static inline uint64_t clock_length(struct thread_clock clock, enum call_weight unit)
{
	return unit == WEIGHT_TIME ? clock.time : clock.instructions;
}

/*
 * Takes each call that is long enough, in the order of its thread. A call begins before those that
 * it makes, and ends after them. Its cost and its end are known only when it ends. Time off the CPU
 * is reported as a call of the function `switched_out`.
 */
struct call_visitor {
	enum call_weight unit;
	uint64_t shortest;
	void (*begin)(struct call_visitor *visitor, const struct call *call);
	void (*end)(struct call_visitor *visitor, const struct call *call);
};

void calls_visit(struct shadow_stacks *stacks, struct call_visitor *visitor);

/* Returns the smallest length, not below `shortest`, that no more than `most` calls reach. */
uint64_t calls_find_threshold(struct shadow_stacks *stacks, enum call_weight unit,
			      uint64_t shortest, uint64_t most);

/* All zeros is empty. */
struct ordered_calls {
	VECTOR(struct call) list; /* thread by thread */
	uint64_t count;		  /* with those that were left out */
};

/* Keeps the first `most`. */
void ordered_calls_fill(struct ordered_calls *calls, struct shadow_stacks *stacks,
			enum call_weight unit, uint64_t shortest, uint64_t most);
void ordered_calls_deinit(struct ordered_calls *calls);

struct slow_call {
	struct call call;
	uint64_t length;
	uint64_t sequence;
	VECTOR(const struct function *) stack; /* outermost first, up to the function itself */
};

/*
 * This covers the calls whose start and end were both seen. Each percentile is a call's length, to
 * within 0.1%.
 */
struct call_spread {
	uint64_t count;
	uint64_t least;
	uint64_t median;
	uint64_t p90;
	uint64_t p99;
	uint64_t most;
	uint64_t mean;
};

/* All zeros is empty. */
struct slowest_calls {
	VECTOR(struct slow_call) list; /* the longest first */
	struct call_spread spread;
	uint64_t partial; /* calls whose start or end was not seen */
};

/* Ranks the outermost frames that are selected. */
void slowest_calls_fill(struct slowest_calls *calls, struct shadow_stacks *stacks,
			enum call_weight unit, uint64_t shortest, uint64_t most);
void slowest_calls_deinit(struct slowest_calls *calls);
