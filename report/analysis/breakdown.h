/*
 * A breakdown: groups with their keys resolved to names, merged into rows, the largest first.
 *
 * Samples are weighted by their periods, as in perf report.
 */
#pragma once

#include "report/analysis/code_uses.h"
#include "report/analysis/entries.h"
#include "report/analysis/groups.h"
#include "report/analysis/keys.h"
#include "report/facts/facts.h"
#include "report/symbols/resolver.h"

struct cell {
	enum value_type type;
	union {
		uint64_t number;
		const char *text;
	};
};

#define MAX_OFFSETS 10

struct row {
	const struct cell *cells;
	size_t width;
	uint64_t count;
	uint64_t entries; /* with `counts_entries`: see entries.h */
	uint64_t period;
	bool has_costs; /* it holds sampled operations */
	struct costs costs;
	uint64_t sort_value; /* its cost of the kind `sort`, or 0 */

	/*
	 * A row with no symbol has rows for at least its MAX_OFFSETS largest offsets, in that
	 * order.
	 */
	const struct row *offsets;
	size_t offset_count;	    /* counts all offsets, listed or not */
	struct dso_offset location; /* in one of those */
	const char *event;	    /* until rows are merged */
};

typedef VECTOR(struct row) row_list;

/* Periods of different events are in different units, so each event is also ranked alone. */
struct event_rows {
	const char *event;
	uint64_t total;
	uint64_t period;
	row_list rows;
};

/* Set the fields above `total` and `uses.unit`, and leave the rest zero. */
struct breakdown {
	const struct facts *facts;
	struct keys keys;
	bool counts_entries; /* needs KEY_SYMBOL */
	bool has_periods;
	bool sorts_by_cost;
	enum cost sort;

	uint64_t total;
	uint64_t of_pid_zero;
	uint64_t period;
	row_list rows;
	VECTOR(struct event_rows) events; /* if there are several; the most sampled first */
	struct jumps jumps;		  /* of a followed trace, which the caller fills first */
	struct code_uses uses;
	struct resolver resolver;
	struct arena arena;
};

/* Its resolver must have been set up. Leaves the groups sorted by location. */
void breakdown_fill(struct breakdown *breakdown, struct groups *groups);
void breakdown_deinit(struct breakdown *breakdown);

/* NULL if the key is not one of the breakdown's, or its text is not known. */
const char *row_text(const struct breakdown *breakdown, const struct row *row, enum key key);
