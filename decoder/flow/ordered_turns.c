/*
 * Sorts the slices of the log into turns, and the turns by thread and time.
 */
#include "decoder/flow/ordered_store.h"

#define CLOCK_SAMPLES 1000
#define MAX_TURNS_IN_GAP (64 * KIB)

/* A stream's slices were stored in order wherever they have the same offset. */
static int by_stream(const void *left, const void *right)
{
	const struct log_slice *a = left, *b = right;

	return compare_u64((uintptr_t)a->stream, (uintptr_t)b->stream)
		       ?: compare_u64(a->offset, b->offset) ?: compare_u64(a->position, b->position);
}

static int by_time(const void *left, const void *right)
{
	const struct turn *a = left, *b = right;

	return compare_u64(a->time, b->time) ?: compare_u64(a->offset, b->offset) ?:
	       compare_u64((uint32_t)a->cpu, (uint32_t)b->cpu) ?: compare_u64(a->first, b->first);
}

static int by_ids(const void *left, const void *right)
{
	const struct ordered_thread *a = &(*(struct stored_thread *const *)left)->thread;
	const struct ordered_thread *b = &(*(struct stored_thread *const *)right)->thread;

	return compare_u64((uint32_t)a->pid, (uint32_t)b->pid)
		       ?: compare_u64((uint32_t)a->tid, (uint32_t)b->tid);
}

/* ---- The turns of one stream */

static bool continues(const struct log_slice *slice, const struct log_slice *before)
{
	return !before->ends_turn && slice->thread == before->thread &&
	       time_range_equals(slice->on_cpu, before->on_cpu);
}

/* A thread that had the CPU only while trace was lost gets a turn that holds just that gap. */
static void add_lost_turns(struct ordered_stream *store, struct flow_sink *sink,
			   const struct log_slice *gap, struct time_range lost)
{
	struct exec_context exec = { .cpu = gap->cpu, .tid = NO_TASK, .timed = true };

	for (size_t i = 0; i < MAX_TURNS_IN_GAP && lost.from < lost.to; i++) {
		exec.when = (struct time_range){ lost.from, lost.from };

		struct flow_identity identity = sink->identify(sink, &exec, exec.when);
		struct time_range on_cpu = identity.on_cpu;

		if (identity.certain && on_cpu.from >= lost.from && on_cpu.to < lost.to) {
			struct stored_thread *thread = ordered_store_thread(store, &identity);

			thread->thread.comm = identity.comm;
			*vector_push(&thread->turns) =
				(struct turn){ thread, 0,	    0,		 gap->cpu,
					       on_cpu, on_cpu.from, gap->offset, true };
		}
		lost.from = add_saturating(max_u64(identity.valid.to, lost.from), 1);
	}
}

/* The turn that begins with slice `first`. It takes in the gaps that follow it. */
static struct turn make_turn(const struct ordered_stream *store, size_t first, size_t end,
			     uint64_t *clock)
{
	const struct log_slice *slices = store->slices.items;
	struct turn turn = { slices[first].thread,
			     first,
			     first,
			     slices[first].cpu,
			     slices[first].on_cpu,
			     .offset = slices[first].offset };
	uint64_t earliest = max_u64(*clock, turn.on_cpu.from);

	do {
		turn.time = turn.time ?: slices[turn.end].first_time;
		*clock = max_u64(*clock, slices[turn.end].last_time);
		turn.end++;
	} while (turn.end < end &&
		 (!slices[turn.end].code || continues(&slices[turn.end], &slices[turn.end - 1])));
	turn.time = max_u64(turn.time, earliest);
	*clock = max_u64(min_u64(*clock, turn.on_cpu.to), turn.time);
	return turn;
}

