/*
 * One count from a profile, for a function or a DSO that the user names.
 *
 * It distinguishes a name that is in no mapped file from one that exists but never ran.
 */
#pragma once

#include "report/analysis/profile.h"
#include "report/symbols/function_name.h"

struct profile_count {
	bool is_found;
	uint64_t count;
	const char *mismatched; /* a DSO that it lies in and that contradicts the trace, or NULL */
	const char *doubt;	/* why this particular count may be too low, or NULL */
};

/* The reasons why a function's count may be too low. A saved report uses them too. */
#define DOUBT_INLINED "the compiler also inlined it, and those calls cannot be counted"
#define DOUBT_IFUNC "it is an IFUNC, whose calls are seen only where they pass through a PLT"

/* Calls, over all functions of this name and their copies: see function_name.h. */
struct profile_count profile_count_symbol(struct profile *profile, const char *name);

/* Instructions, over all DSOs of this path or basename. */
struct profile_count profile_count_dso(struct profile *profile, const char *name);

bool path_is_named(const char *path, const char *name);

/* The entries of the pieces of a function, by enum function_piece. */
struct piece_entries {
	uint64_t of[PIECE_COLD + 1];
};

/* Adds the calls that they stand for. */
void profile_count_add_pieces(struct profile_count *count, struct piece_entries entries);
