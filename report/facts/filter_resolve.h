/*
 * From a filter as it is typed to the numbers that the kernel is given, as perf works them out.
 */
#pragma once

#include "report/facts/filter_syntax.h"
#include "report/facts/range.h"
#include "report/symbols/finder.h"
#include "report/symbols/kallsyms.h"

/* Whether its numbers are final, so that it can be resolved without any symbols. */
static inline bool filter_spec_is_numeric(const struct filter_spec *spec)
{
	return !spec->from.symbol && !spec->to.symbol && !spec->whole_file && !spec->link_addresses;
}

/* The range of a numeric filter. Here and below, its size is 0 for a single address. */
struct range filter_spec_range(const struct filter_spec *spec);

/* One of several symbols of one name, which #N counts from 1. */
struct candidate {
	struct range range;
	const char *name; /* in full, with a C++ function's parameters */
	bool global;
};

#define MAX_CANDIDATES 16

/* The results of a lookup other than the range. Its texts are in `arena`. */
struct lookup {
	struct arena *arena;
	const char *objection;	      /* why perf refuses a name that we resolved */
	struct candidate *candidates; /* where the name is ambiguous */
	size_t candidate_count;
};

/* `finder` supplies the debug file of a stripped binary, whose path is `path`. */
bool filter_resolve_in_file(const struct filter_spec *spec, struct elf_file *binary,
			    const char *path, struct finder *finder, struct range *range,
			    struct lookup *lookup, struct error *error);

bool filter_resolve_in_kernel(const struct filter_spec *spec, const struct kallsyms *kallsyms,
			      struct range *range, struct lookup *lookup, struct error *error);

/* Below this, a number is far more often an offset than an address. */
#define SMALL_NUMBER (256 * MIB)

/* Whether a number that was given as an offset is clearly the link address of code at `*offset`. */
bool filter_is_link_address(struct elf_file *binary, uint64_t number, uint64_t *offset);

/* The IFUNC whose resolver is all that these offsets hold, or NULL. */
const struct elf_symbol *filter_find_ifunc(struct elf_file *binary, struct range offsets);
