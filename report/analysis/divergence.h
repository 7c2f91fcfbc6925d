/*
 * Where two runs diverge: the first branch of the workload's own code at which two matching threads
 * went different ways.
 *
 * own_code.h says which files count, own_branches.h which of their branches, and thread_pairs.h
 * which threads match. Two threads are compared only for as long as both are known to be in step.
 * Anything that ends the comparison, or may have put the threads out of step, is kept as a caveat.
 */
#pragma once

#include "report/analysis/backtrace.h"
#include "report/analysis/own_code.h"

enum divergence_kind {
	DIVERGENCE_NONE,
	DIVERGENCE_BRANCH,  /* the branch itself went different ways */
	DIVERGENCE_OUTSIDE, /* after the branch, other code led the two to different places */
	DIVERGENCE_CALL,    /* two builds made different calls; the place is that of A's */
	DIVERGENCE_END,	    /* after the branch, one thread ended and the other went on */
};

enum caveat {
	/* Nothing could be compared. */
	CAVEAT_SAVED_REPORT,
	CAVEAT_NO_OWN_CODE,
	CAVEAT_OTHER_FILTERS,

	/* Two threads were not compared to their ends. */
	CAVEAT_LATE_START,
	CAVEAT_OTHER_START,
	CAVEAT_LOST_TRACE,
	CAVEAT_PARTED_AT_GAP,
	CAVEAT_TRACE_ENDS,
	CAVEAT_UNNAMED_CALLS,

	/* They were compared, but may have been out of step. */
	CAVEAT_REBUILT,
	CAVEAT_GAP,
	CAVEAT_PARTIAL_RECORDING,
	CAVEAT_RAW_BUFFER,
	CAVEAT_UNKNOWN_THREADS,
	CAVEAT_THREAD_COUNTS,
	CAVEAT_SIBLINGS,

	CAVEAT_COUNT
};

/* Where one of the two threads went. */
struct divergent_thread {
	const struct ordered_thread *thread;
	struct named_place place; /* if it ended, its last instruction in the workload's code */
	bool ended;
	const struct dso *came_from;	  /* for DIVERGENCE_OUTSIDE; or NULL */
	const struct function *next_call; /* if one came soon; or NULL */
};

/* All zeros is none. */
struct divergence {
	enum divergence_kind kind;
	bool is_proven; /* no caveat applies to this pair of threads */
	struct named_place branch;
	backtrace stack; /* of A's thread, at the branch */
	struct divergent_thread sides[2];
	uint64_t common_branches; /* what both threads took before they diverged */

	size_t compared_threads;
	size_t parted_threads;
	uint64_t caveats[2]; /* for each run, a set of BIT(enum caveat) */
};

/* `dso` is as for own_code_find(). False if it is given, and neither run has such a file. */
bool divergence_find(struct divergence *divergence, const struct ordered_run runs[2],
		     const char *dso);

static inline void divergence_deinit(struct divergence *divergence)
{
	vector_deinit(&divergence->stack);
}
