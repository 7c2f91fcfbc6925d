#include "decoder/flow/follower.h"

#include "decoder/flow/graph.h"

/* Past this, a follower hands in its counts and forgets its code. */
#define MAX_CODE_MEMORY (96 * MIB)
/* Streams are read in turns, so each may be at another time, and need another view. */
#define MAX_VIEWS_OF_TASK 8

const char *stop_reason_name(enum stop_reason reason)
{
	static const char *const names[] = {
#define X(symbol, name) name,
		STOP_REASONS(X)
#undef X
	};

	return names[reason];
}

/* ---- Reports to the sink */

static void report_counts(struct follower *follower)
{
	if (follower->graph)
		graph_settle(follower->graph);
	vector_for_each(view, &follower->views)
		view_finish(*view);
	vector_deinit(&follower->views);
	map_deinit(&follower->by_task);
	arena_deinit(&follower->arena);
	follower->view = NULL;
}

static void report_halts(struct follower *follower)
{
	struct flow_halts *halts = &follower->context.halts;

	if (!halts->occurrences.count && !halts->skipped)
		return;
	pthread_mutex_lock(&follower->sink->lock);
	follower->sink->take_halts(follower->sink, halts);
	pthread_mutex_unlock(&follower->sink->lock);
	halts->occurrences.count = halts->skipped = 0;
}

static void report_tail(struct follower *follower)
{
	if (!follower->tail.last.origin)
		return;
	follower->tail.calls = follower->calls.items;
	follower->tail.call_count = follower->calls.count;
	pthread_mutex_lock(&follower->sink->lock);
	follower->sink->take_tail(follower->sink, &follower->tail);
	pthread_mutex_unlock(&follower->sink->lock);
	follower->tail = (struct flow_tail){ 0 };
	follower->calls.count = 0;
}

/* ---- The pool */

void flow_sink_init(struct flow_sink *sink)
{
	pthread_mutex_init(&sink->lock, NULL);
}

void flow_sink_finish(struct flow_sink *sink)
{
	vector_for_each(each, &sink->idle) {
		struct follower *follower = *each;

		report_counts(follower);
		sink->followed += follower->followed;
		occurrences_add(&sink->exits_without_address, &follower->exits_without_address);
		graph_destroy(follower->graph);
		vector_deinit(&follower->calls);
		free(follower);
	}
	vector_deinit(&sink->idle);
	pthread_mutex_destroy(&sink->lock);
}

void flow_sink_note_loss(struct flow_sink *sink, uint64_t offset)
{
	struct follower *follower = follower_acquire(sink);

	follower_stop(follower, STOP_LOST, 0, offset);
	follower_release(follower);
}

struct follower *follower_acquire(struct flow_sink *sink)
{
	pthread_mutex_lock(&sink->lock);

	struct follower *follower = sink->idle.count ? sink->idle.items[--sink->idle.count]
						     : alloc_one(struct follower);

	pthread_mutex_unlock(&sink->lock);
	follower->sink = sink;
	follower->context = (struct follower_context){ .halts.reason = STOP_LOST };
	follower->view = NULL;
	return follower;
}

void follower_release(struct follower *follower)
{
	struct flow_sink *sink = follower->sink;

	report_halts(follower);
	report_tail(follower);
	pthread_mutex_lock(&sink->lock);
	*vector_push(&sink->idle) = follower;
	pthread_mutex_unlock(&sink->lock);
}

/* ---- Tasks and views */

static bool view_fits(const struct view *view, const struct follower_context *context)
{
	return view->task == context->identity.task && view->decode == context->decode &&
	       view_holds(view, context->period);
}

static struct view *find_or_add_view(struct follower *follower)
{
	const struct follower_context *context = &follower->context;
	uint64_t key = (uintptr_t)context->identity.task;
	struct view *newest = map_get(&follower->by_task, key);
	struct view *view = newest;

	for (unsigned int i = 0; view && i < MAX_VIEWS_OF_TASK; view = view->older, i++)
		if (view_fits(view, context))
			return view;
	view = arena_one(&follower->arena, struct view);
	*view = (struct view){ follower->sink,
			       &follower->arena,
			       context->identity.task,
			       context->decode,
			       (uint32_t)follower->views.count + 1,
			       ALL_TIME,
			       .older = newest };
	map_set(&follower->by_task, key, view);
	*vector_push(&follower->views) = view;
	return view;
}

static bool select_view(struct follower *follower)
{
	bool changed;

	if (follower->arena.size + graph_size(follower->graph) > MAX_CODE_MEMORY)
		report_counts(follower);
	changed = !follower->view || !view_fits(follower->view, &follower->context);
	if (changed)
		follower->view = find_or_add_view(follower);
	follower->view->now = follower->context.period;
	return changed;
}

