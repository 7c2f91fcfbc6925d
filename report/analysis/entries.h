/*
 * How often a function was entered: from outside, or by a call.
 *
 * That is how often its first instruction ran, less the jumps to it from within the function, as
 * when it starts with a loop.
 */
#pragma once

#include "report/analysis/groups.h"
#include "report/symbols/resolver.h"

struct flow;

/* The direct jumps of a flow that were taken. All zeros has none. */
struct jumps {
	VECTOR(const struct flow_edge *) by_target;
};

/* Once the flow is finished. It points into the flow. */
void jumps_init(struct jumps *jumps, const struct flow *flow);
void jumps_deinit(struct jumps *jumps);

/*
 * Returns how often the target was reached by jumps in the same DSO whose offsets `accepts`
 * accepts.
 */
typedef bool jump_filter(void *context, uint64_t from);
uint64_t jumps_count(const struct jumps *jumps, struct dso_offset target, jump_filter *accepts,
		     void *context);

/*
 * Computes the entries from how often the first instruction ran, and how often the function itself
 * jumped to it.
 */
uint64_t entries_without_loops(uint64_t runs, uint64_t loops);

/* The resolver must have selected the DSO. For a group that starts no symbol, this is 0. */
uint64_t entries_of_group(const struct jumps *jumps, struct resolver *resolver,
			  const struct group *group);

/* The same over all tasks, for the start of a symbol. The groups must be sorted. */
uint64_t entries_of_symbol(const struct jumps *jumps, struct resolver *resolver,
			   const struct groups *groups, struct dso_offset start);
