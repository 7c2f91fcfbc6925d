#include "decoder/flow/worker.h"

#include "decoder/flow/graph.h"

/* Past this, a worker hands in its counts and forgets its code. */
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

static void report_counts(struct flow_worker *worker)
{
	if (worker->graph)
		graph_settle(worker->graph);
	vector_for_each(view, &worker->views)
		block_cache_finish(*view);
	vector_deinit(&worker->views);
	map_deinit(&worker->by_task);
	arena_deinit(&worker->arena);
	worker->cache = NULL;
}

static void report_errors(struct flow_worker *worker)
{
	struct decode_errors *errors = &worker->context.errors;

	if (!errors->occurrences.count && !errors->skipped)
		return;
	pthread_mutex_lock(&worker->sink->lock);
	worker->sink->take_errors(worker->sink, errors);
	pthread_mutex_unlock(&worker->sink->lock);
	errors->occurrences.count = errors->skipped = 0;
}

static void report_tail(struct flow_worker *worker)
{
	if (!worker->tail.last.origin)
		return;
	worker->tail.calls = worker->calls.items;
	worker->tail.call_count = worker->calls.count;
	pthread_mutex_lock(&worker->sink->lock);
	worker->sink->take_tail(worker->sink, &worker->tail);
	pthread_mutex_unlock(&worker->sink->lock);
	worker->tail = (struct flow_tail){ 0 };
	worker->calls.count = 0;
}

/* ---- The pool */

void flow_sink_init(struct flow_sink *sink)
{
	pthread_mutex_init(&sink->lock, NULL);
}

void flow_sink_finish(struct flow_sink *sink)
{
	vector_for_each(each, &sink->idle) {
		struct flow_worker *worker = *each;

		report_counts(worker);
		sink->followed += worker->followed;
		occurrences_add(&sink->exits_without_address, &worker->exits_without_address);
		graph_destroy(worker->graph);
		vector_deinit(&worker->calls);
		free(worker);
	}
	vector_deinit(&sink->idle);
	pthread_mutex_destroy(&sink->lock);
}

void flow_sink_note_loss(struct flow_sink *sink, uint64_t offset)
{
	struct flow_worker *worker = worker_acquire(sink);

	worker_stop(worker, STOP_LOST, 0, offset);
	worker_release(worker);
}

struct flow_worker *worker_acquire(struct flow_sink *sink)
{
	pthread_mutex_lock(&sink->lock);

	struct flow_worker *worker = sink->idle.count ? sink->idle.items[--sink->idle.count]
						      : alloc_one(struct flow_worker);

	pthread_mutex_unlock(&sink->lock);
	worker->sink = sink;
	worker->context = (struct worker_state){ .errors.reason = STOP_LOST };
	worker->cache = NULL;
	return worker;
}

void worker_release(struct flow_worker *worker)
{
	struct flow_sink *sink = worker->sink;

	report_errors(worker);
	report_tail(worker);
	pthread_mutex_lock(&sink->lock);
	*vector_push(&sink->idle) = worker;
	pthread_mutex_unlock(&sink->lock);
}

/* ---- Tasks and views */

static bool view_fits(const struct block_cache *view, const struct worker_state *context)
{
	return view->task == context->identity.task && view->decode == context->decode &&
	       block_cache_holds(view, context->period);
}

static struct block_cache *find_or_add_view(struct flow_worker *worker)
{
	const struct worker_state *context = &worker->context;
	uint64_t key = (uintptr_t)context->identity.task;
	struct block_cache *newest = map_get(&worker->by_task, key);
	struct block_cache *view = newest;

	for (unsigned int i = 0; view && i < MAX_VIEWS_OF_TASK; view = view->older, i++)
		if (view_fits(view, context))
			return view;
	view = arena_one(&worker->arena, struct block_cache);
	*view = (struct block_cache){ worker->sink,
				      &worker->arena,
				      context->identity.task,
				      context->decode,
				      (uint32_t)worker->views.count + 1,
				      ALL_TIME,
				      .older = newest };
	map_set(&worker->by_task, key, view);
	*vector_push(&worker->views) = view;
	return view;
}

static bool select_view(struct flow_worker *worker)
{
	bool changed;

	if (worker->arena.size + graph_size(worker->graph) > MAX_CODE_MEMORY)
		report_counts(worker);
	changed = !worker->cache || !view_fits(worker->cache, &worker->context);
	if (changed)
		worker->cache = find_or_add_view(worker);
	worker->cache->now = worker->context.period;
	return changed;
}

bool worker_advance(struct flow_worker *worker, const struct exec_context *moment)
{
	worker->context.period = worker->sink->period_of(worker->sink, moment);
	worker->context.exec = *moment;
	return select_view(worker);
}

