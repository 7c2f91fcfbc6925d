/*
 * The grammar of address filters. Nothing here looks at a file.
 *
 *   perf        filter|start|stop|tracestop FROM [/ TO] [@ PATH], separated by commas or spaces.
 *               FROM and TO are numbers, symbols with an optional #N or #g, or FROM is `*`.
 *               The kernel's own grammar, which recordings hold, is the part with numbers only.
 *   simpleperf  filter PATH | filter FROM-TO[@PATH] | start|stop ADDRESS[@PATH], separated by
 *               commas. Its numbers are link addresses, while perf's are file offsets.
 */
#pragma once

#include "reader/base/arena.h"
#include "reader/base/vector.h"
#include "reader/error.h"

enum filter_dialect {
	DIALECT_PERF,
	DIALECT_SIMPLEPERF,	  /* --addr-filter */
	DIALECT_SIMPLEPERF_FILES, /* --include-filter: only paths */
};

enum filter_action {
	ACTION_FILTER,
	ACTION_START,
	ACTION_STOP, /* with a range, it is what perf also spells `tracestop` */
};

#define SYMBOL_ONLY (-1) /* no # was given, so the name must be unique */
#define SYMBOL_GLOBAL 0

struct filter_bound {
	const char *symbol; /* NULL for a number */
	int occurrence;	    /* from 1 by address, or one of the above */
	uint64_t number;
};

struct filter_spec {
	const char *text;
	enum filter_action action;
	struct filter_bound from;
	struct filter_bound to; /* a size, or the last symbol to include */
	bool ranged;
	bool whole_file;
	bool link_addresses;
	bool lacks_space; /* no space follows a symbol, so perf would misread its name */
	const char *path; /* NULL for an address in memory */
};

struct filter_specs {
	VECTOR(struct filter_spec) list;
	bool too_many; /* those past MAX_FILTERS are left out */
};

static inline void filter_specs_deinit(struct filter_specs *specs)
{
	vector_deinit(&specs->list);
}

/*
 * Appends to `specs`. After an error, the filters before it are still there. The error's offset is
 * a place in `text`.
 */
bool filter_parse(struct filter_specs *specs, const char *text, enum filter_dialect dialect,
		  struct arena *arena, struct error *error);

const char *filter_action_name(enum filter_action action);

/* One filter as both perf and the kernel take it. A size of 0 and a NULL path are left out. */
const char *filter_format(struct arena *arena, enum filter_action action, uint64_t start,
			  uint64_t size, const char *path);
