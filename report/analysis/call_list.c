#include "report/analysis/call_list.h"

static struct call call_begun(const struct shadow_stack *stack, const struct frame *frame)
{
	return (struct call){ frame->function, stack->thread, frame->start, .level = frame->level,
			      .has_start = frame->was_called };
}

static struct call call_ended(const struct shadow_stack *stack, const struct frame *frame,
			      enum frame_exit exit)
{
	struct call call = call_begun(stack, frame);

	call.cost = frame_cost(stack, frame);
	call.has_end = exit != EXIT_UNSEEN;
	call.is_untraced = frame->is_untraced;
	call.was_unwound = exit == EXIT_UNWOUND;
	return call;
}

/*
 * A frame that was only passed through, such as a caller outside the traced code, does not count as
 * a call.
 */
static bool is_long_enough(const struct shadow_stack *stack, const struct frame *frame,
			   enum call_weight unit, uint64_t shortest)
{
	struct thread_clock cost = frame_cost(stack, frame);

	return clock_length(cost, unit) >= shortest &&
	       (frame->was_called || cost.instructions || cost.time);
}

static void read_with(struct shadow_stacks *stacks, struct frame_reader *reader)
{
	stacks->reader = reader;
	shadow_stacks_read(stacks);
	stacks->reader = NULL;
}

/* ---- Calls in order */

/*
 * The visitor is told of a call only once it is known to be long enough. A frame's `user` marks
 * such calls.
 */
struct visit {
	struct frame_reader reader;
	struct call_visitor *visitor;
};

static void enter_unmarked(struct frame_reader *reader UNUSED, struct shadow_stack *stack UNUSED,
			   struct frame *frame)
{
	frame->user = NULL;
}

static void begin_up_to(struct call_visitor *visitor, struct shadow_stack *stack,
			struct frame *last)
{
	struct frame *frame = last;

	if (last->user)
		return;
	while (frame->level > 1 && !frame[-1].user)
		frame--;
	for (; frame <= last; frame++) {
		struct call call = call_begun(stack, frame);

		frame->user = visitor;
		visitor->begin(visitor, &call);
	}
}

static void visit_call(struct frame_reader *reader, struct shadow_stack *stack, struct frame *frame,
		       enum frame_exit exit)
{
	struct call_visitor *visitor = container_of(reader, struct visit, reader)->visitor;

	if (!frame->user && !is_long_enough(stack, frame, visitor->unit, visitor->shortest))
		return;

	struct call call = call_ended(stack, frame, exit);

	begin_up_to(visitor, stack, frame);
	visitor->end(visitor, &call);
}

static void visit_switch(struct frame_reader *reader, struct shadow_stack *stack,
			 uint64_t nanoseconds)
{
	struct call_visitor *visitor = container_of(reader, struct visit, reader)->visitor;
	struct call call = {
		.function = stack->stacks->functions->switched_out,
		.thread = stack->thread,
		.start = stack->clock,
		.cost = { .time = nanoseconds, .switched_out = nanoseconds },
		.level = stack->top->level + 1,
		.has_start = true,
		.has_end = true,
	};

	if (visitor->unit != WEIGHT_TIME || nanoseconds < visitor->shortest)
		return;
	call.start.time -= nanoseconds;
	begin_up_to(visitor, stack, stack->top);
	visitor->begin(visitor, &call);
	visitor->end(visitor, &call);
}

void calls_visit(struct shadow_stacks *stacks, struct call_visitor *visitor)
{
	struct visit visit = { { enter_unmarked, visit_call, visit_switch }, visitor };

	read_with(stacks, &visit.reader);
}

struct thread_calls {
	VECTOR(struct call) list;
	VECTOR(size_t) open; /* the indexes of the calls that have not ended, by level */
};

struct lister {
	struct call_visitor visitor;
	struct thread_calls *threads;
	uint64_t count;
	uint64_t most;
};

static void list_begin(struct call_visitor *visitor, const struct call *call)
{
	struct lister *lister = container_of(visitor, struct lister, visitor);
	struct thread_calls *thread = &lister->threads[call->thread->index];

	if (lister->count++ >= lister->most)
		return;
	*vector_push(&thread->open) = thread->list.count;
	*vector_push(&thread->list) = *call;
}

static void list_end(struct call_visitor *visitor, const struct call *call)
{
	struct thread_calls *thread =
		&container_of(visitor, struct lister, visitor)->threads[call->thread->index];

	if (call->level == thread->open.count)
		thread->list.items[thread->open.items[--thread->open.count]] = *call;
}

void ordered_calls_fill(struct ordered_calls *calls, struct shadow_stacks *stacks,
			enum call_weight unit, uint64_t shortest, uint64_t most)
{
	size_t thread_count = ordered_thread_count(stacks->stream);
	AUTO_FREE struct thread_calls *threads = alloc_zeroed(thread_count + 1, sizeof(*threads));
	struct lister lister = { { unit, shortest, list_begin, list_end }, threads, .most = most };

	calls_visit(stacks, &lister.visitor);
	calls->count = lister.count;
	for (struct thread_calls *thread = threads; thread < threads + thread_count; thread++) {
		if (thread->list.count)
			vector_append(&calls->list, thread->list.items, thread->list.count);
		vector_deinit(&thread->list);
		vector_deinit(&thread->open);
	}
}

