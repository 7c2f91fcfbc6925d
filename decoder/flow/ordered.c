/*
 * The cursor of the ordered stream: reads the log turn by turn, and makes events of its items.
 */
#include "decoder/flow/ordered_paths.h"

#define PATHS_PER_EVENT 256

struct thread_state {
	bool is_traced;
	uint64_t time;
	struct flow_place *next; /* where it is known to go on, or NULL */
	/* Of a gap after which nothing has run, so that it is not given again. */
	bool has_gap;
	enum stop_reason gap_reason;
	const struct dso *gap_dso;
};

struct ordered_cursor {
	struct ordered_stream *store;
	const struct turn *turn;
	const struct turn *last_turn;
	enum {
		BEFORE_TURN,
		BEFORE_SLICES,
		IN_SLICES,
		AT_END,
	} stage;
	size_t next_slice;
	size_t first_slice; /* those of the first turn before this one are passed over */
	const struct log_slice *slice;
	log_words words;
	const uint32_t *next;
	const uint32_t *end;
	log_words words_ahead;

	struct thread_state *threads; /* by index, or just one */
	bool has_all_threads;
	struct thread_state *thread;
	uint64_t clock;	  /* as the turn's last mark gave it */
	bool has_resumed; /* the turn has shown where the thread goes on */

	struct flow_event event;
	struct flow_path *paths[PATHS_PER_EVENT];
};

struct ordered_cursor *ordered_open(struct ordered_stream *store,
				    const struct ordered_thread *thread)
{
	struct ordered_cursor *cursor = alloc_one(struct ordered_cursor);
	const struct stored_thread *stored = thread ? store->threads.items[thread->index] : NULL;
	size_t count = stored ? stored->turns.count : store->turns.count;

	cursor->store = store;
	cursor->turn = stored ? stored->turns.items : store->turns.items;
	cursor->last_turn = count ? cursor->turn + count - 1 : NULL;
	cursor->stage = count ? BEFORE_TURN : AT_END;
	cursor->has_all_threads = !thread;
	cursor->threads =
		alloc_zeroed(thread ? 1 : store->threads.count + 1, sizeof(struct thread_state));
	return cursor;
}

struct ordered_cursor *ordered_open_near_end(struct ordered_stream *store,
					     const struct ordered_thread *thread, uint64_t paths,
					     bool *is_whole)
{
	struct ordered_cursor *cursor = ordered_open(store, thread);
	const struct log_slice *slices = store->slices.items;
	const struct stored_thread *stored = store->threads.items[thread->index];
	const struct turn *turn = &stored->turns.items[stored->turns.count - 1];
	size_t slice = turn->end;

	for (uint64_t words = 0; words <= paths;) {
		if (slice > turn->first)
			words += slices[--slice].size;
		else if (turn > cursor->turn)
			slice = (--turn)->end;
		else
			break;
	}
	*is_whole = turn == cursor->turn && slice == turn->first;
	cursor->turn = turn;
	cursor->first_slice = slice;
	for (size_t i = slice; i > turn->first && !cursor->clock; i--)
		cursor->clock = slices[i - 1].last_time;
	return cursor;
}

void ordered_close(struct ordered_cursor *cursor)
{
	vector_deinit(&cursor->words);
	vector_deinit(&cursor->words_ahead);
	free(cursor->threads);
	free(cursor);
}

uint64_t ordered_address(const struct ordered_cursor *cursor, const struct flow_place *place)
{
	if (!cursor->slice || !cursor->slice->space)
		return place->offset;
	return address_space_locate(cursor->slice->space, place->dso, place->offset);
}

/* ---- Events */

static const struct flow_event *give(struct ordered_cursor *cursor, enum flow_event_kind kind,
				     struct flow_place *from, struct flow_place *to)
{
	struct flow_event *event = &cursor->event;

	event->kind = kind;
	event->time = cursor->store->hides_times ? 0 : cursor->thread->time;
	event->from = from;
	event->to = to;
	event->paths = cursor->paths;
	event->path_count = 0;
	return event;
}

