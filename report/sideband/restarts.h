/*
 * The points at which the kernel stopped a trace event. They show what it did with a filter.
 *
 * Each time that the event stops, it writes an AUX record, unless it has no bytes to announce. The
 * kernel stops it when its task is switched out or exits, and restarts it at an exec and at a
 * mapping that matches an address filter. So if an AUX record comes just before an MMAP record, and
 * no context switch explains it, a filter bound to that mapping. And if the CPU switches directly
 * from one traced task to another with no AUX record, the two tasks swapped their events.
 */
#pragma once

#include "reader/base/map.h"
#include "reader/base/vector.h"
#include "reader/record.h"

struct sideband;
struct mapping;

enum restart {
	RESTART_UNKNOWN,
	RESTART_SEEN,
	RESTART_MISSING,
};

/* A traced thread came onto a CPU. */
struct switch_in {
	uint64_t time;
	struct task_id task;
	struct task_id from; /* the previous task if the event did not stop, else NO_TASK */
};

/* All zeros is empty. */
struct restarts {
	struct map rings; /* what came last in each ring buffer, by CPU or else by thread */
	VECTOR(uint8_t) by_mapping; /* what came just before each of the sideband's mappings */
	VECTOR(struct switch_in) switch_ins; /* in time order, once finished */
	bool has_switches;
	uint64_t marked_execs; /* execs that had an AUX record just before them */
	uint64_t silent_stops; /* execs and exits of traced tasks with no such record */
};

void restarts_deinit(struct restarts *restarts);

/* A key for the ring buffer that a record came through. */
uint64_t record_ring(const struct record *record);

/* Give it each record, after the sideband has taken it. */
void restarts_add(struct sideband *sideband, const struct record *record);
void restarts_finish(struct restarts *restarts);

/* For a file from which records were taken out, so that their order shows nothing. */
void restarts_forget(struct restarts *restarts);

/* Whether the file shows that this tracer writes an AUX record whenever it stops. */
static inline bool restarts_are_marked(const struct restarts *restarts)
{
	return restarts->marked_execs && !restarts->silent_stops;
}

/* Whether `switch_ins` lists every swap. If not, it is empty. */
bool restarts_show_swaps(const struct restarts *restarts);

/* Whether the event was restarted for this mapping of the sideband's list. */
enum restart restart_for(const struct sideband *sideband, const struct mapping *mapping);
