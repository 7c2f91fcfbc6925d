/*
 * The context of a walk: keeps its worker informed of the time, and of when the task may change.
 *
 * The result is as if the worker were told at every timing packet. In fact it is told only once a
 * deadline has passed, or when it is about to read code.
 */
#pragma once

#include "decoder/flow/graph.h"
#include "decoder/pt/clock.h"

/* Room for the packets between PSB and PSBEND. */
#define PT_PSB_LOOKAHEAD 512

/* The packets that come next. */
struct pt_ahead {
	const uint8_t *next;
	const uint8_t *end;
	uint64_t last_ip;
};

/* False at the end. */
bool pt_ahead_read(struct pt_ahead *ahead, struct pt_payload *payload);

/*
 * A CPU may defer TIPs until a TNT is full, or until another packet is due. So after a TNT that is
 * not full, the last TIP before the next TNT was not deferred. Returns true if such TIPs and a TNT
 * come next.
 */
bool pt_next_tip_not_deferred(struct pt_ahead ahead);

/* Whether the next TIP is the last in such a series. */
bool pt_next_tip_is_last(struct pt_ahead ahead);

/* The position of the walk in the packets. */
struct pt_here {
	struct graph *graph;
	struct pt_ahead ahead;
	uint64_t offset;
};

struct pt_context {
	struct pt_clock clock;
	size_t lookahead; /* bytes */
	struct exec_context exec;
	instruction_decoder *decode;

	bool in_user; /* where the task cannot change without a packet that says so */
	bool has_next_tsc;
	uint64_t next_tsc_time;

	/*
	 * Both are in the clock's ticks. The worker needs no update while the ticks are below
	 * `due`.
	 */
	uint64_t told;
	uint64_t task_due;
	uint64_t due;
};

void pt_context_init(struct pt_context *context, const struct flow_sink *sink, int32_t cpu,
		     int32_t tid);

/* For a PSB. */
void pt_context_reset(struct pt_context *context);

/* For a TSC, TMA or MTC packet. */
void pt_context_advance(struct pt_context *context, const struct pt_payload *payload);

/* Updates the worker. Call it before the graph reads code. */
void pt_context_catch_up(struct pt_context *context, const struct pt_here *here);

/* The same, where any task may be about to run at `address`. */
void pt_context_arrive(struct pt_context *context, const struct pt_here *here, uint64_t address,
		       instruction_decoder *decode, bool in_guest);

static inline bool is_user_address(uint64_t address)
{
	return !(address >> 63);
}

/* Whether pt_context_arrive(), in the same mode, would change nothing but the time. */
static inline bool pt_context_stay(const struct pt_context *context, uint64_t address)
{
	return context->clock.ticks < min_u64(context->due, context->task_due) &&
	       context->in_user == is_user_address(address);
}

/* Gives the ordered stream the time. Call it only while the thread is known to be traced. */
static inline void pt_context_log_time(const struct pt_context *context, struct graph *graph)
{
	if (graph->nodes.log && context->clock.known)
		worker_log_time(graph->worker, pt_clock_estimate(&context->clock));
}

/*
 * Sets the next deadline. Call it after the graph has read code, since that code may be valid for a
 * shorter time.
 */
void pt_context_plan(struct pt_context *context, const struct graph *graph);
