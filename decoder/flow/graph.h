/*
 * The graph: follows a trace of taken bits and branch targets through a worker's code.
 *
 * A node is counted only once the trace says how it ended, so nothing is taken back when an
 * interrupt ends it early.
 *
 * The inline functions use only what is known already. The others may read code, so the worker
 * must be at the present moment.
 */
#pragma once

#include "decoder/flow/tnt_cache.h"
#include "decoder/flow/worker.h"

/* Why a function below returned false. */
struct graph_fault {
	enum stop_reason reason;
	uint64_t address;
	bool unknown_return; /* a return's bit came, but the stack is empty */
};

struct graph {
	struct flow_worker *worker;
	struct graph_cursor cursor;
	struct graph_fault fault;
	bool may_return_unseen; /* a near branch left the traced range */
	bool settled;		/* the nodes' blocks are gone, and only their addresses hold */
	struct tnt_cache leaps;
	node_id returns[RETURN_ENTRIES];
	struct nodes nodes;
};

/* Where a walk stands, in a form that fits any worker. All zeros is the start of one. */
struct graph_position {
	struct worker_state context;
	bool known;
	bool may_return_unseen;
	uint64_t address;
	size_t depth;
	uint64_t returns[MAX_RETURNS];
};

/* These acquire and release a worker. */
struct graph *graph_resume(struct flow_sink *sink, const struct graph_position *position);
void graph_pause(struct graph *graph, struct graph_position *position);

/* worker_enter() or worker_advance(), in an instruction set. */
void graph_enter(struct graph *graph, const struct exec_context *moment,
		 instruction_decoder *decode, bool same_task);

/* The trace says that this runs next. */
void graph_go_to(struct graph *graph, uint64_t address);
/* The same, where tracing may have been off. */
void graph_start_at(struct graph *graph, uint64_t address);
/* Forgets the place and the returns. */
void graph_reset(struct graph *graph);

static inline uint64_t graph_address(const struct graph *graph)
{
	return graph->nodes.code.items[graph->cursor.at].address;
}

/* ---- Each of these takes a piece of the trace from the node that runs next, or sets `fault`. */

/* Leaves in `bits` those that come after an indirect branch, or after the fault. */
bool graph_take_bits(struct graph *graph, uint64_t *bits);
/* An indirect branch or a return went to `target`, or NULL if unknown. `far` is set if it was. */
bool graph_take_branch(struct graph *graph, const uint64_t *target, bool *far);
/* The code ran up to `address`. An interrupt there may be the instruction's own doing. */
bool graph_run_to(struct graph *graph, uint64_t address, bool interrupted);
/* Tracing ended on the way to `target`, or NULL if unknown. */
bool graph_leave(struct graph *graph, const uint64_t *target);
/* The trace holds something that does not fit the node. Always false. */
bool graph_fail(struct graph *graph);

/* ---- The same for a fast loop, with its own copy of the cursor. False if nothing was done. */

static inline void graph_count_node(struct graph_cursor *cursor, struct node *node, node_id next)
{
	node->count++;
	stack_apply(&cursor->stack, &node->effect);
	cursor->at = next;
}

/* graph_take_branch() and graph_go_to(), for a near branch. */
static inline bool graph_try_branch(struct graph *graph, struct graph_cursor *cursor,
				    uint64_t target)
{
	struct node *node = &graph->nodes.list.items[cursor->at];
	node_id next = nodes_recall(&graph->nodes, target);

	if (unlikely(!(node->takes & TAKES_TARGET) || !next))
		return false;
	graph_count_node(cursor, node, next);
	return true;
}

static inline bool graph_try_leave(struct graph *graph, struct graph_cursor *cursor,
				   uint64_t target)
{
	struct node *node = &graph->nodes.list.items[cursor->at];

	if (!(node->takes & TAKES_TARGET) || graph->nodes.code.items[cursor->at].exit != target ||
	    !target)
		return false;
	graph_count_node(cursor, node, 0);
	graph->may_return_unseen = true;
	return true;
}

/* graph_leave() with no target, by a system call that no filter can have come before. */
static inline bool graph_try_leave_far(struct graph *graph, struct graph_cursor *cursor)
{
	struct node *node = &graph->nodes.list.items[cursor->at];

	if (node->branch != BRANCH_FAR || !node->takes || graph->worker->sink->filters_out)
		return false;
	graph_count_node(cursor, node, 0);
	graph->may_return_unseen = false;
	return true;
}

static inline void graph_start_at_node(struct graph *graph, struct graph_cursor *cursor,
				       node_id node)
{
	if (graph->may_return_unseen && stack_peek(&cursor->stack) == node)
		stack_pop(&cursor->stack);
	graph->may_return_unseen = false;
	cursor->at = node;
}

/* ---- For the worker */

/* In bytes, of what grows. `graph` may be NULL. */
size_t graph_size(const struct graph *graph);
/* Adds all counts to the blocks, which are about to go. */
void graph_settle(struct graph *graph);
void graph_destroy(struct graph *graph);
