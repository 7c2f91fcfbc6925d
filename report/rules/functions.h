/*
 * The functions of two followed runs, in pairs.
 *
 * A host and a container have the same binary at different paths, so DSOs are matched by their
 * basenames, unless one run has two DSOs with the same basename.
 */
#pragma once

#include "report/rules/run.h"

/*
 * One count in both runs. It is unknown if the trace was not decoded, or if an older version did
 * not save it.
 */
struct count_pair {
	const char *name;
	enum packet_class class;
	uint64_t a, b;
	bool knows_a, knows_b;
	bool differs;
};

/* Its entries are not known in a run that could not follow its DSO. */
struct function_pair {
	const char *dso; /* B's path, if B entered it */
	struct count_pair entries;
	/* A count is unknown, or is a lower bound that does not decide the comparison. */
	bool is_uncertain;
};

typedef VECTOR(struct function_pair) function_pairs;

/*
 * Adds each function that either run is known to have entered, without comparing the counts. Code
 * that has no names is paired by its offset, where both runs had the same build; such names are put
 * in `arena`. Returns a DSO whose code could be paired in neither way, or NULL.
 */
const char *functions_pair_up(function_pairs *pairs, const struct run *a, const struct run *b,
			      struct arena *arena);
