#include "report/analysis/flow.h"

#include "decoder/trace/tracer.h"
#include "report/analysis/flow_code.h"
#include "report/analysis/keys.h"

struct flow_state {
	struct flow_code_sink code;
	struct flow *flow;
	struct map stops;   /* struct flow_stop, by reason, doubt and DSO */
	struct map threads; /* struct flow_thread, by pid and tid */
	uint64_t steps;
	struct arena arena;
};

static struct flow_state *state_of(struct flow_sink *sink)
{
	return container_of(sink, struct flow_state, code.sink);
}

static int32_t id_or_unknown(int32_t id)
{
	return id == NO_TASK ? UNKNOWN_ID : id;
}

static void take_count(struct flow_sink *sink, const struct code_origin *origin, uint64_t address,
		       uint64_t count)
{
	struct flow *flow = state_of(sink)->flow;
	struct group_key key = {
		.location = code_origin_locate(origin, address),
		.comm = flow->keys & BIT(KEY_COMM) ? origin->comm : NULL,
		.address = flow->by_address ? address : 0,
		.pid = flow->keys & (BIT(KEY_PID) | BIT(KEY_COMM)) ? id_or_unknown(origin->pid)
								   : UNKNOWN_ID,
		.tid = flow->keys & BIT(KEY_TID) ? id_or_unknown(origin->tid) : UNKNOWN_ID,
	};

	groups_add(&flow->groups, &key, count);
	flow->total += count;
}

/* ---- Stops */

static bool comes_first(const struct decode_errors *errors, const struct flow_stop *stop)
{
	return errors->occurrences.count &&
	       (!stop->count || (compare_u64(errors->occurrences.offset, stop->offset)
					 ?: compare_u64(errors->address, stop->address)) < 0);
}

static void take_errors(struct flow_sink *sink, const struct decode_errors *errors)
{
	static const struct code_origin nowhere = { .pid = NO_TASK };
	struct flow_state *state = state_of(sink);
	const struct code_origin *origin = errors->origin ?: &nowhere;
	uint64_t key = ((uintptr_t)origin->dso * STOP_REASON_COUNT + errors->reason) * DOUBT_COUNT +
		       origin->doubt;
	struct flow_stop *stop = map_get(&state->stops, key);

	if (!stop) {
		stop = arena_one(&state->arena, struct flow_stop);
		*stop = (struct flow_stop){ errors->reason, (enum doubt)origin->doubt,
					    .location.dso = origin->dso, .pid = UNKNOWN_ID };
		map_set(&state->stops, key, stop);
	}
	if (comes_first(errors, stop)) {
		stop->location = code_origin_locate(origin, errors->address);
		stop->pid = id_or_unknown(origin->pid);
		stop->has_address = errors->origin;
		stop->address = errors->address;
		stop->offset = errors->occurrences.offset;
	}
	stop->count += errors->occurrences.count;
	stop->skipped += errors->skipped;
	stop->is_own_fault |= errors->is_own_fault;
	state->flow->skipped += errors->skipped;
}

static int by_cost(const void *left, const void *right)
{
	const struct flow_stop *a = left;
	const struct flow_stop *b = right;

	return compare_u64(b->skipped, a->skipped) ?: compare_u64(a->offset, b->offset) ?:
	       compare_u64(a->reason, b->reason)   ?: compare_u64(a->address, b->address);
}

/* Once a DSO is proven wrong, it is charged with the mismatches that it may have led to. */
static void charge_mismatches(struct flow *flow)
{
	struct flow_stop *culprit = NULL;
	size_t kept = 0;

	vector_for_each(stop, &flow->stops)
		if (stop->is_own_fault && (!culprit || by_cost(stop, culprit) < 0))
			culprit = stop;
	vector_for_each(stop, &flow->stops) {
		if (culprit && stop->reason == STOP_MISMATCH && !stop->is_own_fault) {
			culprit->count += stop->count;
			culprit->skipped += stop->skipped;
			stop->count = stop->skipped = 0;
		}
	}
	vector_for_each(stop, &flow->stops)
		if (stop->count || stop->skipped)
			flow->stops.items[kept++] = *stop;
	flow->stops.count = kept;
}

/* ---- How threads end */

static struct flow_thread *thread_of(struct flow_state *state, const struct code_origin *origin)
{
	uint64_t key = (uint64_t)(uint32_t)origin->pid << 32 | (uint32_t)origin->tid;
	struct flow_thread *thread = map_get(&state->threads, key);

