#include "decoder/flow/worker.h"

#include "decoder/flow/graph.h"

/* Past this, a worker hands in its counts and starts again with no code. */
#define MAX_CODE_MEMORY (192 * MIB)
/* A log this long is handed in at the next chance. */
#define SLICE_WORDS (32 * KIB)

_Static_assert(2 * MAX_CODE_MEMORY / (sizeof(struct node) + sizeof(struct node_code)) <
			       TNT_KEY_NODES &&
		       TNT_KEY_NODES <= MAX_NODES,
	       "a step and a key of the TNT cache must be able to name every node");

const char *stop_reason_name(enum stop_reason reason)
{
	static const char *const names[] = {
#define X(symbol, name) name,
		STOP_REASONS(X)
#undef X
	};

	return names[reason];
}

/* ---- Handing in results */

static const struct nodes *nodes_of(const struct flow_worker *worker)
{
	return worker->graph ? &worker->graph->nodes : NULL;
}

/* Only the steps of a graph can be abridged. */
static const struct flow_log *log_to_store(struct flow_worker *worker)
{
	if (!worker->sink->abridgement.instructions || !worker->graph)
		return &worker->log;
	worker->abridger = worker->abridger ?: abridger_create(worker->sink, nodes_of(worker));
	return abridge(worker->abridger, &worker->log);
}

/* Ends a slice of the log. All of one slice belongs to one thread and one address space. */
static void flush_log(struct flow_worker *worker)
{
	struct flow_sink *sink = worker->sink;
	struct log_slice *slice = &worker->slice;

	if (!worker_logs(worker))
		return;
	if (sink->wants_all_edges && log_size(&worker->log))
		open_edges_count(&worker->open_edges, sink, nodes_of(worker), &worker->log,
				 &worker->state.open_branch);
	if (sink->ordered && log_size(&worker->log)) {
		const struct flow_log *log = log_to_store(worker);

		pthread_mutex_lock(&sink->lock);
		worker->logged_code = worker->logged_code ?: ordered_store_add_code(sink->ordered);
		slice->code = worker->logged_code;
		slice->space = worker->spaces->current;
		ordered_store_add(sink->ordered, worker->stream, &worker->state.identity, slice,
				  log);
		pthread_mutex_unlock(&sink->lock);
	}
	*slice = (struct log_slice){ .offset = worker->state.exec.offset };
	worker->log.next = worker->log.words;
	worker->last_gap_end = 0;
}

static void flush_thread(struct flow_worker *worker)
{
	flush_log(worker);
	thread_counts_report(&worker->thread_counts, worker->sink, &worker->state.identity);
}

/* Hands in all counts. The code is freed, unless the ordered stream needs it. */
static void retire_code(struct flow_worker *worker)
{
	struct logged_code retired = { .spaces = worker->spaces };

	open_edges_report(&worker->open_edges, worker->sink, nodes_of(worker));
	abridger_destroy(worker->abridger);
	worker->abridger = NULL;
	worker->spaces = address_spaces_create(worker->sink);
	if (worker->graph)
		retired.nodes = graph_retire_nodes(worker->graph);
	worker->followed += retired.nodes.followed;
	address_spaces_report(retired.spaces);
	if (worker->logged_code) {
		ordered_store_keep_code(worker->logged_code, retired.spaces, &retired.nodes);
		worker->logged_code = NULL;
		return;
	}
	nodes_deinit(&retired.nodes);
	address_spaces_destroy(retired.spaces);
}

static void report_errors(struct flow_worker *worker)
{
	struct decode_errors *errors = &worker->state.errors;

	if (!errors->occurrences.count && !errors->skipped)
		return;
	pthread_mutex_lock(&worker->sink->lock);
	worker->sink->take_errors(worker->sink, errors);
	pthread_mutex_unlock(&worker->sink->lock);
	errors->occurrences.count = errors->skipped = 0;
}

/* ---- The pool */

static struct flow_worker *worker_create(struct flow_sink *sink)
{
	struct flow_worker *worker = alloc_one(struct flow_worker);

	worker->sink = sink;
	worker->spaces = address_spaces_create(sink);
	if (sink->ordered || sink->wants_all_edges)
		log_init(&worker->log);
	return worker;
}

static void worker_destroy(struct flow_worker *worker)
{
	graph_destroy(worker->graph);
	address_spaces_destroy(worker->spaces);
	thread_counts_deinit(&worker->thread_counts);
	open_edges_deinit(&worker->open_edges);
	log_deinit(&worker->log);
	free(worker);
}

void flow_sink_init(struct flow_sink *sink)
{
	pthread_mutex_init(&sink->lock, NULL);
}

void flow_sink_finish(struct flow_sink *sink)
{
	vector_for_each(each, &sink->idle) {
		struct flow_worker *worker = *each;

		retire_code(worker);
		sink->followed += worker->followed;
		occurrences_add(&sink->exits_without_address, &worker->exits_without_address);
		worker_destroy(worker);
	}
	vector_deinit(&sink->idle);
	if (sink->ordered)
		ordered_store_finish(sink->ordered, sink);
	pthread_mutex_destroy(&sink->lock);
}

