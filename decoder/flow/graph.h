/*
 * The graph: takes a trace of bits and branch targets through a worker's code.
 *
 * A node is counted only once the trace says how it ended, so nothing has to be taken back when an
 * interrupt ends it early. All addresses here are those of the current process.
 *
 * The inline functions use only what is known already. The others may read code, so the worker must
 * have been told the current task and time.
 */
#pragma once

#include "decoder/flow/tnt_cache.h"
#include "decoder/flow/worker.h"

/* Why a function below returned false. */
struct graph_fault {
	enum stop_reason reason;
	uint64_t address;
	bool unknown_return; /* a return's bit came, but the return stack is empty */
};

struct graph {
	struct flow_worker *worker;
	struct graph_cursor cursor;
	struct graph_fault fault;
	/* A near branch left the traced range, so the call on top of the stack may return unseen.
	 */
	bool may_return_unseen;
	struct tnt_cache tnt_cache;
	struct nodes nodes;
	node_id returns[RETURN_ENTRIES];
};

/* The return stack as addresses, the oldest first. */
struct return_addresses {
	size_t depth;
	uint64_t addresses[MAX_RETURNS];
};

/* Where a walk stands, in a form that fits any worker. All zeros is the start of one. */
struct graph_position {
	struct worker_state state;
	bool known;
	bool may_return_unseen;
	uint64_t address;
	struct return_addresses returns;
};

/* These acquire and release a worker. All the streams of one sink have the same protocol. */
struct graph *graph_resume(struct flow_sink *sink, const struct stream *stream,
			   struct flow_protocol protocol, const struct graph_position *position);
void graph_pause(struct graph *graph, struct graph_position *position);

/*
 * worker_enter(), in the instruction set that `decode` classifies. With `same_task`, the walker
 * knows that only the time has changed.
 */
void graph_enter(struct graph *graph, const struct exec_context *exec, instruction_decoder *decode,
		 bool same_task);

/* The trace says that this runs next. */
void graph_go_to(struct graph *graph, uint64_t address);
/* The same, where tracing may have been off. */
void graph_start_at(struct graph *graph, uint64_t address);
/* What runs next is not known. The return stack still is. */
void graph_forget_place(struct graph *graph);
/* Forgets the return stack too. */
void graph_reset(struct graph *graph);

/* Of the instruction that runs next. */
static inline uint64_t graph_address(const struct graph *graph)
{
	return nodes_address(&graph->nodes, graph->cursor.at);
}

struct graph_branch {
	enum branch_kind kind;
	uint64_t address;
};

/* The next branch that needs the trace. */
struct graph_branch graph_next_branch(struct graph *graph);

/* For a protocol whose walker decides when the return stack is used. False if it is empty. */
bool graph_pop_return(struct graph *graph, uint64_t *address);

void graph_save_returns(const struct graph *graph, struct return_addresses *returns);
void graph_restore_returns(struct graph *graph, const struct return_addresses *returns);

enum graph_fit {
	FIT_NO,
	FIT_YES,
	FIT_UNKNOWN, /* they lead into missing code, or return from a call that is not known */
};

/*
 * Whether exactly these bits lead to a branch that needs an address. It counts nothing, and leaves
 * the graph wherever they led.
 */
enum graph_fit graph_try_out(struct graph *graph, const bool *bits, size_t count);

/* ---- Each of these takes a piece of the trace from the node that runs next, or sets `fault`. */

/* Stops at a branch that needs an address, or at a fault, and leaves the other bits in `bits`. */
bool graph_take_bits(struct graph *graph, uint64_t *bits);
/*
 * An indirect branch or a return was taken. `far` is set if it was a far branch. The walker then
 * says where it went, perhaps after graph_enter().
 */
bool graph_take_branch(struct graph *graph, bool *far);
/* The code ran up to `address`. An interrupt there may be the instruction's own doing. */
bool graph_run_to(struct graph *graph, uint64_t address, bool interrupted);
/* Tracing ended on the way to `target`, which is NULL if unknown. */
bool graph_leave(struct graph *graph, const uint64_t *target);
/* The trace holds something that does not fit the node. Always false. */
bool graph_fail(struct graph *graph);

/* ---- The same for a fast loop, with its own copy of the cursor. False if nothing was done. */

/* graph_take_bits() for up to STEP_BITS bits. Returns those that it did not take. */
static ALWAYS_INLINE unsigned int graph_try_bits(struct graph *graph, struct graph_cursor *cursor,
						 unsigned int bits)
{
	return tnt_cache_take(&graph->tnt_cache, &graph->nodes, cursor, bits);
}

/* The next node ran, and its branch went to an address. */
static ALWAYS_INLINE void graph_count_branch(struct graph *graph, struct graph_cursor *cursor,
					     node_id next)
{
	stack_apply(&cursor->stack, &graph->nodes.list.items[cursor->at].effect);
	nodes_count(&graph->nodes, cursor, true, NO_BITS);
	cursor->at = next;
}

/* graph_take_branch() and graph_go_to(), for a near branch. */
static ALWAYS_INLINE bool graph_try_branch(struct graph *graph, struct graph_cursor *cursor,
					   uint64_t target)
{
	node_id next = nodes_recall(&graph->nodes, target);

	if (unlikely(!(graph->nodes.list.items[cursor->at].takes & TAKES_TARGET) || !next))
		return false;
	graph_count_branch(graph, cursor, next);
	return true;
}

/* graph_leave() to where this node has left to before. The log would have to read that code. */
static ALWAYS_INLINE bool graph_try_leave(struct graph *graph, struct graph_cursor *cursor,
					  uint64_t target)
{
	const struct node_code *code = &graph->nodes.code.items[cursor->at];

	if (!(graph->nodes.list.items[cursor->at].takes & TAKES_TARGET) || !code->exit ||
	    code->exit + code->region->bias != target || cursor->records & RECORDS_LOG)
		return false;
	graph_count_branch(graph, cursor, 0);
	graph->may_return_unseen = true;
	return true;
}

/* graph_leave() with no target, by a system call that no filter can have come before. */
static ALWAYS_INLINE bool graph_try_leave_far(struct graph *graph, struct graph_cursor *cursor)
{
	const struct node *node = &graph->nodes.list.items[cursor->at];

	if (node->branch != BRANCH_FAR || !node->takes || graph->worker->sink->filters_out)
		return false;
	graph_count_branch(graph, cursor, 0);
	graph->may_return_unseen = false;
	if (cursor->records & RECORDS_LOG)
		worker_log_trace_off(graph->worker, NULL);
	return true;
}

static ALWAYS_INLINE void graph_start_at_node(struct graph *graph, struct graph_cursor *cursor,
					      node_id node)
{
	if (graph->may_return_unseen && stack_peek(&cursor->stack) == node)
		stack_pop(&cursor->stack);
	graph->may_return_unseen = false;
	cursor->at = node;
}

/* ---- For the worker */

/* Adds all counts to the blocks, gives up the nodes, and starts again in the worker's new spaces.
 */
struct nodes graph_retire_nodes(struct graph *graph);
void graph_destroy(struct graph *graph);