	if (!thread) {
		thread = arena_one(&state->arena, struct flow_thread);
		thread->pid = id_or_unknown(origin->pid);
		thread->tid = id_or_unknown(origin->tid);
		map_set(&state->threads, key, thread);
	}
	return thread;
}

static struct flow_instruction instruction_of(struct flow_state *state,
					      const struct flow_tail_step *step)
{
	return (struct flow_instruction){ code_origin_locate(step->origin, step->address),
					  step->address, step->time, step->offset, ++state->steps };
}

static int by_time(const void *left, const void *right)
{
	const struct flow_instruction *a = left;
	const struct flow_instruction *b = right;

	return compare_u64(a->time, b->time) ?: compare_u64(a->offset, b->offset) ?:
						compare_u64(a->sequence, b->sequence);
}

static void keep_last_calls(struct flow_thread *thread, size_t kept)
{
	vector_sort(&thread->calls, by_time);
	if (thread->calls.count <= kept)
		return;
	memmove(thread->calls.items, thread->calls.items + thread->calls.count - kept,
		kept * sizeof(*thread->calls.items));
	thread->calls.count = kept;
}

static void take_tail(struct flow_sink *sink, const struct flow_tail *tail)
{
	struct flow_state *state = state_of(sink);

	for (size_t i = 0; i < tail->call_count; i++) {
		const struct flow_tail_step *call = &tail->calls[i];
		struct flow_thread *thread = thread_of(state, call->origin);

		if (thread->calls.count / 2 >= sink->kept_calls)
			keep_last_calls(thread, sink->kept_calls);
		*vector_push(&thread->calls) = instruction_of(state, call);
	}

	struct flow_thread *thread = thread_of(state, tail->last.origin);
	struct flow_instruction last = instruction_of(state, &tail->last);

	if (by_time(&last, &thread->last) > 0) {
		thread->last = last;
		thread->stopped = tail->stopped;
		thread->comm = tail->last.origin->comm;
	}
}

static int by_ids(const void *left, const void *right)
{
	const struct flow_thread *a = left;
	const struct flow_thread *b = right;

	return compare_u64((uint32_t)a->pid, (uint32_t)b->pid)
		       ?: compare_u64((uint32_t)a->tid, (uint32_t)b->tid);
}

/* ---- The observer */

static void on_stream(void *context, struct stream *stream)
{
	struct flow_state *state = context;

	if (stream->decoder && stream->tracer->follow)
		stream->tracer->follow(stream, &state->code.sink);
}

struct stream_observer flow_observer(struct flow *flow)
{
	struct flow_state *state = flow->state = alloc_one(struct flow_state);
	struct flow_sink *sink = &state->code.sink;

	state->flow = flow;
	flow_code_init(&state->code, flow->sideband, flow->code, flow->filters,
		       flow->finds_last ? BIT(KEY_TID) | BIT(KEY_COMM) : flow->keys);
	sink->take_count = take_count;
	sink->take_errors = take_errors;
	sink->take_tail = take_tail;
	sink->keeps_tails = flow->finds_last;
	sink->kept_calls = flow->finds_last ? flow->last_calls : 0;
	return (struct stream_observer){ .created = on_stream,
					 .context = state,
					 .concurrent = true };
}

void flow_finish(struct flow *flow)
{
	struct flow_state *state = flow->state;

	if (!state)
		return;
	flow_sink_finish(&state->code.sink);
	flow->followed = state->code.sink.followed;
	flow->exits_without_address = state->code.sink.exits_without_address;
	map_for_each(entry, &state->stops)
		*vector_push(&flow->stops) = *(struct flow_stop *)entry->value;
	charge_mismatches(flow);
	vector_sort(&flow->stops, by_cost);
	map_for_each(entry, &state->threads) {
		struct flow_thread *thread = entry->value;

		keep_last_calls(thread, flow->last_calls);
		if (thread->last.sequence)
			*vector_push(&flow->threads) = *thread;
		else
			vector_deinit(&thread->calls);
	}
	vector_sort(&flow->threads, by_ids);

	flow_code_deinit(&state->code);
	map_deinit(&state->stops);
	map_deinit(&state->threads);
	arena_deinit(&state->arena);
	free(state);
	flow->state = NULL;
}

void flow_deinit(struct flow *flow)
{
	flow_finish(flow);
	groups_deinit(&flow->groups);
	vector_deinit(&flow->stops);
	vector_for_each(thread, &flow->threads)
		vector_deinit(&thread->calls);
	vector_deinit(&flow->threads);
}
