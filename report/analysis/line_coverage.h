/*
 * Line and function coverage from a profile: every source line that has code, whether it ran or
 * not.
 *
 * A line's count is that of its instruction that ran most often. Whatever the trace cannot show is
 * left out: a zero that is only a lower bound (visibility.h), and a file that contradicts the
 * trace.
 */
#pragma once

#include "report/analysis/profile.h"

struct covered {
	const char *path; /* joined to the directory of its compilation; interned */
	unsigned int line;
	const char *function; /* mangled; NULL for a line */
	uint64_t count;
	uint64_t at_least; /* of a function: what its parts and inlined copies show */
	bool may_be_more;
};

/* All zeros is empty. */
struct line_coverage {
	VECTOR(struct covered) list; /* by path; in each, the functions first, and then by line */
	const struct dso
		/*
		 * A DSO whose sources were left out, because their relative paths were not found.
		 */
		*unplaced;
	size_t unknown_lines; /* lines left out because they may have run unseen */
	struct arena arena;
};

void line_coverage_fill(struct line_coverage *coverage, struct profile *profile);
void line_coverage_deinit(struct line_coverage *coverage);