static void add_turns_of_stream(struct ordered_stream *store, struct flow_sink *sink, size_t first,
				size_t end)
{
	const struct log_slice *slices = store->slices.items;
	uint64_t clock = 0;
	size_t next = first;

	while (next < end && !slices[next].code)
		next++;
	while (next < end) {
		uint64_t before = clock;
		struct turn turn = make_turn(store, next, end, &clock);

		turn.follows_gap = next > first && !slices[next - 1].code;
		if (turn.follows_gap && before && turn.cpu != NO_CPU && !store->hides_times)
			add_lost_turns(store, sink, &slices[next - 1],
				       (struct time_range){ before, turn.time });
		*vector_push(&turn.thread->turns) = turn;
		next = turn.end;
	}
}

/* ---- The turns of one thread */

/* Whether nothing shows that the thread left the CPU between two of its turns. */
static bool adjoin(const struct ordered_stream *store, const struct turn *a, const struct turn *b)
{
	const struct log_slice *slices = store->slices.items;

	return a->first < a->end && a->end == b->first && b->first < b->end &&
	       slices[a->first].stream == slices[b->first].stream &&
	       (time_range_equals(a->on_cpu, b->on_cpu) || a->on_cpu.to + 1 == b->on_cpu.from);
}

static void finish_thread(struct ordered_stream *store, struct stored_thread *stored)
{
	struct turn *turns = stored->turns.items;
	size_t kept = 0;

	vector_sort(&stored->turns, by_time);
	vector_for_each(turn, &stored->turns) {
		for (size_t i = turn->first; i < turn->end; i++)
			stored->thread.comm = store->slices.items[i].comm ?: stored->thread.comm;
		if (kept && adjoin(store, &turns[kept - 1], turn)) {
			turns[kept - 1].end = turn->end;
			turns[kept - 1].on_cpu.to = turn->on_cpu.to;
		} else {
			turns[kept++] = *turn;
		}
	}
	stored->turns.count = kept;
	stored->thread.first_time = store->hides_times ? 0 : turns[0].time;
	vector_append(&store->turns, turns, kept);
}

/* ---- The clock */

static int by_value(const void *left, const void *right)
{
	return compare_u64(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The median of its first steps within turns. */
static uint64_t measure_clock(struct ordered_stream *store)
{
	uint64_t steps[CLOCK_SAMPLES];
	log_words words = { 0 };
	size_t count = 0;

	vector_for_each(turn, &store->turns) {
		uint64_t last = 0;

		for (size_t i = turn->first; i < turn->end && count < CLOCK_SAMPLES; i++) {
			const struct log_slice *slice = &store->slices.items[i];

			if (!slice->first_time)
				continue;
			ordered_store_read(store, slice, &words);
			for (const uint32_t *next = words.items;
			     words.count && next < words.items + words.count;) {
				struct log_item item = log_read(&next);

				if (item.kind != LOG_TIME || item.time <= last)
					continue;
				if (last && count < CLOCK_SAMPLES)
					steps[count++] = item.time - last;
				last = item.time;
			}
		}
	}
	vector_deinit(&words);
	qsort(steps, count, sizeof(*steps), by_value);
	return count ? steps[count / 2] : 0;
}

void ordered_store_finish(struct ordered_stream *store, struct flow_sink *sink)
{
	const struct log_slice *slices = store->slices.items;

	vector_sort(&store->slices, by_stream);
	for (size_t first = 0, end = 0; first < store->slices.count; first = end) {
		while (end < store->slices.count && slices[end].stream == slices[first].stream)
			end++;
		add_turns_of_stream(store, sink, first, end);
	}
	map_for_each(entry, &store->threads_by_id)
		*vector_push(&store->threads) = entry->value;
	vector_sort(&store->threads, by_ids);
	for (size_t i = 0; i < store->threads.count; i++) {
		store->threads.items[i]->thread.index = i;
		finish_thread(store, store->threads.items[i]);
	}
	vector_sort(&store->turns, by_time);
	store->clock_step = store->hides_times ? 0 : measure_clock(store);
}

size_t ordered_thread_count(const struct ordered_stream *store)
{
	return store->threads.count;
}

struct ordered_thread *ordered_thread(const struct ordered_stream *store, size_t index)
{
	return &store->threads.items[index]->thread;
}

uint64_t ordered_clock_step(const struct ordered_stream *store)
{
	return store->clock_step;
}