bool follower_advance(struct follower *follower, const struct flow_moment *moment)
{
	follower->context.period = follower->sink->period_of(follower->sink, moment);
	follower->context.moment = *moment;
	return select_view(follower);
}

static bool same_owner(const struct flow_moment *a, const struct flow_moment *b)
{
	return a->cpu == b->cpu && a->tid == b->tid && a->in_guest == b->in_guest;
}

bool follower_enter(struct follower *follower, const struct flow_moment *moment)
{
	struct follower_context *context = &follower->context;
	struct flow_sink *sink = follower->sink;
	struct period period = sink->period_of(sink, moment);
	const struct flow_task *before = context->identity.task;

	if (!before || !same_owner(&context->moment, moment) ||
	    !period_covers(context->identity.valid, period)) {
		pthread_mutex_lock(&sink->lock);
		context->identity = sink->identify(sink, moment, period);
		pthread_mutex_unlock(&sink->lock);
		/* The answer for a period with a switch in it holds for no other. */
		if (!period_covers(context->identity.valid, period))
			context->identity.valid = (struct period){ END_OF_TIME, 0 };
	}
	if (context->identity.task != before)
		report_tail(follower);
	context->period = period;
	context->moment = *moment;
	return select_view(follower);
}

/* ---- What ran */

const uint8_t *follower_code(struct follower *follower, uint64_t address, size_t *size)
{
	const struct flow_code *code = view_code(follower->view, address);
	size_t skip = address - code->start;

	*size = code->present ? code->size - skip : 0;
	return code->present ? code->bytes + skip : NULL;
}

static struct flow_tail_step step_at(const struct follower *follower,
				     const struct code_origin *origin, uint64_t address)
{
	const struct flow_moment *moment = &follower->context.moment;

	return (struct flow_tail_step){ origin, address, moment->timed ? moment->period.from : 0,
					moment->offset };
}

void follower_reached(struct follower *follower, const struct block *block, unsigned int length)
{
	if (!follower->sink->keeps_tails)
		return;
	follower->tail.last = step_at(follower, block->origin, block_address(block, length - 1));
	follower->tail.stopped = false;
}

void follower_ran_block(struct follower *follower, struct block *block, unsigned int length)
{
	if (!length)
		return;
	if (length == block->length)
		block->count++;
	else
		view_count_part(follower->view, block, length);
	follower_reached(follower, block, length);
}

void follower_ran(struct follower *follower, uint64_t start, uint64_t end, instruction_sizer *sizer)
{
	while (start < end) {
		struct block *block = view_range(follower->view, start, end, sizer);

		follower_ran_block(follower, block, block->length);
		if (block->end <= start)
			return;
		start = block->end;
	}
}

void follower_called(struct follower *follower, uint64_t target)
{
	size_t kept = follower->sink->kept_calls;

	if (!kept)
		return;
	if (follower->calls.count / 2 >= kept) {
		memcpy(follower->calls.items, follower->calls.items + kept,
		       kept * sizeof(struct flow_tail_step));
		follower->calls.count = kept;
	}
	*vector_push(&follower->calls) =
		step_at(follower, view_code(follower->view, target)->origin, target);
}

void follower_stop(struct follower *follower, enum stop_reason reason, uint64_t address,
		   uint64_t offset)
{
	const struct flow_code *code = follower->view && (address || reason != STOP_LOST)
					       ? view_code(follower->view, address)
					       : NULL;
	const struct code_origin *origin = code ? code->origin : NULL;
	struct flow_halts *halts = &follower->context.halts;

	if (reason == STOP_NO_CODE && code && !code->present)
		reason = code->lack;
	if (halts->reason != reason || halts->origin != origin ||
	    offset <= halts->occurrences.offset || !halts->occurrences.count) {
		report_halts(follower);
		*halts = (struct flow_halts){ reason, origin, { 0, offset }, .address = address };
	}
	halts->occurrences.count++;
	if (origin)
		follower_lose_track(follower, address);
}

void follower_lose_track(struct follower *follower, uint64_t address)
{
	if (!follower->sink->keeps_tails)
		return;
	follower->tail.last =
		step_at(follower, view_code(follower->view, address)->origin, address);
	follower->tail.stopped = true;
}

bool follower_still_lacks(struct follower *follower, uint64_t address)
{
	const struct flow_code *code = view_code(follower->view, address);
	const struct flow_halts *halts = &follower->context.halts;

	return !code->present && code->origin == halts->origin && code->lack == halts->reason;
}

void follower_left_blindly(struct follower *follower, uint64_t offset)
{
	occurrences_add(&follower->exits_without_address, &(struct occurrences){ 1, offset });
}

void follower_followed(struct follower *follower, uint64_t branches)
{
	follower->followed += branches;
}

void follower_skipped(struct follower *follower, uint64_t branches)
{
	follower->context.halts.skipped += branches;
}
