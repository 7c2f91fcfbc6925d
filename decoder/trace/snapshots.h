/*
 * The snapshots of one stream: how many there are, and which time each covers. All zeros is none.
 */
#pragma once

#include "decoder/trace/time_range.h"
#include "reader/base/vector.h"

#define MAX_LISTED_SNAPSHOTS 256

struct snapshot {
	uint64_t offset; /* of its payload, in the file */
	bool continues;	 /* it overlaps or adjoins the one before, so no trace lies between them */
	/*
	 * The times of the trace that no earlier snapshot holds. Both ends are 0 if it has no
	 * timestamps.
	 */
	struct time_range span;
};

struct snapshots {
	uint64_t count;
	/*
	 * Trace is missing between two snapshots, or before the first because the buffer had
	 * wrapped.
	 */
	bool has_gap;
	VECTOR(struct snapshot) listed; /* only the first few are listed */
};

void snapshots_add(struct snapshots *snapshots, struct snapshot snapshot);

/* The latest snapshot, if there is one, holds trace from these times. */
void snapshots_extend(struct snapshots *snapshots, struct time_range when);

/* The nanoseconds between a listed snapshot and the one before it. False if that is unknown. */
bool snapshots_gap_before(const struct snapshots *snapshots, const struct snapshot *snapshot,
			  uint64_t *gap);
