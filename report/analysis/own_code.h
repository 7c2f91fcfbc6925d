/*
 * The workload's own code in two runs: the files whose branches are compared.
 *
 * By default those are the programs that were executed. Libraries and the loader are left out,
 * since their branches depend on addresses, on the environment and on the CPU. So are shells and
 * launchers such as env, unless nothing else ran.
 */
#pragma once

#include "report/analysis/shadow_stack.h"
#include "report/facts/facts.h"
#include "report/symbols/code.h"

/* One of two runs that were followed in order. Arrays of two have A first, and then B. */
struct ordered_run {
	const struct facts *facts;
	struct code_store *code;
	struct shadow_stacks *stacks;
};

struct own_file {
	const struct dso *dsos[2]; /* one is NULL if only the other run has the file */
	bool is_rebuilt;	   /* the runs have different code, so offsets cannot be compared */
};

/* All zeros is empty. */
struct own_code {
	VECTOR(struct own_file) files;
	struct map by_dso; /* of either run */
};

/* `dso` is the path or the basename of a file to take in place of the programs, or NULL. */
void own_code_find(struct own_code *own, const struct ordered_run runs[2], const char *dso);
void own_code_deinit(struct own_code *own);

/* NULL if it is not the workload's own. */
static inline const struct own_file *own_code_file(const struct own_code *own,
						   const struct dso *dso)
{
	return map_get(&own->by_dso, (uintptr_t)dso);
}