void ordered_calls_deinit(struct ordered_calls *calls)
{
	vector_deinit(&calls->list);
}

/* ---- Histograms of lengths */

/* Each power of two is split into this many buckets, so memory does not grow with the calls. */
#define PRECISION_BITS 10
#define BUCKET_COUNT ((64 - PRECISION_BITS + 1) << PRECISION_BITS)

struct bucket {
	uint64_t count;
	uint64_t longest;
};

static void histogram_add(struct bucket *buckets, uint64_t length)
{
	int shift = 63 - __builtin_clzll(length | BIT(PRECISION_BITS)) - PRECISION_BITS;
	struct bucket *bucket = &buckets[((size_t)shift << PRECISION_BITS) + (length >> shift)];

	bucket->count++;
	bucket->longest = max_u64(bucket->longest, length);
}

/* The length that `percent` of the `count` calls do not exceed. */
static uint64_t histogram_percentile(const struct bucket *bucket, uint64_t count, uint64_t percent)
{
	for (uint64_t seen = bucket->count; seen * 100 < count * percent; seen += bucket->count)
		bucket++;
	return bucket->longest;
}

struct counter {
	struct call_visitor visitor;
	struct bucket *buckets;
};

static void ignore_call(struct call_visitor *visitor UNUSED, const struct call *call UNUSED)
{
}

static void count_call(struct call_visitor *visitor, const struct call *call)
{
	histogram_add(container_of(visitor, struct counter, visitor)->buckets,
		      clock_length(call->cost, visitor->unit));
}

uint64_t calls_find_threshold(struct shadow_stacks *stacks, enum call_weight unit,
			      uint64_t shortest, uint64_t most)
{
	AUTO_FREE struct bucket *buckets = alloc_zeroed(BUCKET_COUNT, sizeof(*buckets));
	struct counter counter = { { unit, shortest, ignore_call, count_call }, buckets };
	uint64_t count = 0;

	calls_visit(stacks, &counter.visitor);
	for (size_t i = BUCKET_COUNT; i--;) {
		count += buckets[i].count;
		if (count > most)
			return add_saturating(buckets[i].longest, 1);
	}
	return shortest;
}

/* ---- The slowest calls */

struct ranking {
	struct frame_reader reader;
	struct slowest_calls *calls;
	enum call_weight unit;
	uint64_t shortest;
	uint64_t most;
	uint64_t floor; /* a shorter call cannot be among the slowest */
	uint64_t sum;
	struct bucket *buckets;
};

static int by_length(const void *left, const void *right)
{
	const struct slow_call *a = left;
	const struct slow_call *b = right;

	return compare_u64(b->length, a->length) ?: compare_u64(a->sequence, b->sequence);
}

static void keep_slowest(struct ranking *ranking)
{
	__auto_type list = &ranking->calls->list;

	vector_sort(list, by_length);
	for (; list->count > ranking->most; list->count--) {
		struct slow_call *dropped = &list->items[list->count - 1];

		ranking->floor = dropped->length + 1;
		vector_deinit(&dropped->stack);
	}
}

static void rank_call(struct frame_reader *reader, struct shadow_stack *stack, struct frame *frame,
		      enum frame_exit exit)
{
	struct ranking *ranking = container_of(reader, struct ranking, reader);
	struct slowest_calls *calls = ranking->calls;
	struct call_spread *spread = &calls->spread;

	if (frame->level != 1 || !is_long_enough(stack, frame, ranking->unit, ranking->shortest))
		return;

	struct call call = call_ended(stack, frame, exit);
	uint64_t length = clock_length(call.cost, ranking->unit);

	if (call.has_start && call.has_end) {
		spread->least = spread->count++ ? min_u64(spread->least, length) : length;
		ranking->sum += length;
		histogram_add(ranking->buckets, length);
	} else {
		calls->partial++;
	}
	if (length < ranking->floor)
		return;

	struct slow_call *slow = vector_push(&calls->list);

	*slow = (struct slow_call){ call, length, .sequence = spread->count + calls->partial };
	for (const struct frame *each = stack->base + 1; each <= frame; each++)
		*vector_push(&slow->stack) = each->function;
	if (calls->list.count / 2 > ranking->most)
		keep_slowest(ranking);
}

void slowest_calls_fill(struct slowest_calls *calls, struct shadow_stacks *stacks,
			enum call_weight unit, uint64_t shortest, uint64_t most)
{
	AUTO_FREE struct bucket *buckets = alloc_zeroed(BUCKET_COUNT, sizeof(*buckets));
	struct ranking ranking = { { .enter = enter_unmarked, .leave = rank_call },
				   calls,
				   unit,
				   shortest,
				   most,
				   .buckets = buckets };
	struct call_spread *spread = &calls->spread;

	read_with(stacks, &ranking.reader);
	keep_slowest(&ranking);
	if (!spread->count)
		return;
	spread->median = histogram_percentile(buckets, spread->count, 50);
	spread->p90 = histogram_percentile(buckets, spread->count, 90);
	spread->p99 = histogram_percentile(buckets, spread->count, 99);
	spread->most = histogram_percentile(buckets, spread->count, 100);
	spread->mean = ranking.sum / spread->count;
}

void slowest_calls_deinit(struct slowest_calls *calls)
{
	vector_for_each(call, &calls->list)
		vector_deinit(&call->stack);
	vector_deinit(&calls->list);
}
