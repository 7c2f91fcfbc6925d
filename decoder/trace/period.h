/* Ranges of perf's time, in nanoseconds. */
#pragma once

#include "reader/base/compiler.h"

#define END_OF_TIME UINT64_MAX

/* When something happened, as closely as is known. Both ends are included. */
struct period {
	uint64_t from;
	uint64_t to;
};

#define ALL_TIME ((struct period){ 0, END_OF_TIME })
#define NO_TIME ((struct period){ END_OF_TIME, 0 }) /* an empty range */

static inline bool period_covers(struct period outer, struct period inner)
{
	return outer.from <= inner.from && inner.to <= outer.to;
}

/* Narrows the range to its intersection with `other`. */
static inline void period_narrow(struct period *period, struct period other)
{
	period->from = max_u64(period->from, other.from);
	period->to = min_u64(period->to, other.to);
}

static inline bool period_equals(struct period a, struct period b)
{
	return a.from == b.from && a.to == b.to;
}