/* NULL if it would only repeat the last one. */
static const struct flow_event *give_gap(struct ordered_cursor *cursor, enum stop_reason reason,
					 struct flow_place *from)
{
	struct thread_state *thread = cursor->thread;
	const struct dso *dso = from ? from->dso : NULL;

	if (thread->has_gap && thread->gap_reason == reason && (!from || thread->gap_dso == dso))
		return NULL;
	*thread = (struct thread_state){ false, thread->time, NULL, true, reason, dso };
	cursor->event.reason = reason;
	return give(cursor, FLOW_GAP, from, NULL);
}

static struct flow_place *start_of(struct ordered_cursor *cursor, const struct log_slice *slice,
				   const struct log_item *item)
{
	if (item->kind == LOG_STEP)
		return ordered_step_path(cursor->store, slice->code, item->step)->start;
	return ordered_place(cursor->store, nodes_item_start(NULL, item));
}

/* The next item of the turn that is no time, and the slice that it is in. NULL if there is none. */
static const struct log_slice *look_ahead(struct ordered_cursor *cursor, struct log_item *item)
{
	log_words *words = &cursor->words_ahead;

	if (log_peek(cursor->next, cursor->end, item))
		return cursor->slice;
	for (size_t i = cursor->next_slice; i < cursor->turn->end; i++) {
		const struct log_slice *slice = &cursor->store->slices.items[i];

		ordered_store_read(cursor->store, slice, words);
		if (words->count && log_peek(words->items, words->items + words->count, item))
			return slice;
	}
	return NULL;
}

/* Where the branch or the interrupt that was just read went. */
static struct flow_place *find_target(struct ordered_cursor *cursor, bool of_interrupt)
{
	struct log_item item;
	const struct log_slice *slice = look_ahead(cursor, &item);

	cursor->thread->next = slice && !(of_interrupt && item.kind == LOG_TRACE_OFF)
				       ? start_of(cursor, slice, &item)
				       : NULL;
	return cursor->thread->next;
}

static const struct flow_event *give_paths(struct ordered_cursor *cursor)
{
	struct logged_code *code = cursor->slice->code;
	const uint32_t *next = cursor->next;
	size_t count = 0;

	while (next < cursor->end && count < PATHS_PER_EVENT) {
		const uint32_t *end =
			next + min_u64((size_t)(cursor->end - next), PATHS_PER_EVENT - count);

		while (next < end && likely(log_is_step(*next)))
			cursor->paths[count++] = ordered_step_path(cursor->store, code, *next++);
		if (next == end)
			break;

		const uint32_t *after = next;
		struct log_item item = log_read(&after);

		if (item.kind != LOG_BLOCK)
			break;
		cursor->paths[count++] = ordered_block_path(cursor->store, cursor->slice, &item);
		next = after;
	}
	cursor->next = next;
	give(cursor, FLOW_PATHS, NULL, find_target(cursor, false));
	cursor->event.path_count = count;
	return &cursor->event;
}

static const struct flow_event *give_open_call(struct ordered_cursor *cursor,
					       const struct log_item *item)
{
	cursor->paths[0] = ordered_block_path(cursor->store, cursor->slice, item);
	give(cursor, FLOW_OPEN_CALL, NULL, find_target(cursor, false));
	cursor->event.path_count = 1;
	return &cursor->event;
}

/* The event that must come before code or an interrupt, or NULL. */
static const struct flow_event *give_resumption(struct ordered_cursor *cursor,
						const struct log_item *item)
{
	struct thread_state *thread = cursor->thread;
	struct flow_place *start = start_of(cursor, cursor->slice, item);
	bool has_resumed = cursor->has_resumed;

	cursor->has_resumed = true;
	if (!thread->is_traced) {
		*thread = (struct thread_state){ true, thread->time, .next = start };
		return give(cursor, FLOW_TRACE_ON, NULL, start);
	}
	/* In a trace of the kernel, what runs around a context switch belongs to no known thread.
	 */
	if (!has_resumed && thread->next != start)
		return give_gap(cursor, STOP_NO_TASK, thread->next);
	return NULL;
}