static bool same_owner(const struct exec_context *a, const struct exec_context *b)
{
	return a->cpu == b->cpu && a->tid == b->tid && a->in_guest == b->in_guest;
}

bool worker_enter(struct flow_worker *worker, const struct exec_context *moment)
{
	struct worker_state *context = &worker->context;
	struct flow_sink *sink = worker->sink;
	struct period period = sink->period_of(sink, moment);
	const struct flow_task *before = context->identity.task;

	if (!before || !same_owner(&context->exec, moment) ||
	    !period_covers(context->identity.valid, period)) {
		pthread_mutex_lock(&sink->lock);
		context->identity = sink->identify(sink, moment, period);
		pthread_mutex_unlock(&sink->lock);
		/* The answer for a period with a switch in it holds for no other. */
		if (!period_covers(context->identity.valid, period))
			context->identity.valid = (struct period){ END_OF_TIME, 0 };
	}
	if (context->identity.task != before)
		report_tail(worker);
	context->period = period;
	context->exec = *moment;
	return select_view(worker);
}

/* ---- What ran */

const uint8_t *worker_code(struct flow_worker *worker, uint64_t address, size_t *size)
{
	const struct flow_code *code = block_cache_code(worker->cache, address);
	size_t skip = address - code->start;

	*size = code->present ? code->size - skip : 0;
	return code->present ? code->bytes + skip : NULL;
}

static struct flow_tail_step step_at(const struct flow_worker *worker,
				     const struct code_origin *origin, uint64_t address)
{
	const struct exec_context *moment = &worker->context.exec;

	return (struct flow_tail_step){ origin, address, moment->timed ? moment->period.from : 0,
					moment->offset };
}

void worker_reached(struct flow_worker *worker, const struct block *block, unsigned int length)
{
	if (!worker->sink->keeps_tails)
		return;
	worker->tail.last = step_at(worker, block->origin, block_address(block, length - 1));
	worker->tail.stopped = false;
}

void worker_ran_block(struct flow_worker *worker, struct block *block, unsigned int length)
{
	if (!length)
		return;
	if (length == block->length)
		block->count++;
	else
		block_cache_count_part(worker->cache, block, length);
	worker_reached(worker, block, length);
}

void worker_ran(struct flow_worker *worker, uint64_t start, uint64_t end, instruction_sizer *sizer)
{
	while (start < end) {
		struct block *block = block_cache_range(worker->cache, start, end, sizer);

		worker_ran_block(worker, block, block->length);
		if (block->end <= start)
			return;
		start = block->end;
	}
}

void worker_called(struct flow_worker *worker, uint64_t target)
{
	size_t kept = worker->sink->kept_calls;

	if (!kept)
		return;
	if (worker->calls.count / 2 >= kept) {
		memcpy(worker->calls.items, worker->calls.items + kept,
		       kept * sizeof(struct flow_tail_step));
		worker->calls.count = kept;
	}
	*vector_push(&worker->calls) =
		step_at(worker, block_cache_code(worker->cache, target)->origin, target);
}

void worker_stop(struct flow_worker *worker, enum stop_reason reason, uint64_t address,
		 uint64_t offset)
{
	const struct flow_code *code = worker->cache && (address || reason != STOP_LOST)
					       ? block_cache_code(worker->cache, address)
					       : NULL;
	const struct code_origin *origin = code ? code->origin : NULL;
	struct decode_errors *errors = &worker->context.errors;

	if (reason == STOP_NO_CODE && code && !code->present)
		reason = code->lack;
	if (errors->reason != reason || errors->origin != origin ||
	    offset <= errors->occurrences.offset || !errors->occurrences.count) {
		report_errors(worker);
		*errors =
			(struct decode_errors){ reason, origin, { 0, offset }, .address = address };
	}
	errors->occurrences.count++;
	if (origin)
		worker_note_lost_track(worker, address);
}

void worker_note_lost_track(struct flow_worker *worker, uint64_t address)
{
	if (!worker->sink->keeps_tails)
		return;
	worker->tail.last =
		step_at(worker, block_cache_code(worker->cache, address)->origin, address);
	worker->tail.stopped = true;
}

bool worker_still_lacks(struct flow_worker *worker, uint64_t address)
{
	const struct flow_code *code = block_cache_code(worker->cache, address);
	const struct decode_errors *errors = &worker->context.errors;

	return !code->present && code->origin == errors->origin && code->lack == errors->reason;
}

void worker_note_exit_without_ip(struct flow_worker *worker, uint64_t offset)
{
	occurrences_add(&worker->exits_without_address, &(struct occurrences){ 1, offset });
}

void worker_followed(struct flow_worker *worker, uint64_t branches)
{
	worker->followed += branches;
}

void worker_skipped(struct flow_worker *worker, uint64_t branches)
{
	worker->context.errors.skipped += branches;
}