void flow_sink_note_loss(struct flow_sink *sink, uint64_t offset)
{
	pthread_mutex_lock(&sink->lock);
	sink->take_errors(sink, &(struct decode_errors){ STOP_LOST, .occurrences = { 1, offset } });
	pthread_mutex_unlock(&sink->lock);
}

void flow_sink_note_gap(struct flow_sink *sink, const struct stream *stream, uint64_t offset)
{
	if (!sink->ordered)
		return;
	pthread_mutex_lock(&sink->lock);
	ordered_store_add_gap(sink->ordered, stream, offset);
	pthread_mutex_unlock(&sink->lock);
}

struct flow_worker *worker_acquire(struct flow_sink *sink, const struct stream *stream)
{
	pthread_mutex_lock(&sink->lock);

	struct flow_worker *worker =
		sink->idle.count ? sink->idle.items[--sink->idle.count] : worker_create(sink);

	pthread_mutex_unlock(&sink->lock);
	worker->stream = stream;
	worker->state = (struct worker_state){ .errors.reason = STOP_LOST };
	worker->spaces->current = NULL;
	return worker;
}

void worker_flush(struct flow_worker *worker)
{
	report_errors(worker);
	flush_thread(worker);
}

void worker_release(struct flow_worker *worker)
{
	struct flow_sink *sink = worker->sink;

	worker_flush(worker);
	pthread_mutex_lock(&sink->lock);
	*vector_push(&sink->idle) = worker;
	pthread_mutex_unlock(&sink->lock);
}

/* ---- Tasks and their address spaces */

static bool same_owner(const struct exec_context *a, const struct exec_context *b)
{
	return a->cpu == b->cpu && a->tid == b->tid && a->in_guest == b->in_guest;
}

static void identify(struct flow_worker *worker, const struct exec_context *exec,
		     struct time_range when)
{
	struct flow_identity *current = &worker->state.identity;
	struct flow_sink *sink = worker->sink;

	pthread_mutex_lock(&sink->lock);

	struct flow_identity next = sink->identify(sink, exec, when);

	pthread_mutex_unlock(&sink->lock);
	/* The answer for a time range with a switch in it holds for no other. */
	if (!time_range_covers(next.valid, when))
		next.valid = NO_TIME;

	bool switches = next.pid != current->pid || next.tid != current->tid;

	if (switches)
		worker_log_position(worker);
	if (switches || next.comm != current->comm ||
	    !time_range_equals(next.on_cpu, current->on_cpu))
		flush_thread(worker);
	*current = next;
}

static bool has_too_much_code(const struct flow_worker *worker)
{
	return worker->spaces->source.arena.size +
		       (worker->graph ? nodes_size(&worker->graph->nodes) : 0) >
	       MAX_CODE_MEMORY;
}

bool worker_set_context(struct flow_worker *worker, const struct exec_context *exec, bool same_task)
{
	struct worker_state *state = &worker->state;
	struct time_range when = worker->sink->time_range_of(worker->sink, exec);

	if (!same_task && (!state->identity.task || !same_owner(&state->exec, exec) ||
			   !time_range_covers(state->identity.valid, when)))
		identify(worker, exec, when);
	state->when = when;
	state->exec = *exec;
	if (!log_size(&worker->log))
		worker->slice.offset = exec->offset;
	else if (log_size(&worker->log) > SLICE_WORDS)
		flush_log(worker);
	if (has_too_much_code(worker) ||
	    !address_spaces_stay(worker->spaces, state->identity.task, state->decode, when))
		return false;
	worker->spaces->source.now = when;
	return true;
}

void worker_switch_space(struct flow_worker *worker)
{
	const struct worker_state *state = &worker->state;

	flush_log(worker);
	if (has_too_much_code(worker))
		retire_code(worker);
	address_spaces_switch(worker->spaces, state->identity.task, state->decode, state->when);
}

bool worker_enter(struct flow_worker *worker, const struct exec_context *exec)
{
	if (worker_set_context(worker, exec, false))
		return false;
	worker_switch_space(worker);
	return true;
}

/* ---- What ran */

const uint8_t *worker_code(struct flow_worker *worker, uint64_t address, size_t *size)
{
	const struct flow_code *code = worker_code_at(worker, address);
	size_t skip = address - code->start;

	*size = code->present ? code->size - skip : 0;
	return code->present ? code->bytes + skip : NULL;
}

void worker_ran_block(struct flow_worker *worker, struct block_cache *cache, struct block *block,
		      unsigned int length, enum block_end end)
{
	struct thread_counts *counts = &worker->thread_counts;

	if (!length)
		return;
	if (end == END_UNKNOWN)
		block_cache_count_part(cache, block, length);
	else
		block->runs[end]++;
	if (worker->sink->take_thread_count) {
		size_t slot = thread_counts_slot(counts, block->origin);

		counts->slots.items[slot].count += length;
	}
	if (worker_logs(worker))
		log_mark(&worker->log,
			 (struct log_item){ LOG_BLOCK, end, .run = { block, length } });
}