/* Reads one item, unless another event has to come before it. NULL if there is no event yet. */
static const struct flow_event *read_item(struct ordered_cursor *cursor)
{
	struct thread_state *thread = cursor->thread;
	const uint32_t *after = cursor->next;
	struct log_item item = log_read(&after);
	const struct flow_event *event;

	if (item.kind == LOG_TIME)
		cursor->clock = min_u64(item.time, cursor->turn->on_cpu.to);
	if (item.kind == LOG_TIME || item.kind == LOG_POSITION ||
	    (item.kind == LOG_TRACE_OFF && !thread->is_traced)) {
		cursor->next = after;
		return NULL;
	}
	if (cursor->clock > thread->time && !cursor->store->hides_times) {
		thread->time = cursor->clock;
		return give(cursor, FLOW_TIME, NULL, NULL);
	}
	if (item.kind != LOG_GAP && item.kind != LOG_TRACE_OFF &&
	    (!thread->is_traced || !cursor->has_resumed) &&
	    (event = give_resumption(cursor, &item)))
		return event;
	if (item.kind == LOG_STEP || item.kind == LOG_BLOCK)
		return give_paths(cursor);
	cursor->next = after;
	if (item.kind == LOG_OPEN_CALL)
		return give_open_call(cursor, &item);

	struct flow_place *place = ordered_place(cursor->store, item.place);

	if (item.kind == LOG_ELIDED) {
		cursor->event.has_jumped = item.detail;
		return give(cursor, FLOW_ELIDED, place, find_target(cursor, false));
	}
	if (item.kind == LOG_GAP)
		return give_gap(cursor, item.detail, place);
	if (item.kind == LOG_INTERRUPT)
		return give(cursor, FLOW_INTERRUPT, place, find_target(cursor, true));
	thread->is_traced = false;
	return give(cursor, FLOW_TRACE_OFF, NULL, place);
}

/* ---- Turns and slices */

static const struct flow_event *begin_turn(struct ordered_cursor *cursor)
{
	const struct turn *turn = cursor->turn;

	cursor->event.thread = &turn->thread->thread;
	cursor->event.cpu = turn->cpu;
	cursor->thread = &cursor->threads[cursor->has_all_threads ? turn->thread->thread.index : 0];
	cursor->thread->time = max_u64(cursor->thread->time, turn->on_cpu.from ?: turn->time);
	cursor->next_slice = max_u64(turn->first, cursor->first_slice);
	cursor->first_slice = 0;
	cursor->has_resumed = false;
	cursor->stage = BEFORE_SLICES;
	return give(cursor, FLOW_SWITCH_IN, NULL, NULL);
}

static const struct flow_event *end_turn(struct ordered_cursor *cursor)
{
	uint64_t end = cursor->turn->on_cpu.to;

	cursor->thread->time =
		max_u64(cursor->thread->time, end == END_OF_TIME ? cursor->clock : end + 1);
	cursor->clock = 0;
	cursor->stage = cursor->turn++ == cursor->last_turn ? AT_END : BEFORE_TURN;
	return give(cursor, FLOW_SWITCH_OUT, NULL, NULL);
}

static void load_slice(struct ordered_cursor *cursor)
{
	cursor->slice = &cursor->store->slices.items[cursor->next_slice++];
	ordered_store_read(cursor->store, cursor->slice, &cursor->words);
	cursor->next = cursor->words.items;
	cursor->end = cursor->words.count ? cursor->next + cursor->words.count : cursor->next;
}

const struct flow_event *ordered_next(struct ordered_cursor *cursor)
{
	const struct flow_event *event = NULL;

	while (!event && cursor->stage != AT_END) {
		if (cursor->next != cursor->end) {
			event = read_item(cursor);
		} else if (cursor->stage == BEFORE_TURN) {
			event = begin_turn(cursor);
		} else if (cursor->stage == BEFORE_SLICES) {
			cursor->stage = IN_SLICES;
			if (cursor->turn->follows_gap && cursor->next_slice == cursor->turn->first)
				event = give_gap(cursor, STOP_LOST, NULL);
		} else if (cursor->next_slice < cursor->turn->end) {
			load_slice(cursor);
		} else {
			event = end_turn(cursor);
		}
	}
	return event;
}
