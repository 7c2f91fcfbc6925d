/*
 * Which thread of one run corresponds to which thread of another.
 *
 * The first threads match, and so do the n-th children of two matching threads. Children are
 * counted under each parent, so the pairs stay right when two threads race to create children.
 * Threads that run none of the workload's own code are not counted.
 */
#pragma once

#include "report/analysis/own_code.h"

struct thread_pair {
	const struct ordered_thread *threads[2];
	bool is_ambiguous; /* the two have different numbers of siblings, or their ancestors do */
};

/* All zeros is empty. */
struct thread_pairs {
	VECTOR(struct thread_pair) list; /* each after that of its parents */
	size_t counts[2];		 /* of the threads that ran own code */
	bool has_unknown_threads[2];	 /* own code ran in a thread that is not known */
};

void thread_pairs_find(struct thread_pairs *pairs, const struct ordered_run runs[2],
		       const struct own_code *own);

static inline void thread_pairs_deinit(struct thread_pairs *pairs)
{
	vector_deinit(&pairs->list);
}
