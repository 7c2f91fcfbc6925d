/* Ranges of perf's time, in nanoseconds. */
#pragma once

#include "reader/base/compiler.h"

#define END_OF_TIME UINT64_MAX

/* When something happened, as closely as is known. Both ends are included. */
struct time_range {
	uint64_t from;
	uint64_t to;
};

#define ALL_TIME ((struct time_range){ 0, END_OF_TIME })
#define NO_TIME ((struct time_range){ END_OF_TIME, 0 }) /* an empty range */

static inline bool time_range_covers(struct time_range outer, struct time_range inner)
{
	return outer.from <= inner.from && inner.to <= outer.to;
}

/* Narrows the range to its intersection with `other`. */
static inline void time_range_narrow(struct time_range *range, struct time_range other)
{
	range->from = max_u64(range->from, other.from);
	range->to = min_u64(range->to, other.to);
}

static inline bool time_range_equals(struct time_range a, struct time_range b)
{
	return a.from == b.from && a.to == b.to;
}
