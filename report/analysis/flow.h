/*
 * Following a trace's instructions, as an observer of its streams: which task ran them, how often
 * each ran, and where following stopped.
 *
 * The result is the same for any number of threads.
 */
#pragma once

#include "decoder/flow/flow.h"
#include "report/analysis/groups.h"
#include "report/sideband/trace_sideband.h"
#include "report/symbols/code.h"

/* Stops that share their reason, DSO and doubt. */
struct flow_stop {
	enum stop_reason reason;
	enum doubt doubt; /* why there is no DSO */
	uint64_t count;
	uint64_t skipped;  /* the branches that they cost */
	bool is_own_fault; /* one of them was a mismatch that no other DSO can have caused */

	/* These describe the first such stop in the file. */
	struct dso_offset location;
	int32_t pid; /* or UNKNOWN_ID */
	bool has_address;
	uint64_t address;
	uint64_t offset;
};

/*
 * How often a branch instruction went to one place. The keys are those of the two instructions'
 * groups. A conditional branch that was not taken goes to the next instruction.
 */
struct flow_edge {
	struct dso_offset from;
	struct group_key to;
	enum branch_kind branch;
	bool taken;
	uint64_t count;
};

/* How often the instructions from one offset to another ran in a row. Only the last may branch. */
struct flow_straight_range {
	struct dso_offset first;
	uint64_t last; /* the offset of the last instruction */
	uint64_t count;
};

struct filters;
struct function_table;

/* Set the first group of fields, and leave the rest zero. */
struct flow {
	const struct trace_sideband *sideband;
	struct code_store *code;
	const struct filters *filters;
	uint64_t keys;	  /* those of the breakdown */
	bool by_address;  /* keep each instruction's address */
	bool keeps_order; /* fill in `ordered` */
	struct abridgement abridgement;
	struct function_table *functions; /* needed only for an abridged stream */
	enum {
		FLOW_NO_EDGES,
		FLOW_JUMP_EDGES, /* those of direct and conditional jumps that were taken */
		FLOW_ALL_EDGES,	 /* those of all branches, and `ranges` too */
	} keeps_edges;

	/* Results. The groups list their instructions, with how often each ran. */
	struct groups groups;
	/*
	 * If the keys ask for tasks but not for places within a DSO, only these groups have the
	 * tasks.
	 */
	struct groups task_groups;
	/* With FLOW_ALL_EDGES, both are sorted by their first location, and each comes once. */
	VECTOR(struct flow_edge) edges;
	VECTOR(struct flow_straight_range) ranges;
	uint64_t total;				  /* instructions */
	uint64_t followed;			  /* branches */
	uint64_t skipped;			  /* branches: the sum over `stops` */
	struct occurrences exits_without_address; /* from a filter's range */
	VECTOR(struct flow_stop) stops;		  /* the costliest first */
	struct ordered_stream *ordered;		  /* see decoder/flow/ordered.h */

	struct flow_state *state;
};

/* For the second pass. Streams whose tracer has no follow() are passed over. */
struct stream_observer flow_observer(struct flow *flow);

/* Sets the results, once the trace that it observed is finished. */
void flow_finish(struct flow *flow);

/* The groups that have all of the flow's keys. */
struct groups *flow_groups_by_keys(struct flow *flow);

void flow_deinit(struct flow *flow);
