/*
 * The DSOs that samples or traced branches landed in, and how the search for each binary went.
 */
#pragma once

#include "decoder/trace/tally.h"
#include "report/sideband/dso.h"
#include "report/symbols/finder.h"

struct code_use {
	const struct dso *dso;
	uint64_t count;
	bool is_stripped;     /* a binary was found, with only its dynamic symbols */
	struct search search; /* its name is NULL if no binary was looked for */
};

struct code_uses {
	VECTOR(struct code_use) list; /* the most used first */
	const char *unit;	   /* what the counts are of: "sample", "target" or "instruction" */
	bool lacks_kernel_symbols; /* kernel symbols were needed, but not found */
	bool of_trace;
	const struct profile *profile;		  /* NULL unless the trace was followed */
	struct occurrences exits_without_address; /* TIP.PGD packets that no FUP explains */
};

/* Symbols from another source can replace a missing file, unless the instructions are followed. */
static inline bool code_has_other_names(const struct code_uses *code, const struct search *search)
{
	return !code->profile && (search->embedded || search->perf_map);
}
