/*
 * Blind spots: everything that could have kept something out of a recording, worked out once.
 *
 * A finding that depends on something being absent names the set of blind spots that could hide it,
 * such as HIDES_MAPPINGS. It is less certain if the recording has any blind spot in that set.
 */
#pragma once

#include "reader/base/compiler.h"

struct facts;

/* In the order in which they are cited. */
enum blind_spot_kind {
	BLIND_LOST_RECORDS,
	BLIND_UNREAD_RECORDS, /* the file is cut or damaged */
	BLIND_OVERWRITE,      /* --overwrite keeps only the last records */
	BLIND_OTHER_FILES,    /* --switch-output */

	BLIND_NO_MAPPINGS, /* they were not asked for, or not all were listed */

	BLIND_NO_INHERIT, /* the event is not inherited, and the task started other tasks */
	BLIND_SOME_THREADS,
	BLIND_SOME_CGROUPS,
	BLIND_SOME_CPUS, /* -C, or events for one type of core */

	BLIND_SNAPSHOT,
	BLIND_AUX_SAMPLING,
	BLIND_PAUSE,
	BLIND_DELAY,	      /* -D, or --control, which can turn events off */
	BLIND_UNSEEN_OPTIONS, /* the file cannot show options that keep the events off */

	BLIND_LOST_TRACE, /* by the kernel or by perf: truncated, partial, collided or unsaved */
	BLIND_OVERFLOW,
	BLIND_UNDECODED,

	BLIND_SPOT_KINDS,
};

#define BLIND_SPOTS(first, last) (BIT((last) + 1) - BIT(first))

#define HIDES_RECORDS BLIND_SPOTS(BLIND_LOST_RECORDS, BLIND_OTHER_FILES)
#define HIDES_TASKS BLIND_SPOTS(BLIND_NO_INHERIT, BLIND_SOME_CPUS)
#define HIDES_MAPPINGS (HIDES_RECORDS | BIT(BLIND_NO_MAPPINGS) | HIDES_TASKS)
#define HIDES_PERIODS BLIND_SPOTS(BLIND_SNAPSHOT, BLIND_UNSEEN_OPTIONS)
#define HIDES_TRACE BLIND_SPOTS(BLIND_LOST_TRACE, BLIND_UNDECODED)
/* Code may have run and left no trace. */
#define HIDES_CODE (HIDES_RECORDS | HIDES_TASKS | HIDES_PERIODS | HIDES_TRACE)

struct blind_spot {
	const char *clause; /* for evidence: "some trace was lost". NULL if there is no such spot */
	uint64_t offset;    /* of that evidence, or NO_OFFSET */
};

/* Fills `facts->blind_spots` from the other facts. */
void blind_spots_find(struct facts *facts);

/* The recording's first blind spot in a set of BIT(kind), or NULL. */
const struct blind_spot *facts_blind_spot(const struct facts *facts, uint64_t set);

/* The nanoseconds from the first record that has a time to the last. */
uint64_t facts_time_span(const struct facts *facts);

/* Whether -D or --control may have kept the events off from start to end. */
bool facts_may_have_stayed_off(const struct facts *facts);
