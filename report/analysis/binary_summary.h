/*
 * What a later comparison needs to know about a binary that ran, besides the counts of its
 * functions. It is saved with a report, since the binary may be gone by then.
 */
#pragma once

#include "report/analysis/profile.h"

/* The start of a function that ran or, where no function is known, one instruction. */
struct function_start {
	uint64_t offset;
	uint64_t entries;
	bool is_named;
};

struct binary_summary {
	const char *dso;
	/*
	 * Equal for files with the same code. NULL if there is none, or `functions` is incomplete.
	 */
	const char *id;
	VECTOR(struct function_start) functions; /* by offset; the same with and without symbols */
	VECTOR(const char *) ifuncs;		 /* the IFUNCs whose resolvers ran */
	VECTOR(const char *) inlined; /* functions of which an inlined copy ran, or may have */
};

/* Fills a summary of zeros. Its strings are put in `arena`. */
void binary_summary_init(struct binary_summary *summary, const struct profile *profile,
			 const struct dso *dso, struct arena *arena);
void binary_summary_deinit(struct binary_summary *summary);