void worker_ran(struct flow_worker *worker, const struct flow_range *range)
{
	struct block_cache *cache = &worker->spaces->current->own.cache;

	for (struct flow_range rest = *range; rest.start < rest.end;) {
		struct block *block = block_cache_range(cache, &rest);

		worker_ran_block(worker, cache, block, block->length,
				 block_branches(block) && rest.taken ? END_TAKEN : END_NOT_TAKEN);
		if (block_end(block) <= rest.start)
			break;
		rest.start = block_end(block);
	}
	if (log_size(&worker->log) > SLICE_WORDS)
		flush_log(worker);
}

void worker_followed(struct flow_worker *worker, uint64_t branches)
{
	worker->followed += branches;
}

void worker_skipped(struct flow_worker *worker, uint64_t branches)
{
	worker->state.errors.skipped += branches;
}

/* They may have been handed in already, so this can wrap around. The sink's sum comes out right. */
void worker_unskip(struct flow_worker *worker, uint64_t branches)
{
	worker->state.errors.skipped -= branches;
}

/* ---- Events */

/* Nothing is logged before the walker has said who runs. */
static bool can_log(const struct flow_worker *worker)
{
	return worker_logs(worker) && worker->spaces->current;
}

static void log_event(struct flow_worker *worker, enum log_kind kind, const uint64_t *address)
{
	struct log_item mark = { .kind = kind };

	if (!can_log(worker))
		return;
	if (address)
		mark.place =
			(struct code_address){ worker_code_at(worker, *address)->origin, *address };
	log_mark(&worker->log, mark);
}

static bool log_ends_in_gap(const struct flow_worker *worker)
{
	return worker->last_gap_end && worker->last_gap_end == log_size(&worker->log);
}

/* After a gap, no branch is waiting for its target. */
void worker_log_position(struct flow_worker *worker)
{
	if (worker->graph && worker->graph->cursor.at && !log_ends_in_gap(worker))
		log_event(worker, LOG_POSITION, &(uint64_t){ graph_address(worker->graph) });
}

void worker_log_interrupt(struct flow_worker *worker, uint64_t address)
{
	log_event(worker, LOG_INTERRUPT, &address);
}

void worker_log_trace_off(struct flow_worker *worker, const uint64_t *target)
{
	const struct flow_identity *identity = &worker->state.identity;

	if (!can_log(worker))
		return;
	log_event(worker, LOG_TRACE_OFF, target);
	/* With no record of context switches, the thread may go on to another CPU from here. */
	if (worker->sink->ordered && worker->stream && worker->stream->cpu != NO_CPU &&
	    identity->tid != NO_TASK && time_range_equals(identity->on_cpu, ALL_TIME)) {
		worker->slice.ends_turn = true;
		flush_log(worker);
	}
}

static void log_gap(struct flow_worker *worker, enum stop_reason reason, struct code_address place)
{
	if (!can_log(worker) || (log_ends_in_gap(worker) && worker->last_gap.detail == reason &&
				 worker->last_gap.place.origin == place.origin))
		return;
	worker_log_position(worker);
	worker->last_gap = (struct log_item){ LOG_GAP, reason, .place = place };
	log_mark(&worker->log, worker->last_gap);
	worker->last_gap_end = log_size(&worker->log);
}

/* ---- Decode errors */

void worker_stop(struct flow_worker *worker, enum stop_reason reason, uint64_t address,
		 uint64_t offset)
{
	const struct flow_code *code = worker->spaces->current && (address || reason != STOP_LOST)
					       ? worker_code_at(worker, address)
					       : NULL;
	const struct code_origin *origin = code ? code->origin : NULL;
	struct decode_errors *errors = &worker->state.errors;

	if (reason == STOP_NO_CODE && code && !code->present)
		reason = code->lack;
	if (errors->reason != reason || errors->origin != origin ||
	    offset <= errors->occurrences.offset || !errors->occurrences.count) {
		report_errors(worker);
		*errors =
			(struct decode_errors){ reason, origin, { 0, offset }, .address = address };
	}
	errors->occurrences.count++;
	log_gap(worker, reason, (struct code_address){ origin, address });
	if (reason == STOP_LOST && worker->sink->ordered) {
		/* Other threads may have run in what was lost. */
		worker->state.exec.offset = offset;
		flush_log(worker);
		flow_sink_note_gap(worker->sink, worker->stream, offset);
	}
}

void worker_note_lost_track(struct flow_worker *worker, uint64_t address)
{
	if (can_log(worker))
		log_gap(worker, worker->state.errors.reason,
			(struct code_address){ worker_code_at(worker, address)->origin, address });
}

bool worker_still_lacks(struct flow_worker *worker, uint64_t address)
{
	const struct flow_code *code = worker_code_at(worker, address);
	const struct decode_errors *errors = &worker->state.errors;

	return !code->present && code->origin == errors->origin && code->lack == errors->reason;
}

void worker_note_exit_without_ip(struct flow_worker *worker, uint64_t offset)
{
	occurrences_add(&worker->exits_without_address, &(struct occurrences){ 1, offset });
}
