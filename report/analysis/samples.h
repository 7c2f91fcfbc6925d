/*
 * Counting a recording's samples into groups, in one pass.
 */
#pragma once

#include "report/analysis/backlog.h"
#include "report/analysis/groups.h"
#include "report/facts/collect.h"

/* Set the first two fields, and leave the rest zero. */
struct sample_counter {
	struct facts *facts;
	uint64_t keys; /* the set to group by */

	struct groups groups;
	struct backlog backlog;
	uint64_t last_round;	/* the latest time before the last FINISHED_ROUND */
	struct map last_values; /* of the counters that samples read, by ID and thread */
	struct arena arena;
};

/*
 * The counts are complete once the facts have been read with this plan and backlog_finish() was
 * called.
 */
struct read_plan sample_counter_plan(struct sample_counter *counter);
void sample_counter_deinit(struct sample_counter *counter);

/* What the recording lacks for one of the keys, and how to record it. NULL if it lacks nothing. */
const char *samples_why_unanswerable(const struct recording *recording, uint64_t keys);
